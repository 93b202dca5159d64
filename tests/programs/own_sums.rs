//! `Sum` and `Product` into a user's types, whose impls need not be folds of their operators.

use pullback::{Differentiable, autodiff};
use std::iter::{Product, Sum};
use std::ops::Add;

#[derive(Clone, Copy, Default, Differentiable)]
struct Vec2 {
    x: f64,
    y: f64,
}

impl Vec2 {
    fn flipped(&self) -> Self {
        Self { x: self.y, y: self.x }
    }
}

#[autodiff]
impl Add for Vec2 {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y }
    }
}

#[autodiff]
impl Sum for Vec2 {
    fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
        items.fold(Self::default(), Add::add)
    }
}

#[autodiff]
impl<'a> Sum<&'a Vec2> for Vec2 {
    fn sum<I>(items: I) -> Self
    where
        I: Iterator<Item = &'a Self>,
    {
        items.copied().sum()
    }
}

/// Of the first two items only, so the others are never made.
#[derive(Differentiable)]
struct Leading<T>(Vec<T>);

#[autodiff]
impl<T> Product<T> for Leading<T> {
    fn product<I: Iterator<Item = T>>(mut items: I) -> Self {
        let mut leading = vec![items.next().unwrap()];
        for item in items.take(1) {
            leading.insert(0, item);
        }
        Self(leading)
    }
}

#[autodiff]
impl Sum<Vec2> for f64 {
    fn sum<I: Iterator<Item = Vec2>>(items: I) -> f64 {
        items.map(|item| item.x * item.y).sum()
    }
}

#[autodiff]
fn centre(points: &[Vec2]) -> Vec2 {
    points.iter().sum()
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let points: Vec<Vec2> = x.windows(2).map(|pair| Vec2 { x: pair[0].sin(), y: pair[1] }).collect();
    let total: Vec2 = points.iter().filter(|point| point.y > 0.5).map(|&point| point + point).sum();
    let mut drawn = 1.0;
    let leading = x.iter().map(|x| {
        drawn *= x;
        drawn
    });
    let leading = leading.product::<Leading<f64>>();
    let areas: f64 = x.iter().map(|&x| Vec2 { x, y: drawn }).sum();
    let flipped = Vec2::sum(points.iter().map(Vec2::flipped));
    flipped.x * total.x * centre(&points).y + leading.0[0] * drawn + leading.0[1].exp() * areas
}

pub const POINTS: &[&[f64]] = &[&[0.7, 1.3, 0.4, 2.1], &[1.1, 0.6, 1.7, 0.9]];
