//! Small kernels, each as an indexed loop and as an iterator chain.

use pullback::autodiff;

/// `Σ w[i] x[i]²`, by index.
#[autodiff(reverse, wrt(x))]
pub fn weighted_squares_indexed(x: &[f64], w: &[f64]) -> f64 {
    let mut sum = 0.0;
    for i in 0..x.len() {
        sum += w[i] * x[i] * x[i];
    }
    sum
}

/// `Σ w[i] x[i]²`, with `zip`.
#[autodiff(reverse, wrt(x))]
pub fn weighted_squares_chained(x: &[f64], w: &[f64]) -> f64 {
    x.iter().zip(w).map(|(&x, &w)| w * x * x).sum()
}

/// Rosenbrock's function, by index.
#[autodiff(reverse, wrt(x))]
pub fn rosenbrock_indexed(x: &[f64]) -> f64 {
    let mut sum = 0.0;
    for i in 1..x.len() {
        sum += 100.0 * (x[i] - x[i - 1] * x[i - 1]).powi(2) + (1.0 - x[i - 1]).powi(2);
    }
    sum
}

/// Rosenbrock's function, with `windows`.
#[autodiff(reverse, wrt(x))]
pub fn rosenbrock_chained(x: &[f64]) -> f64 {
    x.windows(2).map(|w| 100.0 * (w[1] - w[0] * w[0]).powi(2) + (1.0 - w[0]).powi(2)).sum()
}
