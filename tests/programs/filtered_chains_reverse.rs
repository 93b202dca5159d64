//! `rev` after `filter`, `chain` and `flatten` keeps the order of the plain function.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let horner = |s: f64, v: &f64| s * 0.7 + v;
    let a = x.iter().filter(|v| **v > 0.0).rev().fold(0.0, horner);
    let b = x[..2].iter().chain(&x[4..]).rev().fold(0.0, horner);
    let c = x.chunks(2).flatten().rev().skip(1).fold(0.0, horner);
    a * b + c
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
