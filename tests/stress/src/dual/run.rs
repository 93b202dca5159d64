//! How one run of a function on dual numbers is made, and what it meets on its way.

use std::cell::RefCell;
use std::ops::Range;

/// Of the program that the oracle stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Precision {
    #[default]
    Double,
    /// Its arithmetic is in `f64`, but some values are cast to `f32` and back.
    Mixed,
    Single,
}

impl Precision {
    /// The first figure if no float is an `f32`, and otherwise the second.
    pub fn choose<T>(self, double: T, single: T) -> T {
        if self == Self::Double { double } else { single }
    }

    /// The sizes whose products are still far from an overflow or an underflow.
    pub(super) fn safe_sizes(self) -> Range<f64> {
        self.choose(1e-60..1e60, 1e-10..1e10)
    }
}

/// The side on which kinks are taken. A function is smooth through its kinks if all sides agree.
#[derive(Clone, Copy, Debug)]
pub enum Side {
    AlongFirst,
    AlongSecond,
    AgainstSecond,
}

#[derive(Clone, Copy, Default)]
pub struct Run {
    pub precision: Precision,
    /// Without one, kinks follow the conventions.
    pub side: Option<Side>,
    pub operations: usize,
    /// `max` or `min` chose between zeros of both signs, which Rust leaves open.
    pub is_unspecified: bool,
    /// Other roundings could have led elsewhere.
    pub is_fragile: bool,
    pub has_kink: bool,
    /// At some kink, the second direction points to neither side, or the side is left open.
    pub has_undecided_kink: bool,
    /// A computed zero met an infinite slope, so the derivative is its limit or NaN.
    pub has_limit: bool,
    /// A root of zero went into a buffer, whose floats reverse mode does not tell apart.
    pub has_stored_root: bool,
    pub has_nonfinite_value: bool,
}

thread_local!(static RUN: RefCell<Run> = RefCell::default());

impl Run {
    /// The result of `function`, and what it met.
    pub fn watch<R>(precision: Precision, side: Option<Side>, function: impl FnOnce() -> R) -> (R, Self) {
        RUN.set(Self { precision, side, ..Self::default() });
        (function(), RUN.take())
    }

    pub(super) fn current<R>(access: impl FnOnce(&mut Self) -> R) -> R {
        RUN.with_borrow_mut(access)
    }
}
