//! Programs that are written with no thought of differentiation: with structs, traits, helpers and small vectors.
//!
//! Each has a function `f` of a flat array and its `Data`, and a `setup` that gives both.

mod arm;
mod bonds;
mod cloth;
mod equaliser;
mod hologram;
mod lens;
mod markov;
mod pairs;
mod paths;
mod reaction;
mod tracking;

use crate::workload::Program;

struct Natural<Data> {
    input: (Vec<f64>, Data),
    value: fn(&[f64], &Data) -> f64,
    gradient_into: fn(&[f64], &Data, &mut [f64]) -> f64,
}

impl<Data> Program for Natural<Data> {
    fn parameters(&self) -> &[f64] {
        &self.input.0
    }

    fn value(&self, parameters: &[f64]) -> f64 {
        (self.value)(parameters, &self.input.1)
    }

    fn gradient_into(&self, parameters: &[f64], gradient: &mut [f64]) -> f64 {
        (self.gradient_into)(parameters, &self.input.1, gradient)
    }
}

macro_rules! program {
    ($module:ident) => {
        Box::new(Natural {
            input: $module::setup(),
            value: $module::f,
            gradient_into: |x, data, gradient| $module::f::grad_into(x, data, gradient),
        })
    };
}

/// Each with its title.
pub fn all() -> Vec<(&'static str, Box<dyn Program>)> {
    vec![
        ("robot arm, on quaternions", program!(arm)),
        ("bonds, with a curve behind a trait", program!(bonds)),
        ("cloth, with private fields", program!(cloth)),
        ("equaliser, of filters with state", program!(equaliser)),
        ("hologram, by a complex FFT", program!(hologram)),
        ("lens, with rays that may miss", program!(lens)),
        ("hidden Markov model, with its own Index", program!(markov)),
        ("tracking, on small matrices", program!(tracking)),
    ]
}

/// Programs of one function each, in spellings that are not the kindest to lanes.
pub fn loops() -> Vec<(&'static str, Box<dyn Program>)> {
    vec![
        ("pair energy, over flat coordinates", program!(pairs)),
        ("stencil, with two swapped buffers", program!(reaction)),
        ("Monte Carlo, over chunks", program!(paths)),
    ]
}
