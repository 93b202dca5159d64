//! Numbers that are bound by traits of the crate's own, whose methods only have the names of those of floats.

use num_traits::float::FloatCore;
use pullback::autodiff;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Neg};

#[autodiff(hessian)]
trait Root {
    fn sqrt(self) -> Self;
    fn midpoint(self, other: Self) -> Self;
}

#[autodiff(hessian)]
impl Root for f64 {
    fn sqrt(self) -> f64 {
        self.cbrt()
    }

    fn midpoint(self, other: f64) -> f64 {
        self * other
    }
}

#[autodiff(hessian)]
trait Field:
    Copy + Root + From<i16> + Add<Output = Self> + Mul<Output = Self> + Neg<Output = Self> + AddAssign
{
    const HALF: Self;

    fn length(self, other: Self) -> Self {
        (self * self + other * other).sqrt()
    }
}

#[autodiff(hessian)]
impl Field for f64 {
    const HALF: f64 = 0.5;
}

#[autodiff(hessian)]
fn energy<F: Field>(items: &[F]) -> F {
    let mut total = F::from(2);
    for &item in items {
        total += -item * F::HALF * F::sqrt(item);
    }
    total
}

#[autodiff(hessian)]
fn square<T: Copy + Mul<Output = T>>(x: T) -> T {
    x * x
}

/// It is not that of `num_traits`.
trait Float: Field {}

impl Float for f64 {}

#[autodiff(hessian)]
fn spread<T: Float>(a: T, b: T) -> T {
    square(a.length(b)).sqrt()
}

#[autodiff(hessian)]
fn norm<T: FloatCore + Root + Sum>(items: &[T]) -> T {
    items.iter().map(|item| item.abs().powi(3)).sum::<T>().sqrt() + items[0].sqrt()
}

#[autodiff(hessian)]
fn between<T: num_traits::Float + Root>(a: T, b: T) -> T {
    a.sin().midpoint(b)
}

#[autodiff(hessian)]
pub fn f(x: &[f64]) -> f64 {
    energy(x) * norm(x) + between(x[0], x[1]) + x[0].length(x[1]) + spread(x[1].sqrt(), x[0])
}

pub const POINTS: &[&[f64]] = &[&[0.7, 1.3], &[1.9, 0.4]];
