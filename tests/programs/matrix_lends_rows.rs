//! A matrix with private fields, which lends its rows, its columns and its entries.

use pullback::autodiff;

mod linalg {
    use pullback::Differentiable;
    use std::ops::{Index, IndexMut};
    #[derive(Clone, Debug, Differentiable)]
    pub struct Matrix {
        rows: usize,
        cols: usize,
        data: Vec<f64>,
    }

    impl Matrix {
        pub fn zeros(rows: usize, cols: usize) -> Self {
            Matrix { rows, cols, data: vec![0.0; rows * cols] }
        }

        pub fn from_iter(rows: usize, cols: usize, it: impl IntoIterator<Item = f64>) -> Self {
            let data: Vec<f64> = it.into_iter().collect();
            assert_eq!(data.len(), rows * cols, "wrong size");
            Self { rows, cols, data }
        }

        pub fn row(&self, i: usize) -> &[f64] {
            &self.data[i * self.cols..(i + 1) * self.cols]
        }

        pub fn row_mut(&mut self, i: usize) -> &mut [f64] {
            let c = self.cols;
            &mut self.data[i * c..(i + 1) * c]
        }

        pub fn col(&self, j: usize) -> impl Iterator<Item = f64> + '_ {
            self.data.iter().skip(j).step_by(self.cols).copied()
        }

        pub fn rows(&self) -> std::slice::Chunks<'_, f64> {
            self.data.chunks(self.cols)
        }

        pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f64]> {
            self.data.chunks_mut(self.cols)
        }

        pub fn two_rows(&mut self, a: usize, b: usize) -> (&mut [f64], &mut [f64]) {
            assert!(a < b);
            let (lo, hi) = self.data.split_at_mut(b * self.cols);
            (&mut lo[a * self.cols..][..self.cols], &mut hi[..self.cols])
        }

        pub fn get_mut(&mut self, i: usize, j: usize) -> Option<&mut f64> {
            if i < self.rows && j < self.cols { Some(&mut self.data[i * self.cols + j]) } else { None }
        }
    }

    impl Index<(usize, usize)> for Matrix {
        type Output = f64;
        fn index(&self, (i, j): (usize, usize)) -> &f64 {
            &self.data[i * self.cols + j]
        }
    }

    impl IndexMut<(usize, usize)> for Matrix {
        fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
            &mut self.data[i * self.cols + j]
        }
    }
}

use linalg::Matrix;

fn axpy(a: f64, x: &[f64], y: &mut [f64]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y += a * x;
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut m = Matrix::from_iter(2, 3, x.iter().map(|v| v + 2.0));
    let (p, r) = m.two_rows(0, 1);
    let k = r[0] / p[0];
    axpy(-k, p, r);
    for row in m.rows_mut() {
        let n = row.iter().map(|v| v * v).sum::<f64>().sqrt();
        row.iter_mut().for_each(|v| *v /= n);
    }
    if let Some(v) = m.get_mut(1, 2) {
        *v = v.exp();
    }
    let mut z = Matrix::zeros(1, 3);
    z.row_mut(0).copy_from_slice(m.row(1));
    z[(0, 1)] += m.col(1).sum::<f64>();
    m.rows().chain(z.rows()).map(|r| r[0] * r[1] + r[2]).sum()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
