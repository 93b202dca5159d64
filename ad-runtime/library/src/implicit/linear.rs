//! A dense linear system.

use super::chord::{STEPS, take_step};
use super::error::{Error, check_finite, check_length};
use super::lu::Lu;
use pullback_macros::autodiff;
use pullback_runtime::protocol::stop_gradient;

/// The `x` with `a x = b`, by elimination with partial pivoting.
///
/// # Errors
///
/// [`Error::WrongShape`] unless `a` has `b.len()` rows and columns, [`Error::NotFinite`] and
/// [`Error::Singular`].
#[autodiff(crate = crate, __only(), hessian)]
pub fn solve(a: &[f64], b: &[f64]) -> Result<Vec<f64>, Error> {
    let n = b.len();
    let (lu, solution) = eliminate(stop_gradient(a), stop_gradient(b))?;
    let mut x: Vec<f64> = solution;
    let mut residual = vec![0.0; n];
    for _ in 0..STEPS {
        for i in 0..n {
            let mut sum = -b[i];
            for j in 0..n {
                sum += a[i * n + j] * x[j];
            }
            residual[i] = sum;
        }
        take_step(&mut x, &Lu::solve(&lu, &residual))?;
    }
    Ok(x)
}

fn eliminate(a: &[f64], b: &[f64]) -> Result<(Lu, Vec<f64>), Error> {
    check_length("the matrix", a, b.len().saturating_mul(b.len()))?;
    check_finite("the matrix", a)?;
    check_finite("the right-hand side", b)?;
    let lu = Lu::of(a, b.len())?;
    let x = lu.solve(b);
    check_finite("the solution", &x)?;
    Ok((lu, x))
}

/// The inverse of a constant matrix, with the errors of [`solve()`].
#[cfg(feature = "argmin")]
pub(crate) fn inverse(matrix: &ndarray::Array2<f64>) -> Result<ndarray::Array2<f64>, Error> {
    let (entries, n): (Vec<_>, _) = (matrix.iter().copied().collect(), matrix.nrows());
    let (lu, _) = eliminate(&entries, &vec![0.0; n])?;
    let mut inverse = ndarray::Array2::eye(n);
    for mut column in inverse.columns_mut() {
        let solution = lu.solve(&column.to_vec());
        column.assign(&ndarray::aview1(&solution));
    }
    Ok(inverse)
}
