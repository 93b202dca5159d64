//! A plain helper's iterator of constants is mapped.

use pullback::autodiff;

fn times(n: u32) -> impl Iterator<Item = f64> {
    (1..=n).map(f64::from)
}
#[autodiff(reverse, forward)]
pub fn f(x: &[f64]) -> f64 {
    times(3).map(|t| (x[0] * t).exp()).sum()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
