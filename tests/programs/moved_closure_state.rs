//! A `move` closure that mutates its own copy of a float.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut level = x[0];
    let mut smooth = move |v: f64| {
        level = 0.7 * level + 0.3 * v * v;
        level
    };
    let a = smooth(x[1]);
    let b = smooth(x[2]);
    level += x[3];
    a * b * level * smooth(level)
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
