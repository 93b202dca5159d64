//! Statistics: logistic regression with a ridge penalty.

use pullback::autodiff;

use super::scaled_normals;
use crate::random::SplitMix64;
use crate::workload::Program;

/// The negative log posterior of `weights`, given a row of `features` for each of `labels`, which are ±1.
#[autodiff(reverse, wrt(weights))]
pub fn loss(weights: &[f64], features: &[f64], labels: &[f64]) -> f64 {
    let mut total = 0.0;
    for (row, label) in features.chunks_exact(weights.len()).zip(labels) {
        let score: f64 = row.iter().zip(weights).map(|(x, w)| x * w).sum();
        total += (-label * score).exp().ln_1p();
    }
    total + 0.5 * weights.iter().map(|w| w * w).sum::<f64>()
}

/// The arguments of [`loss()`].
pub struct Logistic {
    weights: Vec<f64>,
    features: Vec<f64>,
    labels: Vec<f64>,
}

impl Logistic {
    /// Random data of this size.
    pub fn generate(rows: usize, columns: usize) -> Self {
        let mut random = SplitMix64::default();
        Self {
            weights: scaled_normals(&mut random, columns, 0.2),
            features: random.normals(rows * columns),
            labels: random.normals(rows).into_iter().map(f64::signum).collect(),
        }
    }
}

impl Program for Logistic {
    fn parameters(&self) -> &[f64] {
        &self.weights
    }

    fn value(&self, weights: &[f64]) -> f64 {
        loss(weights, &self.features, &self.labels)
    }

    fn gradient_into(&self, weights: &[f64], gradient: &mut [f64]) -> f64 {
        loss::grad_into(weights, &self.features, &self.labels, gradient)
    }
}
