//! Compensated summation and Welford's running variance in a struct with a default.

use pullback::{Differentiable, autodiff};

#[derive(Default, Differentiable)]
struct Moments {
    n: usize,
    mean: f64,
    m2: f64,
}

#[autodiff]
impl Moments {
    fn push(&mut self, v: f64) {
        self.n += 1;
        let d = v - self.mean;
        self.mean += d / self.n as f64;
        self.m2 += d * (v - self.mean);
    }

    fn variance(&self) -> Option<f64> {
        (self.n > 1).then(|| self.m2 / (self.n - 1) as f64)
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let (mut sum, mut c) = (0.0, 0.0);
    let mut m = Moments::default();
    for v in x {
        let y = v.exp() - c;
        let t = sum + y;
        c = (t - sum) - y;
        sum = t;
        m.push(sum);
    }

    sum * m.variance().unwrap_or(0.0)
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
