//! Log-sum-exp of one long vector.

use anyhow::{Result, ensure};
use pullback::autodiff;
use serde::Deserialize;
use serde_json::Value;

use super::primal_or_gradient;
use crate::protocol::{Evaluation, Runs};
use crate::random::SplitMix64;
use crate::workload::Objective;

/// `ln Σ exp(x[i])`, shifted by the largest entry so that nothing overflows.
#[autodiff(reverse, wrt(x))]
pub fn log_sum_exp(x: &[f64]) -> f64 {
    let mut top = x[0];
    for i in 1..x.len() {
        // Not `max`: in the same C++, that costs Enzyme a tape and some speed.
        if x[i] > top {
            top = x[i];
        }
    }
    let mut sum: f64 = 0.0;
    for i in 0..x.len() {
        sum += (x[i] - top).exp();
    }
    top + sum.ln()
}

/// An input.
#[derive(Deserialize)]
pub struct Lse {
    /// The vector.
    pub x: Vec<f64>,
}

impl Lse {
    /// The benchmark input of length `n`.
    pub fn generate(n: usize) -> Self {
        Self { x: SplitMix64::default().uniforms(n) }
    }
}

impl Objective for Lse {
    fn parameter_count(&self) -> usize {
        self.x.len()
    }

    fn value(&self) -> f64 {
        log_sum_exp(&self.x)
    }

    fn gradient_into(&self, gradient: &mut [f64]) -> f64 {
        log_sum_exp::grad_into(&self.x, gradient)
    }
}

pub(super) fn evaluate(function: &str, input: &Value, runs: &Runs) -> Result<Evaluation> {
    let lse = Lse::deserialize(input)?;
    ensure!(!lse.x.is_empty(), "`x` is empty");
    primal_or_gradient(&lse, function, runs)
}
