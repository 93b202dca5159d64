//! `fill_with`, `resize_with` and `retain_mut` call their closures once for each element.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut a = vec![0.0; 3];
    let mut k = x[0];
    a.fill_with(|| {
        k *= x[1];
        k
    });
    a.resize_with(4, || x[2]);
    a.retain_mut(|v| {
        *v *= 2.0;
        true
    });
    a.iter().sum()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
