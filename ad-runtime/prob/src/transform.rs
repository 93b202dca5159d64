//! Maps the real line onto the supports of choices.
//!
//! # Gaps
//!
//! A sixth of `Beta(2, 0.05)` lies where the value rounds to 1, and half of `Gamma(0.001, 0.001)` where it
//! rounds to 0. So a density that takes the logarithm of a distance to an end of its support does not take it
//! from the value. It is given *gaps*: the logarithms of the distances from the value down to the lower bound
//! and up to the upper one, which follow from the unconstrained coordinate without rounding.

use crate::attribute::autodiff;

/// The greatest number whose exponential is finite. Past it a value is a constant, so that its infinite slope
/// spoils no density that is finite there.
const LN_MAX: f64 = 709.782_712_893_384;

/// The point that divides a finite interval in the ratio `exp(u)` to 1.
#[autodiff(crate = crate, __only(), reverse)]
#[inline]
pub(super) fn divide(u: f64, low: f64, high: f64) -> f64 {
    // Measuring from the nearer end keeps the distance to it accurate.
    let odds = (if u > 0.0 { -u } else { u }).exp();
    let offset = (high - low) * odds / (1.0 + odds);
    if u > 0.0 { high - offset } else { low + offset }
}

/// The gaps of that point, in an interval whose width has the logarithm `room`.
#[autodiff(crate = crate, __only(), reverse)]
#[inline]
pub(super) fn split(u: f64, room: f64) -> (f64, f64) {
    let near = if u > 0.0 { -u } else { u };
    let larger = room - near.exp().ln_1p();
    if u > 0.0 { (larger, larger - u) } else { (larger + u, larger) }
}

/// The point between `low` and `high` that `u` stands for, and the logarithm of its slope in `u`.
#[autodiff(crate = crate, __only(), reverse)]
#[inline]
pub fn constrain(u: f64, low: f64, high: f64) -> (f64, f64) {
    if low > f64::NEG_INFINITY && high < f64::INFINITY {
        // This is `divide`, with its exponential shared.
        let near = if u > 0.0 { -u } else { u };
        let odds = near.exp();
        let width = high - low;
        let offset = width * odds / (1.0 + odds);
        let slope = width.ln() + near - 2.0 * odds.ln_1p();
        (if u > 0.0 { high - offset } else { low + offset }, slope)
    } else if low > f64::NEG_INFINITY {
        (if u > LN_MAX { f64::INFINITY } else { low + u.exp() }, u)
    } else if high < f64::INFINITY {
        (high - u.exp(), u)
    } else {
        (u, 0.0)
    }
}

/// The gaps of the point that [`constrain()`] gives. `low` is finite.
#[autodiff(crate = crate, __only(), reverse)]
#[inline]
pub fn gaps(u: f64, low: f64, high: f64) -> (f64, f64) {
    if high < f64::INFINITY { split(u, (high - low).ln()) } else { (u, f64::INFINITY) }
}

/// `ln(exp(a) + exp(b))`.
#[autodiff(crate = crate, __only(), reverse)]
#[inline]
fn ln_sum(a: f64, b: f64) -> f64 {
    if a > b { a + (b - a).exp().ln_1p() } else { b + (a - b).exp().ln_1p() }
}

/// The gap to an end that lies `extra` beyond the bound to which `gap` is measured.
#[autodiff(crate = crate, __only(), reverse)]
#[inline]
pub fn widened(gap: f64, extra: f64) -> f64 {
    if extra > 0.0 { ln_sum(gap, extra.ln()) } else { gap }
}

/// The gaps of `len` elements, whose coordinates start at `start`. In an ordered vector each element is the
/// lower bound of the next.
#[autodiff(crate = crate, __only(), reverse)]
pub(super) fn vector_gaps(
    len: usize,
    is_ordered: bool,
    low: f64,
    high: f64,
    q: &[f64],
    start: usize,
) -> (Vec<f64>, Vec<f64>) {
    let mut below = vec![0.0; len];
    let mut above = vec![0.0; len];
    for at in 0..len {
        let u: f64 = if is_ordered && high < f64::INFINITY {
            share_logit(q[start + at], len - at)
        } else {
            q[start + at]
        };
        let (down, up): (f64, f64) = if is_ordered && at > 0 {
            let (step, rest): (f64, f64) =
                if high < f64::INFINITY { split(u, above[at - 1]) } else { (u, f64::INFINITY) };
            (ln_sum(below[at - 1], step), rest)
        } else {
            gaps(u, low, high)
        };
        below[at] = down;
        above[at] = up;
    }
    (below, above)
}

/// The log odds of the share that an element of a simplex breaks off what is left for it and the `later`
/// ones, or a step of a bounded ordered vector. The offset makes the shares equal at the origin.
#[autodiff(crate = crate, __only(), reverse)]
#[inline]
pub(super) fn share_logit(u: f64, later: usize) -> f64 {
    u - (later as f64).ln()
}

/// The logarithms of the `len` elements of a simplex, whose coordinates start at `start`.
#[autodiff(crate = crate, __only(), reverse)]
pub fn simplex_logs(len: usize, q: &[f64], start: usize) -> Vec<f64> {
    let mut logs = vec![0.0; len];
    for at in 1..len {
        let (share, rest): (f64, f64) = split(share_logit(q[start + at - 1], len - at), logs[at - 1]);
        logs[at - 1] = share;
        logs[at] = rest;
    }
    logs
}
