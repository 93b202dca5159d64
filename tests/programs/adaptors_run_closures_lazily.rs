//! Adaptors whose closures change state, so that order and number of calls decide the value.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut k = 1.0;
    let a: f64 = x
        .iter()
        .map(|v| {
            k *= 1.1 + v;
            k
        })
        .skip(2)
        .step_by(2)
        .sum();
    let mut m = x[0];
    let b: f64 = x
        .iter()
        .map(|v| {
            m += v * v;
            m
        })
        .zip(0..3)
        .map(|(v, i)| v * i as f64)
        .sum();
    let mut n = x[1];
    let c: f64 = x
        .iter()
        .map(|v| {
            n = n * 0.5 + v;
            n
        })
        .rev()
        .take(4)
        .sum();
    let mut p = 1.0;
    let hit = x.iter().any(|v| {
        p *= v;
        p < 0.0
    });
    a * k + b * m + c * n + if hit { p } else { 0.0 }
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
