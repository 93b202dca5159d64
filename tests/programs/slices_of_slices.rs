//! A helper that takes rows as `//! x[//! x[f64]]`.

use pullback::autodiff;

#[autodiff]
fn g(rows: &[&[f64]]) -> f64 {
    rows.iter().map(|r| r[0] * r[1]).sum()
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let rows: Vec<&[f64]> = x.chunks(2).collect();
    g(&rows) + g(&[x, &x[1..]])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
