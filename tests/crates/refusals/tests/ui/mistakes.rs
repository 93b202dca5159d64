//! Functions that are not valid Rust. rustc says so once, as it would without the attribute.

#![allow(unused)]

use pullback::{Differentiable, autodiff};

fn square(x: f64) -> f64 {
    x * x
}

#[autodiff]
fn misspelt_variable(length: f64) -> f64 {
    lenght.sin() * length // error
}

#[autodiff]
fn misspelt_function(x: f64) -> f64 {
    sqaure(x) + 1.0 // error
}

#[derive(Differentiable)]
struct Point {
    x: f64,
}

#[autodiff]
fn misspelt_field(point: &Point) -> f64 {
    point.x * point.y // error
}

#[autodiff]
fn integer_in_a_comparison(x: f64) -> f64 {
    if x > 0 { x } else { -x } // error
}

#[autodiff]
fn float_as_an_exponent(x: f64) -> f64 {
    x.powi(2.0) // error
}

#[autodiff]
fn stray_semicolon(x: f64) -> f64 { // error
    x * x;
}

#[autodiff]
fn extra_argument(x: f64) -> f64 {
    square(x, x) // error
}

#[autodiff]
fn reference_for_a_float(x: &[f64]) -> f64 {
    x.iter().map(|x| square(x)).sum() // error
}

fn mistaken_helper(x: f64) -> f64 {
    x.powf(2) // error
}

#[autodiff]
fn caller(x: f64) -> f64 {
    mistaken_helper(x) + stray_semicolon(x)
}

fn main() {
    misspelt_variable::grad(1.0);
}
