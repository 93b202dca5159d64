//! gmm split into a struct and helpers that are annotated one by one.

use pullback::{Differentiable, autodiff};

use crate::problems::gmm::log_normaliser;

/// The parameters of [`crate::problems::gmm`].
#[derive(Differentiable)]
pub struct Mixture {
    /// Log weights.
    pub alpha: Vec<f64>,
    /// Means.
    pub mu: Vec<f64>,
    /// Logarithms of the diagonals of the precision factors.
    pub q: Vec<f64>,
    /// The factors' entries below the diagonal.
    pub l: Vec<f64>,
}

#[autodiff(reverse)]
impl Mixture {
    /// The log posterior, given the points `x` and the prior's `gamma` and `m`.
    #[autodiff(wrt(self))]
    pub fn log_posterior(&self, x: &[f64], gamma: f64, m: usize) -> f64 {
        let k = self.alpha.len();
        let d = self.mu.len() / k;
        let n = x.len() / d;
        let below = d * (d - 1) / 2;

        let mut diagonal = vec![0.0; k * d];
        let mut log_det = vec![0.0; k];
        for c in 0..k {
            for j in 0..d {
                diagonal[c * d + j] = self.q[c * d + j].exp();
                log_det[c] += self.q[c * d + j];
            }
        }

        let mut centred = vec![0.0; d];
        let mut scaled = vec![0.0; d];
        let mut terms = vec![0.0; k];
        let mut likelihood = 0.0;
        for i in 0..n {
            for c in 0..k {
                subtract(&x[i * d..(i + 1) * d], &self.mu[c * d..(c + 1) * d], &mut centred);
                triangular_product(
                    &diagonal[c * d..(c + 1) * d],
                    &self.l[c * below..(c + 1) * below],
                    &centred,
                    &mut scaled,
                );
                terms[c] = self.alpha[c] + log_det[c] - 0.5 * squared_norm(&scaled);
            }
            likelihood += log_sum_exp(&terms);
        }

        let log_total_weight = log_sum_exp(&self.alpha);

        let mut penalty = 0.0;
        for c in 0..k {
            let on_diagonal = squared_norm(&diagonal[c * d..(c + 1) * d]);
            let off_diagonal = squared_norm(&self.l[c * below..(c + 1) * below]);
            penalty += 0.5 * gamma * gamma * (on_diagonal + off_diagonal) - m as f64 * log_det[c];
        }

        likelihood - n as f64 * log_total_weight - penalty + log_normaliser(d, k, n, gamma, m)
    }
}

#[autodiff(reverse)]
fn subtract(a: &[f64], b: &[f64], difference: &mut [f64]) {
    for j in 0..difference.len() {
        difference[j] = a[j] - b[j];
    }
}

/// Multiplies `v` by the lower triangular matrix that has `below` under `diagonal`, by columns.
#[autodiff(reverse)]
fn triangular_product(diagonal: &[f64], below: &[f64], v: &[f64], product: &mut [f64]) {
    let d = v.len();
    for j in 0..d {
        product[j] = diagonal[j] * v[j];
    }
    for column in 0..d {
        let start = column * (2 * d - column - 1) / 2;
        let factor = v[column];
        for row in column + 1..d {
            product[row] += below[start + row - column - 1] * factor;
        }
    }
}

#[autodiff(reverse)]
fn squared_norm(v: &[f64]) -> f64 {
    let mut sum = 0.0;
    for j in 0..v.len() {
        sum += v[j] * v[j];
    }
    sum
}

#[autodiff(reverse)]
fn log_sum_exp(v: &[f64]) -> f64 {
    let mut top = v[0];
    for j in 1..v.len() {
        top = top.max(v[j]);
    }
    let mut sum: f64 = 0.0;
    for j in 0..v.len() {
        sum += (v[j] - top).exp();
    }
    top + sum.ln()
}
