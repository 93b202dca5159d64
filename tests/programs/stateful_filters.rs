//! Stateful filters behind a trait with a mutable receiver.

use pullback::{Differentiable, autodiff};

#[autodiff]
trait Filter {
    fn feed(&mut self, v: f64) -> f64;

    fn run(&mut self, v: &[f64]) -> Vec<f64> {
        v.iter().map(|&e| self.feed(e)).collect()
    }
}

#[derive(Clone, Differentiable)]
struct Ema {
    a: f64,
    y: Option<f64>,
}

#[derive(Clone, Differentiable)]
struct Delay {
    buf: [f64; 2],
    at: usize,
}

#[derive(Clone, Differentiable)]
struct Chain<A, B>(A, B);

#[autodiff]
impl Filter for Ema {
    fn feed(&mut self, v: f64) -> f64 {
        let y = self.y.map_or(v, |y| y + self.a * (v - y));
        self.y = Some(y);
        y
    }
}

#[autodiff]
impl Filter for Delay {
    fn feed(&mut self, v: f64) -> f64 {
        self.at = (self.at + 1) % 2;
        std::mem::replace(&mut self.buf[self.at], v)
    }
}

#[autodiff]
impl<A: Filter, B: Filter> Filter for Chain<A, B> {
    fn feed(&mut self, v: f64) -> f64 {
        self.1.feed(self.0.feed(v))
    }
}

#[autodiff]
fn energy(mut g: impl Filter, v: &[f64]) -> f64 {
    g.run(v).iter().map(|e| e * e).sum()
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    energy(Chain(Ema { a: x[0], y: None }, Delay { buf: [0.0; 2], at: 0 }), x)
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
