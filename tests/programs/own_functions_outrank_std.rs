//! A user's `Smooth::abs` is not the float's, and a user's method may change a constant float.

use pullback::autodiff;

struct Smooth;

#[autodiff]
impl Smooth {
    fn abs(v: f64) -> f64 {
        (v * v + 1.0).sqrt()
    }
}

trait Bump {
    fn bump(&mut self);
}

impl Bump for f64 {
    fn bump(&mut self) {
        *self += 1.0;
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut k = 1.0_f64;
    k.bump();
    k * Smooth::abs(x[1])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
