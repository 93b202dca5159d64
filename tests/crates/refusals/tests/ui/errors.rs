//! Floats that leave a derivative in an error whose type is erased, and rules that are out of place.

#![allow(dead_code)]

use pullback::{Differentiable, autodiff};
use std::error::Error;
use std::fmt;

#[derive(Debug, Differentiable)]
struct Overshoot(f64);

impl fmt::Display for Overshoot {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl Error for Overshoot {}

#[autodiff]
fn bounded(x: f64) -> Result<f64, Overshoot> {
    if x > 1.0 { Err(Overshoot(x)) } else { Ok(x) }
}

#[autodiff]
fn by_question_mark(x: f64) -> Result<f64, Box<dyn Error>> {
    Ok(bounded(x)?) // error
}

#[autodiff]
fn by_into(x: f64) -> Result<f64, Box<dyn Error>> {
    Err(Overshoot(x).into()) // error
}

#[autodiff(wrt(x))]
fn recovered(x: f64, error: &(dyn Error + 'static)) -> f64 {
    x * error.downcast_ref::<Overshoot>().map_or(1.0, |it| it.0)
}

#[autodiff(stands_for = f64::sin)] // error
fn without_a_rule(x: f64) -> f64 {
    x.sin()
}

fn main() {}
