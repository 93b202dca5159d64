//! Only the turbofish says how long the array is.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    std::array::from_fn::<f64, 3, _>(|i| x[i] * x[i + 1]).iter().map(|term| term.sin()).sum()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25]];
