//! Probabilistic models. It is one binary, since each costs link time. The sampler's own tests need an
//! optimised build, and are in `benches/posteriors`.
#![forbid(unsafe_code)]
#![deny(warnings)]
#![allow(
    clippy::single_element_loop,
    clippy::useless_vec,
    clippy::eq_op,
    reason = "models are spelled oddly on purpose"
)]

mod cases;
mod densities;
mod distributions;
mod draws;
mod ends;
mod enumeration;
mod errors;
mod families;
mod files;
#[cfg(feature = "prob-hessian")]
mod hessians;
mod natural;
mod programmable;
mod textbook;
mod traces;

use pullback::prob::*;
use pullback::rand::SeedableRng;
use pullback::rand::rngs::StdRng;

fn rng() -> StdRng {
    StdRng::seed_from_u64(7)
}

#[track_caller]
fn assert_close(found: f64, known: f64) {
    approx::assert_relative_eq!(found, known, epsilon = 0.0, max_relative = 1e-12);
}

fn value_and_grad<A: Clone, R>(density: &LogDensity<A, R>, q: &[f64]) -> (f64, Vec<f64>) {
    let mut g = vec![f64::NAN; q.len()];
    (density.value_and_grad(q, &mut g), g)
}

/// The kind of the error, and its message.
#[track_caller]
fn failure<T>(outcome: Result<T, ModelError>) -> (ModelErrorKind, String) {
    let error = outcome.err().expect("it should fail");
    (error.kind(), error.to_string())
}
