//! The witness for the floats whose way through memory the compiler cannot follow. Its
//! Note [The common witness] explains it.

use std::cell::Cell;

/// What an operation gives where its slope is infinite.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extreme {
    Finite,
    Infinite,
    Either,
}

/// A bit for each direction in which a derivative has vanished. Directions past 64 share them.
#[derive(Clone, Copy, Default)]
pub(crate) struct CommonWitness {
    finite: u64,
    infinite: u64,
}

pub(crate) const EVERY_DIRECTION: u64 = u64::MAX;

#[inline(always)]
pub(crate) fn direction_bit(direction: usize) -> u64 {
    1 << (direction % u64::BITS as usize)
}

thread_local! {
    static COMMON: Cell<CommonWitness> = const { Cell::new(CommonWitness { finite: 0, infinite: 0 }) };
}

impl CommonWitness {
    #[inline(always)]
    pub fn current() -> Self {
        COMMON.get()
    }

    /// The directions in which a derivative of a float at `extreme` has vanished.
    #[inline(always)]
    pub fn directions(extreme: Extreme) -> u64 {
        let Self { finite, infinite } = Self::current();
        match extreme {
            Extreme::Finite => finite,
            Extreme::Infinite => infinite,
            Extreme::Either => finite | infinite,
        }
    }

    /// Whether no report about `extreme` could add anything.
    #[inline(always)]
    pub fn is_full(extreme: Extreme) -> bool {
        let Self { finite, infinite } = Self::current();
        let reported = match extreme {
            Extreme::Finite => finite,
            Extreme::Infinite => infinite,
            Extreme::Either => finite & infinite,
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
        let finite = if extreme == Extreme::Infinite { 0 } else { directions };
        let infinite = if extreme == Extreme::Finite { 0 } else { directions };
        Self { finite, infinite }.join();
    }

    /// Adds it to this thread's.
    #[inline(always)]
    pub fn join(self) {
        let Self { finite, infinite } = Self::current();
        COMMON.set(Self { finite: finite | self.finite, infinite: infinite | self.infinite });
    }

    /// Makes it this thread's until the result is dropped.
    #[inline(always)]
    pub fn enter(self) -> WitnessScope {
        WitnessScope { outer: COMMON.replace(self) }
    }
}

/// Puts back the witness of the derivative around it, if one is being taken.
pub struct WitnessScope {
    outer: CommonWitness,
}

impl Drop for WitnessScope {
    #[inline(always)]
    fn drop(&mut self) {
        COMMON.set(self.outer);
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
