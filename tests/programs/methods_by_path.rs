//! Methods and operators that are named by their paths where a closure is expected.

use num_traits::Float;
use pullback::{Differentiable, autodiff};
use std::ops::{Add, AddAssign, Mul, Neg};

#[derive(Clone, Copy, Differentiable)]
struct Vec2(f64, f64);

#[autodiff]
impl Add for Vec2 {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Vec2(self.0 + other.0, self.1 + other.1)
    }
}

#[autodiff]
impl Vec2 {
    fn norm(self) -> f64 {
        self.0.hypot(self.1)
    }

    fn area(&self) -> f64 {
        self.0 * self.1
    }

    /// This is no operator, whatever its name.
    fn mul(self, other: Self) -> Self {
        Vec2(self.0 * other.1, self.1 - other.0)
    }

    fn step(&mut self, by: f64) {
        self.0 += by * self.1;
    }

    fn walked(mut self) -> Self {
        change(&mut self, 0.5, Self::step);
        self
    }
}

#[autodiff]
trait Shape {
    fn size(&self) -> f64;
}

#[autodiff]
impl Shape for Vec2 {
    fn size(&self) -> f64 {
        self.0 - self.1.sin()
    }
}

#[autodiff]
fn change<T>(value: &mut T, by: f64, how: impl Fn(&mut T, f64)) {
    how(value, by);
}

#[autodiff]
fn combine<T>(a: T, b: T, how: impl Fn(T, T) -> T) -> T {
    how(a, b)
}

#[autodiff]
fn apply<A, B>(a: A, how: impl Fn(A) -> B) -> B {
    how(a)
}

#[autodiff]
fn measure(v: &Vec2, how: fn(&Vec2) -> f64) -> f64 {
    how(v)
}

#[autodiff]
fn generic<T: Float>(x: &[T]) -> T {
    let roots = x.iter().copied().map(T::sqrt).map(Float::sin).fold(T::one(), T::mul);
    apply(roots, T::exp) + apply(x[0], <T as Float>::cos)
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut a = combine(x[0], x[1], f64::mul) + combine(x[0], x[2], std::ops::Rem::rem);
    a *= combine(a, x[2], <f64 as Mul>::mul) + apply(a, Neg::neg) + apply(x[1], <f64>::sqrt);
    change(&mut a, x[0], f64::add_assign);
    let b = x.iter().fold(a, Add::add) * x.iter().copied().map(f64::neg).fold(0.5, <f64 as Mul>::mul);

    let points = [Vec2(x[0], x[1]), Vec2(x[2], a)];
    let total = points.into_iter().fold(Vec2(b, 1.0), Vec2::add);
    let other = combine(combine(total.add(total), points[0], Vec2::add), points[1], Vec2::mul).walked();
    let lengths: f64 = points.iter().map(Vec2::area).chain(points.into_iter().map(Vec2::norm)).sum();
    let sizes = measure(&other, Shape::size) + measure(&total, <Vec2 as Shape>::size);
    apply(other, Vec2::norm) + measure(&total, Vec2::area) + lengths * sizes + generic(x)
}

pub const POINTS: &[&[f64]] = &[&[0.7, 1.3, 0.4], &[1.1, 0.6, 1.7]];
