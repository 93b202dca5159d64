//! Series made by `repeat_with` and `from_fn`.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut k = x[0];
    let a: f64 = std::iter::repeat_with(|| {
        k *= x[1];
        k
    })
    .take(4)
    .sum();
    let mut t = x[2].abs();
    let b: f64 = std::iter::from_fn(|| {
        t *= 0.5;
        (t > 0.03).then_some(t)
    })
    .sum();
    a * k + b * t
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
