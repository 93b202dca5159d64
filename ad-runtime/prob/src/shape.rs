//! The forms that values have.

use super::subspaces::{square_coordinates, zero_sum_coordinates};
use super::value::Value;

/// The form of a distribution's values. Each element of a scalar, a vector or an ordered vector also lies within
/// [`Density::bounds`](crate::public::Density::bounds).
///
/// A density is one of the numbers that settle a value: all but the last of a simplex or of a zero sum, the lower
/// triangle of a covariance, and what is below the diagonal of a correlation or of its factor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// One number.
    Scalar,
    /// A vector of this length.
    Vector(usize),
    /// An increasing vector of this length.
    Ordered(usize),
    /// This many probabilities that sum to 1.
    Simplex(usize),
    /// This many numbers that sum to 0.
    SumToZero(usize),
    /// A symmetric, positive definite matrix with this many rows.
    Covariance(usize),
    /// The same with ones on its diagonal.
    Correlation(usize),
    /// The lower Cholesky factor of that.
    CorrelationCholesky(usize),
}

impl Shape {
    /// The number of rows, if it is a matrix.
    pub(super) fn side(self) -> Option<usize> {
        match self {
            Self::Covariance(side) | Self::Correlation(side) | Self::CorrelationCholesky(side) => Some(side),
            Self::Scalar | Self::Vector(_) | Self::Ordered(_) | Self::Simplex(_) | Self::SumToZero(_) => None,
        }
    }

    /// How many numbers a value holds.
    pub(super) fn len(self) -> usize {
        match self {
            Self::Scalar => 1,
            Self::Vector(len) | Self::Ordered(len) | Self::Simplex(len) | Self::SumToZero(len) => len,
            Self::Covariance(side) | Self::Correlation(side) | Self::CorrelationCholesky(side) => {
                side.saturating_mul(side)
            }
        }
    }

    /// The number of unconstrained coordinates.
    pub(super) fn freedom(self) -> usize {
        match self {
            Self::Scalar | Self::Vector(_) | Self::Ordered(_) => self.len(),
            Self::Simplex(len) | Self::SumToZero(len) => len.saturating_sub(1),
            Self::Covariance(side) => self.len().saturating_add(side) / 2,
            Self::Correlation(side) | Self::CorrelationCholesky(side) => (self.len() - side) / 2,
        }
    }

    /// Whether the number at this position is the same in every value.
    pub(super) fn is_constant_at(self, at: usize) -> bool {
        match self {
            Self::Correlation(side) => at / side == at % side,
            Self::CorrelationCholesky(side) => at == 0 || at / side < at % side,
            _ => self.freedom() == 0,
        }
    }

    /// What `value` would have to be, if it has the wrong size.
    pub(super) fn misfit(self, value: &Value) -> Option<String> {
        let len = |value: &Value| match value {
            Value::Vector(reals) => Some(reals.len()),
            Value::List(parts) => Some(parts.len()),
            _ => None,
        };
        match (self.side(), value) {
            (Some(side), Value::List(rows))
                if rows.len() == side && rows.iter().all(|row| len(row) == Some(side)) =>
            {
                None
            }
            (Some(side), _) => Some(format!("a matrix of {side} by {side}")),
            (None, Value::List(parts)) if parts.iter().any(|part| len(part).is_some()) => {
                Some("no matrix, since `Distribution::shape` says so".into())
            }
            _ if self == Self::Scalar => {
                len(value).map(|_| "a scalar, since `Distribution::shape` says so".into())
            }
            _ => len(value)
                .filter(|&len| len != self.len())
                .map(|_| format!("a vector of length {}", self.len())),
        }
    }

    /// The inverse of [`Variate::read`](super::cursor::Variate::read). It is not finite for a value on or outside
    /// the boundary.
    pub(super) fn unconstrain(self, (mut low, high): (f64, f64), values: &[f64]) -> Vec<f64> {
        if self.side().is_some() {
            return square_coordinates(self, values);
        }
        if matches!(self, Self::SumToZero(_)) {
            return zero_sum_coordinates(values);
        }
        let is_ordered = matches!(self, Self::Ordered(_));
        let coordinate = |(at, &x): (usize, &f64)| {
            if let Self::Simplex(len) = self {
                return (x / values[at + 1..].iter().sum::<f64>() * (len - 1 - at) as f64).ln();
            }
            let offset = if is_ordered { ((values.len() - at) as f64).ln() } else { 0.0 };
            let u = match (low.is_finite(), high.is_finite()) {
                (true, true) => (x - low).ln() - (high - x).ln() + offset,
                (true, false) => (x - low).ln(),
                (false, true) => (high - x).ln(),
                (false, false) => x,
            };
            low = if is_ordered { x } else { low };
            u
        };
        values.iter().enumerate().take(self.freedom()).map(coordinate).collect()
    }
}
