//! Second order for zero sums, extra zeros and the multinomial.
#![allow(
    clippy::ptr_arg,
    clippy::too_many_arguments,
    reason = "a rule's signature follows from its function's"
)]

use super::kernels::gradient_tangent;
use super::{along, times};
use crate::distributions::observed::{multinomial, multinomial_vjp, zero_inflated, zero_inflated_vjp};
use crate::subspaces::{zero_sum, zero_sum_vjp};

pub fn zero_sum_jvp(u: &[f64], u_tan: &[f64]) -> (Vec<f64>, Vec<f64>) {
    (zero_sum(u), zero_sum(u_tan))
}

pub fn zero_sum_vjp_jvp(
    u: &[f64],
    x: &Vec<f64>,
    seed: Vec<f64>,
    _: &[f64],
    _: &Vec<f64>,
    seed_tan: Vec<f64>,
) -> (Vec<f64>, Vec<f64>) {
    (zero_sum_vjp(u, x, seed), zero_sum_vjp(u, x, seed_tan))
}

pub fn multinomial_jvp(x: &[usize], n: usize, probs: &[f64], probs_tan: &[f64]) -> (f64, f64) {
    let value = multinomial(x, n, probs);
    (value, along(probs_tan, &multinomial_vjp(x, n, probs, &value, 1.0)))
}

pub fn multinomial_vjp_jvp(
    x: &[usize],
    n: usize,
    probs: &[f64],
    value: &f64,
    seed: f64,
    probs_tan: &[f64],
    _: &f64,
    seed_tan: f64,
) -> (Vec<f64>, Vec<f64>) {
    let slopes = multinomial_vjp(x, n, probs, value, 1.0);
    let tangent = |at: usize| times(slopes[at], seed_tan - seed * probs_tan[at] / probs[at]);
    (multinomial_vjp(x, n, probs, value, seed), (0..probs.len()).map(tangent).collect())
}

pub fn zero_inflated_jvp(
    is_positive: bool,
    zero: f64,
    score: f64,
    zero_tan: f64,
    score_tan: f64,
) -> (f64, f64) {
    let value = zero_inflated(is_positive, zero, score);
    let slopes: [f64; 2] = zero_inflated_vjp(is_positive, zero, score, &value, 1.0).into();
    (value, along(&[zero_tan, score_tan], &slopes))
}

pub fn zero_inflated_vjp_jvp(
    is_positive: bool,
    zero: f64,
    score: f64,
    value: &f64,
    seed: f64,
    zero_tan: f64,
    score_tan: f64,
    _: &f64,
    seed_tan: f64,
) -> ((f64, f64), (f64, f64)) {
    let (by_zero, by_score) = zero_inflated_vjp(is_positive, zero, score, value, 1.0);
    let mixed = if is_positive { 0.0 } else { -(score - 2.0 * value).exp() };
    let triangle: [&[f64]; 2] = [&[-by_zero * by_zero], &[mixed, by_score * (1.0 - by_score)]];
    let tangent = gradient_tangent([by_zero, by_score], triangle, [zero_tan, score_tan], [seed, seed_tan]);
    ((times(seed, by_zero), times(seed, by_score)), tangent.into())
}
