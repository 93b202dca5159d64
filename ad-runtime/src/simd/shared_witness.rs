//! Where the common witness is kept without thread-locals: once, for all the passes that are under way.
//!
//! A pass may then see what another has reported, in any direction. That can make a NaN of a zero, and never a
//! wrong number.

use super::common::{CommonWitness, EVERY_DIRECTION};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const FINITE: usize = 1;
const INFINITE: usize = 2;
const HIGH_ROOT: usize = 4;
/// The bits from this one up count the passes.
const PASS: usize = 8;

static STATE: AtomicUsize = AtomicUsize::new(0);

pub(super) fn get() -> CommonWitness {
    let state = STATE.load(Relaxed);
    let directions = |flag| if state & flag == 0 { 0 } else { EVERY_DIRECTION };
    CommonWitness {
        finite: directions(FINITE),
        infinite: directions(INFINITE),
        high_root: directions(HIGH_ROOT),
    }
}

pub(super) fn join(witness: CommonWitness) {
    let flags = usize::from(witness.finite != 0) * FINITE
        + usize::from(witness.infinite != 0) * INFINITE
        + usize::from(witness.high_root != 0) * HIGH_ROOT;
    STATE.fetch_or(flags, Relaxed);
}

/// Gives what [`leave`] takes.
pub(super) fn enter(witness: CommonWitness) -> CommonWitness {
    STATE.fetch_add(PASS, Relaxed);
    join(witness);
    witness
}

/// The last pass to end clears the flags.
pub(super) fn leave(_: CommonWitness) {
    STATE.update(Relaxed, Relaxed, |state| if state < 2 * PASS { 0 } else { state - PASS });
}
