use pullback::{Differentiable, autodiff};

fn square(x: f64) -> f64 {
    x * x
}

#[derive(Clone, Copy, Differentiable)]
struct Ohms(f64);

impl Ohms {
    fn of(value: f64) -> Self {
        Self(value)
    }
    fn power(&self, current: f64) -> f64 {
        self.0 * current * current
    }
}

#[autodiff]
fn function(x: f64) -> f64 {
    square(x) + 1.0
}

#[autodiff]
fn function_in_a_loop(x: &[f64]) -> f64 {
    x.iter().map(|x| square(*x)).sum()
}

#[autodiff]
fn method(r: &Ohms, current: f64) -> f64 {
    r.power(current)
}

#[autodiff]
fn associated_function(x: f64) -> f64 {
    Ohms::of(x).0
}

#[autodiff]
fn twice(f: impl Fn(f64) -> f64, x: f64) -> f64 {
    f(f(x))
}

#[autodiff]
fn passed_by_name(x: f64) -> f64 {
    twice(square, x)
}

fn main() {}
