//! A flat grid behind `Index<(usize, usize)>`, relaxed in place.

use pullback::{Differentiable, autodiff};

use std::ops::{Index, IndexMut};
#[derive(Clone, Differentiable)]
struct Grid {
    n: usize,
    cells: Vec<f64>,
}

#[autodiff]
impl Index<(usize, usize)> for Grid {
    type Output = f64;
    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        &self.cells[i * self.n + j]
    }
}

#[autodiff]
impl IndexMut<(usize, usize)> for Grid {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        &mut self.cells[i * self.n + j]
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let n = 12;
    let mut g = Grid { n, cells: (0..n * n).map(|i| x[i % 5]).collect() };
    for i in 1..n - 1 {
        for j in 1..n - 1 {
            g[(i, j)] *= 0.3 * (g[(i - 1, j)] + g[(j, i)]).cos();
            g[(i, j)] += x[5] * g[(i, j - 1)] * 0.2;
        }
    }

    g.cells.iter().map(|c| c * c).sum()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
