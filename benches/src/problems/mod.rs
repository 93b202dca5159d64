//! One module for each GradBench problem: its objective, its inputs and its protocol functions.

#![allow(clippy::needless_range_loop, reason = "the loops match the peers' C++ line by line")]

pub mod gmm;
pub mod llsq;
pub mod lse;

use anyhow::{Result, bail};
use serde_json::Value;

use crate::protocol::{Evaluation, Runs};

/// Runs the named function of one problem on a protocol input.
pub type Evaluate = fn(function: &str, input: &Value, runs: &Runs) -> Result<Evaluation>;

/// The problem that GradBench calls `module`.
pub fn find(module: &str) -> Result<Evaluate> {
    Ok(match module {
        "gmm" => gmm::evaluate,
        "llsq" => llsq::evaluate,
        "lse" => lse::evaluate,
        _ => bail!("unknown module `{module}`"),
    })
}

/// A scalar objective together with its input.
pub trait Objective {
    /// How many numbers it is differentiated by.
    fn parameter_count(&self) -> usize;

    /// Runs the plain function.
    fn value(&self) -> f64;

    /// Writes pullback's gradient, the parameters' entries end to end, and returns the value.
    fn gradient_into(&self, gradient: &mut [f64]) -> f64;
}

/// The protocol functions of a problem whose gradient is one flat array.
fn primal_or_gradient(objective: &impl Objective, function: &str, runs: &Runs) -> Result<Evaluation> {
    match function {
        "primal" => runs.measure(|| objective.value()),
        "gradient" => {
            let mut gradient = vec![0.0; objective.parameter_count()];
            let evaluation = runs.measure(|| objective.gradient_into(&mut gradient))?;
            Ok(evaluation.with_output(gradient.into()))
        }
        _ => bail!("no function `{function}`: expected `primal` or `gradient`"),
    }
}
