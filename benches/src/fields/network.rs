//! Machine learning: a classifier with one hidden layer.

use pullback::autodiff;

use super::scaled_normals;
use crate::random::SplitMix64;
use crate::workload::Program;

pub use layers::cross_entropy;

#[autodiff(reverse)]
mod layers {
    /// The mean loss over the examples, each a row of `inputs` and one of `labels`. `weights` has a row for
    /// each hidden unit and then for each class, and a row ends with its bias.
    #[autodiff(wrt(weights))]
    pub fn cross_entropy(
        weights: &[f64],
        inputs: &[f64],
        labels: &[usize],
        units: usize,
        classes: usize,
    ) -> f64 {
        let width = inputs.len() / labels.len();
        let (first, second) = weights.split_at(units * (width + 1));
        let mut hidden = vec![0.0; units];
        let mut scores = vec![0.0; classes];
        let mut total = 0.0;
        for (input, &label) in inputs.chunks_exact(width).zip(labels) {
            affine(first, input, &mut hidden);
            for unit in &mut hidden {
                *unit = unit.tanh();
            }
            affine(second, &hidden, &mut scores);
            let top = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let sum: f64 = scores.iter().map(|score| (score - top).exp()).sum();
            total += top + sum.ln() - scores[label];
        }
        total / labels.len() as f64
    }

    fn affine(weights: &[f64], input: &[f64], output: &mut [f64]) {
        let width = input.len();
        for (output, row) in output.iter_mut().zip(weights.chunks_exact(width + 1)) {
            *output = row[width] + row.iter().zip(input).map(|(w, x)| w * x).sum::<f64>();
        }
    }
}

/// The arguments of [`cross_entropy()`].
pub struct Network {
    weights: Vec<f64>,
    inputs: Vec<f64>,
    labels: Vec<usize>,
    units: usize,
    classes: usize,
}

impl Network {
    /// Random weights and examples of this size.
    pub fn generate(width: usize, units: usize, classes: usize, examples: usize) -> Self {
        let mut random = SplitMix64::default();
        Self {
            weights: scaled_normals(&mut random, units * (width + 1) + classes * (units + 1), 0.2),
            inputs: random.normals(examples * width),
            labels: (0..examples).map(|_| random.index(classes)).collect(),
            units,
            classes,
        }
    }
}

impl Program for Network {
    fn parameters(&self) -> &[f64] {
        &self.weights
    }

    fn value(&self, weights: &[f64]) -> f64 {
        cross_entropy(weights, &self.inputs, &self.labels, self.units, self.classes)
    }

    fn gradient_into(&self, weights: &[f64], gradient: &mut [f64]) -> f64 {
        cross_entropy::grad_into(weights, &self.inputs, &self.labels, self.units, self.classes, gradient)
    }
}
