//! Second derivatives of one float operation: the table of partials, evaluated on numbers with tangents.

use super::partials::{Partials, Row, chain};
use crate::tangent::{Real, lit};
use crate::tape::Tape;
use std::cmp::Ordering;

/// A number and its tangent. Its methods are generated from the table too.
#[derive(Clone, Copy)]
pub struct Jet(pub f64, pub f64);

impl PartialEq for Jet {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl PartialOrd for Jet {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.0.partial_cmp(&other.0)
    }
}

/// The partials of one operation, and their tangents.
#[derive(Clone, Copy)]
pub struct Curvature<const N: usize> {
    pub partials: [Jet; N],
    /// The same partials as first order has them.
    first: Partials<N>,
    /// At a kink, those on the side that the tangents point to. Anywhere else they are `first`.
    beside: Partials<N>,
}

impl<const N: usize> Curvature<N> {
    /// Also gives the result's tangent, which `partials` takes.
    #[inline(always)]
    pub(super) fn new<T: Real>(
        row: Row<N>,
        first: Partials<N>,
        beside: Partials<N>,
        tangents: [f64; N],
        partials: impl FnOnce(f64) -> [Jet; N],
    ) -> (Self, T) {
        let result = beside.push_forward::<f64, f64>(row, tangents.each_ref().map(Some));
        (Self { partials: partials(result), first, beside }, lit(result))
    }

    #[inline(always)]
    pub(super) fn record(self, tape: &mut Tape, row: Row<N>, wanted: impl Fn(u32) -> bool) {
        for at in (0..N).filter(|&at| wanted(at as u32)) {
            tape.push((self.first.factors[at], self.partials[at].1));
            if row.has_kink {
                tape.push(self.beside.factors[at]);
            }
            if row.stepped == Some(at) {
                tape.push(self.first.last_step);
            }
        }
    }

    /// Of `partials`, it brings back only the tangents.
    #[inline(always)]
    pub(super) fn replay(tape: &mut Tape, row: Row<N>, wanted: impl Fn(u32) -> bool) -> Self {
        let mut partials = [Jet(0.0, 0.0); N];
        let mut first = Partials::ZERO;
        let mut beside = Partials::ZERO;
        for at in (0..N).rev().filter(|&at| wanted(at as u32)) {
            if row.stepped == Some(at) {
                first.last_step = tape.pop();
            }
            if row.has_kink {
                beside.factors[at] = tape.pop();
            }
            (first.factors[at], partials[at].1) = tape.pop();
        }
        Self { partials, first, beside: if row.has_kink { beside } else { first } }
    }

    #[inline(always)]
    pub(super) fn pull_back<T: Real>(
        self,
        row: Row<N>,
        (seed, seed_tangent): (T, T),
        adjoints: [Option<&mut T>; N],
        adjoint_tangents: [Option<&mut T>; N],
    ) {
        self.first.pull_back::<T, T>(row, seed, adjoints);
        for (at, sum) in adjoint_tangents.into_iter().enumerate() {
            if let Some(sum) = sum {
                let seed = self.first.doubted(row, at, seed);
                let by_seed = self.beside.product(row, at, seed_tangent, chain::<T, T>);
                let by_partial = chain::<T, T>(seed, self.partials[at].1);
                *sum = *sum + by_seed + by_partial;
            }
        }
    }
}
