//! Adaptive quadrature recurses with a closure.

use pullback::autodiff;

#[autodiff]
fn adapt<F: Fn(f64) -> f64>(g: &F, a: f64, b: f64, depth: u32) -> f64 {
    let m = 0.5 * (a + b);
    let (c, d) = ((b - a) * g(m), 0.5 * (b - a) * (g(a) + g(b)));
    if depth == 0 || (c - d).abs() < 1e-3 {
        (2.0 * c + d) / 3.0
    } else {
        adapt(g, a, m, depth - 1) + adapt(g, m, b, depth - 1)
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    adapt(&|t: f64| (x[0] * t * t).exp(), x[1], x[2], 4)
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
