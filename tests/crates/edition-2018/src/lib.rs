//! Arrays iterate by reference, closures capture whole variables, and a panic's message is any value.
#![cfg(test)]
#![allow(array_into_iter, non_fmt_panics, clippy::into_iter_on_ref, clippy::useless_conversion)]

use pullback::{assert_gradient, autodiff, Differentiable};

#[autodiff(hessian)]
fn by_reference(x: [f64; 3]) -> f64 {
    let weights = [1.0, 2.0, 3.0];
    let squares: Vec<f64> = x.into_iter().map(|x| x * x).collect();
    let weighted: f64 = weights.into_iter().zip(x.into_iter()).map(|(w, x)| w * x).sum();
    let mut total = squares[0] * weighted;
    for item in x.into_iter() {
        total += item;
    }
    total + x.into_iter().fold(1.0, |product, x| product * x)
}

#[derive(Clone, Copy, Differentiable)]
struct Point {
    x: f64,
    y: f64,
}

#[autodiff]
fn captured(gen: f64) -> f64 {
    let mut point = Point { x: gen, y: 2.0 * gen };
    let mut step = move || {
        point.x *= gen;
        point.x
    };
    point.y *= gen;
    step() + step() + point.x * point.y
}

#[autodiff]
fn checked(x: f64) -> f64 {
    let message = "too small";
    if x < 0.0 {
        panic!(message);
    }
    x * x
}

#[test]
fn arrays_iterate_by_reference() {
    assert_gradient!(by_reference([0.5, 1.5, -2.0]));
}

#[test]
fn a_closure_moves_the_whole_variable() {
    assert_eq!(captured::value_and_grad(2.0), (28.0, 40.0));
}

#[test]
#[should_panic(expected = "too small")]
fn a_message_is_any_value() {
    assert_eq!(checked::grad(3.0), 6.0);
    checked::grad(-1.0);
}
