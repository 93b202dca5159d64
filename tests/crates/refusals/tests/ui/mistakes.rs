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

#[autodiff]
fn misspelt_method(x: f64) -> f64 {
    x.sinn() * 2.0 // error
}

#[autodiff]
fn misspelt_view(x: &[f64]) -> f64 {
    x.itre().map(|x| x * x).sum() // error
}

#[autodiff]
fn misspelt_consumer(x: &[f64]) -> f64 {
    x.iter().map(|x| x * x).summ() // error
}

impl Point {
    fn norm(&self) -> f64 {
        self.x.abs()
    }
}

#[autodiff]
fn misspelt_own_method(point: &Point) -> f64 {
    point.nrom() * 2.0 // error
}

fn first(values: Vec<f64>) -> f64 {
    values[0]
}

#[autodiff]
fn use_after_a_move(x: f64) -> f64 {
    let values = vec![x, x];
    first(values) + values[1] // error
}

#[autodiff]
fn own_type_after_a_move(point: Point) -> f64 {
    let other = point;
    point.x * other.norm() // error
}

#[autodiff]
fn move_in_a_loop(values: Vec<f64>, n: usize) -> f64 {
    let mut sum = 0.0;
    for _ in 0..n {
        sum += first(values); // error
    }
    sum
}

fn main() {
    misspelt_variable::grad(1.0);
}
