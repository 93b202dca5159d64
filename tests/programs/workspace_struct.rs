//! A solver with its own workspace, called repeatedly in a sum.

use pullback::{Differentiable, autodiff};

#[derive(Clone, Differentiable)]
struct Solver {
    work: Vec<f64>,
    gain: f64,
}

#[autodiff]
impl Solver {
    fn load(&mut self, x: &[f64], t: f64) {
        self.work.clear();
        self.work.extend(x.iter().map(|v| (v * t).cos()));
    }

    fn residual(&mut self, x: &[f64], t: f64) -> f64 {
        self.load(x, t);
        self.gain *= 0.9;
        let gain = self.gain;
        self.work.iter_mut().for_each(|w| *w *= gain * *w);
        self.work.iter().sum()
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut s = Solver { work: Vec::with_capacity(6), gain: x[0] };
    (1..5).map(|i| s.residual(&x[..i + 1], i as f64).powi(2)).sum()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
