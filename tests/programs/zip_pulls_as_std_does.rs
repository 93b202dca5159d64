//! `zip` takes one item too many from its left side, and none from its right.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut m = 0.0;
    let a: f64 = x
        .iter()
        .map(|v| {
            m += v;
            m
        })
        .zip(&x[..3])
        .map(|(v, w)| v * w)
        .sum();
    let mut k = 0.0;
    let b: f64 = std::iter::repeat_with(|| {
        k += 1.0;
        k
    })
    .zip(x)
    .map(|(e, v)| e * v)
    .sum();
    let c: f64 = x
        .iter()
        .zip(std::iter::repeat_with(|| {
            k += 1.0;
            k
        }))
        .map(|(v, e)| e * v)
        .sum();
    let mut it = x.iter();
    let d: f64 = it.by_ref().zip(0..2).map(|(v, _)| v * v).sum();
    a * m + (b + c) * k + d * it.map(|v| v.sin()).sum::<f64>()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
