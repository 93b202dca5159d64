//! A network of boxed layers in a field, with a default method and a method that changes its object.

use pullback::{Differentiable, autodiff};

#[autodiff]
trait Layer: Send + Sync {
    fn apply(&self, input: &[f64]) -> Vec<f64>;
    fn scale(&mut self, _by: f64) {}
    fn name(&self) -> &str {
        "layer"
    }
    fn twice(&self, input: &[f64]) -> Vec<f64> {
        self.apply(&self.apply(input))
    }
}

#[derive(Differentiable)]
struct Dense {
    weights: Vec<f64>,
}

struct Tanh;

#[autodiff]
impl Layer for Dense {
    fn apply(&self, input: &[f64]) -> Vec<f64> {
        self.weights.chunks(2).map(|row| row[0] * input[0] + row[1] * input[1]).collect()
    }
    fn scale(&mut self, by: f64) {
        self.weights.iter_mut().for_each(|weight| *weight *= by);
    }
}

#[autodiff]
impl Layer for Tanh {
    fn apply(&self, input: &[f64]) -> Vec<f64> {
        input.iter().map(|it| it.tanh()).collect()
    }
}

#[derive(Differentiable)]
struct Network {
    layers: Vec<Box<dyn Layer + Send + Sync>>,
}

#[autodiff]
impl Network {
    fn run(&self, input: &[f64]) -> Vec<f64> {
        self.layers.iter().fold(input.to_vec(), |signal, layer| layer.apply(&signal))
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut network = Network { layers: vec![Box::new(Dense { weights: x.to_vec() }), Box::new(Tanh)] };
    let before = network.run(&x[..2]);
    for layer in &mut network.layers {
        if layer.name().len() > 2 {
            layer.scale(x[2]);
        }
    }
    network.layers.push(Box::new(Dense { weights: vec![x[3], 1.0, before[1], x[0]] }));
    network.run(&before)[1] + network.layers[0].twice(&x[2..])[0]
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25], &[-0.6, 1.2, 0.35, -0.85]];
