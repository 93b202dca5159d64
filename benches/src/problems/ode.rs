//! Runge-Kutta steps through the system `y'[0] = x[0]`, `y'[i] = x[i] y[i - 1]`.

use anyhow::{Result, bail, ensure};
use pullback::autodiff;
use serde::Deserialize;
use serde_json::Value;

use crate::protocol::{Evaluation, Runs};
use crate::random::SplitMix64;
use crate::workload::{Task, Workload, flat_task, task};

pub use runge_kutta::{last_component, solve};

#[autodiff(reverse)]
mod runge_kutta {
    /// The last entry of [`solve()`], which is the one whose gradient is asked for.
    pub fn last_component(x: &[f64], steps: usize) -> f64 {
        let y = solve(x, steps);
        y[x.len() - 1]
    }

    /// The state at time 2, reached from zero in `steps` classical steps.
    pub fn solve(x: &[f64], steps: usize) -> Vec<f64> {
        let n = x.len();
        let h = 2.0 / steps as f64;
        let mut y = vec![0.0; n];
        let mut trial = vec![0.0; n];
        let mut k1 = vec![0.0; n];
        let mut k2 = vec![0.0; n];
        let mut k3 = vec![0.0; n];
        let mut k4 = vec![0.0; n];
        for _ in 0..steps {
            slope(x, &y, &mut k1);
            advance(&y, 0.5 * h, &k1, &mut trial);
            slope(x, &trial, &mut k2);
            advance(&y, 0.5 * h, &k2, &mut trial);
            slope(x, &trial, &mut k3);
            advance(&y, h, &k3, &mut trial);
            slope(x, &trial, &mut k4);
            for i in 0..n {
                y[i] += h / 6.0 * (k1[i] + 2.0 * k2[i] + 2.0 * k3[i] + k4[i]);
            }
        }
        y
    }

    fn slope(x: &[f64], y: &[f64], k: &mut [f64]) {
        k[0] = x[0];
        for i in 1..k.len() {
            k[i] = x[i] * y[i - 1];
        }
    }

    #[autodiff(wrt(y, k, trial))]
    fn advance(y: &[f64], h: f64, k: &[f64], trial: &mut [f64]) {
        for i in 0..trial.len() {
            trial[i] = y[i] + h * k[i];
        }
    }
}

/// An input.
#[derive(Deserialize)]
pub struct Ode {
    /// The system's coefficients.
    pub x: Vec<f64>,
    /// The number of steps.
    #[serde(rename = "s")]
    pub steps: usize,
}

impl Ode {
    /// The benchmark input with `n` equations.
    pub fn generate(n: usize, steps: usize) -> Self {
        Self { x: SplitMix64::default().uniforms(n), steps }
    }

    fn gradient_into(&self, gradient: &mut [f64]) {
        last_component::grad_into(&self.x, self.steps, gradient);
    }
}

impl Workload for Ode {
    fn plain(&self) -> Option<Box<dyn Task + '_>> {
        Some(task(Vec::new(), |y| *y = solve(&self.x, self.steps), |y| y.clone().into()))
    }

    fn derivative(&self) -> Box<dyn Task + '_> {
        flat_task(self.x.len(), |gradient| self.gradient_into(gradient))
    }
}

pub(super) fn evaluate(function: &str, input: &Value, runs: &Runs) -> Result<Evaluation> {
    let ode = Ode::deserialize(input)?;
    ensure!(!ode.x.is_empty(), "`x` is empty");
    ensure!(ode.steps > 0, "`s` must be positive");
    match function {
        "primal" => runs.measure(|| solve(&ode.x, ode.steps)),
        "gradient" => {
            let mut gradient = vec![0.0; ode.x.len()];
            let evaluation = runs.measure(|| ode.gradient_into(&mut gradient))?;
            Ok(evaluation.with_output(gradient.into()))
        }
        _ => bail!("no function `{function}`: expected `primal` or `gradient`"),
    }
}
