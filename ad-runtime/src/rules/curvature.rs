//! Second derivatives of one float operation: the table of partials, evaluated on numbers with tangents.

use super::{Partials, chain};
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
pub struct Curvature<const N: usize>(pub [Jet; N]);

impl<const N: usize> Curvature<N> {
    /// Also gives the result's tangent. `partials` takes the operands' tangents and that.
    #[inline(always)]
    pub(super) fn new<T: Real>(
        first: Partials<N>,
        tangents: [Option<&T>; N],
        partials: impl FnOnce([f64; N], f64) -> [Jet; N],
    ) -> (Self, T) {
        let tangents = tangents.map(|tangent| tangent.map_or(0.0, |tangent| tangent.real_into()));
        let result = first.push_forward::<f64, f64>(tangents.each_ref().map(Some));
        (Self(partials(tangents, result)), lit(result))
    }

    #[inline(always)]
    pub(super) fn record(self, tape: &mut Tape, wanted: impl Fn(u32) -> bool) {
        for at in (0..N).filter(|&at| wanted(at as u32)) {
            tape.push((self.0[at].0, self.0[at].1));
        }
    }

    #[inline(always)]
    pub(super) fn replay(tape: &mut Tape, wanted: impl Fn(u32) -> bool) -> Self {
        let mut partials = [Jet(0.0, 0.0); N];
        for at in (0..N).rev().filter(|&at| wanted(at as u32)) {
            (partials[at].0, partials[at].1) = tape.pop();
        }
        Self(partials)
    }

    #[inline(always)]
    pub(super) fn pull_back<T: Real>(
        self,
        (seed, seed_tangent): (T, T),
        adjoints: [Option<&mut T>; N],
        adjoint_tangents: [Option<&mut T>; N],
    ) {
        Partials(self.0.map(|partial| partial.0)).pull_back::<T, T>(seed, adjoints);
        for (sum, Jet(partial, bend)) in adjoint_tangents.into_iter().zip(self.0) {
            if let Some(sum) = sum {
                *sum = *sum + chain::<T, T>(seed_tangent, partial) + chain::<T, T>(seed, bend);
            }
        }
    }
}
