//! Data assimilation: how far a viscous flow ends from what was observed, by its initial state.

use std::f64::consts::PI;
use std::mem;

use pullback::autodiff;

use super::scaled_normals;
use crate::random::SplitMix64;
use crate::workload::Program;

/// The time step over the width of a cell.
const COURANT: f64 = 0.2;

/// The viscosity, times the time step over the squared width of a cell.
const DIFFUSION: f64 = 0.1;

/// The squared error after explicit steps of Burgers' equation, with both ends held at zero.
#[autodiff(reverse, wrt(initial))]
pub fn misfit(initial: &[f64], observed: &[f64], steps: usize) -> f64 {
    let n = initial.len();
    let mut u = vec![0.0; n];
    u[1..n - 1].copy_from_slice(&initial[1..n - 1]);
    let mut next = vec![0.0; n];
    for _ in 0..steps {
        for i in 1..n - 1 {
            let advection = 0.5 * COURANT * u[i] * (u[i + 1] - u[i - 1]);
            let diffusion = DIFFUSION * (u[i + 1] - 2.0 * u[i] + u[i - 1]);
            next[i] = u[i] - advection + diffusion;
        }
        mem::swap(&mut u, &mut next);
    }
    0.5 * u.iter().zip(observed).map(|(u, seen)| (u - seen) * (u - seen)).sum::<f64>()
}

/// The arguments of [`misfit()`].
pub struct Burgers {
    initial: Vec<f64>,
    observed: Vec<f64>,
    steps: usize,
}

impl Burgers {
    /// One period of a sine wave, and noise to compare it with.
    pub fn generate(cells: usize, steps: usize) -> Self {
        let initial = (0..cells).map(|i| (2.0 * PI * i as f64 / (cells - 1) as f64).sin()).collect();
        Self { initial, observed: scaled_normals(&mut SplitMix64::default(), cells, 0.3), steps }
    }
}

impl Program for Burgers {
    fn parameters(&self) -> &[f64] {
        &self.initial
    }

    fn value(&self, initial: &[f64]) -> f64 {
        misfit(initial, &self.observed, self.steps)
    }

    fn gradient_into(&self, initial: &[f64], gradient: &mut [f64]) -> f64 {
        misfit::grad_into(initial, &self.observed, self.steps, gradient)
    }
}
