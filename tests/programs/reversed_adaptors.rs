//! `rev` after `chunks`, `step_by`, `skip` and a `zip` of unequal lengths.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let a: f64 = x.chunks(4).rev().enumerate().map(|(i, c)| c[0] * c.len() as f64 * (i + 1) as f64).sum();
    let c = x.chunks_exact(4);
    let r = c.remainder()[1];
    let b = x.iter().step_by(4).rev().zip(x.iter().skip(3).rev()).fold(0.0, |s, (p, q)| s * 0.3 + p * q);
    let d = x
        .iter()
        .zip(&x[2..])
        .enumerate()
        .rev()
        .skip(1)
        .fold(0.0, |s, (i, (p, q))| s * 0.3 + p * q * i as f64);
    a + r * b + d
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
