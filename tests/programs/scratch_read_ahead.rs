//! A sum reads its scratch buffer ahead of where it is being filled.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut w = [x[0]; 6];
    let mut s = 0.0;
    for i in 0..5 {
        for j in 0..6 {
            w[j] = x[j] * x[i];
            s += w[(j + 1) % 6].sin();
        }
    }
    s
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
