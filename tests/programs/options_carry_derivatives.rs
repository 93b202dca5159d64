//! Options that begin as `None` in a fold, and a sum of options.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let (_, penultimate) = x.iter().fold((None, None), |(last, _), &v| (Some(v), last));
    let squares: Option<f64> = x.iter().map(|v| (*v > -1.0).then(|| v * v)).sum();
    penultimate.unwrap_or(0.0) * squares.unwrap_or(x[0])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
