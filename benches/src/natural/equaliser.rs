//! Matches a recording with a chain of peaking filters, each a struct with a state.

use pullback::{Differentiable, autodiff};

pub struct Data {
    input: Vec<f64>,
    target: Vec<f64>,
}

#[derive(Differentiable)]
struct Biquad {
    b: [f64; 3],
    a: [f64; 2],
    state: [f64; 2],
}

impl Biquad {
    fn peak(frequency: f64, q: f64, decibels: f64) -> Self {
        let gain = 10f64.powf(decibels / 40.0);
        let (sin, cos) = (std::f64::consts::TAU * frequency).sin_cos();
        let alpha = sin / (2.0 * q);
        let a0 = 1.0 + alpha / gain;
        Self {
            b: [1.0 + alpha * gain, -2.0 * cos, 1.0 - alpha * gain].map(|b| b / a0),
            a: [-2.0 * cos / a0, (1.0 - alpha / gain) / a0],
            state: [0.0; 2],
        }
    }

    fn process(&mut self, sample: f64) -> f64 {
        let out = self.b[0] * sample + self.state[0];
        self.state =
            [self.b[1] * sample - self.a[0] * out + self.state[1], self.b[2] * sample - self.a[1] * out];
        out
    }
}

fn soft_clip(sample: f64) -> f64 {
    sample / (1.0 + sample * sample).sqrt()
}

#[autodiff(reverse, wrt(x))]
pub fn f(x: &[f64], data: &Data) -> f64 {
    let mut chain: Vec<Biquad> = x.chunks_exact(3).map(|p| Biquad::peak(p[0], p[1], p[2])).collect();
    let mut error = 0.0;
    for (&sample, target) in data.input.iter().zip(&data.target) {
        let out = chain.iter_mut().fold(sample, |signal, filter| filter.process(signal));
        error += (soft_clip(out) - target).powi(2);
    }
    error
}

pub fn setup() -> (Vec<f64>, Data) {
    let input: Vec<f64> = (0..8000).map(|t| (0.37 * (t * t % 1009) as f64).sin()).collect();
    let target = input.iter().map(|sample| 0.6 * sample).collect();
    let x = (1..=6).flat_map(|k| [0.06 * k as f64, 0.9, 4.0 * (k as f64).cos()]).collect();
    (x, Data { input, target })
}
