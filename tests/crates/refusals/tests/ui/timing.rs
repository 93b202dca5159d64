//! What the derivative would drop at another time, or keep in another way, than the user has asked.

#![allow(dead_code)]

use pullback::autodiff;

struct Loan(Vec<f64>);

impl Loan {
    fn as_slice(&self) -> &[f64] {
        &self.0
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        println!("returned");
    }
}

#[autodiff]
fn first(x: f64, weights: &[f64]) -> f64 {
    x * weights[0]
}

#[autodiff]
fn temporary_with_a_destructor(x: f64) -> f64 {
    first(x, Loan(vec![2.0]).as_slice()) // error
}

#[autodiff]
mod nested {
    #[autodiff(checkpoint)]
    fn energy(x: f64) -> f64 {
        x * x * x
    }

    pub fn force(x: f64) -> f64 {
        energy::grad(x) // error
    }
}

fn main() {
    nested::force::grad(1.0);
}
