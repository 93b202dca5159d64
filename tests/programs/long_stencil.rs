//! A nonlinear five-point stencil on an odd-length grid, long enough for vector code.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let n = 67;
    let mut u: Vec<f64> = (0..n).map(|i| (x[i % 6] * i as f64 * 0.1).sin()).collect();
    let mut v = vec![0.0; n];
    for _ in 0..3 {
        for i in 2..n - 2 {
            v[i] = u[i] + 0.1 * x[0] * (u[i - 2] - u[i - 1] * u[i + 1] + u[i + 2]);
        }

        u[2..n - 2].copy_from_slice(&v[2..n - 2]);
    }

    let mut s = 0.0;
    for i in 1..n - 1 {
        s += (u[i + 1] - u[i - 1]) * u[i] * v[n - 1 - i];
    }

    s
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
