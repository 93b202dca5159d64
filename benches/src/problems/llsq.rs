//! Linear least squares: how well a polynomial fits the sign function on `[-1, 1]`.

use anyhow::{Result, ensure};
use pullback::autodiff;
use serde::Deserialize;
use serde_json::Value;

use super::primal_or_gradient;
use crate::protocol::{Evaluation, Runs};
use crate::random::SplitMix64;
use crate::workload::Objective;

/// Half the squared error, at `n` evenly spaced points, of the polynomial with coefficients `x`.
#[autodiff(reverse, wrt(x))]
pub fn squared_error(x: &[f64], n: usize) -> f64 {
    let mut sum = 0.0;
    for i in 0..n {
        let t = -1.0 + 2.0 * i as f64 / (n - 1) as f64;
        let mut residual = if t == 0.0 { 0.0 } else { t.signum() };
        let mut power = 1.0;
        for j in 0..x.len() {
            residual -= x[j] * power;
            power *= t;
        }
        sum += residual * residual;
    }
    0.5 * sum
}

/// An input.
#[derive(Deserialize)]
pub struct Llsq {
    /// The coefficients, lowest degree first.
    pub x: Vec<f64>,
    /// The number of points.
    pub n: usize,
}

impl Llsq {
    /// The benchmark input with `n` points and `m` coefficients.
    pub fn generate(n: usize, m: usize) -> Self {
        Self { x: SplitMix64::default().uniforms(m), n }
    }
}

impl Objective for Llsq {
    fn parameter_count(&self) -> usize {
        self.x.len()
    }

    fn value(&self) -> f64 {
        squared_error(&self.x, self.n)
    }

    fn gradient_into(&self, gradient: &mut [f64]) -> f64 {
        squared_error::grad_into(&self.x, self.n, gradient)
    }
}

pub(super) fn evaluate(function: &str, input: &Value, runs: &Runs) -> Result<Evaluation> {
    let llsq = Llsq::deserialize(input)?;
    ensure!(llsq.n >= 2, "`n` must be at least 2");
    primal_or_gradient(&llsq, function, runs)
}
