//! A trait with an associated constant, a default method and a generic wrapper.

use pullback::{Differentiable, autodiff};

#[autodiff]
trait Potential {
    const CUT: f64;
    fn energy(&self, r: f64) -> f64;
    fn shifted(&self, r: f64) -> f64 {
        if r > Self::CUT {
            return 0.0;
        }
        self.energy(r) - self.energy(Self::CUT)
    }
}

#[derive(Clone, Differentiable)]
struct Morse(f64, f64);
#[derive(Clone, Differentiable)]
struct Scaled<P> {
    inner: P,
    by: f64,
}

#[autodiff]
impl Potential for Morse {
    const CUT: f64 = 1.0;
    fn energy(&self, r: f64) -> f64 {
        self.0 * (1.0 - (-self.1 * r).exp()).powi(2)
    }
}

#[autodiff]
impl<P: Potential> Potential for Scaled<P> {
    const CUT: f64 = 1.5;
    fn energy(&self, r: f64) -> f64 {
        self.by * self.inner.shifted(r) + r
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let p = Scaled { inner: Morse(x[0], x[1]), by: x[2] };
    x.iter().map(|r| p.shifted(r.abs())).sum()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
