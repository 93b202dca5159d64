//! A constant `Vec` that could change is read while an iterator that rustc runs still borrows it.

use pullback::autodiff;

#[autodiff]
#[allow(clippy::useless_vec, reason = "an array is copied, where a `Vec` is borrowed")]
pub fn f(x: &[f64]) -> f64 {
    let mut weights = vec![0.5_f64; 3];
    weights[1] = 2.0;
    let mut total = weights[0];
    let mut rest = weights.iter().rev().skip(1);
    let largest = weights.iter().fold(0.0, |a: f64, b| a.max(*b));
    for x in x {
        total += x.sin() * largest * rest.next().copied().unwrap_or(weights[2]);
    }
    total
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25]];
