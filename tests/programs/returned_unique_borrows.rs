//! Accessors and setters that return a `&mut`, of a type whose fields are private to its module.

use grid::{Grid, Settings};
use pullback::autodiff;

mod grid {
    use pullback::Differentiable;

    #[derive(Clone, Differentiable)]
    pub struct Grid {
        width: usize,
        cells: Vec<f64>,
    }

    impl Grid {
        pub fn zeros(height: usize, width: usize) -> Self {
            Self { width, cells: vec![0.0; height * width] }
        }

        fn offset(&self, i: usize, j: usize) -> usize {
            assert!(j < self.width, "no column {j}");
            i * self.width + j
        }

        pub fn at_mut(&mut self, i: usize, j: usize) -> &mut f64 {
            let at = self.offset(i, j);
            &mut self.cells[at]
        }

        pub fn row_mut(&mut self, i: usize) -> &mut [f64] {
            &mut self.cells[i * self.width..][..self.width]
        }

        pub fn get_mut(&mut self, i: usize, j: usize) -> Option<&mut f64> {
            if j >= self.width {
                return None;
            }
            self.cells.get_mut(i * self.width + j)
        }

        pub fn two_rows(&mut self, i: usize) -> (&mut [f64], &mut [f64]) {
            let (upper, lower) = self.cells.split_at_mut((i + 1) * self.width);
            (&mut upper[i * self.width..], &mut lower[..self.width])
        }

        pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f64]> {
            self.cells.chunks_mut(self.width)
        }

        pub fn column(&self, j: usize) -> impl DoubleEndedIterator<Item = f64> + '_ {
            (0..self.cells.len() / self.width).map(move |i| self.cells[self.offset(i, j)])
        }

        pub fn iter(&self) -> std::slice::Iter<'_, f64> {
            self.cells.iter()
        }
    }

    #[derive(Default, Differentiable)]
    pub struct Settings {
        gain: f64,
        bias: f64,
    }

    impl Settings {
        pub fn gain(&mut self, gain: f64) -> &mut Self {
            self.gain = gain;
            self
        }

        pub fn bias(&mut self, bias: f64) -> &mut Self {
            self.bias = bias;
            self
        }

        pub fn apply(&self, x: f64) -> f64 {
            (self.gain * x + self.bias).tanh()
        }
    }
}

mod solver {
    use super::Grid;

    pub fn eliminate(grid: &mut Grid, by: f64) {
        let (pivot, next) = grid.two_rows(0);
        for (next, pivot) in next.iter_mut().zip(pivot.iter()) {
            *next -= by * pivot;
        }
    }
}

fn scale(row: &mut [f64], by: f64) {
    row.iter_mut().for_each(|cell| *cell *= by);
}

fn larger<'a>(a: &'a mut f64, b: &'a mut f64) -> &'a mut f64 {
    if *a > *b { a } else { b }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut grid = Grid::zeros(3, 2);
    let first = grid.row_mut(0);
    first.copy_from_slice(&x[..2]);
    for (i, row) in grid.rows_mut().enumerate().skip(1) {
        row[0] = x[2 * i];
        row[1] = x[2 * i + 1] * row[0];
    }
    *grid.at_mut(1, 1) += x[0].sin();
    for j in 1..4 {
        if let Some(cell) = grid.get_mut(2, j) {
            *cell *= x[j];
        }
    }
    scale(grid.row_mut(2), x[3]);
    solver::eliminate(&mut grid, x[4]);

    let mut settings = Settings::default();
    settings.gain(x[0]).bias(x[5]);
    let (mut a, mut b) = (x[0], x[1]);
    *larger(&mut a, &mut b) *= x[2];
    let nested = grid.column(1).rev().fold(0.0, |sum, cell| 0.5 * sum + cell);
    grid.iter().map(|&cell| settings.apply(cell)).sum::<f64>() + nested * (a - b)
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
