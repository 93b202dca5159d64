//! Functions, methods and operators without the attribute: generic, recursive, nested, under `cfg`.

use pullback::{Differentiable, autodiff};

#[derive(Clone, Copy, Differentiable)]
struct Pair {
    a: f64,
    b: f64,
}

impl Pair {
    fn new(a: f64, b: f64) -> Self {
        Self { a, b }
    }

    fn norm(&self) -> f64 {
        power(self.a, 2) + Tsat(self.b)
    }

    fn shift(&mut self, by: f64) {
        self.a += by * self.b;
    }

    fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self::new(change(self.a), change(self.b))
    }
}

impl std::ops::Mul<Pair> for f64 {
    type Output = Pair;
    fn mul(self, pair: Pair) -> Self::Output {
        Pair::new(self * pair.a, pair.b)
    }
}

impl std::ops::Neg for Pair {
    type Output = Self;
    #[autodiff(hessian)]
    fn neg(self) -> Self {
        Self { a: -self.b, b: twin(self.a) }
    }
}

/// It has a method of the same name, which cannot be differentiated and is not called.
#[derive(Differentiable)]
pub struct Packed(f64);

impl Packed {
    pub fn norm(&self) -> f64 {
        f64::from_bits(self.0.to_bits() | 1)
    }
}

fn power(base: f64, exponent: u32) -> f64 {
    if exponent == 0 { 1.0 } else { base * power(base, exponent - 1) }
}

#[allow(non_snake_case)]
fn Tsat(pressure: f64) -> f64 {
    #[cfg(target_pointer_width = "16")]
    let pressure = 0.0 * pressure;
    twin(pressure).sin()
}

#[cfg(not(target_pointer_width = "16"))]
fn twin(x: f64) -> f64 {
    3.0 * x
}

#[cfg(target_pointer_width = "16")]
fn twin(x: f64) -> f64 {
    5.0 * x
}

/// Its weights could not be differentiated, and no call gives them a derivative.
fn weighted(x: f64, weights: &[f64]) -> f64 {
    let text = format!("{}", weights[0]);
    x * text.parse::<f64>().unwrap()
}

fn last<T: Copy>(items: &[T]) -> T {
    items[items.len() - 1]
}

fn fill(out: &mut [f64], level: f64) {
    out.iter_mut().for_each(|it| *it *= level);
}

fn twice(step: impl Fn(f64) -> f64, x: f64) -> f64 {
    step(step(x))
}

#[autodiff(hessian)]
pub fn f(x: &[f64]) -> f64 {
    const OFFSET: f64 = 0.25;
    fn nested(x: f64) -> f64 {
        twin(x) * x + OFFSET
    }

    let mut pair = Pair::new(x[0], x[1]).map(|it| it * x[2]);
    pair.shift(last(x));
    pair = -(x[1] * pair);
    let mut buffer = [1.0, 2.0];
    fill(&mut buffer, x[0]);
    let norms: f64 = last(&[[pair; 2]]).iter().map(|it| it.norm()).sum();
    norms * buffer[1] + weighted(x[1], &[0.5]) + twice(Tsat, x[2]) + nested(x[1])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3], &[-0.6, 1.2, 0.35]];
