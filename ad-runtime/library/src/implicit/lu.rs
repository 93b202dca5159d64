//! Gaussian elimination with partial pivoting, on constants.
//!
//! Rows and columns are first scaled to a common size, so that neither the pivots nor the verdict
//! "singular" depend much on the units of the equations and the unknowns.

use super::error::Error;
use super::vectors::{each_times, largest_magnitude, scale_for};
use pullback_macros::autodiff;

pub(crate) use factors::Lu;

/// Past this condition number, rounding may leave a solution and its derivatives fewer than two digits.
pub(crate) const WORST_CONDITION: f64 = 0.01 / f64::EPSILON;

#[autodiff(crate = crate, __only(), hessian)]
mod factors {
    /// The factors `L U = P R A C`, where `R` and `C` are diagonal and `P` permutes rows.
    pub struct Lu {
        /// `L` below the diagonal, less its own diagonal of ones, and `U` in the rest.
        pub triangles: Vec<f64>,
        /// The row of `A` that each row of the factors comes from.
        pub rows: Vec<usize>,
        pub row_scales: Vec<f64>,
        pub column_scales: Vec<f64>,
    }

    impl Lu {
        /// `A⁻¹ b`.
        #[autodiff(wrt(b))]
        pub fn solve(&self, b: &[f64]) -> Vec<f64> {
            let n = self.rows.len();
            let mut x = vec![0.0; n];
            for i in 0..n {
                let mut rest = b[self.rows[i]] * self.row_scales[self.rows[i]];
                for j in 0..i {
                    rest -= self.triangles[i * n + j] * x[j];
                }
                x[i] = rest;
            }
            for i in (0..n).rev() {
                let mut rest = x[i];
                for j in i + 1..n {
                    rest -= self.triangles[i * n + j] * x[j];
                }
                x[i] = rest / self.triangles[i * n + i];
            }
            for i in 0..n {
                x[i] *= self.column_scales[i];
            }
            x
        }
    }
}

impl Lu {
    /// Factors a finite `n` by `n` matrix.
    pub(crate) fn of(matrix: &[f64], n: usize) -> Result<Self, Error> {
        let mut a = matrix.to_vec();
        let row_scales: Vec<_> = (0..n).map(|i| normalise(&mut a[i * n..][..n], 1)).collect();
        let column_scales: Vec<_> = (0..n).map(|j| normalise(&mut a[j..], n)).collect();
        let norm = (0..n).map(|j| a[j..].iter().step_by(n).map(|a| a.abs()).sum()).fold(0.0, f64::max);

        let mut rows: Vec<_> = (0..n).collect();
        for k in 0..n {
            let size = |i: usize| a[i * n + k].abs();
            let largest = (k..n).fold(k, |best, i| if size(i) > size(best) { i } else { best });
            if size(largest) == 0.0 {
                return Err(Error::Singular);
            }
            rows.swap(k, largest);
            (0..n).for_each(|j| a.swap(k * n + j, largest * n + j));
            let (pivot_row, below) = a[k * n..].split_at_mut(n);
            for row in below.chunks_exact_mut(n) {
                let multiple = row[k] / pivot_row[k];
                row[k] = multiple;
                row[k + 1..]
                    .iter_mut()
                    .zip(&pivot_row[k + 1..])
                    .for_each(|(a, pivot)| *a -= multiple * pivot);
            }
        }

        // Entries that grow in the elimination bring their own rounding errors.
        let norm = norm.max(largest_magnitude(a.iter().copied()));
        // Rounding seldom leaves a singular matrix a pivot of exactly zero.
        let lu = Self { triangles: a, rows, row_scales, column_scales };
        if norm * lu.inverse_norm() < WORST_CONDITION { Ok(lu) } else { Err(Error::Singular) }
    }

    /// A lower bound on the 1-norm of `(L U)⁻¹`, by one pass of Hager's method. It is tight where it
    /// matters, since the inverse of a nearly singular matrix is nearly of rank one.
    fn inverse_norm(&self) -> f64 {
        let n = self.rows.len();
        // Irregular, so that no simple null vector is orthogonal to it.
        let probe: Vec<_> = (0..n).map(|i| (1.0 + i as f64).sin() / self.row_scales[i]).collect();
        largest_magnitude(self.through_transposes(self.solve(&probe).iter().map(|y| y.signum()).collect()))
    }

    /// `A⁻ᵀ b`.
    pub(super) fn solve_transposed(&self, b: &[f64]) -> Vec<f64> {
        let mut x = vec![0.0; b.len()];
        for (&row, solved) in
            self.rows.iter().zip(self.through_transposes(each_times(b, &self.column_scales)))
        {
            x[row] = solved * self.row_scales[row];
        }
        x
    }

    /// `(L U)⁻ᵀ z`.
    fn through_transposes(&self, mut z: Vec<f64>) -> Vec<f64> {
        let n = self.rows.len();
        let row = |i: usize| &self.triangles[i * n..][..n];
        for i in 0..n {
            z[i] /= row(i)[i];
            (i + 1..n).for_each(|j| z[j] -= row(i)[j] * z[i]);
        }
        for i in (0..n).rev() {
            (0..i).for_each(|j| z[j] -= row(i)[j] * z[i]);
        }
        z
    }
}

/// Scales every `stride`th entry so that the largest is near one, and returns the scale. That is a power
/// of two, which rounds nothing.
fn normalise(entries: &mut [f64], stride: usize) -> f64 {
    let scale = scale_for(largest_magnitude(entries.iter().copied().step_by(stride)));
    entries.iter_mut().step_by(stride).for_each(|entry| *entry *= scale);
    scale
}
