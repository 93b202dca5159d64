//! Trains a small network to tell two spirals apart, with argmin's L-BFGS.
//!
//! `cargo run --release --features argmin --example network`

use argmin::core::{Error, Executor};
use argmin::solver::{linesearch::MoreThuenteLineSearch, quasinewton::LBFGS};
use pullback::rand::{RngExt, SeedableRng, rngs::StdRng};
use pullback::{Differentiable, Flatten, autodiff, special::softplus};

const WIDTHS: [usize; 4] = [2, 8, 8, 1];
const DECAY: f64 = 1e-4;

#[derive(Clone, Differentiable)]
struct Layer {
    /// A row for each output.
    weights: Vec<f64>,
    biases: Vec<f64>,
}

#[derive(Clone, Differentiable)]
struct Network {
    layers: Vec<Layer>,
}

/// A position, and its class as 1 or -1.
type Example = ([f64; 2], f64);

#[autodiff(reverse)]
impl Layer {
    fn apply(&self, input: &[f64]) -> Vec<f64> {
        let mut output = self.biases.clone();
        for (output, row) in output.iter_mut().zip(self.weights.chunks(input.len())) {
            *output += row.iter().zip(input).map(|(weight, x)| weight * x).sum::<f64>();
        }
        output
    }
}

#[autodiff(reverse, wrt(self))]
impl Network {
    /// The log odds of the class 1.
    fn logit(&self, position: [f64; 2]) -> f64 {
        let mut signal = self.layers[0].apply(&position);
        for layer in &self.layers[1..] {
            signal.iter_mut().for_each(|x| *x = x.tanh());
            signal = layer.apply(&signal);
        }
        signal[0]
    }

    fn loss(&self, examples: &[Example]) -> f64 {
        let misfit: f64 = examples.iter().map(|&(at, class)| softplus(-class * self.logit(at))).sum();
        let size: f64 =
            self.layers.iter().map(|layer| layer.weights.iter().map(|w| w * w).sum::<f64>()).sum();
        misfit / examples.len() as f64 + DECAY * size
    }
}

fn spirals(count: usize, rng: &mut StdRng) -> Vec<Example> {
    let example = |at: usize| {
        let (radius, class): (f64, _) = (rng.random_range(0.2..1.0), [1.0, -1.0][at % 2]);
        let (sine, cosine) = (6.0 * radius).sin_cos();
        ([cosine, sine].map(|x| class * radius * x + rng.random_range(-0.05..0.05)), class)
    };
    (0..count).map(example).collect()
}

/// The share of unseen examples that it gets right, before and after training.
fn train() -> Result<[f64; 2], Error> {
    let mut rng = StdRng::seed_from_u64(1);
    let (examples, unseen) = (spirals(120, &mut rng), spirals(1000, &mut rng));
    let layer = |sides: &[usize]| Layer {
        weights: (0..sides[0] * sides[1]).map(|_| rng.random_range(-1.0..1.0)).collect(),
        biases: vec![0.0; sides[1]],
    };
    let mut network = Network { layers: WIDTHS.windows(2).map(layer).collect() };
    let accuracy = |network: &Network| {
        unseen.iter().filter(|&&(at, class)| class * network.logit(at) > 0.0).count() as f64
            / unseen.len() as f64
    };
    let before = accuracy(&network);

    let problem = network.loss_problem(&examples);
    let (start, solver) = (problem.start(), LBFGS::new(MoreThuenteLineSearch::new(), 10));
    let found =
        Executor::new(problem, solver).configure(|state| state.param(start).max_iters(200)).run()?.state;
    network.copy_from_flat(&found.best_param.ok_or(Error::msg("the solver found no point"))?);
    println!("The loss is {:.4} after {} iterations.", found.best_cost, found.iter);
    Ok([before, accuracy(&network)])
}

fn main() -> Result<(), Error> {
    let [before, after] = train()?.map(|share| 100.0 * share);
    println!("Right on unseen points: {before:.1}% before training, {after:.1}% after.");
    Ok(())
}

#[test]
fn training_separates_the_spirals() {
    let [before, after] = train().unwrap();
    assert!(before < 0.8 && after > 0.97, "{before} and {after}");
}
