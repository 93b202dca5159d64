//! Rotations, reversal, `copy_within` and `swap_with_slice` between nonlinear passes.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut a: Vec<f64> = x.iter().map(|v| v.sin()).collect();
    let mut b = [x[0] * x[1], x[2]];
    a.rotate_right(2);
    a[0] *= a[1];
    a[1..5].reverse();
    a.copy_within(0..4, 1);
    a[2] *= a[3];
    a.copy_within(2.., 0);
    a[..2].swap_with_slice(&mut b);
    a.iter().enumerate().map(|(i, v)| v * v * (i + 1) as f64).sum::<f64>() + b[0] * b[1]
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
