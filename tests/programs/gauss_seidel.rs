//! In-place sweeps whose reads and writes overlap at short distances.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let n = 37;
    let mut u: Vec<f64> = (0..n).map(|i| x[i % 6] + 0.01 * i as f64).collect();
    for i in 1..n - 1 {
        u[i] = 0.4 * (u[i - 1] + u[i + 1]);
    }

    for i in 0..n - 3 {
        u[i + 3] += 0.3 * u[i];
    }

    for i in 0..n - 1 {
        u[i] -= x[1] * u[i + 1];
    }

    for i in 0..n {
        u[i] += 0.1 * u[n - 1 - i];
    }

    for i in 0..n {
        u[i] *= 0.5 * u[9].cos();
    }

    for i in 0..n {
        u[i] += 0.2 * u[20];
    }

    u.iter().enumerate().map(|(i, v)| v * (i as f64).cos()).sum()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
