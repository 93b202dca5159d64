use pullback::{Differentiable, autodiff};
use std::cell::Cell;
use std::ops::Add;

#[autodiff]
trait Shape {
    fn area(&self) -> f64 {
        0.0
    }
}

#[derive(Differentiable)]
struct Square(f64);

impl Shape for Square {
    fn area(&self) -> f64 {
        self.0 * self.0
    }
}

#[autodiff]
fn impl_without_the_attribute<S: Shape>(shape: &S) -> f64 {
    shape.area()
}

#[derive(Clone, Copy, Differentiable)]
struct Ohms(f64);

#[autodiff(forward)]
impl Add for Ohms {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 * other.0 / (self.0 + other.0))
    }
}

#[autodiff]
fn doubled<T: Copy + Add<Output = T>>(x: T) -> T {
    x + x
}

#[autodiff]
fn operator_without_the_mode(x: f64) -> f64 {
    doubled(Ohms(x)).0
}

#[derive(Differentiable)]
struct Memo(f64, #[autodiff(skip)] Cell<f64>);

// A function that a macro has made is no helper, and so has no rule.
macro_rules! predicate {
    () => {
        fn is_new<T>(_memo: &T, _x: f64) -> bool {
            true
        }
    };
}
predicate!();

#[autodiff]
fn gated<T>(memo: &T, x: f64) -> f64 {
    if is_new(memo, x) { x } else { 0.0 }
}

fn main() {
    impl_without_the_attribute::grad(&Square(1.0));
    operator_without_the_mode::grad(1.0);
    gated::grad(&Memo(1.0, Cell::new(0.0)), 1.0);
}
