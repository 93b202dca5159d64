//! A long stencil in `f32`.

use pullback::autodiff;

#[autodiff]
fn g(w: &[f32], k: f32) -> f32 {
    let mut o = vec![0.0f32; w.len()];
    for i in 1..w.len() - 1 {
        o[i] = k * w[i - 1] * w[i + 1] / (2.0 + w[i]);
    }
    o.iter().zip(w).map(|(a, b)| a * b).sum()
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let w: Vec<f32> = (0..41).map(|i| x[i % 6] as f32 * 0.3).collect();
    g(&w, x[0] as f32) as f64
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
