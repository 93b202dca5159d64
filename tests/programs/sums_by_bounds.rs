//! Generic code that is bound by `Sum` and `Product`, at floats and at a type of the user's.

use num_traits::{Float, Num};
use pullback::{Differentiable, autodiff};
use std::iter::{Product, Sum};
use std::ops::Mul;

#[derive(Clone, Copy, Differentiable)]
struct Pair<T>(T, T);

#[autodiff]
impl<T: Sum + Copy> Sum for Pair<T> {
    fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
        let items: Vec<Self> = items.collect();
        Self(items.iter().map(|item| item.0).sum(), items.iter().map(|item| item.1).sum())
    }
}

#[autodiff]
impl Mul<f64> for Pair<f64> {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self(self.0 * factor, self.1 / factor)
    }
}

fn total<T: Sum + Copy>(items: &[T]) -> T {
    items.iter().copied().sum()
}

fn weighted<V: Sum + Copy + Mul<f64, Output = V>>(items: &[V], weights: &[f64]) -> V {
    items.iter().zip(weights).map(|(&item, &weight)| item * weight).sum::<V>()
}

fn volume<T: for<'a> Product<&'a T>>(sides: &[T]) -> T {
    sides.iter().product()
}

fn inner<T: Num + Sum + Copy>(a: &[T], b: &[T]) -> T {
    let squares: T = a.iter().map(|&a| a * a).sum();
    a.iter().zip(b).map(|(&a, &b)| a * b).sum::<T>() / squares
}

fn of_floats<T: Float + Sum>(items: &[T]) -> T {
    total(items).sin()
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let pairs: Vec<Pair<f64>> = x.windows(2).map(|pair| Pair(pair[0].exp(), pair[1])).collect();
    let singles: Vec<f32> = vec![0.5, 0.25];
    total(&pairs).0 * weighted(&pairs, x).1
        + total(x) * weighted(x, x) * volume(x)
        + inner(x, &x[1..]) * of_floats(x) * f64::from(total(&singles))
        + total(&x[..0])
}

pub const POINTS: &[&[f64]] = &[&[0.7, 1.3, 0.4, 2.1], &[1.1, 0.6, 1.7, 0.9]];
