//! A trait's method and an inherent one of the same name. Which is called depends on the receiver.

use pullback::{Differentiable, autodiff};

#[derive(Clone, Copy, Differentiable)]
struct Gain(f64);

#[autodiff]
impl Gain {
    fn scale(&self, x: f64) -> f64 {
        self.0 * x
    }

    fn shift(self, x: f64) -> f64 {
        self.0 + x
    }
}

#[autodiff]
trait Curved: Sized {
    fn scale(self, x: f64) -> f64;

    fn shift(&self, x: f64) -> f64 {
        x.sin()
    }
}

#[autodiff]
impl Curved for Gain {
    fn scale(self, x: f64) -> f64 {
        self.0 * x * x
    }
}

#[autodiff]
fn borrowed(gain: &Gain, x: f64) -> f64 {
    gain.scale(x) * gain.shift(x) + (*gain).scale(x)
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let gain = Gain(x[0]);
    gain.scale(x[1]) * gain.shift(x[1]) + borrowed(&gain, x[1])
}

pub const POINTS: &[&[f64]] = &[&[2.0, 3.0], &[0.7, -1.1]];
