//! Floats and conditions, a lane each. Every operation gives the bits that the scalar one does.

use super::{Each, Live, Mask, Stored, Vector, WIDTH, each};
use crate::simd::vectors::{power, settled_by};
use crate::simd::{CommonWitness, EVERY_DIRECTION, Element, Extreme, nan_for};
use fearless_simd::prelude::*;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

#[derive(Clone, Copy)]
pub struct Pack<S: Simd, F: Element, const K: usize>(pub(super) [Vector<S, F>; K]);

#[derive(Clone, Copy)]
pub struct Flags<S: Simd, F: Element, const K: usize>(pub(super) [Mask<S, F>; K]);

macro_rules! lanewise {
    ($pack:ident: $($trait:ident $method:ident $symbol:tt),*; $unary:ident $unary_method:ident $sign:tt) => {
        $(impl<S: Simd, F: Element, const K: usize> $trait for $pack<S, F, K> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                boiled!(self.simd(), Self(vectors!(|k| self.0[k] $symbol other.0[k])))
            }
        })*
        impl<S: Simd, F: Element, const K: usize> $unary for $pack<S, F, K> {
            type Output = Self;
            #[inline(always)]
            fn $unary_method(self) -> Self {
                boiled!(self.simd(), Self(vectors!(|k| $sign self.0[k])))
            }
        }
        impl<S: Simd, F: Element, const K: usize> $pack<S, F, K> {
            #[inline(always)]
            fn simd(&self) -> S {
                self.0[0].token()
            }
        }
    };
}
lanewise!(Pack: Add add +, Sub sub -, Mul mul *, Div div /; Neg neg -);
lanewise!(Flags: BitAnd bitand &, BitOr bitor |, BitXor bitxor ^; Not not !);

macro_rules! comparisons {
    ($($name:ident $simd:ident),*) => {$(
        #[inline(always)]
        pub fn $name(self, other: Self) -> Flags<S, F, K> {
            boiled!(self.simd(), Flags(vectors!(|k| self.0[k].$simd(other.0[k]))))
        }
    )*};
}

macro_rules! instructions {
    ($($name:ident),*) => {$(
        #[inline(always)]
        pub fn $name(self) -> Self {
            boiled!(self.simd(), Self(vectors!(|k| self.0[k].$name())))
        }
    )*};
}

impl<S: Simd, F: Element, const K: usize> Pack<S, F, K> {
    comparisons!(is_eq simd_eq, is_ne simd_ne, is_lt simd_lt, is_le simd_le, is_gt simd_gt, is_ge simd_ge);

    #[inline(always)]
    pub fn each(self) -> Each<F, K> {
        boiled!(self.simd(), vectors!(|k| self.0[k].to_array()))
    }

    #[inline(always)]
    pub fn slot(self) -> [Stored<F>; K] {
        boiled!(self.simd(), vectors!(|k| Stored(self.0[k].to_array())))
    }

    #[inline(always)]
    pub fn lane(self, lane: usize) -> F {
        self.each().as_flattened()[lane]
    }

    instructions!(abs, sqrt, floor, ceil, trunc, round_ties_even);

    /// Just under a half is added, since a half would carry the float below a half up to 1.
    #[inline(always)]
    pub fn round(self) -> Self {
        let half =
            if size_of::<F>() == size_of::<f64>() { 0.5_f64.next_down() } else { 0.5_f32.next_down().into() };
        let half = self.live().constant(half);
        (self + Self(vectors!(|k| half.0[k].copysign(self.0[k])))).trunc()
    }

    #[inline(always)]
    pub fn recip(self) -> Self {
        self.live().constant(1.0) / self
    }

    #[inline(always)]
    pub fn powi(self, exponent: i32) -> Self {
        let one = self.live().constant(1.0);
        Self(vectors!(|k| power(one.0[k], self.0[k], exponent)))
    }

    /// Like `f64::max`, it passes over a NaN. A tie goes to `self`.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        boiled!(self.simd(), (other.is_gt(self) | self.is_ne(self)).choose(other, self))
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        boiled!(self.simd(), (other.is_lt(self) | self.is_ne(self)).choose(other, self))
    }

    #[inline(always)]
    fn live(self) -> Live<S, F, K> {
        Live::all(self.simd())
    }

    /// The product, but zero in the lanes where this derivative is.
    #[inline(always)]
    pub fn scaled(self, factor: Self) -> Product<S, F, K> {
        boiled!(
            self.simd(),
            Product { factors: [self, factor], counts: self.is_ne(self.live().constant(0.0)) }
        )
    }

    /// The product, but zero in the lanes where either is.
    #[inline(always)]
    pub fn chained(self, factor: Self) -> Product<S, F, K> {
        boiled!(self.simd(), {
            let zero = self.live().constant(0.0);
            Product { factors: [self, factor], counts: self.is_ne(zero) & factor.is_ne(zero) }
        })
    }

    /// [`Self::scaled`], where a factor of zero also settles a doubt.
    #[inline(always)]
    pub fn curved(mut self, factor: Self) -> Product<S, F, K> {
        if self.is_ne(self).bits() != 0 {
            std::hint::cold_path();
            self = Self(vectors!(|k| settled_by::<S, F, _>(self.0[k], factor.0[k])));
        }
        self.scaled(factor)
    }

    /// `witness` in the lanes where this derivative is zero.
    #[inline(always)]
    pub fn vanished(self, witness: Self) -> Self {
        let zero = self.live().constant(0.0);
        self.is_eq(zero).choose(witness, zero)
    }

    /// This derivative, or NaN in the lanes where it has vanished and `slope` is not finite.
    #[inline(always)]
    pub fn doubted(self, witness: Self, slope: Self, is_root: bool) -> Self {
        let live = self.live();
        let is_steep = slope.abs().is_eq(live.constant(f64::INFINITY));
        if is_steep.bits() == 0 {
            return self;
        }
        std::hint::cold_path();
        let zero = live.constant(0.0);
        (is_steep & self.is_eq(zero) & witness.is_ne(zero)).choose(live.constant(nan_for(is_root)), self)
    }

    /// The product in every lane.
    #[inline(always)]
    pub fn times(self, factor: Self) -> Product<S, F, K> {
        Product { factors: [self, factor], counts: self.live().flags }
    }

    #[inline(always)]
    pub fn plus(self, term: impl Term<S, F, K>) -> Self {
        boiled!(self.simd(), self.live().add_to(self, term))
    }

    #[inline(always)]
    pub fn sum(self) -> F {
        boiled!(self.simd(), {
            let [a, b, c, d, e, f, g, h] =
                if K > 1 { self.0[0] + self.0[K - 1] } else { self.0[0] }.to_array();
            ((a + e) + (c + g)) + ((b + f) + (d + h))
        })
    }

    /// `sum` plus each lane in turn. A lane with no term holds `-0.0`, which changes nothing.
    #[inline(always)]
    pub fn added_in_order(self, mut sum: F) -> F {
        for [a, b, c, d, e, f, g, h] in self.each() {
            sum = sum + a + b + c + d + e + f + g + h;
        }
        sum
    }
}

impl<S: Simd, F: Element, const K: usize> Live<S, F, K> {
    /// `derivative`, which reports to the common witness if it meets a `slope` of zero in one of these lanes.
    #[inline(always)]
    pub fn report(self, derivative: Pack<S, F, K>, slope: Pack<S, F, K>, extreme: Extreme) -> Pack<S, F, K> {
        let zero = self.constant(0.0);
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
    pub fn common(self, extreme: Extreme) -> Pack<S, F, K> {
        self.constant(CommonWitness::size(extreme, 0))
    }
}

/// A product that is zero where it does not count. It is put off, so that a sum can be fused with it.
#[derive(Clone, Copy)]
pub struct Product<S: Simd, F: Element, const K: usize> {
    factors: [Pack<S, F, K>; 2],
    counts: Flags<S, F, K>,
}

impl<S: Simd, F: Element, const K: usize> Product<S, F, K> {
    #[inline(always)]
    pub fn taken(self) -> Pack<S, F, K> {
        boiled!(self.counts.simd(), {
            let [a, b] = self.factors;
            self.counts.choose(a * b, a.live().constant(0.0))
        })
    }
}

impl<S: Simd, F: Element, const K: usize> Neg for Product<S, F, K> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { factors: [-self.factors[0], self.factors[1]], ..self }
    }
}

/// What can be added to a pack.
pub trait Term<S: Simd, F: Element, const K: usize>: Copy {
    fn taken(self) -> Pack<S, F, K>;
    /// Adds its vector `k` to these `lanes` of `sum`.
    fn added_to(self, sum: Vector<S, F>, k: usize, lanes: Mask<S, F>) -> Vector<S, F>;
}

impl<S: Simd, F: Element, const K: usize> Term<S, F, K> for Pack<S, F, K> {
    #[inline(always)]
    fn taken(self) -> Self {
        self
    }

    #[inline(always)]
    fn added_to(self, sum: Vector<S, F>, k: usize, lanes: Mask<S, F>) -> Vector<S, F> {
        lanes.select(sum + self.0[k], sum)
    }
}

impl<S: Simd, F: Element, const K: usize> Term<S, F, K> for Product<S, F, K> {
    #[inline(always)]
    fn taken(self) -> Pack<S, F, K> {
        self.taken()
    }

    #[inline(always)]
    fn added_to(self, sum: Vector<S, F>, k: usize, lanes: Mask<S, F>) -> Vector<S, F> {
        let [a, b] = self.factors;
        (lanes & self.counts.0[k]).select(a.0[k].mul_add(b.0[k], sum), sum)
    }
}

/// What a condition can choose between, lane by lane.
pub trait Choice<S: Simd, F: Element, const K: usize> {
    fn chosen(self, otherwise: Self, condition: Flags<S, F, K>) -> Self;
}

impl<S: Simd, F: Element, const K: usize> Choice<S, F, K> for Pack<S, F, K> {
    #[inline(always)]
    fn chosen(self, otherwise: Self, condition: Flags<S, F, K>) -> Self {
        boiled!(self.simd(), Self(vectors!(|k| condition.0[k].select(self.0[k], otherwise.0[k]))))
    }
}

impl<S: Simd, F: Element, const K: usize> Choice<S, F, K> for Flags<S, F, K> {
    #[inline(always)]
    fn chosen(self, otherwise: Self, condition: Self) -> Self {
        condition & self | !condition & otherwise
    }
}

impl<S: Simd, F: Element, T: Copy, const K: usize> Choice<S, F, K> for Each<T, K> {
    #[inline(always)]
    fn chosen(self, otherwise: Self, condition: Flags<S, F, K>) -> Self {
        vectors!(|k| {
            let bits = condition.0[k].to_bitmask();
            each(|lane| {
                std::hint::select_unpredictable(bits >> lane & 1 == 1, self[k][lane], otherwise[k][lane])
            })
        })
    }
}

impl<S: Simd, F: Element, const K: usize> Flags<S, F, K> {
    #[inline(always)]
    pub fn bits(self) -> u16 {
        boiled!(self.simd(), {
            let bits = vectors!(|k| (self.0[k].to_bitmask() as u16) << (k * WIDTH));
            bits[0] | bits[K - 1]
        })
    }

    #[inline(always)]
    pub fn lane(self, lane: usize) -> bool {
        self.bits() >> lane & 1 == 1
    }

    #[inline(always)]
    pub fn choose<T: Choice<S, F, K>>(self, then: T, otherwise: T) -> T {
        then.chosen(otherwise, self)
    }
}
