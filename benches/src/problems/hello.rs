//! The square of a number, with which GradBench checks that a tool answers.

use anyhow::{Context, Result, bail};
use pullback::autodiff;
use serde_json::Value;

use crate::protocol::{Evaluation, Runs};

#[autodiff(reverse)]
fn square(x: f64) -> f64 {
    x * x
}

pub(super) fn evaluate(function: &str, input: &Value, runs: &Runs) -> Result<Evaluation> {
    let x = input.as_f64().context("`input` must be a number")?;
    match function {
        "square" => runs.measure(|| square(x)),
        "double" => runs.measure(|| square::grad(x)),
        _ => bail!("no function `{function}`: expected `square` or `double`"),
    }
}
