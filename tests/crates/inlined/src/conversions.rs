//! A value that is split into its numbers still tells a conversion its type.

use pullback::{Differentiable, assert_gradient, autodiff};

#[derive(Debug)]
struct Negative;

#[derive(Clone, Copy, Differentiable)]
struct Width(f64);

impl TryFrom<f64> for Width {
    type Error = Negative;
    fn try_from(width: f64) -> Result<Self, Negative> {
        if width < 0.0 { Err(Negative) } else { Ok(Self(width.sqrt())) }
    }
}

#[derive(Clone, Copy, Differentiable)]
struct Corner([f64; 2]);

#[derive(Differentiable)]
struct Plate {
    width: Width,
}

fn corner(x: &[f64]) -> Option<Corner> {
    x.try_into().map(Corner).ok()
}

fn area(x: &[f64]) -> Result<f64, Negative> {
    let plate = Plate { width: x[0].try_into()? };
    Ok(plate.width.0 * corner(&x[1..]).map_or(0.0, |it| it.0[0] * it.0[1]))
}

#[derive(Debug)]
struct Empty;

fn square_of_first<T: Copy + std::ops::Mul<Output = T>>(x: &[T]) -> Result<T, Empty> {
    if x.is_empty() {
        return Err(Empty);
    }
    Ok(x[0] * x[0])
}

#[autodiff]
fn cost(x: &[f64]) -> f64 {
    area(x).unwrap() + square_of_first(x).unwrap()
}

#[test]
fn conversions_keep_their_targets() {
    assert_gradient!(cost(&[0.5, 1.5, 2.0]));
}

trait Amplitude: num_traits::Float {}

impl Amplitude for f64 {}

fn converted<T: Amplitude>(count: usize) -> T {
    T::from(count).unwrap()
}

fn level<T: Amplitude>(x: &[T]) -> T {
    (x[0] * x[1] / converted(x.len())).ln()
}

#[autodiff]
fn loudness(x: &[f64]) -> f64 {
    level(x)
}

#[test]
fn a_supertrait_decides_the_type_of_an_operand() {
    assert_gradient!(loudness(&[0.5, 1.5]));
}
