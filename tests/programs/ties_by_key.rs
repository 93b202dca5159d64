//! Ties in `max_by_key`, `min_by_key` and a stable sort.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let it = || x.iter().enumerate();
    let (_, a) = it().max_by_key(|(i, _)| i / 2).unwrap();
    let (_, b) = it().min_by_key(|(i, _)| i / 2).unwrap();
    let mut p: Vec<(usize, f64)> = it().map(|(i, v)| (i % 2, *v)).collect();
    p.sort_by_key(|e| e.0);
    a * b + p[1].1 * p[4].1
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
