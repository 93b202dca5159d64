//! `Index` and `IndexMut` whose bodies do not look alike, and one pair that does not even agree.

use pullback::ndarray::Array2;
use pullback::{Differentiable, autodiff};
use std::ops::{Index, IndexMut};

#[derive(Differentiable)]
struct Grid {
    width: usize,
    cells: Vec<f64>,
}

impl Grid {
    fn offset(&self, i: usize, j: usize) -> usize {
        i * self.width + j
    }
}

#[autodiff]
impl Index<(usize, usize)> for Grid {
    type Output = f64;

    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        self.cells.get(self.offset(i, j)).expect("inside")
    }
}

/// Transposed.
#[autodiff]
impl IndexMut<(usize, usize)> for Grid {
    fn index_mut(&mut self, at: (usize, usize)) -> &mut Self::Output {
        assert!(at.0 < self.width);
        let k = self.offset(at.1, at.0);
        match self.cells.get_mut(k) {
            Some(cell) => cell,
            None => panic!("outside"),
        }
    }
}

#[autodiff]
impl Index<usize> for Grid {
    type Output = [f64];

    fn index(&self, row: usize) -> &[f64] {
        &self.cells[row * self.width..][..self.width]
    }
}

#[autodiff]
impl IndexMut<usize> for Grid {
    fn index_mut(&mut self, row: usize) -> &mut [f64] {
        let span = row * self.width..(row + 1) * self.width;
        &mut self.cells[span]
    }
}

#[derive(Differentiable)]
enum Store {
    Pair { first: f64, second: f64 },
    Rows(Vec<Vec<f64>>),
    Dense(Array2<f64>),
}

#[autodiff]
impl Index<usize> for Store {
    type Output = f64;

    fn index(&self, i: usize) -> &f64 {
        match self {
            Self::Pair { first, second } => [first, second][i],
            Self::Rows(rows) => {
                let row = &rows[i];
                let i = row.len() - 1;
                &row[i]
            }
            Self::Dense(array) => &array[[i, 1]],
        }
    }
}

#[autodiff]
impl IndexMut<usize> for Store {
    fn index_mut(&mut self, i: usize) -> &mut f64 {
        match (self, i) {
            (Self::Pair { first, .. }, 0) => first,
            (Self::Pair { second, .. }, _) => second,
            (Self::Rows(rows), _) => {
                let last = rows[i].len() - 1;
                rows[i].index_mut(last)
            }
            (Self::Dense(array), _) => &mut array[(i, 1)],
        }
    }
}

#[autodiff]
fn stir(mut store: Store, by: f64) -> f64 {
    store[0] *= by;
    store[1] = store[1].sin() + store[0];
    store[0] * store[1]
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut grid = Grid { width: 2, cells: x.to_vec() };
    grid[(0, 1)] = x[0] * x[3];
    grid[(0, 1)] *= grid[(0, 1)];
    let cell = &mut grid[(1, 0)];
    *cell = cell.sin() + *cell;
    grid[1][1] += grid[0][1] * grid[(1, 0)];
    let dense = Array2::from_shape_fn((2, 2), |(i, j)| grid[i][j]);
    stir(Store::Pair { first: grid[(0, 1)], second: grid[(1, 0)] }, x[0])
        + stir(Store::Rows(vec![x.to_vec(), vec![grid[(1, 1)]]]), x[1])
        + stir(Store::Dense(dense), x[2])
}

pub const POINTS: &[&[f64]] = &[&[0.7, 1.3, 0.4, 2.1], &[1.1, 0.6, 1.7, 0.9]];
