//! A stack of LSTM cells with diagonal weights that predicts a sequence, from ADBench.
//!
//! Every vector has `width` entries. For each layer, `main` holds four vectors of weights and then
//! four of biases, for the forget, input, output and change gates, and `state` holds the hidden
//! vector and then the cell. `extra` holds the input's weights, and the output's weights and biases.

use anyhow::{Result, bail, ensure};
use pullback::autodiff;
use serde::Deserialize;
use serde_json::Value;

use super::{flat_gradient, join_rows};
use crate::protocol::{Evaluation, Runs};
use crate::random::SplitMix64;
use crate::workload::Objective;

pub use network::loss;

#[autodiff(reverse)]
mod network {
    /// The mean cross-entropy of predicting each vector of `sequence` from those before it.
    #[autodiff(wrt(main, extra))]
    pub fn loss(main: &[f64], extra: &[f64], state: &[f64], sequence: &[f64]) -> f64 {
        let width = extra.len() / 3;
        let layers = state.len() / (2 * width);
        let predictions = sequence.len() / width - 1;

        let mut state = state.to_vec();
        let mut signal = vec![0.0; width];
        let mut y = vec![0.0; width];
        let mut total = 0.0;
        for t in 0..predictions {
            for i in 0..width {
                signal[i] = sequence[t * width + i] * extra[i];
            }
            for layer in 0..layers {
                step(
                    &main[8 * width * layer..8 * width * (layer + 1)],
                    &mut state[2 * width * layer..2 * width * (layer + 1)],
                    &mut signal,
                );
            }
            let mut sum: f64 = 2.0;
            for i in 0..width {
                y[i] = signal[i] * extra[width + i] + extra[2 * width + i];
                sum += y[i].exp();
            }
            let normaliser = sum.ln();
            for i in 0..width {
                total += sequence[(t + 1) * width + i] * (y[i] - normaliser);
            }
        }
        -total / (predictions * width) as f64
    }

    /// Feeds `signal` to one layer, and replaces it with the layer's output.
    fn step(parameters: &[f64], state: &mut [f64], signal: &mut [f64]) {
        let width = signal.len();
        let (weights, biases) = parameters.split_at(4 * width);
        for i in 0..width {
            let hidden = state[i];
            let forget = sigmoid(signal[i] * weights[i] + biases[i]);
            let input = sigmoid(hidden * weights[width + i] + biases[width + i]);
            let output = sigmoid(signal[i] * weights[2 * width + i] + biases[2 * width + i]);
            let change = (hidden * weights[3 * width + i] + biases[3 * width + i]).tanh();
            let cell = state[width + i] * forget + input * change;
            signal[i] = output * cell.tanh();
            state[i] = signal[i];
            state[width + i] = cell;
        }
    }

    fn sigmoid(z: f64) -> f64 {
        1.0 / (1.0 + (-z).exp())
    }
}

/// An input: the arguments of [`loss()`].
#[allow(missing_docs, reason = "the module's introduction defines the fields")]
pub struct Lstm {
    pub main: Vec<f64>,
    pub extra: Vec<f64>,
    pub state: Vec<f64>,
    pub sequence: Vec<f64>,
}

impl Lstm {
    /// The benchmark input with a sequence of `length` vectors of bits.
    pub fn generate(layers: usize, length: usize, width: usize) -> Self {
        let mut random = SplitMix64::default();
        Self {
            main: random.uniforms(8 * layers * width),
            extra: random.uniforms(3 * width),
            state: random.uniforms(2 * layers * width),
            sequence: (0..length * width).map(|_| random.index(2) as f64).collect(),
        }
    }
}

impl Objective for Lstm {
    fn parameter_count(&self) -> usize {
        self.main.len() + self.extra.len()
    }

    fn value(&self) -> f64 {
        loss(&self.main, &self.extra, &self.state, &self.sequence)
    }

    fn gradient_into(&self, gradient: &mut [f64]) -> f64 {
        let (main_adj, extra_adj) = gradient.split_at_mut(self.main.len());
        loss::grad_into(&self.main, &self.extra, &self.state, &self.sequence, main_adj, extra_adj)
    }
}

/// An input as the protocol sends it, with matrices as lists of rows.
#[derive(Deserialize)]
struct Nested {
    main_params: Vec<Vec<f64>>,
    extra_params: Vec<Vec<f64>>,
    state: Vec<Vec<f64>>,
    sequence: Vec<Vec<f64>>,
}

impl Nested {
    fn flatten(self) -> Result<Lstm> {
        let width = self.extra_params.first().map_or(0, Vec::len);
        let rows = self.main_params.len();
        ensure!(width > 0, "`extra_params` is empty");
        ensure!(rows.is_multiple_of(2), "`main_params` must have two rows for each layer");
        ensure!(self.sequence.len() >= 2, "`sequence` must have at least 2 rows");
        Ok(Lstm {
            main: join_rows("main_params", &self.main_params, rows, 4 * width)?,
            extra: join_rows("extra_params", &self.extra_params, 3, width)?,
            state: join_rows("state", &self.state, rows, width)?,
            sequence: join_rows("sequence", &self.sequence, self.sequence.len(), width)?,
        })
    }
}

pub(super) fn evaluate(function: &str, input: &Value, runs: &Runs) -> Result<Evaluation> {
    let lstm = Nested::deserialize(input)?.flatten()?;
    match function {
        "objective" => runs.measure(|| lstm.value()),
        "jacobian" => flat_gradient(&lstm, runs),
        _ => bail!("no function `{function}`: expected `objective` or `jacobian`"),
    }
}
