//! Every product in which a zero wins over an infinity or a NaN.

use crate::simd::{CommonWitness, Extreme, direction_bit, nan_for};
use crate::tangent::{MARK, Real, Slope};

/// A derivative times a rule's coefficient, which is zero if either is. Rules write a coefficient of zero for
/// an element that takes no part, and clear a track by it.
#[inline(always)]
pub fn chain<F: Real>(derivative: F, coefficient: f64) -> F {
    crate::rules::chain::<F, F>(derivative, coefficient)
}

/// `sum`, to which [`chain`] has added an `adjoint` times a `slope`, with the mark or the doubt that is
/// due. See the compiler's Note [Vanished derivatives].
#[inline]
pub fn mended_adjoint(sum: f64, adjoint: f64, slope: f64, may_vanish: bool, direction: usize) -> f64 {
    let is_there = adjoint.to_bits() != 0;
    if adjoint == 0.0 && !slope.is_finite() {
        let has_vanished = is_there || CommonWitness::size(Extreme::Either, direction) != 0.0;
        return if has_vanished { nan_for(true) } else { sum };
    }
    if sum != 0.0 || !is_there || slope == 0.0 && !may_vanish {
        return sum;
    }
    CommonWitness::report(Extreme::Either, direction_bit(direction));
    MARK
}

/// The same in forward mode, where an infinite `tangent` comes first.
#[inline]
pub fn mended_tangent(sum: f64, tangent: f64, slope: f64, may_vanish: bool) -> f64 {
    if slope == 0.0 && may_vanish && !tangent.is_finite() { f64::NAN } else { sum }
}

/// Within a coefficient: a tangent times a factor, which is zero if the tangent is.
#[inline(always)]
pub fn times(tangent: f64, factor: f64) -> f64 {
    tangent.scaled(factor)
}
