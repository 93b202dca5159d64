//! Differentiated helpers for other crates to call.
#![forbid(unsafe_code)]
#![deny(warnings, missing_docs)]

#[cfg(test)]
mod explained;

pub use pullback as engine;
use pullback::{Differentiable, autodiff};

/// Feeds a value through `sin` once for each gain.
#[autodiff]
pub fn cascade(gains: &[f64]) -> f64 {
    let mut signal = 1.0;
    for gain in gains {
        signal = (gain * signal).sin();
    }
    signal
}

/// Multiplies in place.
#[autodiff]
pub fn scale(values: &mut [f64], factor: f64) {
    for value in values {
        *value *= factor;
    }
}

/// Its field is private, so callers reach the derivative only through its methods.
#[derive(Clone, Copy, Differentiable)]
pub struct Spring {
    stiffness: f64,
}

#[autodiff]
impl Spring {
    /// A spring of this stiffness.
    pub fn new(stiffness: f64) -> Self {
        Self { stiffness }
    }
}

#[autodiff]
impl std::ops::Add for Spring {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { stiffness: self.stiffness + other.stiffness }
    }
}

/// Something that stores energy.
#[autodiff]
pub trait Potential {
    /// The energy at a displacement.
    fn energy(&self, x: f64) -> f64;
}

#[autodiff]
impl Potential for Spring {
    fn energy(&self, x: f64) -> f64 {
        0.5 * self.stiffness * x * x
    }
}
