//! An optional slice of constants.

use pullback::autodiff;

#[autodiff]
fn mean(v: &[f64], w: Option<&[f64]>) -> f64 {
    w.map_or(v[0], |w| v[0] * w[1])
}
#[autodiff(reverse, forward)]
pub fn f(x: &[f64]) -> f64 {
    mean(x, Some(&[0.5, 2.0]))
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
