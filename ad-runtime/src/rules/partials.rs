//! The first derivatives of one float operation, in both modes.

use crate::protocol::Sweep;
use crate::simd::{Extreme, is_doubt};
use crate::tangent::{Real, Slope, doubted, lit, marked_sum, reported, witness_of_marked, zero};
use crate::tape::Tape;

/// A zero on either side is a true zero, whatever the other side is.
#[inline(always)]
pub(crate) fn chain<T: Real, S: Slope<T>>(derivative: S, partial: f64) -> S {
    if size_of::<T>() == size_of::<f64>() {
        return derivative.chained(lit(partial));
    }
    // The partial of an `f32` may be out of range where the product is not.
    S::from_floats(|at| derivative.along(at).real_into().chained(partial))
}

/// [`chain`], but NaN where a partial of zero meets a derivative that is not finite, unless it `is_settled` by that.
#[inline(always)]
fn chain_or_nan<T: Real, S: Slope<T>>(derivative: S, partial: f64, is_settled: fn(f64) -> bool) -> S {
    if partial == 0.0 && S::IS_SLOPE {
        std::hint::cold_path();
        return S::from_floats(|at| {
            let slope = derivative.float_along(at);
            if slope.is_finite() || is_settled(slope) { 0.0 } else { f64::NAN }
        });
    }
    chain::<T, S>(derivative, partial)
}

/// What is the same in every use of a row of the table.
#[derive(Clone, Copy)]
pub struct Row<const N: usize> {
    /// The partials, if they are the same everywhere and so need no tape.
    pub fixed: Option<Partials<N>>,
    /// The operand whose partial has a second factor.
    pub stepped: Option<usize>,
    pub steep: Option<Steep>,
    /// A partial of zero means that the operand takes no part.
    pub selects: bool,
    pub is_product: bool,
    pub has_kink: bool,
}

/// The operand whose partial can be infinite.
#[derive(Clone, Copy)]
pub struct Steep {
    pub operand: usize,
    pub is_root: bool,
}

/// The partials of one operation by each of its `N` operands.
#[derive(Clone, Copy)]
pub struct Partials<const N: usize> {
    pub(super) factors: [f64; N],
    /// The second factor of the operand that is [`Row::stepped`].
    pub(super) last_step: f64,
}

impl<const N: usize> Partials<N> {
    pub(super) const ZERO: Self = Self { factors: [0.0; N], last_step: 1.0 };

    /// With NaN for an infinite first partial, if it `is_high_root`'s.
    #[inline(always)]
    pub(super) fn without_infinity(mut self, is_high_root: bool) -> Self {
        if is_high_root && self.factors[0].is_infinite() {
            self.factors[0] = f64::NAN;
        }
        self
    }

    /// Tapes those that `wanted` selects, unless they are fixed. No row with a second factor fills its nearby
    /// partials.
    #[inline(always)]
    pub(super) fn record(self, mode: impl Sweep, tape: &mut Tape, row: Row<N>, wanted: impl Fn(u32) -> bool) {
        let mut keep = |slot: usize, factor: f64| match mode.nearby_partials() {
            Some(nearby) => nearby[slot].set(factor),
            None => tape.push(factor),
        };
        for at in 0..N {
            if row.fixed.is_none() && wanted(at as u32) {
                keep(at, self.factors[at]);
                if row.stepped == Some(at) {
                    keep(N, self.last_step);
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn replay(
        mode: impl Sweep,
        tape: &mut Tape,
        row: Row<N>,
        wanted: impl Fn(u32) -> bool,
    ) -> Self {
        if let Some(fixed) = row.fixed {
            return fixed;
        }
        let mut kept = |slot: usize| match mode.nearby_partials() {
            Some(nearby) => nearby[slot].get(),
            None => tape.pop(),
        };
        let mut partials = Self::ZERO;
        for at in (0..N).rev() {
            if wanted(at as u32) {
                if row.stepped == Some(at) {
                    partials.last_step = kept(N);
                }
                partials.factors[at] = kept(at);
            }
        }
        partials
    }

    /// `derivative` times the partial by the operand `at`.
    #[inline(always)]
    pub(super) fn product<S>(self, row: Row<N>, at: usize, derivative: S, times: impl Fn(S, f64) -> S) -> S {
        let product = times(derivative, self.factors[at]);
        if row.stepped == Some(at) { times(product, self.last_step) } else { product }
    }

    /// `seed`, or NaN if it is marked and the partial by the operand `at` is infinite.
    #[inline(always)]
    pub(super) fn doubted<T: Real, S: Slope<T>>(self, row: Row<N>, at: usize, seed: S) -> S {
        match row.steep {
            Some(Steep { operand, is_root }) if operand == at => {
                // A NaN may stand for an infinity.
                let slope = if self.factors[at].is_nan() { f64::INFINITY } else { self.factors[at] };
                doubted(seed, witness_of_marked(seed), slope, is_root)
            }
            _ => seed,
        }
    }

    #[inline(always)]
    pub(super) fn pull_back<T: Real, S: Slope<T>>(self, row: Row<N>, seed: S, adjoints: [Option<&mut S>; N]) {
        let is_linear = row.selects || row.is_product && adjoints.iter().any(Option::is_none);
        // A root's infinite slope is settled too: a length has the slope 0 at the origin.
        let times = |slope, factor| chain_or_nan::<T, S>(slope, factor, |x| x.is_infinite() || is_doubt(x));
        for (at, adjoint) in adjoints.into_iter().enumerate() {
            let Some(adjoint) = adjoint else { continue };
            *adjoint = if is_linear && self.factors[at] == 0.0 && S::IS_SLOPE {
                *adjoint
            } else {
                marked_sum(*adjoint, self.product(row, at, self.doubted(row, at, seed), times), &seed)
            };
        }
    }

    #[inline(always)]
    pub(super) fn push_forward<T: Real, S: Slope<T>>(self, row: Row<N>, tangents: [Option<&S>; N]) -> S {
        let is_linear = row.selects || row.is_product && tangents.iter().any(Option::is_none);
        let times = |slope, factor| match is_linear {
            true => chain::<T, S>(slope, factor),
            false => chain_or_nan::<T, S>(reported(slope, factor, Extreme::Finite), factor, |_| false),
        };
        let mut sum = zero();
        for (at, tangent) in tangents.into_iter().enumerate() {
            if let Some(&tangent) = tangent {
                sum = sum + self.product(row, at, tangent, times);
            }
        }
        sum
    }

    /// The tangent of the result, inside another operation's partial, where every zero is a true one.
    #[inline(always)]
    pub(super) fn tangent(self, row: Row<N>, tangents: [f64; N]) -> f64 {
        (0..N).fold(0.0, |sum, at| sum + self.product(row, at, tangents[at], chain::<f64, f64>))
    }
}
