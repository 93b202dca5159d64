//! Generic code whose bounds are operators, at floats, integers and structs.

use pullback::{Differentiable, autodiff};
use std::ops::{Add, AddAssign, Mul, Neg, Sub};

#[derive(Clone, Copy, Differentiable)]
struct Pair<T>(T, T);

#[autodiff(hessian)]
impl<T: Add<Output = T>> Add for Pair<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Pair(self.0 + other.0, self.1 + other.1)
    }
}

/// It is not what an elementwise product would be.
#[autodiff(hessian)]
impl<T: Copy + Mul<Output = T>> Mul<T> for Pair<T> {
    type Output = Self;

    fn mul(self, factor: T) -> Self {
        Pair(self.1 * factor, self.0 * factor * factor)
    }
}

#[autodiff(hessian)]
fn scaled_sum<V, S>(a: V, b: V, factor: S) -> V
where
    V: Add<Output = V> + Mul<S, Output = V>,
{
    a + b * factor
}

#[autodiff(hessian)]
fn euler<V: Copy + Add<Output = V> + Mul<f64, Output = V>>(slope: impl Fn(V) -> V, mut y: V, h: f64) -> V {
    for _ in 0..2 {
        y = scaled_sum(y, slope(y), 0.5 * h);
    }
    y
}

#[autodiff(hessian)]
fn spread<T: AddAssign + Neg<Output = T> + Default>(items: &[T]) -> T
where
    for<'a> &'a T: Sub<&'a T, Output = T> + Mul<&'a T, Output = T>,
{
    let mut total = T::default();
    for pair in items.windows(2) {
        let step = &pair[1] - &pair[0];
        total += -(&step * &step);
    }
    total
}

#[autodiff(hessian)]
fn weighted<W: Mul<f64, Output = f64>>(weight: W, x: f64) -> f64 {
    weight * x + x
}

#[autodiff(hessian)]
fn product<A: Mul<B>, B>(a: A, b: B) -> A::Output {
    a * b
}

#[autodiff(hessian)]
fn counted<N: Copy + Mul<Output = N> + Into<f64>>(count: N, x: f64) -> f64 {
    (count * count).into() * x
}

#[autodiff(hessian)]
fn horner<T: Copy + Add<Output = T> + Mul<Output = T>>(coefficients: &[T], at: T) -> T {
    coefficients[1..].iter().fold(coefficients[0], |sum, &next| sum * at + next)
}

#[autodiff(hessian)]
impl<T: Copy + Add<Output = T> + Mul<Output = T>> Pair<T> {
    fn through(self, map: impl Fn(T) -> T) -> T {
        horner(&[self.0, self.1], map(self.0))
    }
}

#[autodiff(hessian)]
pub fn f(x: &[f64]) -> f64 {
    let pair = euler(|y: Pair<f64>| Pair(y.1, y.0.sin()), Pair(x[0], x[1]), x[2]);
    let number = euler(|y: f64| y * y, x[0], x[1]);
    let counts = pair.through(|it| it * x[1])
        + horner(x, x[0])
        + counted(3, x[0])
        + counted(x[1] as u8, x[2])
        + counted(x[2], x[1]);
    pair.0 * pair.1 + number + spread::<f64>(x) + weighted(x[0], x[1]) * product(x[1], x[2]) + counts
}

pub const POINTS: &[&[f64]] = &[&[0.7, 1.3, 0.4], &[1.1, 2.6, 1.7]];
