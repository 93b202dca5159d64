//! The witness for the floats whose way through memory the compiler cannot follow. Its
//! Note [The common witness] explains it.

#[cfg(bare)]
use super::shared_witness as slot;

/// What an operation gives where its slope is infinite.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extreme {
    Finite,
    Infinite,
    Either,
    /// The zero of a root that is steeper than a square root. Only an infinite adjoint is reported for it.
    HighRoot,
}

/// A bit for each direction in which a derivative has vanished. Directions past 64 share them.
#[derive(Clone, Copy, Default)]
pub(crate) struct CommonWitness {
    pub(super) finite: u64,
    pub(super) infinite: u64,
    pub(super) high_root: u64,
}

pub(crate) const EVERY_DIRECTION: u64 = u64::MAX;

#[inline(always)]
pub(crate) fn direction_bit(direction: usize) -> u64 {
    1 << (direction % u64::BITS as usize)
}

/// Where it is kept.
#[cfg(not(bare))]
mod slot {
    use super::CommonWitness;
    use std::cell::Cell;

    thread_local! {
        static COMMON: Cell<CommonWitness> = const { Cell::new(CommonWitness { finite: 0, infinite: 0, high_root: 0 }) };
    }

    #[inline(always)]
    pub fn get() -> CommonWitness {
        COMMON.get()
    }

    #[inline(always)]
    pub fn join(other: CommonWitness) {
        let own = COMMON.get();
        COMMON.set(CommonWitness {
            finite: own.finite | other.finite,
            infinite: own.infinite | other.infinite,
            high_root: own.high_root | other.high_root,
        });
    }

    /// Gives what [`leave`] takes.
    #[inline(always)]
    pub fn enter(witness: CommonWitness) -> CommonWitness {
        COMMON.replace(witness)
    }

    #[inline(always)]
    pub fn leave(outer: CommonWitness) {
        COMMON.set(outer);
    }
}

impl CommonWitness {
    #[inline(always)]
    pub fn current() -> Self {
        slot::get()
    }

    /// The directions in which a derivative of a float at `extreme` has vanished.
    #[inline(always)]
    pub fn directions(extreme: Extreme) -> u64 {
        let Self { finite, infinite, high_root } = Self::current();
        match extreme {
            Extreme::Finite => finite,
            Extreme::Infinite => infinite,
            Extreme::Either => finite | infinite,
            Extreme::HighRoot => high_root,
        }
    }

    /// Whether no report about `extreme` could add anything.
    #[inline(always)]
    pub fn is_full(extreme: Extreme) -> bool {
        let Self { finite, infinite, high_root } = Self::current();
        let reported = match extreme {
            Extreme::Finite => finite,
            Extreme::Infinite => infinite,
            Extreme::Either => finite & infinite,
            Extreme::HighRoot => high_root,
        };
        reported == EVERY_DIRECTION
    }

    /// The same as the witness of one direction.
    #[inline(always)]
    pub fn size(extreme: Extreme, direction: usize) -> f64 {
        f64::from(Self::directions(extreme) & direction_bit(direction) != 0)
    }

    #[inline(always)]
    pub fn report(extreme: Extreme, directions: u64) {
        let mut witness = Self::default();
        match extreme {
            Extreme::Finite => witness.finite = directions,
            Extreme::Infinite => witness.infinite = directions,
            Extreme::Either => (witness.finite, witness.infinite) = (directions, directions),
            Extreme::HighRoot => witness.high_root = directions,
        }
        witness.join();
    }

    /// Adds it to this thread's.
    #[inline(always)]
    pub fn join(self) {
        slot::join(self);
    }

    /// Makes it this thread's until the result is dropped.
    #[inline(always)]
    pub fn enter(self) -> WitnessScope {
        WitnessScope { outer: slot::enter(self) }
    }
}

/// Puts back the witness of the derivative around it, if one is being taken.
pub struct WitnessScope {
    outer: CommonWitness,
}

impl Drop for WitnessScope {
    #[inline(always)]
    fn drop(&mut self) {
        slot::leave(self.outer);
    }
}

/// Whether a tangent has vanished in this direction, so that a zero may be no true one.
#[inline(always)]
pub fn has_vanished(direction: usize) -> bool {
    CommonWitness::size(Extreme::Finite, direction) != 0.0
}

/// Starts a pass in which nothing has vanished.
#[inline(always)]
pub fn fresh_witness() -> WitnessScope {
    CommonWitness::default().enter()
}
