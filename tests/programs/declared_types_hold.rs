//! A variable declared before it is assigned keeps its written precision.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let narrow: f32;
    narrow = 0.1;
    narrow as f64 * x[0]
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
