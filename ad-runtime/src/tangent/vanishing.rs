//! Derivatives that have vanished: those that are zero only because a slope is zero just here.
//!
//! Such a zero times an infinite slope is NaN, where any other zero stays zero. The compiler's Note [Vanished
//! derivatives] explains witnesses, marks and doubts. All of this does nothing to a shadow that is not a float's.

use super::{Real, Shadow, Target, cast, lit};
use crate::simd::{is_doubt, nan_for};
use std::hint::cold_path;

const MARK: f64 = -0.0;

#[inline(always)]
fn each<S: Shadow>(slope: S, change: impl Fn(f64, usize) -> f64) -> S {
    if S::IS_SLOPE { S::from_floats(|at| change(slope.float_along(at), at)) } else { slope }
}

#[inline(always)]
fn is_there(derivative: f64) -> bool {
    derivative.to_bits() != 0
}

#[inline(always)]
pub fn witness_of<S: Shadow>(derivative: S) -> S {
    each(derivative, |slope, _| slope.abs())
}

#[inline(always)]
pub fn witness_of_marked<S: Shadow>(derivative: S) -> S {
    each(derivative, |slope, _| f64::from(is_there(slope)))
}

#[inline(always)]
pub fn where_vanished<S: Shadow>(derivative: S, witness: S) -> S {
    each(witness, |size, at| if derivative.float_along(at) == 0.0 { size } else { 0.0 })
}

/// `derivative`, whose zeros are marked if and only if they have vanished.
#[inline(always)]
pub fn marked<S: Shadow>(derivative: S, witness: impl Shadow) -> S {
    each(
        derivative,
        |slope, at| {
            if slope == 0.0 && witness.float_along(at) != 0.0 { MARK } else { slope + 0.0 }
        },
    )
}

/// `sum + term`, which is marked if it is zero although `source`, that `term` was made of, is there.
#[inline(always)]
pub(crate) fn marked_sum<S: Shadow>(mut sum: S, term: S, source: &S) -> S {
    let before = sum.clone();
    sum.add_shadow(term);
    each(sum, |slope, at| {
        let is_reached = is_there(before.float_along(at)) | is_there(source.float_along(at));
        if (slope == 0.0) & is_reached { MARK } else { slope }
    })
}

/// Marks `place` if it is zero although `witness` is not.
#[inline(always)]
pub fn mark<T: Target + ?Sized>(place: &mut T, witness: impl Shadow) {
    if let Some(slope) = place.as_slope() {
        *slope = each(slope.clone(), |slope, at| {
            if slope == 0.0 {
                cold_path();
                if witness.float_along(at) != 0.0 {
                    return MARK;
                }
            }
            slope
        });
    }
}

/// Adds to a shadow that may be a float's, and keeps the marks on either side.
#[inline(always)]
#[track_caller]
pub fn add_marked<T: Target + ?Sized>(place: &mut T, term: impl Shadow) {
    let term: T::Owned = cast(term);
    match place.as_slope() {
        Some(sum) => *sum = marked_sum(sum.clone(), term.clone(), &term),
        None => place.added(term),
    }
}

/// `derivative`, or NaN if it has vanished and `slope` is not finite.
#[inline(always)]
pub fn doubted<S: Shadow>(derivative: S, witness: S, slope: impl Real, is_root: bool) -> S {
    if slope.real_into().is_finite() {
        return derivative;
    }
    cold_path();
    let nan = nan_for(is_root);
    each(derivative, |slope, at| if slope == 0.0 && witness.float_along(at) != 0.0 { nan } else { slope })
}

/// `derivative`, with zero for each doubt.
#[inline(always)]
pub(crate) fn settled<S: Shadow>(derivative: S) -> S {
    each(derivative, |slope, _| if is_doubt(slope) { 0.0 } else { slope })
}

/// Below this, the adjoint of a sum may be what would have kept its terms' gradients from overflowing.
const TINY_SCALE: f64 = 1e-10;

/// Whether [`rescaled`] needs more than a product that is zero if either side is.
#[inline(always)]
pub(super) fn is_doubtful_scale(scale: f64) -> bool {
    is_there(scale) && scale.abs() < TINY_SCALE
}

/// What a fused loop added up under the adjoint 1, times the true adjoint, which may be marked.
#[inline(always)]
pub fn rescaled<F: Real>(slope: F, scale: F) -> F {
    let zero = lit(0.0);
    if slope.real_into().is_infinite() && is_doubtful_scale(scale.real_into()) {
        cold_path();
        return lit(f64::NAN);
    }
    if slope == zero || !is_there(scale.real_into()) { zero } else { slope * scale }
}
