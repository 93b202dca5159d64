//! A full convolution and a flat Gram matrix, with one long slice passed as both operands.

use pullback::autodiff;

#[autodiff]
fn convolve(a: &[f64], b: &[f64], out: &mut [f64]) {
    out.fill(0.0);
    for i in 0..a.len() {
        for j in 0..b.len() {
            out[i + j] += a[i] * b[j];
        }
    }
}

#[autodiff]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(p, q)| p * q).sum()
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let u: Vec<f64> = (0..21).map(|i| (x[i % 6] * (1 + i) as f64).sin()).collect();
    let mut out = vec![x[0]; 41];
    convolve(&u, &u, &mut out);
    let first = dot(&out[1..], &out[..40]);
    convolve(&u[2..], &u[..19], &mut out);
    first + dot(&out, &out) + dot(&u[3..], &u)
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
