//! A Gaussian mixture with a Wishart prior, which GradBench took from ADBench.
//!
//! There are `k` components and `n` points in `d` dimensions. Component `c` has the log weight
//! `alpha[c]`, the mean `mu[c]` and the precision `QᵀQ`, where `Q` is lower triangular with
//! `exp(q[c])` on its diagonal and `l[c]` below it, column by column. Matrices are flat, by rows.

use std::f64::consts::{PI, SQRT_2, TAU};

use anyhow::{Result, bail, ensure};
use pullback::autodiff;
use serde::Deserialize;
use serde_json::{Value, json};

use super::join_rows;
use crate::protocol::{Evaluation, Runs};
use crate::random::SplitMix64;
use crate::workload::Objective;

/// The log posterior of the mixture, given the points `x` and the prior's `gamma` and `m`.
#[autodiff(reverse, hessian, wrt(alpha, mu, q, l))]
pub fn log_posterior(
    alpha: &[f64],
    mu: &[f64],
    q: &[f64],
    l: &[f64],
    x: &[f64],
    gamma: f64,
    m: usize,
) -> f64 {
    let k = alpha.len();
    let d = mu.len() / k;
    let n = x.len() / d;
    let below = d * (d - 1) / 2;

    let mut diagonal = vec![0.0; k * d];
    let mut log_det = vec![0.0; k];
    for c in 0..k {
        for j in 0..d {
            diagonal[c * d + j] = q[c * d + j].exp();
            log_det[c] += q[c * d + j];
        }
    }

    let mut centred = vec![0.0; d];
    let mut scaled = vec![0.0; d];
    let mut terms = vec![0.0; k];
    let mut likelihood = 0.0;
    for i in 0..n {
        for c in 0..k {
            for j in 0..d {
                centred[j] = x[i * d + j] - mu[c * d + j];
            }
            for j in 0..d {
                scaled[j] = diagonal[c * d + j] * centred[j];
            }
            for column in 0..d {
                let start = c * below + column * (2 * d - column - 1) / 2;
                let factor = centred[column];
                for row in column + 1..d {
                    scaled[row] += l[start + row - column - 1] * factor;
                }
            }
            let mut distance = 0.0;
            for j in 0..d {
                distance += scaled[j] * scaled[j];
            }
            terms[c] = alpha[c] + log_det[c] - 0.5 * distance;
        }
        let mut top = terms[0];
        for c in 1..k {
            top = top.max(terms[c]);
        }
        let mut sum: f64 = 0.0;
        for c in 0..k {
            sum += (terms[c] - top).exp();
        }
        likelihood += top + sum.ln();
    }

    let mut top = alpha[0];
    for c in 1..k {
        top = top.max(alpha[c]);
    }
    let mut sum: f64 = 0.0;
    for c in 0..k {
        sum += (alpha[c] - top).exp();
    }
    let log_total_weight = top + sum.ln();

    let mut penalty = 0.0;
    for c in 0..k {
        let mut on_diagonal = 0.0;
        for j in 0..d {
            on_diagonal += diagonal[c * d + j] * diagonal[c * d + j];
        }
        let mut off_diagonal = 0.0;
        for j in 0..below {
            off_diagonal += l[c * below + j] * l[c * below + j];
        }
        penalty += 0.5 * gamma * gamma * (on_diagonal + off_diagonal) - m as f64 * log_det[c];
    }

    likelihood - n as f64 * log_total_weight - penalty + log_normaliser(d, k, n, gamma, m)
}

/// The normalising constants of the `n` Gaussian densities and the `k` Wishart densities.
pub fn log_normaliser(d: usize, k: usize, n: usize, gamma: f64, m: usize) -> f64 {
    let dimensions = d as f64;
    let freedom = dimensions + m as f64 + 1.0;
    let log_gammas: f64 = (0..d).map(|j| libm::lgamma(0.5 * (freedom - j as f64))).sum();
    let log_multigamma = 0.25 * dimensions * (dimensions - 1.0) * PI.ln() + log_gammas;
    let wishart = freedom * dimensions * (gamma / SQRT_2).ln() - log_multigamma;
    k as f64 * wishart - 0.5 * n as f64 * dimensions * TAU.ln()
}

/// An input: the arguments of [`log_posterior()`].
#[allow(missing_docs, reason = "the module's introduction defines the fields")]
pub struct Gmm {
    pub alpha: Vec<f64>,
    pub mu: Vec<f64>,
    pub q: Vec<f64>,
    pub l: Vec<f64>,
    pub x: Vec<f64>,
    pub gamma: f64,
    pub m: usize,
}

impl Gmm {
    /// The benchmark input of this size.
    pub fn generate(d: usize, k: usize, n: usize) -> Self {
        let mut random = SplitMix64::default();
        let x = random.normals(n * d);
        let alpha = random.normals(k);
        let mu = random.uniforms(k * d);
        let q = random.normals(k * d);
        let l = random.normals(k * d * (d - 1) / 2);
        Self { alpha, mu, q, l, x, gamma: 1.0, m: 0 }
    }

    /// The parts of a flat gradient that belong to `alpha`, `mu`, `q` and `l`.
    fn split<'a>(&self, gradient: &'a mut [f64]) -> [&'a mut [f64]; 4] {
        let (alpha, rest) = gradient.split_at_mut(self.alpha.len());
        let (mu, rest) = rest.split_at_mut(self.mu.len());
        let (q, l) = rest.split_at_mut(self.q.len());
        [alpha, mu, q, l]
    }
}

impl Objective for Gmm {
    fn parameter_count(&self) -> usize {
        self.alpha.len() + self.mu.len() + self.q.len() + self.l.len()
    }

    fn value(&self) -> f64 {
        let Self { alpha, mu, q, l, x, gamma, m } = self;
        log_posterior(alpha, mu, q, l, x, *gamma, *m)
    }

    fn gradient_into(&self, gradient: &mut [f64]) -> f64 {
        let Self { alpha, mu, q, l, x, gamma, m } = self;
        let [alpha_adj, mu_adj, q_adj, l_adj] = self.split(gradient);
        log_posterior::grad_into(alpha, mu, q, l, x, *gamma, *m, alpha_adj, mu_adj, q_adj, l_adj)
    }
}

/// An input as the protocol sends it, with matrices as lists of rows.
#[derive(Deserialize)]
struct Nested {
    d: usize,
    k: usize,
    n: usize,
    m: usize,
    gamma: f64,
    alpha: Vec<f64>,
    mu: Vec<Vec<f64>>,
    q: Vec<Vec<f64>>,
    l: Vec<Vec<f64>>,
    x: Vec<Vec<f64>>,
}

impl Nested {
    fn flatten(self) -> Result<Gmm> {
        let Self { d, k, n, .. } = self;
        ensure!(d > 0 && k > 0, "`d` and `k` must be positive");
        ensure!(self.alpha.len() == k, "`alpha` must have {k} entries");
        Ok(Gmm {
            alpha: self.alpha,
            mu: join_rows("mu", &self.mu, k, d)?,
            q: join_rows("q", &self.q, k, d)?,
            l: join_rows("l", &self.l, k, d * (d - 1) / 2)?,
            x: join_rows("x", &self.x, n, d)?,
            gamma: self.gamma,
            m: self.m,
        })
    }
}

/// Unlike `chunks`, this copes with the empty rows of `l` when `d` is 1.
fn split_rows(flat: &[f64], rows: usize) -> Vec<&[f64]> {
    let columns = flat.len() / rows;
    (0..rows).map(|row| &flat[row * columns..][..columns]).collect()
}

pub(super) fn evaluate(function: &str, input: &Value, runs: &Runs) -> Result<Evaluation> {
    let gmm = Nested::deserialize(input)?.flatten()?;
    match function {
        "objective" => runs.measure(|| gmm.value()),
        "jacobian" => {
            let mut gradient = vec![0.0; gmm.parameter_count()];
            let evaluation = runs.measure(|| gmm.gradient_into(&mut gradient))?;
            let [alpha, mu, q, l] = gmm.split(&mut gradient);
            let [mu, q, l] = [&*mu, &*q, &*l].map(|flat| split_rows(flat, alpha.len()));
            Ok(evaluation.with_output(json!({ "alpha": alpha, "mu": mu, "q": q, "l": l })))
        }
        _ => bail!("no function `{function}`: expected `objective` or `jacobian`"),
    }
}
