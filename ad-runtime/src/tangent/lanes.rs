//! What vector loops need of shadows: their runs of floats, and the arithmetic of one lane.

use super::{Slope, Windows, common_witness, doubted, reported, where_vanished};
use crate::simd::{Extreme, baseline, runs_mut};

/// [`runs_mut`] in a shadow, which grows to hold them.
#[inline(always)]
pub fn shadow_runs_mut<S: Windows + ?Sized, const N: usize>(
    shadow: &mut S,
    starts: [usize; N],
    len: usize,
) -> Option<[&mut [f64]; N]> {
    let end = starts.into_iter().max()? + len;
    runs_mut(shadow.floats_mut(0, end), starts, len)
}

/// A run in a shadow that is only read. It is `Some(None)` if the shadow has none of it.
#[inline(always)]
pub fn shadow_run<S: Windows + ?Sized>(
    shadow: Option<&S>,
    start: usize,
    len: usize,
) -> Option<Option<&[f64]>> {
    match shadow.map_or(Some(&[][..]), S::floats)?.get(start..) {
        None | Some([]) => Some(None),
        Some(rest) => rest.get(..len).map(Some),
    }
}

/// Stands in for [`Lanes`](crate::simd::Lanes) in the iterations that do not fill a vector.
#[derive(Clone, Copy)]
pub struct OneLane;

impl OneLane {
    #[inline(always)]
    pub fn width(self) -> usize {
        1
    }
    #[inline(always)]
    pub fn splat(self, value: f64) -> f64 {
        value
    }
    #[inline(always)]
    pub fn load(self, from: &[f64], at: usize) -> f64 {
        from[at]
    }
    #[inline(always)]
    pub fn store(self, to: &mut [f64], at: usize, value: f64) {
        to[at] = value;
    }
    #[inline(always)]
    pub fn accumulate(self, to: &mut [f64], at: usize, term: f64) {
        to[at] += term;
    }
    #[inline(always)]
    pub fn sum(self, value: f64) -> f64 {
        value
    }
    #[inline(always)]
    pub fn sqrt(self, value: f64) -> f64 {
        value.sqrt()
    }
    #[inline(always)]
    pub fn scale(self, derivative: f64, factor: f64) -> f64 {
        if derivative == 0.0 { 0.0 } else { derivative * factor }
    }

    #[inline(always)]
    pub fn chain(self, derivative: f64, factor: f64) -> f64 {
        derivative.chained(factor)
    }

    #[inline(always)]
    pub fn curve(self, derivative: f64, factor: f64) -> f64 {
        derivative.curved_in(factor, baseline())
    }

    #[inline(always)]
    pub fn report(self, derivative: f64, slope: f64, extreme: Extreme) -> f64 {
        reported(derivative, slope, extreme)
    }

    #[inline(always)]
    pub fn common(self, extreme: Extreme) -> f64 {
        common_witness(&0.0, extreme)
    }

    #[inline(always)]
    pub fn size(self, derivative: f64) -> f64 {
        derivative.abs()
    }

    #[inline(always)]
    pub fn vanished(self, derivative: f64, witness: f64) -> f64 {
        where_vanished(derivative, witness)
    }

    #[inline(always)]
    pub fn doubt(self, derivative: f64, witness: f64, slope: f64, is_root: bool) -> f64 {
        doubted(derivative, witness, slope, is_root)
    }
}
