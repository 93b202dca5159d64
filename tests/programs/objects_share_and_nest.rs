//! An expression whose nodes are objects in `Rc`s, some of them shared.

use pullback::{Differentiable, autodiff};
use std::rc::Rc;

#[autodiff]
trait Node {
    fn eval(&self, t: f64) -> f64;
}

#[derive(Differentiable)]
struct Wave(f64);

#[derive(Differentiable)]
struct Product(Rc<dyn Node>, Rc<dyn Node>);

#[derive(Differentiable)]
struct Total {
    terms: Vec<Rc<dyn Node>>,
    offset: Option<Box<dyn Node>>,
}

#[autodiff]
impl Node for Wave {
    fn eval(&self, t: f64) -> f64 {
        (self.0 * t).sin()
    }
}

#[autodiff]
impl Node for Product {
    fn eval(&self, t: f64) -> f64 {
        self.0.eval(t) * self.1.eval(t + 0.5)
    }
}

#[autodiff]
impl Node for Total {
    fn eval(&self, t: f64) -> f64 {
        let offset = match &self.offset {
            Some(node) => node.eval(1.0),
            None => 0.0,
        };
        self.terms.iter().map(|term| term.eval(t)).sum::<f64>() + offset
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let shared: Rc<dyn Node> = Rc::new(Wave(x[0]));
    let mut tree: Rc<dyn Node> = Rc::new(Product(shared.clone(), Rc::clone(&shared)));
    for &rate in &x[1..3] {
        tree = Rc::new(Product(tree, Rc::new(Wave(rate))));
    }
    Total { terms: vec![tree, shared], offset: Some(Box::new(Wave(x[1] * x[2]))) }.eval(x[3])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25], &[-0.6, 1.2, 0.35, -0.85]];
