//! Long loops whose stores overwrite one another.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let n = 23;
    let u: Vec<f64> = (0..n).map(|i| x[i % 6] + 0.1 * i as f64).collect();
    let mut last = 0.0;
    let mut o = [0.0; 2];
    let mut w = vec![0.0; n + 1];
    let mut h = vec![0.0; n];
    for i in 0..n {
        last = u[i] * x[0];
        o[0] = u[i] * u[i];
        o[1] += u[i] * last;
        w[i] = u[i] * x[1];
        w[i + 1] = u[i] * x[2];
    }
    for i in 0..n {
        h[i] += u[i] * x[3];
        h[i / 2] -= u[i];
    }
    for i in (0..n).rev() {
        w[i + 1] = w[i] * 0.5 + h[i];
    }
    last + o[0] * o[1] + w.iter().zip(&h).map(|(a, b)| a * b).sum::<f64>()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
