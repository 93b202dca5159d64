//! Functions without an attribute of their own, which are refused where a derivative reaches them.

#![allow(dead_code)]

use pullback::{Differentiable, autodiff};

fn unchecked(x: f64) -> f64 {
    unsafe { std::ptr::read(&x) }
}

#[autodiff]
fn first_caller(x: f64) -> f64 {
    unchecked(x) + unchecked(2.0 * x) // error
}

#[autodiff]
fn second_caller(x: f64) -> f64 {
    unchecked(x) * x
}

fn chosen_without_a_branch(x: f64) -> f64 {
    std::hint::select_unpredictable(x > 0.0, x, 0.0)
}

#[autodiff]
fn callee_of_a_helper(x: f64) -> f64 {
    chosen_without_a_branch(x) // error
}

mod units {
    static SCALE: std::sync::Mutex<f64> = std::sync::Mutex::new(2.0);

    pub fn scaled(x: f64) -> f64 {
        x * *SCALE.lock().unwrap()
    }
}

#[autodiff]
fn private_static(x: f64) -> f64 {
    units::scaled(x) // error
}

#[derive(Differentiable)]
struct Circle(f64);

#[autodiff]
impl Circle {
    fn diameter(&self) -> f64 {
        2.0 * unsafe { std::ptr::read(&self.0) }
    }
    fn never_reached(&self) -> f64 {
        unsafe { std::ptr::read(&self.0) }
    }
}

#[autodiff]
fn method_under_a_block(circle: &Circle) -> f64 {
    circle.diameter() // error
}

fn main() {}
