//! An argument that assigns to a by-value receiver does not change what the call sees.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut o = x.first().copied();
    let a = o.unwrap_or({
        o = x.get(1).copied();
        0.0
    });
    a * o.unwrap()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
