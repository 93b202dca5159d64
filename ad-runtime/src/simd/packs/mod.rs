//! Eight iterations of a loop side by side. The width is the same on every machine, and so is the order of
//! every sum.
//!
//! All of this is inlined into code that [`Lanes::in_packs`](super::Lanes::in_packs) runs.

mod columns;
mod masked;
mod math;
mod memory;
mod ramp;

pub use columns::{Columns, Terms};
pub use masked::Masked;
pub use memory::slots;
pub use ramp::{Ramp, are_apart};

use fearless_simd::{Simd, f64x8, mask64x8, prelude::*};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

const WIDTH: usize = 8;

/// Fewer iterations run faster one by one.
pub const FEWEST_PACKED: usize = WIDTH / 2;

#[inline(always)]
pub fn packs_in(iterations: usize) -> usize {
    iterations.div_ceil(WIDTH)
}

#[inline(always)]
pub fn unset_lanes<T: Copy + Default>() -> [T; WIDTH] {
    [T::default(); WIDTH]
}

/// `array::from_fn`, which is sure to be inlined.
#[inline(always)]
fn each<T: Copy + Default>(of_lane: impl Fn(usize) -> T) -> [T; WIDTH] {
    [of_lane(0), of_lane(1), of_lane(2), of_lane(3), of_lane(4), of_lane(5), of_lane(6), of_lane(7)]
}

/// A pack in memory.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Slot([f64; WIDTH]);

/// An `f64` for each lane.
#[derive(Clone, Copy)]
pub struct Pack<S: Simd>(f64x8<S>);

/// A `bool` for each lane.
#[derive(Clone, Copy)]
pub struct Flags<S: Simd>(mask64x8<S>);

/// The lanes that run. The others hold anything, so they must neither panic nor get into a result.
#[derive(Clone, Copy)]
pub struct Live<S: Simd> {
    simd: S,
    flags: Flags<S>,
    bits: u8,
    /// The positions of the first and the last bit that is set, if any is.
    lowest: usize,
    highest: usize,
}

#[inline(always)]
fn first_lanes(count: usize) -> u8 {
    ((1_u32 << count.min(WIDTH)) - 1) as u8
}

/// The positions of the bits that are set.
pub struct LiveLanes(u8);

impl Iterator for LiveLanes {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lane = std::num::NonZero::new(self.0)?.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(lane as usize)
    }
}

impl<S: Simd> Live<S> {
    #[inline(always)]
    pub(super) fn all(simd: S) -> Self {
        Self { simd, flags: Flags(mask64x8::splat(simd, true)), bits: u8::MAX, lowest: 0, highest: WIDTH - 1 }
    }

    /// The lanes of this pack of a loop, and their counters.
    #[inline(always)]
    pub fn group(self, group: usize, iterations: usize) -> (Self, Ramp) {
        let first = group * WIDTH;
        let count = (iterations - first).clamp(1, WIDTH);
        let bits = first_lanes(count);
        (Self { flags: self.flags_of(bits), bits, lowest: 0, highest: count - 1, ..self }, Ramp { first, step: 1 })
    }

    #[inline(always)]
    pub fn when(self, condition: Flags<S>) -> Self {
        let flags = self.flags & condition;
        let bits = flags.bits();
        let (lowest, highest) = (bits.trailing_zeros() as usize, (bits | 1).ilog2() as usize);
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
    fn is_full(self) -> bool {
        self.bits == u8::MAX
    }

    #[inline(always)]
    fn has(self, lane: usize) -> bool {
        self.bits >> lane & 1 == 1
    }

    /// A scalar function of each live lane.
    #[inline(always)]
    pub fn map(self, x: Pack<S>, function: impl Fn(f64) -> f64) -> Pack<S> {
        let x = x.slot().0;
        self.floats(each(|lane| if self.has(lane) { function(x[lane]) } else { 0.0 }))
    }

    #[inline(always)]
    pub fn splat(self, value: f64) -> Pack<S> {
        Pack(f64x8::splat(self.simd, value))
    }

    #[inline(always)]
    pub fn floats(self, each: [f64; WIDTH]) -> Pack<S> {
        Pack(f64x8::load_array(self.simd, each))
    }

    #[inline(always)]
    pub fn unslot(self, slot: Slot) -> Pack<S> {
        self.floats(slot.0)
    }

    #[inline(always)]
    pub fn flag(self, holds: bool) -> Flags<S> {
        Flags(mask64x8::splat(self.simd, holds))
    }

    #[inline(always)]
    pub fn flags(self, holds: [bool; WIDTH]) -> Flags<S> {
        let [a, b, c, d, e, f, g, h] = each(|lane| u8::from(holds[lane]) << lane);
        self.flags_of(a | b | c | d | e | f | g | h)
    }

    #[inline(always)]
    pub fn flags_of(self, bits: u8) -> Flags<S> {
        Flags(mask64x8::from_bitmask(self.simd, bits.into()))
    }

    /// `new` in the live lanes, and `old` in the others.
    #[inline(always)]
    pub fn blend(self, new: Pack<S>, old: Pack<S>) -> Pack<S> {
        self.flags.choose(new, old)
    }

    #[inline(always)]
    pub fn add_to(self, sum: Pack<S>, term: impl Term<S>) -> Pack<S> {
        term.added_to(sum, self.flags)
    }

    #[inline(always)]
    pub fn total(self, terms: impl Term<S>) -> f64 {
        self.blend(terms.value(), self.splat(0.0)).sum()
    }
}

macro_rules! lanewise {
    ($pack:ident: $($trait:ident $method:ident $symbol:tt),*; $unary:ident $unary_method:ident $sign:tt) => {
        $(impl<S: Simd> $trait for $pack<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0 $symbol other.0)
            }
        })*
        impl<S: Simd> $unary for $pack<S> {
            type Output = Self;
            #[inline(always)]
            fn $unary_method(self) -> Self {
                Self($sign self.0)
            }
        }
    };
}
lanewise!(Pack: Add add +, Sub sub -, Mul mul *, Div div /; Neg neg -);
lanewise!(Flags: BitAnd bitand &, BitOr bitor |, BitXor bitxor ^; Not not !);

macro_rules! comparisons {
    ($($name:ident $simd:ident),*) => {$(
        #[inline(always)]
        pub fn $name(self, other: Self) -> Flags<S> {
            Flags(self.0.$simd(other.0))
        }
    )*};
}

impl<S: Simd> Pack<S> {
    comparisons!(is_eq simd_eq, is_ne simd_ne, is_lt simd_lt, is_le simd_le, is_gt simd_gt, is_ge simd_ge);

    #[inline(always)]
    pub fn slot(self) -> Slot {
        Slot(self.0.to_array())
    }

    #[inline(always)]
    pub fn lane(self, lane: usize) -> f64 {
        self.0.to_array()[lane]
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.0.abs())
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0.sqrt())
    }

    /// Like `f64::max`, it passes over a NaN. A tie goes to `self`.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        (other.is_gt(self) | self.is_ne(self)).choose(other, self)
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        (other.is_lt(self) | self.is_ne(self)).choose(other, self)
    }

    #[inline(always)]
    fn zero(self) -> Self {
        Self(f64x8::splat(self.0.simd, 0.0))
    }

    /// The product, but zero in the lanes where this derivative is.
    #[inline(always)]
    pub fn scaled(self, factor: Self) -> Product<S> {
        Product { factors: [self, factor], counts: self.is_ne(self.zero()) }
    }

    /// The product, but zero in the lanes where either is.
    #[inline(always)]
    pub fn chained(self, factor: Self) -> Product<S> {
        Product { factors: [self, factor], counts: self.is_ne(self.zero()) & factor.is_ne(self.zero()) }
    }

    /// The product in every lane.
    #[inline(always)]
    pub fn times(self, factor: Self) -> Product<S> {
        Product { factors: [self, factor], counts: Flags(mask64x8::splat(self.0.simd, true)) }
    }

    #[inline(always)]
    pub fn plus(self, term: impl Term<S>) -> Self {
        term.added_to(self, Flags(mask64x8::splat(self.0.simd, true)))
    }

    #[inline(always)]
    pub fn sum(self) -> f64 {
        let (low, high) = self.0.split();
        let (low, high) = (low + high).split();
        let [even, odd] = (low + high).to_array();
        even + odd
    }

    /// `sum` plus each lane in turn. A lane with no term holds `-0.0`, which changes nothing.
    #[inline(always)]
    pub fn added_in_order(self, sum: f64) -> f64 {
        let [a, b, c, d, e, f, g, h] = self.0.to_array();
        sum + a + b + c + d + e + f + g + h
    }
}

/// A product that is zero where it does not count, and is not taken until it is known what it is added to.
#[derive(Clone, Copy)]
pub struct Product<S: Simd> {
    factors: [Pack<S>; 2],
    counts: Flags<S>,
}

impl<S: Simd> Product<S> {
    #[inline(always)]
    pub fn taken(self) -> Pack<S> {
        let [a, b] = self.factors;
        self.counts.choose(a * b, a.zero())
    }
}

impl<S: Simd> Neg for Product<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { factors: [-self.factors[0], self.factors[1]], ..self }
    }
}

/// What can be added to a pack.
pub trait Term<S: Simd>: Copy {
    fn value(self) -> Pack<S>;
    /// The other lanes of `sum` stay as they are.
    fn added_to(self, sum: Pack<S>, lanes: Flags<S>) -> Pack<S>;
}

impl<S: Simd> Term<S> for Pack<S> {
    #[inline(always)]
    fn value(self) -> Self {
        self
    }

    #[inline(always)]
    fn added_to(self, sum: Self, lanes: Flags<S>) -> Self {
        lanes.choose(sum + self, sum)
    }
}

impl<S: Simd> Term<S> for Product<S> {
    #[inline(always)]
    fn value(self) -> Pack<S> {
        self.taken()
    }

    #[inline(always)]
    fn added_to(self, sum: Pack<S>, lanes: Flags<S>) -> Pack<S> {
        let [a, b] = self.factors;
        (lanes & self.counts).choose(Pack(a.0.mul_add(b.0, sum.0)), sum)
    }
}

/// What a condition can choose between, lane by lane.
pub trait Choice<S: Simd> {
    fn chosen(self, otherwise: Self, condition: Flags<S>) -> Self;
}

impl<S: Simd> Choice<S> for Pack<S> {
    #[inline(always)]
    fn chosen(self, otherwise: Self, condition: Flags<S>) -> Self {
        Self(condition.0.select(self.0, otherwise.0))
    }
}

impl<S: Simd> Choice<S> for Flags<S> {
    #[inline(always)]
    fn chosen(self, otherwise: Self, condition: Self) -> Self {
        condition & self | !condition & otherwise
    }
}

impl<S: Simd, T: Copy + Default> Choice<S> for [T; WIDTH] {
    #[inline(always)]
    fn chosen(self, otherwise: Self, condition: Flags<S>) -> Self {
        let bits = condition.bits();
        each(|lane| std::hint::select_unpredictable(bits >> lane & 1 == 1, self[lane], otherwise[lane]))
    }
}

impl<S: Simd> Flags<S> {
    #[inline(always)]
    pub fn bits(self) -> u8 {
        self.0.to_bitmask() as u8
    }

    #[inline(always)]
    pub fn lane(self, lane: usize) -> bool {
        self.bits() >> lane & 1 == 1
    }

    #[inline(always)]
    pub fn choose<T: Choice<S>>(self, then: T, otherwise: T) -> T {
        then.chosen(otherwise, self)
    }
}
