//! An index sort by value and a selection of the median.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut order: Vec<usize> = (0..x.len()).collect();
    order.sort_by(|&a, &b| x[b].abs().total_cmp(&x[a].abs()));
    let mut pairs: Vec<(usize, f64)> = x.iter().map(|v| v.sin()).enumerate().collect();
    pairs.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
    order.iter().zip(&pairs).map(|(&i, &(j, v))| x[i] * v * j as f64).sum()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
