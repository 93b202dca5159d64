//! Every product in which a zero wins over an infinity or a NaN.

use crate::tangent::{Real, Slope};

/// A derivative times a rule's coefficient, which is zero if either is. Rules write a coefficient of zero for
/// an element that takes no part, and clear a track by it.
#[inline(always)]
pub fn chain<F: Real>(derivative: F, coefficient: f64) -> F {
    crate::rules::chain::<F, F>(derivative, coefficient)
}

/// Within a coefficient: a tangent times a factor, which is zero if the tangent is.
#[inline(always)]
pub fn times(tangent: f64, factor: f64) -> f64 {
    tangent.scaled(factor)
}

/// Whether plain products with these coefficients keep a derivative of zero at zero.
#[inline(always)]
pub fn is_needless(coefficients: &[f64]) -> bool {
    coefficients.iter().fold(true, |are_finite, coefficient| are_finite & coefficient.is_finite())
}
