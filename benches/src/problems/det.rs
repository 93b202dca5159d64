//! A determinant by Laplace expansion, which tests recursion: it makes about `1.7 ell!` calls.

use anyhow::{Result, ensure};
use pullback::autodiff;
use serde::Deserialize;
use serde_json::Value;

use super::primal_or_gradient;
use crate::protocol::{Evaluation, Runs};
use crate::random::SplitMix64;
use crate::workload::Objective;

pub use expansion::determinant;

#[autodiff(reverse)]
mod expansion {
    /// The determinant of the `ell` by `ell` matrix `a`, which is flat, by rows.
    pub fn determinant(a: &[f64], ell: usize) -> f64 {
        let mut rows: Vec<usize> = (0..=ell).map(|i| (i + 1) % (ell + 1)).collect();
        let mut columns = rows.clone();
        minor(a, ell, ell, &mut rows, &mut columns)
    }

    /// The determinant of the `size` rows and columns that remain. Each list holds the successor of
    /// every index, and its head at `ell`. Both are left as they were found.
    fn minor(a: &[f64], ell: usize, size: usize, rows: &mut [usize], columns: &mut [usize]) -> f64 {
        let row = rows[ell];
        if size == 1 {
            return a[row * ell + columns[ell]];
        }
        rows[ell] = rows[row];
        let mut sum = 0.0;
        let mut previous = ell;
        for position in 0..size {
            let column = columns[previous];
            columns[previous] = columns[column];
            let term = a[row * ell + column] * minor(a, ell, size - 1, rows, columns);
            columns[previous] = column;
            sum += if position % 2 == 0 { term } else { -term };
            previous = column;
        }
        rows[ell] = row;
        sum
    }
}

/// An input.
#[derive(Deserialize)]
pub struct Det {
    /// The matrix, by rows.
    #[serde(rename = "A")]
    pub a: Vec<f64>,
    /// Its order.
    pub ell: usize,
}

impl Det {
    /// The benchmark input of order `ell`.
    pub fn generate(ell: usize) -> Self {
        Self { a: SplitMix64::default().uniforms(ell * ell), ell }
    }
}

impl Objective for Det {
    fn parameter_count(&self) -> usize {
        self.a.len()
    }

    fn value(&self) -> f64 {
        determinant(&self.a, self.ell)
    }

    fn gradient_into(&self, gradient: &mut [f64]) -> f64 {
        determinant::grad_into(&self.a, self.ell, gradient)
    }
}

pub(super) fn evaluate(function: &str, input: &Value, runs: &Runs) -> Result<Evaluation> {
    let det = Det::deserialize(input)?;
    let ell = det.ell;
    ensure!(ell > 0, "`ell` must be positive");
    ensure!(ell.checked_mul(ell) == Some(det.a.len()), "`A` must have {ell} times {ell} entries");
    primal_or_gradient(&det, function, runs)
}
