//! One iterator consumed in stages with `by_ref`, `take_while`, `nth` and `next_back`.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut it = x.iter();
    let a: f64 = it.by_ref().take_while(|v| **v > 0.0).sum();
    let z = *it.next_back().unwrap();
    let b = it.nth(1).copied().unwrap_or(1.0);
    let rest: f64 = it.map(|v| v * v).sum();
    a * z + b * rest + z
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
