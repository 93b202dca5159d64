//! The multivariate normal density, with rules that keep nothing but their arguments. Matrices are flat by rows.

use crate::attribute::autodiff;
use crate::linear::{add_scaled, dot, is_factor, log_determinant, solve_lower, solve_upper, with_factor};
use pullback_runtime::buffers::{Buffer, collected, repeated};

const HALF_LN_TAU: f64 = 0.918_938_533_204_672_8;

/// `lower⁻¹ (x - mean)`.
#[inline]
pub(crate) fn whitened(x: &[f64], mean: &[f64], lower: &[f64]) -> Buffer<f64> {
    let mut z = Buffer::collect(x.iter().zip(mean).map(|(x, mean)| x - mean));
    solve_lower(lower, &mut z);
    z
}

#[inline]
fn score(z: &[f64], log_determinant: f64) -> f64 {
    -0.5 * dot(z, z) - log_determinant - z.len() as f64 * HALF_LN_TAU
}

/// The gradients by `x`, `mean` and the matrix.
pub(crate) type Gradients = (Vec<f64>, Vec<f64>, Vec<f64>);

/// Those gradients, given the precision times `x - mean`.
#[inline]
fn gradients(pull: &[f64], seed: f64, matrix_adj: Vec<f64>) -> Gradients {
    let scaled = |factor: f64| collected(pull.iter().map(|pull| factor * pull));
    (scaled(-seed), scaled(seed), matrix_adj)
}

#[inline]
fn zeros(x: &[f64], mean: &[f64], matrix: &[f64]) -> Gradients {
    (repeated(0.0, x.len()), repeated(0.0, mean.len()), repeated(0.0, matrix.len()))
}

/// It reads both halves of `cov` alike, so its gradient is symmetric.
#[autodiff(crate = crate, __only(), vjp = multivariate_normal_vjp)]
#[cfg_attr(feature = "hessian", autodiff(jvp = crate::second::multivariate_normal_jvp))]
#[inline]
pub fn multivariate_normal(x: &[f64], mean: &[f64], cov: &[f64]) -> f64 {
    if x.len() != mean.len() {
        return f64::NEG_INFINITY;
    }
    with_factor(cov, x.len(), |factor| score(&whitened(x, mean, &factor.lower), factor.log_determinant))
        .unwrap_or(f64::NEG_INFINITY)
}

#[cfg_attr(
    feature = "hessian",
    crate::autodiff(crate = crate, __only(), jvp = crate::second::multivariate_normal_vjp_jvp)
)]
#[inline]
pub(crate) fn multivariate_normal_vjp(
    x: &[f64],
    mean: &[f64],
    cov: &[f64],
    value: &f64,
    seed: f64,
) -> Gradients {
    let side = x.len();
    if !value.is_finite() {
        return zeros(x, mean, cov);
    }
    let found = with_factor(cov, side, |factor| {
        let mut pull = whitened(x, mean, &factor.lower);
        solve_upper(&factor.lower, &mut pull);
        let mut cov_adj = collected(factor.inverse().iter().map(|entry| -0.5 * seed * entry));
        for (i, own) in pull.iter().enumerate() {
            add_scaled(&mut cov_adj[i * side..], 0.5 * seed * own, &pull);
        }
        gradients(&pull, seed, cov_adj)
    });
    found.expect("it had a factor for its value")
}

#[autodiff(crate = crate, __only(), vjp = multivariate_normal_cholesky_vjp)]
#[cfg_attr(feature = "hessian", autodiff(jvp = crate::second::multivariate_normal_cholesky_jvp))]
#[inline]
pub fn multivariate_normal_cholesky(x: &[f64], mean: &[f64], chol: &[f64]) -> f64 {
    if x.len() != mean.len() || !is_factor(chol, x.len()) {
        return f64::NEG_INFINITY;
    }
    score(&whitened(x, mean, chol), log_determinant(chol, x.len()))
}

#[cfg_attr(
    feature = "hessian",
    crate::autodiff(crate = crate, __only(), jvp = crate::second::multivariate_normal_cholesky_vjp_jvp)
)]
#[inline]
pub(crate) fn multivariate_normal_cholesky_vjp(
    x: &[f64],
    mean: &[f64],
    chol: &[f64],
    value: &f64,
    seed: f64,
) -> Gradients {
    let side = x.len();
    if !value.is_finite() {
        return zeros(x, mean, chol);
    }
    let z = whitened(x, mean, chol);
    let mut pull = z.clone();
    solve_upper(chol, &mut pull);
    let mut chol_adj = repeated(0.0, chol.len());
    for (i, own) in pull.iter().enumerate() {
        add_scaled(&mut chol_adj[i * side..], seed * own, &z[..=i]);
        chol_adj[i * side + i] -= seed / chol[i * side + i];
    }
    gradients(&pull, seed, chol_adj)
}
