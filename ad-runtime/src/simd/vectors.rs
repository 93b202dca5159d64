//! The instructions of a vector loop.

use super::{CommonWitness, EVERY_DIRECTION, Element, Extreme, Masked, nan_for};
use fearless_simd::prelude::*;
use std::marker::PhantomData;

/// A masked store does not reach the next load until it is in the cache, which costs as much as this many
/// iterations.
const FEWEST_MASKED: usize = 4;
/// In a shorter loop, that next load is not far off.
const SHORTEST_MASKED: usize = 24;

/// Whole vectors of `F`, or if `IS_REST` the iterations that do not fill one. Those run under a mask where the
/// machine has one and that pays, and otherwise one by one. The lanes that they leave over repeat the first.
#[derive(Clone, Copy)]
pub struct Vectors<S, F, const IS_REST: bool> {
    simd: S,
    /// How many iterations of the rest run at once.
    step: usize,
    element: PhantomData<F>,
}

type Vector<S, F> = <F as Element>::LoopVector<S>;

impl<S: Masked, F: Element> Vectors<S, F, false> {
    #[inline(always)]
    pub(super) fn new(simd: S) -> Self {
        Self { simd, step: 1, element: PhantomData }
    }

    /// For what is left of this many iterations.
    #[inline]
    pub fn rest_of(self, iterations: usize) -> Vectors<S, F, true> {
        let rest = iterations % self.width();
        let pays = rest >= 2 * FEWEST_MASKED || rest >= FEWEST_MASKED && iterations >= SHORTEST_MASKED;
        let step = if S::HAS_MASKS && pays { rest } else { 1 };
        Vectors { simd: self.simd, step, element: PhantomData }
    }
}

impl<S: Masked, F: Element, const IS_REST: bool> Vectors<S, F, IS_REST> {
    /// How many iterations run at once.
    #[inline(always)]
    pub fn width(self) -> usize {
        if IS_REST { self.step } else { Vector::<S, F>::LEN }
    }

    /// Whether this is the rest under a mask, which is one step.
    #[inline(always)]
    pub fn is_masked(self) -> bool {
        IS_REST && S::HAS_MASKS && self.step > 1
    }

    #[inline(always)]
    pub fn splat(self, value: F) -> Vector<S, F> {
        SimdBase::splat(self.simd, value.in_vectors())
    }

    #[inline(always)]
    fn constant(self, value: f64) -> Vector<S, F> {
        self.splat(F::element_from(value))
    }

    #[inline(always)]
    pub fn zero(self) -> Vector<S, F> {
        self.constant(0.0)
    }

    #[inline(always)]
    pub fn load(self, from: &[F], at: usize) -> Vector<S, F> {
        if const { IS_REST && S::HAS_MASKS } && self.is_masked() {
            self.simd.load_first(&from[at..at + self.step])
        } else if IS_REST {
            self.splat(from[at])
        } else {
            SimdBase::from_slice(self.simd, F::all_in_vectors(&from[at..at + self.width()]))
        }
    }

    #[inline(always)]
    pub fn store(self, to: &mut [F], at: usize, value: Vector<S, F>) {
        if const { IS_REST && S::HAS_MASKS } && self.is_masked() {
            self.simd.store_first(&mut to[at..at + self.step], value);
        } else if IS_REST {
            to[at] = F::out_of_vectors(value[0]);
        } else {
            value.store_slice(F::all_in_vectors_mut(&mut to[at..at + self.width()]));
        }
    }

    #[inline(always)]
    pub fn accumulate(self, to: &mut [F], at: usize, term: Vector<S, F>) {
        self.store(to, at, self.load(to, at) + term);
    }

    #[inline(always)]
    pub fn sum(self, value: Vector<S, F>) -> F {
        F::out_of_vectors(if const { IS_REST && S::HAS_MASKS } && self.is_masked() {
            let live = <Vector<S, F> as SimdBase<S>>::Mask::from_bitmask(self.simd, (1 << self.step) - 1);
            live.select(value, self.zero()).reduce_sum()
        } else if IS_REST {
            value[0]
        } else {
            value.reduce_sum()
        })
    }

    #[inline(always)]
    pub fn sqrt(self, value: Vector<S, F>) -> Vector<S, F> {
        value.sqrt()
    }

    #[inline(always)]
    pub fn abs(self, value: Vector<S, F>) -> Vector<S, F> {
        value.abs()
    }

    #[inline(always)]
    pub fn recip(self, value: Vector<S, F>) -> Vector<S, F> {
        self.constant(1.0) / value
    }

    #[inline(always)]
    pub fn powi(self, base: Vector<S, F>, exponent: i32) -> Vector<S, F> {
        power(self.constant(1.0), base, exponent)
    }

    /// The product, but zero in the lanes where `derivative` is.
    #[inline(always)]
    pub fn scale(self, derivative: Vector<S, F>, factor: Vector<S, F>) -> Vector<S, F> {
        derivative.simd_ne(self.zero()).select(derivative * factor, self.zero())
    }

    /// The product, but zero in the lanes where either is.
    #[inline(always)]
    pub fn chain(self, derivative: Vector<S, F>, factor: Vector<S, F>) -> Vector<S, F> {
        let zero = self.zero();
        (derivative.simd_eq(zero) | factor.simd_eq(zero)).select(zero, derivative * factor)
    }

    /// `Slope::curved_in` in each lane.
    #[inline(always)]
    pub fn curve(self, mut derivative: Vector<S, F>, factor: Vector<S, F>) -> Vector<S, F> {
        if derivative.simd_ne(derivative).any_true() {
            std::hint::cold_path();
            derivative = settled_by::<S, F, _>(derivative, factor);
        }
        self.scale(derivative, factor)
    }

    /// `derivative`, which reports to the common witness if it meets a `slope` of zero in any lane.
    #[inline(always)]
    pub fn report(self, derivative: Vector<S, F>, slope: Vector<S, F>, extreme: Extreme) -> Vector<S, F> {
        let zero = self.zero();
        if slope.simd_eq(zero).any_true() {
            std::hint::cold_path();
            if (slope.simd_eq(zero) & derivative.simd_ne(zero)).any_true() {
                CommonWitness::report(extreme, EVERY_DIRECTION);
            }
        }
        derivative
    }

    #[inline(always)]
    pub fn common(self, extreme: Extreme) -> Vector<S, F> {
        self.constant(CommonWitness::size(extreme, 0))
    }

    /// `where_vanished` in each lane.
    #[inline(always)]
    pub fn vanished(self, derivative: Vector<S, F>, witness: Vector<S, F>) -> Vector<S, F> {
        derivative.simd_eq(self.zero()).select(witness, self.zero())
    }

    /// `doubted` in each lane.
    #[inline(always)]
    pub fn doubt(
        self,
        derivative: Vector<S, F>,
        witness: Vector<S, F>,
        slope: Vector<S, F>,
        is_root: bool,
    ) -> Vector<S, F> {
        let is_steep = slope.abs().simd_eq(self.constant(f64::INFINITY));
        if !is_steep.any_true() {
            return derivative;
        }
        std::hint::cold_path();
        let is_in_doubt = is_steep & derivative.simd_eq(self.zero()) & witness.simd_ne(self.zero());
        is_in_doubt.select(self.constant(nan_for(is_root)), derivative)
    }
}

/// `powi`, by the same products in the same order. The exponent is written out, so the loop is unrolled.
#[inline(always)]
pub(super) fn power<S: Simd, V: SimdFloat<S>>(one: V, mut base: V, exponent: i32) -> V {
    let mut left = exponent.unsigned_abs();
    let mut product = one;
    while left != 0 {
        if left & 1 == 1 {
            product *= base;
        }
        left >>= 1;
        base *= base;
    }
    if exponent < 0 { one / product } else { product }
}

/// `derivative`, with zero for each doubt whose `factor` is zero.
#[inline(always)]
pub(super) fn settled_by<S: Simd, F: Element, V: SimdFloat<S, Element = F::InVectors>>(
    derivative: V,
    factor: V,
) -> V {
    let [zero, doubt] = [0.0, nan_for(true)].map(F::element_from);
    let zero = V::splat(factor.token(), zero.in_vectors());
    let doubt = V::splat(factor.token(), doubt.in_vectors());
    (derivative.abs().to_bits().simd_eq(doubt.to_bits()) & factor.simd_eq(zero)).select(zero, derivative)
}

/// A run of `len` floats from each start, unless two overlap or one is out of bounds.
#[inline]
pub fn runs_mut<F, const N: usize>(
    floats: Option<&mut [F]>,
    starts: [usize; N],
    len: usize,
) -> Option<[&mut [F]; N]> {
    // A range that wraps around is refused, and LLVM sees that each run has the length `len`.
    floats?.get_disjoint_mut(starts.map(|start| start..start.wrapping_add(len))).ok()
}
