//! Closures and function pointers in structs, one of which changes what it has captured.

use pullback::{Differentiable, autodiff};

#[derive(Differentiable)]
struct Equation<F: Fn(f64, &[f64]) -> f64> {
    slope: F,
    step: f64,
}

impl<F: Fn(f64, &[f64]) -> f64> Equation<F> {
    fn advance(&self, state: &[f64]) -> f64 {
        state[0] + self.step * (self.slope)(self.step, state)
    }
}

#[derive(Differentiable)]
struct Filter {
    smooth: Box<dyn FnMut(f64) -> f64>,
    squash: fn(f64) -> f64,
}

fn softsign(t: f64) -> f64 {
    t / (1.0 + t * t)
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let rate = x[0];
    let equation = Equation { slope: |t: f64, y: &[f64]| rate * y[1] * t.cos(), step: x[1] };
    let mut level = x[2];
    let smooth = Box::new(move |t: f64| {
        level += rate * (t - level);
        level
    });
    let mut filter = Filter { smooth, squash: if rate > 0.0 { softsign } else { f64::sin } };
    let mut total = 0.0;
    for &t in x {
        total += (filter.squash)((filter.smooth)(t));
    }
    total * equation.advance(&x[2..])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25], &[-0.6, 1.2, 0.35, -0.85]];
