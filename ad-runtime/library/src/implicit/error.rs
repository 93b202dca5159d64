//! Why a solver gave no answer, and the checks that all solvers share.

use pullback_macros::Differentiable;
use std::fmt;

/// Why a solver gave no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Differentiable)]
#[autodiff(crate = crate)]
#[non_exhaustive]
pub enum Error {
    /// A length does not fit the number of unknowns.
    #[non_exhaustive]
    WrongShape {
        /// What has the wrong length.
        what: &'static str,
        /// The length that would fit.
        expected: usize,
        /// The length that it has.
        found: usize,
    },
    /// An input, a value of the function or the answer is infinite or NaN.
    #[non_exhaustive]
    NotFinite {
        /// What holds such a number.
        what: &'static str,
    },
    /// The matrix, or the system's Jacobian, is singular to working precision, or the solution lies on a
    /// kink.
    Singular,
    /// The matrix is not positive definite to working precision.
    #[non_exhaustive]
    NotPositiveDefinite {
        /// The last row of the smallest leading block that is not.
        row: usize,
    },
    /// A sparse matrix, an operator or its preconditioner is not positive definite to working precision.
    Indefinite,
    /// The matrix or the operator is not symmetric.
    NotSymmetric,
    /// The operator is not linear, or hides a part of its slope.
    NotLinear,
    /// The factors do not fit in memory.
    TooLarge,
    /// The iterations ran out, or stopped making progress.
    #[non_exhaustive]
    NoConvergence {
        /// How many were made.
        iterations: usize,
    },
    /// The function has the same sign at both ends of the interval.
    NoSignChange,
    /// The function has no slope other than zero where it changes sign, so the root has no derivative.
    NoSlope,
    /// The system's values change at another rate than its derivatives say.
    WrongSlope,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WrongShape { what, expected, found } => {
                write!(f, "{what} has the wrong shape: its length is {found}, expected {expected}")
            }
            Self::NotFinite { what } => write!(f, "{what} is not finite"),
            Self::Singular => f.write_str("the system is singular to working precision"),
            Self::NotPositiveDefinite { row } => {
                write!(f, "the matrix is not positive definite: the pivot of row {row} is not positive")
            }
            Self::Indefinite => f.write_str("the matrix, or its preconditioner, is not positive definite"),
            Self::NotSymmetric => f.write_str("the matrix is not symmetric; use `sparse::solve` or `gmres`"),
            Self::NotLinear => f.write_str(
                "the operator is not linear: look for a constant term, or for `stop_gradient` on the way from \
                 the unknowns, or use `system_root`",
            ),
            Self::TooLarge => f.write_str("the matrix's factors do not fit in memory; use an iterative solver"),
            Self::NoConvergence { iterations } => {
                write!(f, "the solver did not converge in {iterations} iterations")
            }
            Self::NoSignChange => f.write_str("the function has the same sign at both ends of the interval"),
            Self::NoSlope => f.write_str(
                "the function has no slope to solve by where it changes sign: \
                 it has a repeated root, a kink, a jump or a pole there, or is too noisy",
            ),
            Self::WrongSlope => f.write_str(
                "the system's values change at another rate than its derivatives say: \
                 look for `stop_gradient`, rounding or a wrong custom rule on the way from the unknowns",
            ),
        }
    }
}

impl std::error::Error for Error {}

pub(super) const FUNCTION_VALUE: &str = "the function's value";

pub(crate) fn check_length(what: &'static str, values: &[f64], expected: usize) -> Result<(), Error> {
    let found = values.len();
    if found == expected { Ok(()) } else { Err(Error::WrongShape { what, expected, found }) }
}

pub(crate) fn check_finite(what: &'static str, values: &[f64]) -> Result<(), Error> {
    if values.iter().all(|value| value.is_finite()) { Ok(()) } else { Err(Error::NotFinite { what }) }
}

/// The number of rows of a matrix that a solver can take.
#[cfg(feature = "sparse")]
pub(crate) fn check_square(matrix: &crate::sparse::Csr<f64>) -> Result<usize, Error> {
    let [rows, columns] = matrix.shape();
    if rows != columns {
        return Err(Error::WrongShape { what: "a row of the matrix", expected: rows, found: columns });
    }
    check_finite("the matrix", matrix.values())?;
    Ok(rows)
}
