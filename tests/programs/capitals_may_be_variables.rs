//! Variables and parameters with capital names are not taken for constants.

use pullback::autodiff;

#[allow(non_snake_case)]
#[autodiff]
fn gas(T: f64, V: f64, (A, B): (f64, f64)) -> f64 {
    let R = 8.3;
    let mut P = R * T / (V - B);
    P -= A / (V * V);
    P
}

#[allow(non_snake_case)]
#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let N = x.len();
    let mut A = vec![0.0; N];
    let W: Vec<f64> = (0..N).map(|K| K as f64).collect();
    for I in 0..N {
        A[I] = x[I] * W[I];
    }
    let S: f64 = A.iter().map(|X| X * X).sum();
    S + gas(x[0], x[1] + 3.0, (x[2], 0.1))
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
