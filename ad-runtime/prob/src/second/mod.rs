//! What second order needs of the functions with rules of their own: each one's tangent, and that of its `vjp`.
//!
//! The latter is `seed` times the Hessian times the tangents, and the seed's tangent times the gradient. It does not
//! follow from the text of a `vjp`, whose branches keep values exact but not their slopes.

mod gp;
pub mod kernels;
mod matrices;
mod vectors;

pub use gp::*;
pub use matrices::*;
pub use vectors::*;

use crate::linear::{dot, times_transpose};

/// A tangent of zero gives zero, even at an infinite slope.
fn times(tangent: f64, slope: f64) -> f64 {
    if tangent == 0.0 { 0.0 } else { tangent * slope }
}

fn along(tangents: &[f64], slopes: &[f64]) -> f64 {
    tangents.iter().zip(slopes).map(|(&tangent, &slope)| times(tangent, slope)).sum()
}

/// The sum of some vectors of one length, each times its factor.
fn combined(terms: &[(f64, &[f64])]) -> Vec<f64> {
    let entry = |at: usize| terms.iter().map(|&(factor, vector)| times(factor, vector[at])).sum();
    (0..terms[0].1.len()).map(entry).collect()
}

/// A square matrix, flat by rows.
fn matrix(side: usize, entry: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    (0..side * side).map(|at| entry(at / side, at % side)).collect()
}

fn transposed(a: &[f64]) -> Vec<f64> {
    let side = a.len().isqrt();
    matrix(side, |i, j| a[j * side + i])
}

fn symmetric_part(a: &[f64]) -> Vec<f64> {
    combined(&[(0.5, a), (0.5, &transposed(a))])
}

fn product(a: &[f64], b: &[f64]) -> Vec<f64> {
    times_transpose(a, &transposed(b), a.len().isqrt())
}

/// `a · x`.
fn applied(a: &[f64], x: &[f64]) -> Vec<f64> {
    a.chunks(x.len().max(1)).map(|row| dot(row, x)).collect()
}

/// The tangent of the `inverse` of a symmetric matrix, given that of the matrix.
fn inverse_tangent(inverse: &[f64], tangent: &[f64]) -> Vec<f64> {
    combined(&[(-1.0, &product(inverse, &product(&symmetric_part(tangent), inverse)))])
}
