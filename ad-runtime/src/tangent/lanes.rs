//! The runs of floats in shadows, which vector loops and packs work on.

use super::{Untracked, Windows, Zero};
use crate::buffers::{same_slice, same_slice_mut};
use crate::simd::{Element, Masked, Vectors, cells_of, runs_mut, runs_of};
use std::cell::Cell;

/// A window of a shadow, which may be a run of floats.
pub trait Run {
    fn as_floats<F: Element>(&self) -> Option<&[F]> {
        None
    }

    fn as_floats_mut<F: Element>(&mut self) -> Option<&mut [F]> {
        None
    }
}

impl Run for Zero {}
impl Run for Untracked {}

impl<S: 'static> Run for [S] {
    #[inline(always)]
    fn as_floats<F: Element>(&self) -> Option<&[F]> {
        same_slice(self)
    }

    #[inline(always)]
    fn as_floats_mut<F: Element>(&mut self) -> Option<&mut [F]> {
        same_slice_mut(self)
    }
}

/// The shadow of a sequence.
pub trait Runs: Windows<Window: Run> {}
impl<W: Windows<Window: Run> + ?Sized> Runs for W {}

/// As much of it as is there.
#[inline]
pub(super) fn floats_in<F: Element>(shadow: &(impl Runs + ?Sized)) -> Option<&[F]> {
    shadow.window(0, usize::MAX)?.as_floats()
}

/// The shadow grows to hold them.
#[inline]
pub(super) fn floats_up_to<F: Element>(shadow: &mut (impl Runs + ?Sized), end: usize) -> Option<&mut [F]> {
    shadow.window_mut(0, end).as_floats_mut()
}

/// [`runs_mut`] in a shadow, which grows to hold them.
#[inline]
pub fn shadow_runs_mut<F: Element, const N: usize>(
    shadow: &mut (impl Runs + ?Sized),
    starts: [usize; N],
    len: usize,
) -> Option<[&mut [F]; N]> {
    let end = starts.into_iter().max()? + len;
    runs_mut(floats_up_to(shadow, end), starts, len)
}

impl<S: Masked, F: Element> Vectors<S, F, false> {
    /// Runs of a shadow that may overlap, since they are only read. It grows to hold them.
    #[inline(always)]
    pub fn runs_to_read<const N: usize>(
        self,
        shadow: &mut (impl Runs + ?Sized),
        starts: [usize; N],
        len: usize,
    ) -> Option<[&[F]; N]> {
        let end = starts.into_iter().max()?.checked_add(len)?;
        runs_of(floats_up_to(shadow, end)?, starts.map(|start| (start, len)))
    }
}

/// [`cells_of`] in a shadow, which grows to hold them. `None` if it is inert.
#[inline(always)]
pub fn shadow_cells<F: Element, const N: usize>(
    shadow: &mut (impl Runs + ?Sized),
    extents: [(usize, usize); N],
) -> Option<[&[Cell<F>]; N]> {
    let end = extents.into_iter().map(|(start, len)| start.saturating_add(len)).max()?;
    cells_of(floats_up_to(shadow, end)?, extents)
}

/// A run in a shadow that is only read. It is `Some(None)` if the shadow has none of it.
#[inline]
pub fn shadow_run<F: Element>(
    shadow: Option<&(impl Runs + ?Sized)>,
    start: usize,
    len: usize,
) -> Option<Option<&[F]>> {
    match shadow.map_or(Some(&[][..]), floats_in)?.get(start..) {
        None | Some([]) => Some(None),
        Some(rest) => rest.get(..len).map(Some),
    }
}
