//! An unstable sort leaves ties in the order that the plain function leaves them in.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut p: Vec<(usize, f64)> = (0..60).map(|i| (i * 7 % 3, x[i % 6] * i as f64)).collect();
    p.sort_unstable_by_key(|e| e.0);
    p.iter().fold(0.0, |s, e| s * 0.9 + e.1)
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
