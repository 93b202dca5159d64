//! Iterations of a loop side by side, in `K` vectors of eight lanes. The width is the same on every machine,
//! and so is the order of every sum.
//!
//! All of this is inlined into code that [`Lanes::in_packs`](super::Lanes::in_packs) runs.

/// An array with `$item` for each vector `$k`. A closure might not be inlined, and so lose its instructions.
macro_rules! vectors {
    (|$k:ident| $item:expr) => {{
        let $k = 0;
        let mut items = [$item; K];
        if const { K > 1 } {
            let $k = K - 1;
            let item = $item;
            items[$k] = item;
        }
        items
    }};
}

mod columns;
mod floats;
mod masked;
mod math;
mod memory;
mod ramp;

pub use columns::{Columns, Table, Terms};
pub(crate) use floats::Term;
pub use floats::{Flags, Pack};
pub use masked::Masked;
pub use memory::slots;
pub use ramp::{Ramp, are_apart};

use fearless_simd::{Simd, f64x8, mask64x8, prelude::*};

pub(crate) const WIDTH: usize = 8;

/// Something for each lane.
pub type Each<T, const K: usize> = [[T; WIDTH]; K];

/// `array::from_fn`, which is sure to be unrolled.
#[inline(always)]
pub(crate) fn each<T>(of_lane: impl Fn(usize) -> T) -> [T; WIDTH] {
    [of_lane(0), of_lane(1), of_lane(2), of_lane(3), of_lane(4), of_lane(5), of_lane(6), of_lane(7)]
}

#[inline(always)]
pub(crate) fn first_lanes(count: usize) -> u16 {
    ((1_u32 << count.min(2 * WIDTH)) - 1) as u16
}

/// A vector in memory.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Stored([f64; WIDTH]);

/// The lanes that run. The others hold anything, so they must neither panic nor get into a result.
#[derive(Clone, Copy)]
pub struct Live<S: Simd, const K: usize> {
    simd: S,
    flags: Flags<S, K>,
    /// The same as `flags`.
    bits: u16,
    /// The positions of the first and the last bit that is set, if any is.
    pub(crate) lowest: usize,
    pub(crate) highest: usize,
}

/// The positions of the bits that are set.
pub struct LiveLanes(u16);

impl Iterator for LiveLanes {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lane = std::num::NonZero::new(self.0)?.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(lane as usize)
    }
}

impl<S: Simd, const K: usize> Live<S, K> {
    const LANES: usize = K * WIDTH;

    #[inline(always)]
    pub(super) fn all(simd: S) -> Self {
        const { assert!(K == 1 || K == 2) };
        let flags = Flags([mask64x8::splat(simd, true); K]);
        Self { simd, flags, bits: first_lanes(Self::LANES), lowest: 0, highest: Self::LANES - 1 }
    }

    /// The lanes of this pack of a loop, and their counters.
    #[inline(always)]
    pub fn group(self, group: usize, iterations: usize) -> (Self, Ramp) {
        let first = group * Self::LANES;
        let count = (iterations - first).clamp(1, Self::LANES);
        let bits = first_lanes(count);
        (
            Self { flags: self.flags_of(bits), bits, lowest: 0, highest: count - 1, ..self },
            Ramp { first, step: 1 },
        )
    }

    #[inline(always)]
    pub fn when(self, condition: Flags<S, K>) -> Self {
        let flags = self.flags & condition;
        let bits = flags.bits();
        let lowest = bits.trailing_zeros() as usize;
        let highest = (bits | 1).ilog2() as usize;
        Self { flags, bits, lowest, highest, ..self }
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        self.bits != 0
    }

    #[inline(always)]
    pub fn lanes(self) -> LiveLanes {
        LiveLanes(self.bits)
    }

    #[inline(always)]
    pub fn unset<T: Copy + Default>(self) -> Each<T, K> {
        [[T::default(); WIDTH]; K]
    }

    #[inline(always)]
    pub fn splat(self, value: f64) -> Pack<S, K> {
        Pack([f64x8::splat(self.simd, value); K])
    }

    #[inline(always)]
    pub fn floats(self, each: Each<f64, K>) -> Pack<S, K> {
        Pack(vectors!(|k| f64x8::load_array(self.simd, each[k])))
    }

    #[inline(always)]
    pub fn unslot(self, slots: [Stored; K]) -> Pack<S, K> {
        self.floats(vectors!(|k| slots[k].0))
    }

    /// A scalar function of each live lane.
    #[inline(always)]
    pub fn map(self, x: Pack<S, K>, function: impl Fn(f64) -> f64) -> Pack<S, K> {
        let x = x.each();
        let has = |lane| self.bits >> lane & 1 == 1;
        self.floats(vectors!(|k| each(|lane| if has(k * WIDTH + lane) { function(x[k][lane]) } else { 0.0 })))
    }

    #[inline(always)]
    pub fn flag(self, holds: bool) -> Flags<S, K> {
        Flags([mask64x8::splat(self.simd, holds); K])
    }

    #[inline(always)]
    pub fn flags(self, holds: Each<bool, K>) -> Flags<S, K> {
        Flags(vectors!(|k| {
            let [a, b, c, d, e, f, g, h] = each(|lane| u64::from(holds[k][lane]) << lane);
            mask64x8::from_bitmask(self.simd, a | b | c | d | e | f | g | h)
        }))
    }

    #[inline(always)]
    pub fn flags_of(self, bits: u16) -> Flags<S, K> {
        Flags(vectors!(|k| mask64x8::from_bitmask(self.simd, u64::from(bits >> (k * WIDTH)) & 0xff)))
    }

    /// `new` in the live lanes, and `old` in the others.
    #[inline(always)]
    pub fn blend(self, new: Pack<S, K>, old: Pack<S, K>) -> Pack<S, K> {
        self.flags.choose(new, old)
    }

    #[inline(always)]
    pub fn add_to(self, sum: Pack<S, K>, term: impl Term<S, K>) -> Pack<S, K> {
        Pack(vectors!(|k| term.added_to(sum.0[k], k, self.flags.0[k])))
    }

    #[inline(always)]
    pub fn total(self, terms: impl Term<S, K>) -> f64 {
        self.blend(terms.taken(), self.splat(0.0)).sum()
    }
}
