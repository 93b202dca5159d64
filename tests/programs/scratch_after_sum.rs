//! A sum's scratch buffer is triangular, stale in part, and read after the loop.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut work = x.to_vec();
    let mut total = 0.0;
    for i in (0..6).rev() {
        for j in 0..i {
            work[j] = x[i] * x[j];
        }

        total += work.iter().map(|w| w * w).sum::<f64>().ln_1p();
    }

    total + work[0] * work[3]
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
