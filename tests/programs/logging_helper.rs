//! A helper that advances a counter and appends to a log.

use pullback::autodiff;

#[autodiff]
fn g(x: &[f64], n: &mut usize, log: &mut Vec<f64>) -> f64 {
    *n += 1;
    log.push(x[*n] * x[0]);
    x[*n].sin()
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let (mut n, mut log) = (0, Vec::new());
    let mut s = 0.0;
    for _ in 0..4 {
        s += g(x, &mut n, &mut log) * x[n];
    }
    let _ = g(x, &mut n, &mut log);
    s * log[4] * log[0]
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
