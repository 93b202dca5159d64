//! The likelihood of a sequence under a hidden Markov model, on a matrix type with its own `Index`.

use std::ops::{Index, IndexMut};

use pullback::{Differentiable, autodiff};

pub struct Data {
    states: usize,
    symbols: usize,
    sequence: Vec<usize>,
}

#[derive(Differentiable)]
struct Table {
    columns: usize,
    entries: Vec<f64>,
}

#[autodiff]
impl Index<(usize, usize)> for Table {
    type Output = f64;

    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.entries[row * self.columns + column]
    }
}

#[autodiff]
impl IndexMut<(usize, usize)> for Table {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut f64 {
        &mut self.entries[row * self.columns + column]
    }
}

impl Table {
    fn stochastic(logits: &[f64], columns: usize) -> Self {
        let mut table = Self { columns, entries: logits.iter().map(|logit| logit.exp()).collect() };
        for row in 0..logits.len() / columns {
            let total: f64 = (0..columns).map(|column| table[(row, column)]).sum();
            for column in 0..columns {
                table[(row, column)] /= total;
            }
        }
        table
    }
}

fn normalise(belief: &mut [f64]) -> f64 {
    let total: f64 = belief.iter().sum();
    belief.iter_mut().for_each(|p| *p /= total);
    total
}

#[autodiff(reverse, wrt(x))]
pub fn f(x: &[f64], data: &Data) -> f64 {
    let n = data.states;
    let (moves, emissions) = x.split_at(n * n);
    let moves = Table::stochastic(moves, n);
    let emissions = Table::stochastic(emissions, data.symbols);
    let mut belief = vec![1.0 / n as f64; n];
    let mut surprise = 0.0;
    for &symbol in &data.sequence {
        belief = (0..n)
            .map(|to| {
                emissions[(to, symbol)] * (0..n).map(|from| belief[from] * moves[(from, to)]).sum::<f64>()
            })
            .collect();
        surprise -= normalise(&mut belief).ln();
    }
    surprise
}

pub fn setup() -> (Vec<f64>, Data) {
    let (states, symbols) = (16, 10);
    let x = (0..states * (states + symbols)).map(|i| (0.37 * (i * i % 1009) as f64).sin()).collect();
    (x, Data { states, symbols, sequence: (0..1000).map(|t| t * t % 97 % symbols).collect() })
}
