//! Direct solvers, on faer. Their derivatives reuse the factors, and gradients have the matrix's pattern.

mod factors;
mod selected;
mod symmetric;

pub(crate) use factors::Factors;

use super::Csr;
use crate::implicit::Error;
use crate::implicit::error::{check_finite, check_length};
use crate::implicit::inverse::{Inverse, Seek, settled};
use factors::Definite;
use pullback_macros::{Differentiable, autodiff};
use pullback_runtime::protocol::stop_gradient;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;
use symmetric::symmetric;

/// The `x` with `a x = b`.
///
/// ```
/// use pullback::{autodiff, sparse::{self, Csr}};
///
/// #[autodiff]
/// fn total(a: &Csr<f64>, b: &[f64]) -> f64 {
///     sparse::solve(a, b).unwrap().iter().sum()
/// }
///
/// let (by_a, by_b) = total::grad(&Csr::from_diagonal(&[1.0, 4.0]), &[1.0, 8.0]);
/// assert_eq!((by_a.values(), &by_b[..]), (&[-1.0, -0.5][..], &[1.0, 0.25][..]));
/// ```
///
/// # Errors
///
/// Those of [`lu()`], [`Error::WrongShape`] unless `b` has a number for each row, and [`Error::NotFinite`].
#[autodiff(crate = crate, __only(), hessian)]
pub fn solve(a: &Csr<f64>, b: &[f64]) -> Result<Vec<f64>, Error> {
    let factors: Factors = factors_for(stop_gradient(a), stop_gradient(b))?;
    let x: Vec<f64> = solution(a, b, &factors);
    check_finite("the solution", stop_gradient(&x))?;
    Ok(x)
}

fn factors_for(a: &Csr<f64>, b: &[f64]) -> Result<Factors, Error> {
    check_length("the right-hand side", b, a.shape()[0])?;
    check_finite("the right-hand side", b)?;
    Factors::of(a)
}

#[autodiff(crate = crate, __only(), hessian, wrt(a, b))]
fn solution(a: &Csr<f64>, b: &[f64], factors: &Factors) -> Vec<f64> {
    let x: Vec<f64> = factors.substitute(stop_gradient(b), false);
    let inverse = inverse_of(factors);
    settled(a, b, Seek::Root, &x, &inverse)
}

fn inverse_of(factors: &Factors) -> Inverse<'static> {
    Inverse::new(Rc::new(factors.clone()))
}

/// The factors of a square matrix, for several right-hand sides. [`lu()`] makes them.
#[derive(Clone, Differentiable)]
#[autodiff(crate = crate)]
pub struct Lu {
    matrix: Csr<f64>,
    factors: Factors,
}

/// Factors `a` by elimination with partial pivoting, or by Cholesky's method if it allows that.
///
/// # Errors
///
/// [`Error::WrongShape`] unless it is square, [`Error::NotFinite`], [`Error::Singular`] and [`Error::TooLarge`].
#[autodiff(crate = crate, __only(), hessian)]
pub fn lu(a: &Csr<f64>) -> Result<Lu, Error> {
    let factors: Factors = Factors::of(stop_gradient(a))?;
    Ok(Lu { matrix: a.clone(), factors })
}

#[autodiff(crate = crate, __only(), hessian)]
impl Lu {
    /// The `x` with `a x = b`.
    ///
    /// # Panics
    ///
    /// Unless `b` has a number for each row.
    pub fn solve(&self, b: &[f64]) -> Vec<f64> {
        solution(&self.matrix, b, stop_gradient(&self.factors))
    }
}

/// The factor of a symmetric and positive definite matrix. [`cholesky()`] makes it.
#[derive(Clone, Differentiable)]
#[autodiff(crate = crate)]
pub struct Cholesky {
    /// With both triangles.
    matrix: Csr<f64>,
    factors: Factors,
}

/// Factors a symmetric and positive definite matrix.
///
/// If `a` stores only one triangle, each entry stands for its mirror image too. Otherwise it is the mean of `a` and
/// its transpose that is factored, so that the gradient is symmetric.
///
/// # Errors
///
/// [`Error::WrongShape`] unless it is square, [`Error::NotFinite`], [`Error::Indefinite`], [`Error::TooLarge`], and
/// [`Error::NotSymmetric`] if an entry and its mirror image differ by a hundredth of the geometric mean of their
/// entries on the diagonal.
#[autodiff(crate = crate, __only(), hessian)]
pub fn cholesky(a: &Csr<f64>) -> Result<Cholesky, Error> {
    let matrix: Csr<f64> = symmetric(a)?;
    let factors: Factors = definite_factors(stop_gradient(&matrix))?;
    Ok(Cholesky { matrix, factors })
}

fn definite_factors(matrix: &Csr<f64>) -> Result<Factors, Error> {
    Ok(Factors::Definite(Arc::new(Definite::of(matrix)?)))
}

#[autodiff(crate = crate, __only(), hessian)]
impl Cholesky {
    /// The `x` with `a x = b`.
    ///
    /// # Panics
    ///
    /// Unless `b` has a number for each row.
    pub fn solve(&self, b: &[f64]) -> Vec<f64> {
        solution(&self.matrix, b, stop_gradient(&self.factors))
    }

    /// The natural logarithm of the determinant. Its gradient is the inverse, at the matrix's own entries.
    pub fn log_determinant(&self) -> f64 {
        log_determinant(&self.matrix, stop_gradient(&self.factors))
    }
}

#[autodiff(crate = crate, __only(), hessian, wrt(_matrix), vjp = log_determinant_vjp, jvp = log_determinant_jvp)]
fn log_determinant(_matrix: &Csr<f64>, factors: &Factors) -> f64 {
    factors.definite().log_determinant()
}

fn log_determinant_jvp(matrix: &Csr<f64>, factors: &Factors, tangent: &Csr<f64>) -> (f64, f64) {
    let terms = factors.definite().selected_inverse(matrix).iter().zip(tangent.values());
    (log_determinant(matrix, factors), terms.map(|(entry, tangent)| entry * tangent).sum())
}

#[autodiff(crate = crate, __only(), wrt(matrix, _result, seed), jvp = log_determinant_vjp_jvp)]
fn log_determinant_vjp(matrix: &Csr<f64>, factors: &Factors, _result: &f64, seed: f64) -> Csr<f64> {
    matrix.with_values(factors.definite().selected_inverse(matrix).to_vec()) * seed
}

fn log_determinant_vjp_jvp(
    matrix: &Csr<f64>,
    factors: &Factors,
    result: &f64,
    seed: f64,
    tangent: &Csr<f64>,
    _: &f64,
    seed_tan: f64,
) -> (Csr<f64>, Csr<f64>) {
    let change = matrix.with_values(selected::tangent(factors.definite(), tangent));
    let times = |seed| log_determinant_vjp(matrix, factors, result, seed);
    (times(seed), times(seed_tan) + change * seed)
}

impl fmt::Debug for Lu {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "the factors of a matrix of shape {:?}", self.matrix.shape())
    }
}

impl fmt::Debug for Cholesky {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "the factor of a matrix of shape {:?}", self.matrix.shape())
    }
}
