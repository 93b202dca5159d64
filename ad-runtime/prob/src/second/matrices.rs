//! Second order for the densities that take matrices. Where one is not finite, its gradient is zero and stays so.
#![allow(clippy::too_many_arguments, reason = "a rule's signature follows from its function's")]

use super::kernels::{student_normaliser_bend, trigamma};
use super::{along, applied, combined, inverse_tangent, matrix, product, symmetric_part, transposed};
use crate::distributions::matrices::{factors, lkj, lkj_shape, lkj_vjp, power, powers, wishart, wishart_vjp};
use crate::distributions::normal::{
    Gradients, multivariate_normal, multivariate_normal_cholesky, multivariate_normal_cholesky_vjp,
    multivariate_normal_vjp, whitened,
};
use crate::linear::{dot, inverse, solve_lower, solve_upper, with_factor};
use crate::subspaces::factor_of;

/// Writes both tangents of a normal's density from `$changes`, which is given the gradient by the mean, the matrix,
/// and the tangents of `x - mean` and of the matrix. It gives those of the gradients by the mean and the matrix.
macro_rules! normals {
    ($($density:ident, $vjp:ident, $changes:ident, as $jvp:ident $vjp_jvp:ident;)*) => {$(
        pub fn $jvp(
            x: &[f64], mean: &[f64], spread: &[f64], x_tan: &[f64], mean_tan: &[f64], spread_tan: &[f64],
        ) -> (f64, f64) {
            let value = $density(x, mean, spread);
            let (by_x, by_mean, by_spread) = $vjp(x, mean, spread, &value, 1.0);
            (value, along(x_tan, &by_x) + along(mean_tan, &by_mean) + along(spread_tan, &by_spread))
        }

        pub fn $vjp_jvp(
            x: &[f64], mean: &[f64], spread: &[f64], value: &f64, seed: f64,
            x_tan: &[f64], mean_tan: &[f64], spread_tan: &[f64], _: &f64, seed_tan: f64,
        ) -> (Gradients, Gradients) {
            let gradients = $vjp(x, mean, spread, value, seed);
            if !value.is_finite() {
                return (gradients.clone(), gradients);
            }
            let (_, pull, by_spread) = $vjp(x, mean, spread, value, 1.0);
            let gap_tan = combined(&[(1.0, x_tan), (-1.0, mean_tan)]);
            let (pull_tan, change) = $changes(x, mean, &pull, spread, &gap_tan, spread_tan);
            let by_mean = combined(&[(seed, &pull_tan), (seed_tan, &pull)]);
            let by_spread = combined(&[(seed, &change), (seed_tan, &by_spread)]);
            (gradients, (combined(&[(-1.0, &by_mean)]), by_mean, by_spread))
        }
    )*};
}

normals! {
    multivariate_normal, multivariate_normal_vjp, covariance_changes,
        as multivariate_normal_jvp multivariate_normal_vjp_jvp;
    multivariate_normal_cholesky, multivariate_normal_cholesky_vjp, factor_changes,
        as multivariate_normal_cholesky_jvp multivariate_normal_cholesky_vjp_jvp;
}

fn covariance_changes(
    _x: &[f64],
    _mean: &[f64],
    pull: &[f64],
    cov: &[f64],
    gap_tan: &[f64],
    cov_tan: &[f64],
) -> (Vec<f64>, Vec<f64>) {
    let side = pull.len();
    let precision =
        with_factor(cov, side, |factor| factor.inverse().to_vec()).expect("it had a factor for its value");
    let pushed = applied(&symmetric_part(cov_tan), pull);
    let pull_tan = applied(&precision, &combined(&[(1.0, gap_tan), (-1.0, &pushed)]));
    let outer = matrix(side, |i, j| pull_tan[i] * pull[j] + pull[i] * pull_tan[j]);
    (pull_tan, combined(&[(0.5, &outer), (-0.5, &inverse_tangent(&precision, cov_tan))]))
}

fn factor_changes(
    x: &[f64],
    mean: &[f64],
    pull: &[f64],
    chol: &[f64],
    gap_tan: &[f64],
    chol_tan: &[f64],
) -> (Vec<f64>, Vec<f64>) {
    let side = pull.len();
    let chol_tan = matrix(side, |i, j| if j <= i { chol_tan[i * side + j] } else { 0.0 });
    let z = whitened(x, mean, chol);
    let mut z_tan = combined(&[(1.0, gap_tan), (-1.0, &applied(&chol_tan, &z))]);
    solve_lower(chol, &mut z_tan);
    let mut pull_tan = combined(&[(1.0, &z_tan), (-1.0, &applied(&transposed(&chol_tan), pull))]);
    solve_upper(chol, &mut pull_tan);
    let mut change = matrix(side, |i, j| if j <= i { pull_tan[i] * z[j] + pull[i] * z_tan[j] } else { 0.0 });
    for at in (0..side).map(|i| i * side + i) {
        change[at] += chol_tan[at] / chol[at] / chol[at];
    }
    (pull_tan, change)
}

pub fn lkj_jvp(is_factor: bool, side: usize, x: &[f64], eta: f64, x_tan: &[f64], eta_tan: f64) -> (f64, f64) {
    let value = lkj(is_factor, side, x, eta);
    let (by_x, by_eta) = lkj_vjp(is_factor, side, x, eta, &value, 1.0);
    (value, along(x_tan, &by_x) + eta_tan * by_eta)
}

type LkjGradients = (Vec<f64>, f64);

pub fn lkj_vjp_jvp(
    is_factor: bool,
    side: usize,
    x: &[f64],
    eta: f64,
    value: &f64,
    seed: f64,
    x_tan: &[f64],
    eta_tan: f64,
    _: &f64,
    seed_tan: f64,
) -> (LkjGradients, LkjGradients) {
    let shape = lkj_shape(is_factor, side);
    let gradients = lkj_vjp(is_factor, side, x, eta, value, seed);
    let Some(lower) = factor_of(shape, x).filter(|_| value.is_finite()) else {
        return (gradients.clone(), gradients);
    };
    // The mixed derivatives, and the change in the gradient by `x` at a fixed `eta`.
    let (mixed, change) = if is_factor {
        let diagonal = |entry: &dyn Fn(usize, usize) -> f64| {
            matrix(side, |i, j| if i == j && i > 0 { entry(i, i * side + i) } else { 0.0 })
        };
        let change = diagonal(&|i, at| -power(shape, eta, i) * x_tan[at] / x[at] / x[at]);
        (diagonal(&|_, at| 2.0 / x[at]), change)
    } else {
        let precision = inverse(&lower, side);
        let change = combined(&[(eta - 1.0, &inverse_tangent(&precision, x_tan))]);
        (precision, change)
    };
    let row_bend = |i: usize| {
        let df = 2.0 * eta + (i - 1) as f64;
        i as f64 * (4.0 * student_normaliser_bend(df) - 2.0 / df / df)
    };
    let eta_change = dot(&mixed, x_tan) + eta_tan * (1..side).map(row_bend).sum::<f64>();
    let (by_x, by_eta) = lkj_vjp(is_factor, side, x, eta, value, seed_tan);
    let by_x = combined(&[(1.0, &by_x), (seed, &change), (seed * eta_tan, &mixed)]);
    (gradients, (by_x, by_eta + seed * eta_change))
}

pub fn wishart_jvp(
    is_inverse: bool,
    df: f64,
    under: &[f64],
    over: &[f64],
    df_tan: f64,
    under_tan: &[f64],
    over_tan: &[f64],
) -> (f64, f64) {
    let value = wishart(is_inverse, df, under, over);
    let (by_df, by_under, by_over) = wishart_vjp(is_inverse, df, under, over, &value, 1.0);
    (value, df_tan * by_df + along(under_tan, &by_under) + along(over_tan, &by_over))
}

type WishartGradients = (f64, Vec<f64>, Vec<f64>);

pub fn wishart_vjp_jvp(
    is_inverse: bool,
    df: f64,
    under: &[f64],
    over: &[f64],
    value: &f64,
    seed: f64,
    df_tan: f64,
    under_tan: &[f64],
    over_tan: &[f64],
    _: &f64,
    seed_tan: f64,
) -> (WishartGradients, WishartGradients) {
    let gradients = wishart_vjp(is_inverse, df, under, over, value, seed);
    let Some((below, above, side)) = factors(df, under, over) else { return (gradients.clone(), gradients) };
    let [down, up] = powers(is_inverse, df, side);
    let under_inverse = inverse(&below, side);
    let over_inverse = inverse(&above, side);
    let under_inverse_tan = inverse_tangent(&under_inverse, under_tan);
    let gamma: f64 = (0..side).map(|i| trigamma(0.5 * (df - i as f64))).sum();
    let df_change = dot(&over_inverse, over_tan) - dot(&under_inverse, under_tan) - 0.5 * gamma * df_tan;
    let under_change = combined(&[
        (-df_tan, &under_inverse),
        (down, &under_inverse_tan),
        (2.0, &symmetric_part(&product(&under_inverse_tan, &product(over, &under_inverse)))),
        (-1.0, &inverse_tangent(&under_inverse, over_tan)),
    ]);
    let over_change = combined(&[
        (df_tan, &over_inverse),
        (up, &inverse_tangent(&over_inverse, over_tan)),
        (-1.0, &under_inverse_tan),
    ]);
    let (by_df, by_under, by_over) = wishart_vjp(is_inverse, df, under, over, value, seed_tan);
    let moved = |by_seed: &[f64], change: &[f64]| combined(&[(1.0, by_seed), (0.5 * seed, change)]);
    (
        gradients,
        (by_df + 0.5 * seed * df_change, moved(&by_under, &under_change), moved(&by_over, &over_change)),
    )
}
