//! A tuple struct's name passed to map.

use pullback::{Differentiable, autodiff};

#[derive(Clone, Copy, Differentiable)]
struct K(f64);
#[autodiff(reverse, forward)]
pub fn f(x: &[f64]) -> f64 {
    let v: Vec<K> = x.iter().copied().map(K).collect();
    v[0].0 * v[1].0
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
