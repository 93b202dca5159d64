//! A long single-precision layer with a double-precision total.

use pullback::autodiff;

#[autodiff]
fn layer(w: &[f32], b: f32) -> Vec<f32> {
    w.windows(2).map(|p| (p[0] * p[1] + b).tanh()).collect()
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let w: Vec<f32> = (0..35).map(|i| x[i % 6] as f32 * 0.5).collect();
    let h = layer(&w, x[0] as f32);
    let mut s = 0.0f32;
    for i in 0..h.len() {
        s += h[i] * w[i];
    }
    f64::from(s) / 35.0
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
