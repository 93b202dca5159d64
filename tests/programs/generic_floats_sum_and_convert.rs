//! `T: Float` code with `sum`, compound assignment and `to_f64`.

use num_traits::Float;
use pullback::autodiff;

#[autodiff]
fn g<T: Float + std::iter::Sum + std::ops::AddAssign>(v: &[T]) -> T {
    let mut s = T::zero();
    for &e in v {
        s += e.abs().powf(T::from(1.5).unwrap()).max(T::epsilon());
    }
    s / v.iter().map(|e| e.exp()).sum::<T>()
}

#[autodiff]
fn c<T: Float>(v: T) -> f64 {
    v.to_f64().unwrap() * 2.0
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    g(x) + c(x[0])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
