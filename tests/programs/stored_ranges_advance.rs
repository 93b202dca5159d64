//! A range that `by_ref` has drawn from goes on where it stopped.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut range = 0..x.len();
    let head: f64 = range.by_ref().take(2).map(|i| x[i]).sum();
    head * range.map(|i| x[i] * x[i]).sum::<f64>()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
