use pullback::{Differentiable, autodiff};

#[autodiff(forward)]
fn only_forward(x: f64) -> f64 {
    x * x
}

#[derive(Clone, Copy, Differentiable)]
struct Ohms(f64);

#[autodiff(reverse)]
impl Ohms {
    fn only_reverse(&self) -> f64 {
        self.0 * self.0
    }
}

#[autodiff(forward)]
impl std::ops::Add for Ohms {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

#[autodiff]
fn function(x: f64) -> f64 {
    only_forward(x) // error
}

#[autodiff]
fn method(r: &Ohms) -> f64 {
    r.only_reverse() // error
}

#[autodiff]
fn operator(a: Ohms, b: Ohms) -> f64 {
    (a + b).0 // error
}

fn main() {}
