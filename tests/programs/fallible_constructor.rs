//! A constructor returns a Result, then expect.

use pullback::{Differentiable, autodiff};

#[derive(Clone, Differentiable)]
struct C {
    r: Vec<f64>,
}
#[autodiff]
impl C {
    fn new(r: &[f64]) -> Result<Self, &'static str> {
        if r.is_empty() {
            return Err("empty");
        }
        Ok(Self { r: r.to_vec() })
    }
}
#[autodiff(reverse, forward)]
pub fn f(x: &[f64]) -> f64 {
    C::new(x).expect("valid").r[0]
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
