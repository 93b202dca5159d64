//! A helper that takes an `FnMut` which accumulates into a captured float.

use pullback::autodiff;

#[autodiff]
fn each_pair(x: &[f64], mut visit: impl FnMut(f64, f64)) {
    for i in 0..x.len() {
        for j in 0..i {
            visit(x[i], x[j]);
        }
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut energy = 0.0;
    each_pair(x, |a, b| energy += (a - b).powi(2) * x[0]);
    energy
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
