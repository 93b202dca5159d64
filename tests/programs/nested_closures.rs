//! Closures that define and call closures, and keep what a later shadowing hides.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let k = x[0];
    let scale = |v: f64| k * v;
    let k = x[1] * x[2];
    let outer = |a: f64| {
        let inner = |b: f64| scale(a * b) + k;
        let a = inner(a).sin();
        inner(a) * a
    };
    let mut m = x[3];
    let frozen = move |v: f64| v * m;
    m *= x[4];
    let clip = |v: f64| {
        if v < 0.0 {
            return v * v;
        }
        v.sqrt()
    };
    outer(x[5]) + frozen(m) + x.iter().copied().map(clip).sum::<f64>()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
