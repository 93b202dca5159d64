//! Predicates of Zero and One.

use pullback::autodiff;

use num_traits::Float;
#[autodiff]
fn sinc<T: Float>(v: T) -> T {
    if v.is_zero() { T::one() } else { v.sin() / v }
}
#[autodiff(reverse, forward)]
pub fn f(x: &[f64]) -> f64 {
    sinc(x[0])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
