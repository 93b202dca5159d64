//! An annotated From reached by into.

use pullback::{Differentiable, autodiff};

#[derive(Clone, Copy, Differentiable)]
struct P {
    x: f64,
}
#[derive(Clone, Copy, Differentiable)]
struct Q {
    r: f64,
}
#[autodiff]
impl From<Q> for P {
    fn from(q: Q) -> P {
        P { x: q.r.cos() }
    }
}
#[autodiff(reverse, forward)]
pub fn f(x: &[f64]) -> f64 {
    let p: P = Q { r: x[0] }.into();
    p.x
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
