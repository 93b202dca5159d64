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

/// `$operation` in a function of its own, which LLVM boils down to a few instructions once, and only then inlines.
/// Inlined raw, the layers under each operation would leave thousands of temporaries in a loop's body.
macro_rules! boiled {
    ($simd:expr, $operation:expr) => {
        $simd.vectorize(
            #[inline(always)]
            move || $operation,
        )
    };
}

mod columns;
mod counts;
mod floats;
mod math;
mod memory;
mod ramp;
mod runs;

pub use columns::{Columns, Table, Terms};
use floats::Choice;
pub(crate) use floats::Term;
pub use floats::{Flags, Pack};
pub use memory::slots;
pub use ramp::{Ramp, are_apart};
pub use runs::{cells_of, run_or_nothing, runs_of};

use super::Element;
use super::masked::disguised;
use fearless_simd::prelude::*;

pub(crate) const WIDTH: usize = 8;

type Vector<S, F> = <F as Element>::PackVector<S>;
type Mask<S, F> = <Vector<S, F> as SimdBase<S>>::Mask;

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
pub struct Stored<F>([F; WIDTH]);

/// The lanes that run. The others hold anything, so they must neither panic nor get into a result.
#[derive(Clone, Copy)]
pub struct Live<S: Simd, F: Element, const K: usize> {
    simd: S,
    flags: Flags<S, F, K>,
    /// The same as `flags`.
    bits: u16,
    /// The positions of the first and the last bit that is set, if any is.
    pub(crate) lowest: usize,
    pub(crate) highest: usize,
}

/// The positions of the bits that are set.
pub struct LiveLanes<const K: usize>(pub(super) u16);

impl<const K: usize> Iterator for LiveLanes<K> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lane = std::num::NonZero::new(self.0)?.trailing_zeros();
        self.0 &= self.0 - 1;
        // The remainder only spares its users their checks of bounds.
        Some(lane as usize % (K * WIDTH))
    }
}

impl<const K: usize> DoubleEndedIterator for LiveLanes<K> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<usize> {
        let lane = self.0.checked_ilog2()?;
        self.0 ^= 1 << lane;
        Some(lane as usize % (K * WIDTH))
    }
}

impl<S: Simd, F: Element, const K: usize> Live<S, F, K> {
    const LANES: usize = K * WIDTH;

    #[inline(always)]
    pub(super) fn all(simd: S) -> Self {
        const { assert!(K == 1 || K == 2) };
        let flags = boiled!(simd, Flags([Mask::<S, F>::splat(simd, true); K]));
        Self { simd, flags, bits: first_lanes(Self::LANES), lowest: 0, highest: Self::LANES - 1 }
    }

    /// All lanes, live or not.
    #[inline(always)]
    pub fn everywhere(self) -> Self {
        Self::all(self.simd)
    }

    /// The first `count` lanes, of which there is one at least.
    #[inline(always)]
    pub(crate) fn first(self, count: usize) -> Self {
        let count = count.clamp(1, Self::LANES);
        let bits = first_lanes(count);
        Self { flags: self.flags_of(bits), bits: disguised(bits), lowest: 0, highest: count - 1, ..self }
    }

    /// Runs `body`, which has to be `#[inline(always)]`, on the lanes and the counters of each pack of a loop.
    /// If `IS_TWICE` it is compiled once more for the full packs, which then need no masks.
    #[inline(always)]
    pub fn each_pack<const IS_TWICE: bool, const IS_REVERSED: bool>(
        self,
        iterations: usize,
        mut body: impl FnMut(Self, Ramp),
    ) {
        let packs = if IS_TWICE { iterations / Self::LANES } else { iterations.div_ceil(Self::LANES) };
        let rest = Ramp { first: packs * Self::LANES, step: 1 };
        if const { IS_TWICE && IS_REVERSED } && rest.first < iterations {
            body(self.first(iterations % Self::LANES), rest);
        }
        for pack in 0..packs {
            let first = if IS_REVERSED { packs - 1 - pack } else { pack } * Self::LANES;
            body(if IS_TWICE { self } else { self.first(iterations - first) }, Ramp { first, step: 1 });
        }
        if const { IS_TWICE && !IS_REVERSED } && rest.first < iterations {
            body(self.first(iterations % Self::LANES), rest);
        }
    }

    #[inline(always)]
    pub fn when(self, condition: Flags<S, F, K>) -> Self {
        let flags = self.flags & condition;
        self.only(flags, flags.bits())
    }

    /// `flags` and `bits` say the same.
    #[inline(always)]
    fn only(self, flags: Flags<S, F, K>, bits: u16) -> Self {
        let lowest = bits.trailing_zeros() as usize;
        let highest = (bits | 1).ilog2() as usize;
        Self { flags, bits: disguised(bits), lowest, highest, ..self }
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        self.bits != 0
    }

    #[inline(always)]
    pub fn lanes(self) -> LiveLanes<K> {
        LiveLanes(self.bits)
    }

    /// Runs `check` on the first and the last live lane.
    #[inline(always)]
    pub fn at_ends(self, check: impl Fn(usize)) {
        check(self.lowest);
        check(self.highest);
    }

    #[inline(always)]
    pub fn unset<T: Copy + Default>(self) -> Each<T, K> {
        [[T::default(); WIDTH]; K]
    }

    #[inline(always)]
    pub fn constant(self, value: f64) -> Pack<S, F, K> {
        self.splat(F::element_from(value))
    }

    #[inline(always)]
    pub fn splat(self, value: F) -> Pack<S, F, K> {
        let simd = self.simd;
        boiled!(simd, Pack([Vector::<S, F>::splat(simd, value.in_vectors()); K]))
    }

    #[inline(always)]
    pub fn floats(self, each: Each<F, K>) -> Pack<S, F, K> {
        let simd = self.simd;
        boiled!(simd, Pack(vectors!(|k| Vector::<S, F>::load_array(simd, each[k]))))
    }

    #[inline(always)]
    pub fn unslot(self, slots: [Stored<F>; K]) -> Pack<S, F, K> {
        self.floats(vectors!(|k| slots[k].0))
    }

    /// A scalar function of each live lane.
    #[inline(always)]
    pub fn map(self, x: Pack<S, F, K>, function: impl Fn(F) -> F) -> Pack<S, F, K> {
        let x = x.each();
        let has = |lane| self.bits >> lane & 1 == 1;
        self.floats(vectors!(|k| each(|lane| if has(k * WIDTH + lane) {
            function(x[k][lane])
        } else {
            F::default()
        })))
    }

    /// The same for a function with two results.
    #[inline(always)]
    pub fn map_to_two(
        self,
        x: Pack<S, F, K>,
        function: impl Fn(F) -> (F, F),
    ) -> (Pack<S, F, K>, Pack<S, F, K>) {
        let x = x.each();
        let mut first = self.unset();
        let mut second = self.unset();
        for lane in self.lanes() {
            let (k, lane) = (lane / WIDTH, lane % WIDTH);
            (first[k][lane], second[k][lane]) = function(x[k][lane]);
        }
        (self.floats(first), self.floats(second))
    }

    #[inline(always)]
    pub fn flag(self, holds: bool) -> Flags<S, F, K> {
        let simd = self.simd;
        boiled!(simd, Flags([Mask::<S, F>::splat(simd, holds); K]))
    }

    #[inline(always)]
    pub fn flags(self, holds: Each<bool, K>) -> Flags<S, F, K> {
        Flags(vectors!(|k| {
            let [a, b, c, d, e, f, g, h] = each(|lane| u64::from(holds[k][lane]) << lane);
            Mask::<S, F>::from_bitmask(self.simd, a | b | c | d | e | f | g | h)
        }))
    }

    #[inline(always)]
    pub fn flags_of(self, bits: u16) -> Flags<S, F, K> {
        let simd = self.simd;
        boiled!(
            simd,
            Flags(vectors!(|k| Mask::<S, F>::from_bitmask(simd, u64::from(bits >> (k * WIDTH)) & 0xff)))
        )
    }

    /// `new` in the live lanes, and `old` in the others.
    #[inline(always)]
    pub fn blend<T: Choice<S, F, K>>(self, new: T, old: T) -> T {
        self.flags.choose(new, old)
    }

    #[inline(always)]
    pub fn add_to(self, sum: Pack<S, F, K>, term: impl Term<S, F, K>) -> Pack<S, F, K> {
        let lanes = self.flags;
        boiled!(self.simd, Pack(vectors!(|k| term.added_to(sum.0[k], k, lanes.0[k]))))
    }

    #[inline(always)]
    pub fn total(self, terms: impl Term<S, F, K>) -> F {
        self.blend(terms.taken(), self.constant(0.0)).sum()
    }
}
