//! Maps unconstrained coordinates onto vectors that sum to zero, and onto covariances and correlations.

use super::linear::{TOLERANCE, cholesky, dot, is_factor, is_symmetric};
use super::shape::Shape;
use crate::attribute::autodiff;
use pullback_runtime::buffers::{Buffer, collected, recycle, repeated};
use std::f64::consts::LN_2;

/// The vector with the coordinates `u` in Helmert's orthonormal basis, which treats its elements alike.
#[autodiff(crate = crate, __only(), reverse, vjp = zero_sum_vjp)]
#[cfg_attr(feature = "hessian", autodiff(jvp = crate::second::zero_sum_jvp))]
#[inline]
pub(crate) fn zero_sum(u: &[f64]) -> Vec<f64> {
    let mut x = repeated(0.0, u.len() + 1);
    let mut later = 0.0;
    for count in (1..=u.len()).rev() {
        let share = u[count - 1] / basis_length(count);
        x[count] = later - count as f64 * share;
        later += share;
    }
    x[0] = later;
    x
}

#[cfg_attr(
    feature = "hessian",
    crate::autodiff(crate = crate, __only(), jvp = crate::second::zero_sum_vjp_jvp)
)]
#[inline]
pub(crate) fn zero_sum_vjp(_u: &[f64], _x: &Vec<f64>, seed: Vec<f64>) -> Vec<f64> {
    let gradient = projected(&seed);
    recycle(seed);
    gradient
}

/// The length of the vector of `count` ones and then `-count`.
#[inline]
fn basis_length(count: usize) -> f64 {
    (count as f64 * (count + 1) as f64).sqrt()
}

#[inline]
fn projected(x: &[f64]) -> Vec<f64> {
    let mut earlier = 0.0;
    collected((1..x.len().max(1)).map(|count| {
        earlier += x[count - 1];
        (earlier - count as f64 * x[count]) / basis_length(count)
    }))
}

#[inline]
pub(super) fn sums_to_zero(x: &[f64]) -> bool {
    x.iter().sum::<f64>().abs() <= TOLERANCE * x.iter().map(|x| x.abs()).sum::<f64>()
}

/// The inverse of [`zero_sum()`], or NaN.
pub(super) fn zero_sum_coordinates(x: &[f64]) -> Vec<f64> {
    if sums_to_zero(x) { projected(x) } else { vec![f64::NAN] }
}

/// The rows of the matrix that `u` stands for, and the log Jacobian. Unless it `transforms`, `u` is the matrix.
///
/// A covariance's factor has `exp(u)` on its diagonal. In a row of a correlation's, each entry takes the share
/// `tanh(u)` of the length that is left.
#[autodiff(crate = crate, __only(), reverse, wrt(u))]
pub(super) fn square(shape: Shape, transforms: bool, u: &[f64]) -> (Vec<Vec<f64>>, f64) {
    let side: usize = shape.side().unwrap_or(0);
    let is_covariance: bool = shape == Shape::Covariance(side);
    let is_product: bool = transforms && shape != Shape::CorrelationCholesky(side);
    let mut rows = vec![vec![0.0; side]; side];
    let mut jacobian = 0.0;
    let mut at: usize = 0;
    #[allow(clippy::needless_range_loop, reason = "positions are needed as numbers too")]
    for i in 0..side {
        let count: usize = if transforms { i } else { side };
        let mut ln_left = 0.0_f64;
        for j in 0..count {
            let mut entry: f64 = u[at + j];
            if transforms && !is_covariance {
                let ln_cosh: f64 = entry.cosh().ln();
                entry = entry.tanh() * ln_left.exp();
                jacobian += ln_left - 2.0 * ln_cosh;
                ln_left -= ln_cosh;
            }
            rows[i][j] = entry;
        }
        at += count;
        if transforms {
            if is_covariance {
                ln_left = u[at];
                at += 1;
                jacobian += LN_2 + 2.0 * ln_left;
            }
            rows[i][i] = ln_left.exp();
            jacobian += if is_product { (side - 1 - i) as f64 * ln_left } else { 0.0 };
        }
    }
    // From the last entry back, none is written before the products that read it.
    for i in (0..if is_product { side } else { 0 }).rev() {
        for j in (0..=i).rev() {
            let product: f64 = (0..=j).map(|k| rows[i][k] * rows[j][k]).sum();
            let entry: f64 = if i == j && !is_covariance { 1.0 } else { product };
            rows[i][j] = entry;
            rows[j][i] = entry;
        }
    }
    (rows, jacobian)
}

/// The lower Cholesky factor that a flat matrix of this shape has or is. `None` if it has not that shape.
pub(super) fn factor_of(shape: Shape, x: &[f64]) -> Option<Buffer<f64>> {
    let side = shape.side()?;
    let mut lower = Buffer::collect(x.iter().copied());
    let is_valid = match shape {
        Shape::CorrelationCholesky(_) => is_factor(x, side),
        _ => is_symmetric(x, side) && cholesky(&mut lower, side).is_ok(),
    };
    let is_unit = |row: &[f64]| (dot(row, row) - 1.0).abs() <= TOLERANCE;
    (is_valid && (shape == Shape::Covariance(side) || lower.chunks(side.max(1)).all(is_unit)))
        .then_some(lower)
}

/// The inverse of [`square()`], or NaN.
pub(super) fn square_coordinates(shape: Shape, x: &[f64]) -> Vec<f64> {
    let (Some(side), Some(lower)) = (shape.side(), factor_of(shape, x)) else { return vec![f64::NAN] };
    let mut u = Vec::new();
    for (i, row) in lower.chunks(side.max(1)).enumerate() {
        if shape == Shape::Covariance(side) {
            u.extend(&row[..i]);
            u.push(row[i].ln());
        } else {
            u.extend((0..i).map(|j| (row[j] / dot(&row[j + 1..], &row[j + 1..]).sqrt()).asinh()));
        }
    }
    u
}
