//! Elimination that keeps to a sparse matrix's own pattern: ILU(0).

use super::error::Error;
use crate::sparse::Csr;
use crate::sparse::kernel::pattern;

pub(super) struct Incomplete {
    /// `L` below the diagonal, less its own diagonal of ones, and `U` in the rest.
    triangles: Csr<f64>,
    /// The position of each row's pivot.
    pivots: Vec<usize>,
}

impl Incomplete {
    pub fn of(matrix: &Csr<f64>) -> Result<Self, Error> {
        let n = super::error::check_square(matrix)?;
        let pattern = pattern(matrix);
        let (starts, columns) = pattern.arrays(1);
        let pivots: Vec<_> =
            (0..n).map(|i| pattern.locate([i, i]).ok_or(Error::Singular)).collect::<Result<_, _>>()?;
        let mut values = matrix.values().to_vec();
        let mut in_row = vec![None; n];
        for i in 0..n {
            let row = starts[i] as usize..starts[i + 1] as usize;
            row.clone().for_each(|at| in_row[columns[at] as usize] = Some(at));
            for at in row.start..pivots[i] {
                let k = columns[at] as usize;
                values[at] /= values[pivots[k]];
                for above in pivots[k] + 1..starts[k + 1] as usize {
                    if let Some(own) = in_row[columns[above] as usize] {
                        values[own] -= values[at] * values[above];
                    }
                }
            }
            if !values[pivots[i]].is_normal() {
                return Err(Error::Singular);
            }
            row.for_each(|at| in_row[columns[at] as usize] = None);
        }
        Ok(Self { triangles: matrix.with_values(values), pivots })
    }

    /// The columns and values of a row's entries in one triangle, without its pivot.
    fn beside_pivot(&self, row: usize, is_lower: bool) -> impl Iterator<Item = (usize, f64)> {
        let (starts, columns) = pattern(&self.triangles).arrays(1);
        let pivot = self.pivots[row];
        let run = if is_lower { starts[row] as usize..pivot } else { pivot + 1..starts[row + 1] as usize };
        let values = self.triangles.values()[run.clone()].iter().copied();
        columns[run].iter().map(|&column| column as usize).zip(values)
    }

    fn pivot(&self, row: usize) -> f64 {
        self.triangles.values()[self.pivots[row]]
    }

    /// A vector of another length gives one of the matrix's, which the caller refuses.
    fn sized(&self, b: &[f64]) -> Vec<f64> {
        let mut x = b.to_vec();
        x.resize(self.pivots.len(), 0.0);
        x
    }

    pub fn solve(&self, b: &[f64]) -> Vec<f64> {
        let mut x = self.sized(b);
        for i in 0..x.len() {
            x[i] = self.beside_pivot(i, true).fold(x[i], |rest, (j, entry)| rest - entry * x[j]);
        }
        for i in (0..x.len()).rev() {
            x[i] = self.beside_pivot(i, false).fold(x[i], |rest, (j, entry)| rest - entry * x[j])
                / self.pivot(i);
        }
        x
    }

    pub fn solve_transposed(&self, b: &[f64]) -> Vec<f64> {
        let mut x = self.sized(b);
        for i in 0..x.len() {
            x[i] /= self.pivot(i);
            self.beside_pivot(i, false).for_each(|(j, entry)| x[j] -= entry * x[i]);
        }
        for i in (0..x.len()).rev() {
            self.beside_pivot(i, true).for_each(|(j, entry)| x[j] -= entry * x[i]);
        }
        x
    }
}
