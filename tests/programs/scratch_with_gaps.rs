//! A sum's scratch buffer keeps stale entries where the filling loop skips.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut w = vec![1.0; x.len()];
    let mut s = 0.0;
    for i in 0..5 {
        for j in 0..x.len() {
            if x[j] * x[i] < 0.0 {
                continue;
            }
            w[j] = x[j] * x[i];
        }
        for j in 0..x.len() {
            s += w[j] * w[j];
        }
    }
    s
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
