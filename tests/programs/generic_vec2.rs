//! A generic vector over Float with operators and methods.

use pullback::{Differentiable, autodiff};

use num_traits::Float;
use std::ops::{Add, Mul, Sub};
#[derive(Clone, Copy, Differentiable)]
struct V2<T> {
    x: T,
    y: T,
}
#[autodiff]
impl<T: Float> V2<T> {
    fn new(x: T, y: T) -> Self {
        Self { x, y }
    }
    fn dot(self, o: Self) -> T {
        self.x * o.x + self.y * o.y
    }
    fn length(self) -> T {
        self.dot(self).sqrt()
    }
    fn unit(self) -> Self {
        self * self.length().recip()
    }
}
#[autodiff]
impl<T: Add<Output = T>> Add for V2<T> {
    type Output = Self;
    fn add(self, o: Self) -> Self {
        V2 { x: self.x + o.x, y: self.y + o.y }
    }
}
#[autodiff]
impl<T: Float> Sub for V2<T> {
    type Output = Self;
    fn sub(self, o: Self) -> Self {
        V2::new(self.x - o.x, self.y - o.y)
    }
}
#[autodiff]
impl<T: Float> Mul<T> for V2<T> {
    type Output = Self;
    fn mul(self, k: T) -> Self {
        V2::new(self.x * k, self.y * k)
    }
}
#[autodiff(reverse, forward)]
pub fn f(x: &[f64]) -> f64 {
    let a = V2::new(x[0], x[1]);
    let b = V2::new(x[2], 1.0);
    ((a + b).unit() - b * x[3]).length()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
