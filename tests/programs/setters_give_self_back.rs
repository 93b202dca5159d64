//! Setters that return `&mut Self` have rules, and generic code may be bound by a float trait of the crate's own.

use num_traits::Float;
use pullback::{Differentiable, autodiff};

#[autodiff]
pub trait Scalar: Float {
    fn halved(self) -> Self {
        self / (Self::one() + Self::one())
    }
}

#[autodiff]
impl Scalar for f64 {}

#[derive(Clone, Differentiable)]
pub struct Filter<T> {
    gain: T,
    bias: T,
}

#[autodiff]
impl<T: Scalar> Filter<T> {
    pub fn gain(&mut self, gain: T) -> &mut Self {
        self.gain = self.gain * gain;
        self
    }

    pub fn bias(&mut self, bias: T) -> &mut Self {
        self.bias = bias.halved();
        self
    }

    pub fn apply(&self, x: T) -> T {
        (self.gain * x + self.bias).tanh()
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut filter = Filter { gain: x[0], bias: 0.0 };
    filter.gain(x[1]);
    filter.gain(x[0]).bias(x[2]);
    filter.apply(x[2])
}

pub const POINTS: &[&[f64]] = &[&[0.4, 1.3, 0.55]];
