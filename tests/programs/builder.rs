//! A builder with `mut self` setters and struct update syntax.

use pullback::{Differentiable, autodiff};

#[derive(Clone, Copy, Differentiable)]
struct Spring {
    k: f64,
    rest: f64,
    damping: f64,
}

#[autodiff]
impl Spring {
    const UNIT: Self = Self { k: 1.0, rest: 1.0, damping: 0.1 };
    fn stiffness(mut self, k: f64) -> Self {
        self.k *= k;
        self
    }

    fn rest(self, rest: f64) -> Self {
        Self { rest, ..self }
    }

    fn force(&self, q: f64, v: f64) -> f64 {
        -self.k * (q - self.rest) - self.damping * v
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let a = Spring::UNIT.stiffness(x[0]).rest(x[1]);
    let b = Spring { damping: x[2], ..a }.stiffness(x[3]);
    a.force(x[4], x[5]) * b.force(x[5], x[4])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
