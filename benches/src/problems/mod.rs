//! One module for each GradBench problem: its objective, its inputs and its protocol functions.

#![allow(clippy::needless_range_loop, reason = "the loops match the peers' C++ line by line")]

pub mod ba;
pub mod det;
pub mod gmm;
mod hello;
pub mod ht;
pub mod kmeans;
pub mod llsq;
pub mod lse;
pub mod lstm;
pub mod ode;
pub mod particle;
pub mod saddle;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::protocol::{Evaluation, Runs};
use crate::workload::{Modes, Objective, Size, Workload};

/// Runs the named function of one problem on a protocol input.
pub type Evaluate = fn(function: &str, input: &Value, runs: &Runs) -> Result<Evaluation>;

/// The problem that GradBench calls `module`.
pub fn find(module: &str) -> Result<Evaluate> {
    Ok(match module {
        "ba" => ba::evaluate,
        "det" => det::evaluate,
        "gmm" => gmm::evaluate,
        "hello" => hello::evaluate,
        "ht" => ht::evaluate,
        "kmeans" => kmeans::evaluate,
        "llsq" => llsq::evaluate,
        "lse" => lse::evaluate,
        "lstm" => lstm::evaluate,
        "ode" => ode::evaluate,
        "particle" => particle::evaluate,
        "saddle" => saddle::evaluate,
        _ => bail!("unknown module `{module}`"),
    })
}

/// The benchmark input of this size.
pub fn generate(size: Size) -> Box<dyn Workload> {
    match size {
        Size::Ba { n, m, p } => Box::new(ba::Ba::generate(n, m, p)),
        Size::Det { ell } => Box::new(det::Det::generate(ell)),
        Size::Gmm { d, k, n } => Box::new(gmm::Gmm::generate(d, k, n)),
        Size::Ht { vertices, triangles, points } => Box::new(ht::Ht::generate(vertices, triangles, points)),
        Size::Kmeans { k, n, d } => Box::new(kmeans::Kmeans::generate(k, n, d)),
        Size::Llsq { n, m } => Box::new(llsq::Llsq::generate(n, m)),
        Size::Lse { n } => Box::new(lse::Lse::generate(n)),
        Size::Lstm { layers, length, width } => Box::new(lstm::Lstm::generate(layers, length, width)),
        Size::Ode { n, steps } => Box::new(ode::Ode::generate(n, steps)),
        Size::Particle(modes) => Box::new(particle::Particle::generate(modes)),
        Size::Saddle(modes) => Box::new(saddle::Saddle::generate(modes)),
    }
}

/// The protocol functions of a problem whose gradient is one flat array.
fn primal_or_gradient(objective: &impl Objective, function: &str, runs: &Runs) -> Result<Evaluation> {
    match function {
        "primal" => runs.measure(|| objective.value()),
        "gradient" => flat_gradient(objective, runs),
        _ => bail!("no function `{function}`: expected `primal` or `gradient`"),
    }
}

fn flat_gradient(objective: &impl Objective, runs: &Runs) -> Result<Evaluation> {
    let mut gradient = vec![0.0; objective.parameter_count()];
    let evaluation = runs.measure(|| objective.gradient_into(&mut gradient))?;
    Ok(evaluation.with_output(gradient.into()))
}

fn modes_named(function: &str) -> Result<Modes> {
    let modes = Modes::ALL.into_iter().find(|modes| modes.name() == function);
    modes.with_context(|| format!("no function `{function}`: expected `ff`, `fr`, `rf` or `rr`"))
}

/// Flattens the protocol's field `name`, which has to be a matrix of this shape.
fn join_rows(name: &str, matrix: &[Vec<f64>], rows: usize, columns: usize) -> Result<Vec<f64>> {
    let fits = matrix.len() == rows && matrix.iter().all(|row| row.len() == columns);
    ensure!(fits, "`{name}` must be {rows} by {columns}");
    Ok(matrix.concat())
}
