//! Floats and conditions, a lane each. Every operation gives the bits that the scalar one does.

use super::{Each, Live, Stored, WIDTH, each};
use crate::simd::{CommonWitness, EVERY_DIRECTION, Extreme, nan_for, settled_by};
use fearless_simd::prelude::*;
use fearless_simd::{Simd, f64x8, mask64x8};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

#[derive(Clone, Copy)]
pub struct Pack<S: Simd, const K: usize>(pub(super) [f64x8<S>; K]);

#[derive(Clone, Copy)]
pub struct Flags<S: Simd, const K: usize>(pub(super) [mask64x8<S>; K]);

macro_rules! lanewise {
    ($pack:ident: $($trait:ident $method:ident $symbol:tt),*; $unary:ident $unary_method:ident $sign:tt) => {
        $(impl<S: Simd, const K: usize> $trait for $pack<S, K> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(vectors!(|k| self.0[k] $symbol other.0[k]))
            }
        })*
        impl<S: Simd, const K: usize> $unary for $pack<S, K> {
            type Output = Self;
            #[inline(always)]
            fn $unary_method(self) -> Self {
                Self(vectors!(|k| $sign self.0[k]))
            }
        }
    };
}
lanewise!(Pack: Add add +, Sub sub -, Mul mul *, Div div /; Neg neg -);
lanewise!(Flags: BitAnd bitand &, BitOr bitor |, BitXor bitxor ^; Not not !);

macro_rules! comparisons {
    ($($name:ident $simd:ident),*) => {$(
        #[inline(always)]
        pub fn $name(self, other: Self) -> Flags<S, K> {
            Flags(vectors!(|k| self.0[k].$simd(other.0[k])))
        }
    )*};
}

impl<S: Simd, const K: usize> Pack<S, K> {
    comparisons!(is_eq simd_eq, is_ne simd_ne, is_lt simd_lt, is_le simd_le, is_gt simd_gt, is_ge simd_ge);

    #[inline(always)]
    pub fn each(self) -> Each<f64, K> {
        vectors!(|k| self.0[k].to_array())
    }

    #[inline(always)]
    pub fn slot(self) -> [Stored; K] {
        vectors!(|k| Stored(self.0[k].to_array()))
    }

    #[inline(always)]
    pub fn lane(self, lane: usize) -> f64 {
        self.each().as_flattened()[lane]
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(vectors!(|k| self.0[k].abs()))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(vectors!(|k| self.0[k].sqrt()))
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
    fn live(self) -> Live<S, K> {
        Live::all(self.0[0].simd)
    }

    /// The product, but zero in the lanes where this derivative is.
    #[inline(always)]
    pub fn scaled(self, factor: Self) -> Product<S, K> {
        Product { factors: [self, factor], counts: self.is_ne(self.live().splat(0.0)) }
    }

    /// The product, but zero in the lanes where either is.
    #[inline(always)]
    pub fn chained(self, factor: Self) -> Product<S, K> {
        let zero = self.live().splat(0.0);
        Product { factors: [self, factor], counts: self.is_ne(zero) & factor.is_ne(zero) }
    }

    /// [`Self::scaled`], where a factor of zero also settles a doubt.
    #[inline(always)]
    pub fn curved(mut self, factor: Self) -> Product<S, K> {
        if self.is_ne(self).bits() != 0 {
            std::hint::cold_path();
            self = Self(vectors!(|k| settled_by(self.0[k].simd, self.0[k], factor.0[k])));
        }
        self.scaled(factor)
    }

    /// `witness` in the lanes where this derivative is zero.
    #[inline(always)]
    pub fn vanished(self, witness: Self) -> Self {
        let zero = self.live().splat(0.0);
        self.is_eq(zero).choose(witness, zero)
    }

    /// This derivative, or NaN in the lanes where it has vanished and `slope` is not finite.
    #[inline(always)]
    pub fn doubted(self, witness: Self, slope: Self, is_root: bool) -> Self {
        let live = self.live();
        let is_steep = !slope.abs().is_lt(live.splat(f64::INFINITY));
        if is_steep.bits() == 0 {
            return self;
        }
        std::hint::cold_path();
        let zero = live.splat(0.0);
        (is_steep & self.is_eq(zero) & witness.is_ne(zero)).choose(live.splat(nan_for(is_root)), self)
    }

    /// The product in every lane.
    #[inline(always)]
    pub fn times(self, factor: Self) -> Product<S, K> {
        Product { factors: [self, factor], counts: self.live().flags }
    }

    #[inline(always)]
    pub fn plus(self, term: impl Term<S, K>) -> Self {
        self.live().add_to(self, term)
    }

    #[inline(always)]
    pub fn sum(self) -> f64 {
        let (low, high) = if K > 1 { self.0[0] + self.0[K - 1] } else { self.0[0] }.split();
        let (low, high) = (low + high).split();
        let [even, odd] = (low + high).to_array();
        even + odd
    }

    /// `sum` plus each lane in turn. A lane with no term holds `-0.0`, which changes nothing.
    #[inline(always)]
    pub fn added_in_order(self, mut sum: f64) -> f64 {
        for [a, b, c, d, e, f, g, h] in self.each() {
            sum = sum + a + b + c + d + e + f + g + h;
        }
        sum
    }
}

impl<S: Simd, const K: usize> Live<S, K> {
    /// `derivative`, which reports to the common witness if it meets a `slope` of zero in one of these lanes.
    #[inline(always)]
    pub fn report(self, derivative: Pack<S, K>, slope: Pack<S, K>, extreme: Extreme) -> Pack<S, K> {
        let zero = self.splat(0.0);
        let is_flat = slope.is_eq(zero);
        if is_flat.bits() != 0 {
            std::hint::cold_path();
            if (self.flags & is_flat & derivative.is_ne(zero)).bits() != 0 {
                CommonWitness::report(extreme, EVERY_DIRECTION);
            }
        }
        derivative
    }

    #[inline(always)]
    pub fn common(self, extreme: Extreme) -> Pack<S, K> {
        self.splat(CommonWitness::size(extreme, 0))
    }
}

/// A product that is zero where it does not count. It is put off, so that a sum can be fused with it.
#[derive(Clone, Copy)]
pub struct Product<S: Simd, const K: usize> {
    factors: [Pack<S, K>; 2],
    counts: Flags<S, K>,
}

impl<S: Simd, const K: usize> Product<S, K> {
    #[inline(always)]
    pub fn taken(self) -> Pack<S, K> {
        let [a, b] = self.factors;
        self.counts.choose(a * b, a.live().splat(0.0))
    }
}

impl<S: Simd, const K: usize> Neg for Product<S, K> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { factors: [-self.factors[0], self.factors[1]], ..self }
    }
}

/// What can be added to a pack.
pub trait Term<S: Simd, const K: usize>: Copy {
    fn taken(self) -> Pack<S, K>;
    /// Adds its vector `k` to these `lanes` of `sum`.
    fn added_to(self, sum: f64x8<S>, k: usize, lanes: mask64x8<S>) -> f64x8<S>;
}

impl<S: Simd, const K: usize> Term<S, K> for Pack<S, K> {
    #[inline(always)]
    fn taken(self) -> Self {
        self
    }

    #[inline(always)]
    fn added_to(self, sum: f64x8<S>, k: usize, lanes: mask64x8<S>) -> f64x8<S> {
        lanes.select(sum + self.0[k], sum)
    }
}

impl<S: Simd, const K: usize> Term<S, K> for Product<S, K> {
    #[inline(always)]
    fn taken(self) -> Pack<S, K> {
        self.taken()
    }

    #[inline(always)]
    fn added_to(self, sum: f64x8<S>, k: usize, lanes: mask64x8<S>) -> f64x8<S> {
        let [a, b] = self.factors;
        (lanes & self.counts.0[k]).select(a.0[k].mul_add(b.0[k], sum), sum)
    }
}

/// What a condition can choose between, lane by lane.
pub trait Choice<S: Simd, const K: usize> {
    fn chosen(self, otherwise: Self, condition: Flags<S, K>) -> Self;
}

impl<S: Simd, const K: usize> Choice<S, K> for Pack<S, K> {
    #[inline(always)]
    fn chosen(self, otherwise: Self, condition: Flags<S, K>) -> Self {
        Self(vectors!(|k| condition.0[k].select(self.0[k], otherwise.0[k])))
    }
}

impl<S: Simd, const K: usize> Choice<S, K> for Flags<S, K> {
    #[inline(always)]
    fn chosen(self, otherwise: Self, condition: Self) -> Self {
        condition & self | !condition & otherwise
    }
}

impl<S: Simd, T: Copy, const K: usize> Choice<S, K> for Each<T, K> {
    #[inline(always)]
    fn chosen(self, otherwise: Self, condition: Flags<S, K>) -> Self {
        vectors!(|k| {
            let bits = condition.0[k].to_bitmask();
            each(|lane| {
                std::hint::select_unpredictable(bits >> lane & 1 == 1, self[k][lane], otherwise[k][lane])
            })
        })
    }
}

impl<S: Simd, const K: usize> Flags<S, K> {
    #[inline(always)]
    pub fn bits(self) -> u16 {
        let bits = vectors!(|k| (self.0[k].to_bitmask() as u16) << (k * WIDTH));
        bits[0] | bits[K - 1]
    }

    #[inline(always)]
    pub fn lane(self, lane: usize) -> bool {
        self.bits() >> lane & 1 == 1
    }

    #[inline(always)]
    pub fn choose<T: Choice<S, K>>(self, then: T, otherwise: T) -> T {
        then.chosen(otherwise, self)
    }
}
