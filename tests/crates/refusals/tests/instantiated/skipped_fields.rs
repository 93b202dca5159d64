//! A differentiated value is stored in a field that is marked `skip`.

use pullback::ndarray::Array1;
use pullback::{Differentiable, autodiff};

#[derive(Clone, Default, Differentiable)]
struct Model {
    weight: f64,
    #[autodiff(skip)]
    last: f64,
    #[autodiff(skip)]
    scratch: Vec<f64>,
    #[autodiff(skip)]
    hidden: Array1<f64>,
}

#[autodiff]
impl Model {
    fn remember(&mut self, x: f64) {
        self.last = x;
    }
}

#[autodiff]
fn fill(out: &mut [f64], x: f64) {
    out.fill(x);
}

#[autodiff]
fn by_assignment(model: &mut Model) {
    model.scratch[0] = 2.0 * model.weight;
}

#[autodiff]
fn by_operator(model: &mut Model, x: f64) {
    model.last += x;
}

#[autodiff]
fn by_literal(x: f64) -> f64 {
    Model { weight: 1.0, last: x, scratch: Vec::new(), hidden: Array1::zeros(0) }.last
}

#[autodiff]
fn by_method(x: f64) -> f64 {
    let mut model = Model::default();
    model.remember(x);
    model.last
}

#[autodiff]
fn by_loan(model: &mut Model, x: f64) {
    fill(&mut model.scratch, x);
}

#[autodiff]
fn by_push(model: &mut Model, x: f64) {
    model.scratch.push(x);
}

#[autodiff]
fn by_swap(model: &mut Model) {
    std::mem::swap(&mut model.last, &mut model.weight);
}

#[autodiff]
fn by_array_method(model: &mut Model, x: f64) {
    model.hidden.fill(x);
}

#[autodiff]
fn all(x: f64) -> f64 {
    let mut model = Model { weight: x, ..Model::default() };
    by_assignment(&mut model);
    by_operator(&mut model, x);
    by_loan(&mut model, x);
    by_push(&mut model, x);
    by_swap(&mut model);
    by_array_method(&mut model, x);
    by_literal(x) + by_method(x) + model.last
}

fn main() {
    all::grad(1.0);
}
