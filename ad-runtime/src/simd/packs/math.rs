//! `exp`, `ln`, `ln_1p`, `tanh`, `sin`, `cos` and `hypot` of a pack, within 4 ulp. They need a fused multiply-add.
//!
//! Each reduces its argument to a short interval, and sums a Taylor series there, always in `f64`.

use super::{Flags, Live, LiveLanes, Pack, Vector};
use crate::simd::Element;
use fearless_simd::prelude::*;
use fearless_simd::{Simd, f64x8, u64x8};
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E};

/// Adding this rounds a small float to an integer, and leaves that in the low bits.
const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;
/// What `LN_2` lacks.
const LN_2_REST: f64 = 2.3190468138462996e-17;
/// What `FRAC_PI_2` lacks, and what that lacks.
const FRAC_PI_2_REST: [f64; 2] = [6.123233995736766e-17, -1.4973849048591698e-33];
/// Past this, three floats are too few digits of π.
const LARGEST_ANGLE: f64 = 1e9;
/// Above this, a sum of squares has lost nothing to underflow, even in `f32`.
const SMALLEST_SQUARE: f64 = 1e-30;

/// `1 / n!` for every `step`th `n` from `first` on, with signs that alternate if `sign` is negative.
const fn factorials<const N: usize>(first: u64, step: u64, sign: f64) -> [f64; N] {
    let mut series = [0.0; N];
    let mut at = 0;
    let mut n = 1;
    let mut factorial = 1;
    while at < N {
        while n < first + step * at as u64 {
            n += 1;
            factorial *= n;
        }
        series[at] = if at % 2 == 0 { sign } else { 1.0 } / factorial as f64;
        at += 1;
    }
    series
}

/// `(exp(r) - 1 - r) / r²`, `(sin(r) - r) / r³` and `(cos(r) - 1) / r²`. The last two are in `r²`.
const EXP: [f64; 12] = factorials(2, 1, 1.0);
const SIN: [f64; 8] = factorials(3, 2, -1.0);
const COS: [f64; 8] = factorials(2, 2, -1.0);

/// `2 (atanh(s) - s) / s³`, in `s²`.
const ATANH: [f64; 10] = {
    let mut series = [0.0; 10];
    let mut at = 0;
    while at < series.len() {
        series[at] = 2.0 / (2 * at + 3) as f64;
        at += 1;
    }
    series
};

type Floats<S> = f64x8<S>;

/// Even and odd terms are summed apart, which halves the chain of dependent operations. `N` is even.
#[inline(always)]
fn series<S: Simd, const N: usize>(x: Floats<S>, coefficients: [f64; N]) -> Floats<S> {
    let square = x * x;
    let mut even = Floats::splat(x.simd, coefficients[N - 2]);
    let mut odd = Floats::splat(x.simd, coefficients[N - 1]);
    let mut at = N - 2;
    while at > 0 {
        at -= 2;
        (even, odd) = (even.mul_add(square, coefficients[at]), odd.mul_add(square, coefficients[at + 1]));
    }
    odd.mul_add(x, even)
}

/// `2ⁿ`, from `n + ROUNDER`.
#[inline(always)]
fn power_of_two<S: Simd>(rounded: Floats<S>) -> Floats<S> {
    Floats::from_bits((rounded.to_bits() + 1023) << 52)
}

/// `n + ROUNDER` and `p`, where `exp(x) = 2ⁿ (1 + p)`.
#[inline(always)]
fn reduced_exp<S: Simd>(x: Floats<S>) -> (Floats<S>, Floats<S>) {
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let n = rounded - ROUNDER;
    let r = n.mul_add(-LN_2_REST, n.mul_add(-LN_2, x));
    (rounded, (r * r).mul_add(series(r, EXP), r))
}

/// `x`, but no more than `bound`. A NaN stays.
#[inline(always)]
fn at_most<S: Simd>(x: Floats<S>, bound: f64) -> Floats<S> {
    x.simd_gt(bound).select(Floats::splat(x.simd, bound), x)
}

#[inline(never)]
fn patch<F: Element, const K: usize>(
    results: &mut [F],
    x: &[F],
    lanes: LiveLanes<K>,
    function: fn(f64) -> f64,
) {
    lanes.for_each(|lane| results[lane] = F::element_from(function(x[lane].element_into())));
}

#[inline(never)]
fn patch_hypot<F: Element, const K: usize>(results: &mut [F], [a, b]: [&[F]; 2], lanes: LiveLanes<K>) {
    lanes.for_each(|lane| {
        results[lane] = F::element_from(a[lane].element_into().hypot(b[lane].element_into()))
    });
}

/// `$function` of each vector of a pack. One vector's code is short enough to be inlined.
macro_rules! apply {
    ($function:ident, $x:ident) => {{
        #[inline(always)]
        fn of_vector<S: Simd, F: Element>(x: Vector<S, F>) -> Vector<S, F> {
            boiled!(x.token(), F::elements_from($function(F::elements_into(x))))
        }
        Pack(vectors!(|k| of_vector::<S, F>($x.0[k])))
    }};
}

impl<S: Simd, F: Element, const K: usize> Live<S, F, K> {
    /// `results`, with the scalar function's in the lanes that are not `ordinary`.
    #[inline(always)]
    fn or_scalar(
        self,
        results: Pack<S, F, K>,
        x: Pack<S, F, K>,
        ordinary: Flags<S, F, K>,
        function: fn(f64) -> f64,
    ) -> Pack<S, F, K> {
        let rare = self.when(!ordinary);
        if !rare.any() {
            return results;
        }
        std::hint::cold_path();
        let mut results = results.each();
        patch(results.as_flattened_mut(), x.each().as_flattened(), rare.lanes(), function);
        self.floats(results)
    }

    #[inline(always)]
    pub fn exp(self, x: Pack<S, F, K>) -> Pack<S, F, K> {
        apply!(exp, x)
    }

    #[inline(always)]
    pub fn tanh(self, x: Pack<S, F, K>) -> Pack<S, F, K> {
        apply!(tanh, x)
    }

    #[inline(always)]
    pub fn ln(self, x: Pack<S, F, K>) -> Pack<S, F, K> {
        // Any `f32` above zero is a normal `f64`.
        let is_normal = x.is_gt(self.constant(f64::MIN_POSITIVE)) & x.is_lt(self.constant(f64::INFINITY));
        self.or_scalar(apply!(ln, x), x, is_normal, f64::ln)
    }

    #[inline(always)]
    pub fn ln_1p(self, x: Pack<S, F, K>) -> Pack<S, F, K> {
        let is_ordinary = x.is_gt(self.constant(-1.0)) & x.is_lt(self.constant(f64::INFINITY));
        self.or_scalar(apply!(ln_1p, x), x, is_ordinary, f64::ln_1p)
    }

    #[inline(always)]
    pub fn sin(self, x: Pack<S, F, K>) -> Pack<S, F, K> {
        self.or_scalar(apply!(sin, x), x, x.abs().is_le(self.constant(LARGEST_ANGLE)), f64::sin)
    }

    #[inline(always)]
    pub fn cos(self, x: Pack<S, F, K>) -> Pack<S, F, K> {
        self.or_scalar(apply!(cos, x), x, x.abs().is_le(self.constant(LARGEST_ANGLE)), f64::cos)
    }

    #[inline(always)]
    pub fn hypot(self, a: Pack<S, F, K>, b: Pack<S, F, K>) -> Pack<S, F, K> {
        let square = a * a + b * b;
        let is_in_range =
            square.is_gt(self.constant(SMALLEST_SQUARE)) & square.is_lt(self.constant(f64::INFINITY));
        let rare = self.when(!is_in_range);
        if !rare.any() {
            return square.sqrt();
        }
        std::hint::cold_path();
        let mut results = square.sqrt().each();
        patch_hypot(
            results.as_flattened_mut(),
            [a.each().as_flattened(), b.each().as_flattened()],
            rare.lanes(),
        );
        self.floats(results)
    }
}

#[inline(always)]
fn sin<S: Simd>(x: Floats<S>) -> Floats<S> {
    let signs = x.to_bits() & (-0.0_f64).to_bits();
    Floats::from_bits(turned_sine(x.abs(), 0).to_bits() ^ signs)
}

#[inline(always)]
fn cos<S: Simd>(x: Floats<S>) -> Floats<S> {
    turned_sine(x.abs(), 1)
}

#[inline(always)]
fn exp<S: Simd>(x: Floats<S>) -> Floats<S> {
    let (rounded, p) = reduced_exp(at_most(x.abs(), 750.0).copysign(x));
    // In two steps, since `2ⁿ` may be out of range where the result is not.
    let half = (rounded - ROUNDER).mul_add(0.5, ROUNDER);
    let first = power_of_two(half);
    let second = Floats::from_bits((rounded.to_bits() - half.to_bits() + 1023) << 52);
    p.mul_add(first, first) * second
}

#[inline(always)]
fn tanh<S: Simd>(x: Floats<S>) -> Floats<S> {
    let (rounded, p) = reduced_exp(at_most(x.abs(), 20.0) * 2.0);
    let power = power_of_two(rounded);
    let exp_m1 = power.mul_add(p, power - 1.0);
    (exp_m1 / (exp_m1 + 2.0)).copysign(x)
}

/// For a positive, normal `x`.
#[inline(always)]
fn ln<S: Simd>(x: Floats<S>) -> Floats<S> {
    // `x = 2ᵏ (1 + f)`, with `1 + f` between `1 / √2` and `√2`.
    let biased = (x.to_bits() + (1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits())) >> 52;
    let k = Floats::from_bits(biased + ROUNDER.to_bits()) - (ROUNDER + 1023.0);
    let f = Floats::from_bits(x.to_bits() - ((biased - 1023) << 52)) - 1.0;
    // `ln(1 + f) = 2 atanh(s)`, and `2 s = f - s f`.
    let s = f / (f + 2.0);
    let square = s * s;
    let small = s.mul_add(square.mul_add(series(square, ATANH), -f), k * LN_2_REST);
    k.mul_add(LN_2, small + f)
}

/// For a finite `x` above -1. What rounding takes from `1 + x` comes back through the slope.
#[inline(always)]
fn ln_1p<S: Simd>(x: Floats<S>) -> Floats<S> {
    let sum = x + 1.0;
    (ln(sum) + (x - (sum - 1.0)) / sum).copysign(x)
}

/// The sine of `x` and this many right angles.
#[inline(always)]
fn turned_sine<S: Simd>(x: Floats<S>, right_angles: u64) -> Floats<S> {
    let rounded = x.mul_add(FRAC_2_PI, ROUNDER);
    let (n, quadrant): (_, u64x8<S>) = (rounded - ROUNDER, rounded.to_bits() + right_angles);
    let r = n.mul_add(-FRAC_PI_2_REST[1], n.mul_add(-FRAC_PI_2_REST[0], n.mul_add(-FRAC_PI_2, x)));
    let square = r * r;
    let sine = (square * r).mul_add(series(square, SIN), r);
    let cosine = square.mul_add(series(square, COS), 1.0);
    Floats::from_bits((quadrant & 1).simd_eq(0).select(sine, cosine).to_bits() ^ ((quadrant & 2) << 62))
}
