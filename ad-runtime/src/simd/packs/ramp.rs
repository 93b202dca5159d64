//! Indices that step evenly from lane to lane.

use super::{Each, Live, WIDTH, each};
use crate::simd::Element;
use fearless_simd::Simd;
use std::ops::{Add, Mul, Sub};

/// Its arithmetic wraps, since lanes that are not live may be anywhere.
#[derive(Clone, Copy)]
pub struct Ramp {
    pub first: usize,
    pub(crate) step: usize,
}

/// Whether two accesses at this distance are by one lane, or else by no two lanes of a pack.
#[inline(always)]
pub fn are_apart(distance: usize, lanes: usize) -> bool {
    distance == 0 || distance.cast_signed().unsigned_abs() >= lanes
}

impl Ramp {
    #[inline(always)]
    pub fn flat(value: usize) -> Self {
        Self { first: value, step: 0 }
    }

    #[inline(always)]
    pub fn lane(self, lane: usize) -> usize {
        self.first.wrapping_add(self.step.wrapping_mul(lane))
    }

    /// The position of `index` in the windows of `len` items that start here.
    #[inline(always)]
    #[track_caller]
    pub fn within(self, len: usize, index: usize) -> Self {
        assert!(index < len, "index out of bounds: the len is {len} but the index is {index}");
        self + Self::flat(index)
    }
}

impl Add for Ramp {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { first: self.first.wrapping_add(other.first), step: self.step.wrapping_add(other.step) }
    }
}

impl Sub for Ramp {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { first: self.first.wrapping_sub(other.first), step: self.step.wrapping_sub(other.step) }
    }
}

/// One of the two has to be flat.
impl Mul for Ramp {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let step = self.step.wrapping_mul(other.first).wrapping_add(other.step.wrapping_mul(self.first));
        Self { first: self.first.wrapping_mul(other.first), step }
    }
}

macro_rules! checked {
    ($($method:ident $symbol:tt),*) => {$(
        /// The user's operation: in a build with overflow checks, it panics as that would.
        #[inline(always)]
        pub fn $method(self, a: Ramp, b: Ramp) -> Ramp {
            // A ramp has its extremes at its ends.
            let first = self.lowest;
            let last = self.highest;
            let _ = (a.lane(first) $symbol b.lane(first), a.lane(last) $symbol b.lane(last));
            a $symbol b
        }
    )*};
}

#[allow(clippy::should_implement_trait, reason = "the operands are the ramps")]
impl<S: Simd, F: Element, const K: usize> Live<S, F, K> {
    checked!(add +, sub -, mul *);

    #[inline(always)]
    pub fn each(self, ramp: Ramp) -> Each<usize, K> {
        vectors!(|k| each(|lane| ramp.lane(k * WIDTH + lane)))
    }
}
