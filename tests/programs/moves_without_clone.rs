//! Values that are not `Clone`, moved as a `self`, on an early exit and out of a `Vec`.

use pullback::{Differentiable, autodiff};
use std::ops::Add;

#[derive(Differentiable)]
enum Shape {
    Ball(f64),
    Both(Box<(Shape, Shape)>),
}

#[derive(Differentiable)]
struct Labelled<T> {
    #[autodiff(skip)]
    label: String,
    parts: Vec<T>,
}

#[autodiff]
impl<T> Labelled<T> {
    fn with(mut self, part: T) -> Self {
        self.parts.push(part);
        self
    }

    fn into_parts(self) -> Vec<T> {
        assert_eq!(self.label, "parts");
        self.parts
    }
}

#[autodiff]
impl Add for Shape {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Shape::Both(Box::new((self, other)))
    }
}

#[autodiff]
impl Shape {
    fn volume(&self) -> f64 {
        match self {
            Shape::Ball(radius) => radius.powi(3),
            Shape::Both(both) => both.0.volume() + 2.0 * both.1.volume(),
        }
    }
}

#[autodiff]
fn grown(mut shape: Shape, radius: f64) -> Shape {
    for _ in 0..3 {
        if shape.volume() > 8.0 {
            return shape;
        }
        shape = shape + Shape::Ball(radius);
    }
    shape
}

#[derive(Debug)]
struct Negative {
    allowed: f64,
}

#[autodiff]
fn checked(x: &[f64]) -> Result<f64, Negative> {
    let error = Negative { allowed: 0.0 };
    for &x in x {
        if x < 0.0 {
            return Err(error);
        }
    }
    Ok(x[0])
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let all = Labelled { label: "parts".to_string(), parts: Vec::new() };
    let all = all.with(Shape::Ball(x[0])).with(grown(Shape::Ball(x[1]), x[2]));
    let mut whole = Shape::Ball(1.0);
    for part in all.into_parts() {
        whole = whole + part;
    }
    whole.volume() * checked(x).unwrap_or_else(|error| error.allowed)
}

pub const POINTS: &[&[f64]] = &[&[0.7, 1.3, 0.4], &[1.1, 0.6, 1.7]];
