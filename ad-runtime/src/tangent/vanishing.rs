//! Derivatives that have vanished: those that are zero only because a slope is zero just here.
//!
//! Such a zero times an infinite slope is NaN, where any other zero stays zero. The compiler's Note [Vanished
//! derivatives] explains witnesses, marks and doubts. All of this does nothing to a shadow that is not a
//! float's.

use super::{Real, Shadow, Target, cast, lit};
use crate::simd::{CommonWitness, EVERY_DIRECTION, Extreme, direction_bit, is_doubt, nan_for};
use std::hint::cold_path;

pub(crate) const MARK: f64 = -0.0;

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

/// Whether `slope` passes `test` in any direction.
#[inline(always)]
fn any<S: Shadow>(slope: &S, test: impl Fn(f64) -> bool) -> bool {
    let mut found = false;
    let mut at = 0;
    while at < directions::<S>() {
        found |= test(slope.float_along(at));
        at += 1;
    }
    found
}

#[inline(always)]
const fn directions<S: Shadow>() -> usize {
    if S::IS_SLOPE { size_of::<S>() / size_of::<S::Narrow>() } else { 0 }
}

/// Reports the directions in which `slope` passes `test`. A plain float speaks for every direction.
///
/// It is out of line because every operation would otherwise have a copy.
#[cold]
#[inline(never)]
fn report<S: Shadow>(slope: S, extreme: Extreme, test: fn(f64) -> bool) {
    for at in (0..directions::<S>()).filter(|&at| test(slope.float_along(at))) {
        CommonWitness::report(
            extreme,
            if directions::<S>() == 1 { EVERY_DIRECTION } else { direction_bit(at) },
        );
    }
}

#[inline(always)]
fn is_mark(derivative: f64) -> bool {
    derivative.to_bits() == MARK.to_bits()
}

/// `derivative`, whose marks are reported, since they may be lost in memory.
#[inline(always)]
fn with_marks_reported<S: Shadow>(derivative: S) -> S {
    if any(&derivative, is_mark) {
        report(derivative.clone(), Extreme::Either, is_mark);
    }
    derivative
}

/// `derivative`, whose zeros are marked if and only if they have vanished.
#[inline(always)]
pub fn marked<S: Shadow>(derivative: S, witness: impl Shadow) -> S {
    // The witness is then not even computed.
    if const { directions::<S>() <= 1 } && !any(&derivative, |slope| slope == 0.0) {
        return derivative;
    }
    let has_vanished = |slope, at| (slope == 0.0) & (witness.float_along(at) != 0.0);
    with_marks_reported(each(
        derivative,
        |slope, at| if has_vanished(slope, at) { MARK } else { slope + 0.0 },
    ))
}

/// `sum + term`, which is marked if it is zero although `source`, that `term` was made of, is there.
#[inline(always)]
pub(crate) fn marked_sum<S: Shadow>(mut sum: S, term: S, source: &S) -> S {
    let before = sum.clone();
    sum.add_shadow(term);
    with_marks_reported(each(sum, |slope, at| {
        let is_reached = is_there(before.float_along(at)) | is_there(source.float_along(at));
        if (slope == 0.0) & is_reached { MARK } else { slope }
    }))
}

/// Marks `place` if it is zero although `witness` is not.
#[inline(always)]
pub fn mark<T: Target + ?Sized>(place: &mut T, witness: impl Shadow) {
    if let Some(slope) = place.as_slope()
        && any(slope, |slope| slope == 0.0)
    {
        cold_path();
        let has_vanished = |slope, at| (slope == 0.0) & (witness.float_along(at) != 0.0);
        *slope = with_marks_reported(each(
            slope.clone(),
            |slope, at| if has_vanished(slope, at) { MARK } else { slope },
        ));
    }
}

/// `derivative`, which reports to the common witness if it is there and `slope` is zero.
#[inline(always)]
pub fn reported<S: Shadow>(derivative: S, slope: impl Real, extreme: Extreme) -> S {
    if slope.real_into() == 0.0 {
        cold_path();
        // Without its guards, a stretch of arithmetic makes NaNs of zeros.
        let is_reached = |slope: f64| slope.abs() > 0.0;
        // A call here would keep a small `jvp` from being inlined, and double the saddle benchmark's time.
        if const { directions::<S>() == 1 } {
            let directions = if is_reached(derivative.float_along(0)) { EVERY_DIRECTION } else { 0 };
            CommonWitness::report(extreme, directions);
        } else if !CommonWitness::is_full(extreme) {
            report(derivative.clone(), extreme, is_reached);
        }
    }
    derivative
}

/// The common witness, as one for the float whose derivative this is.
#[inline(always)]
pub fn common_witness<S: Shadow>(_: &S, extreme: Extreme) -> S {
    if S::IS_SLOPE { S::from_floats(|at| CommonWitness::size(extreme, at)) } else { S::shapeless() }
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

/// `derivative`, or NaN if it has vanished and `slope` is infinite. One that is NaN belongs to a value that is NaN
/// too, so its zero is that of a value which was passed over.
#[inline(always)]
pub fn doubted<S: Shadow>(derivative: S, witness: S, slope: impl Real, is_root: bool) -> S {
    if !slope.real_into().is_infinite() {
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
