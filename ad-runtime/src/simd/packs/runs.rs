//! A pack's loads and stores at evenly spaced floats, which are checked only at the ends.
#![allow(unsafe_code)]

use super::{Live, Pack, Ramp, WIDTH, each};
use crate::simd::{Element, Masked};
use std::cell::Cell;

/// The run at each start and length, unless one is out of bounds.
#[inline(always)]
pub fn runs_of<T, const N: usize>(items: &[T], extents: [(usize, usize); N]) -> Option<[&[T]; N]> {
    let mut runs = [items; N];
    let mut at = 0;
    while at < N {
        let (start, len) = extents[at];
        if len > items.len() || start > items.len() - len {
            return None;
        }
        // SAFETY: that was the check. It is made for the sake of runs that LLVM can see the lengths of.
        runs[at] = unsafe { items.get_unchecked(start..start + len) };
        at += 1;
    }
    Some(runs)
}

/// `items[start..][..len]`, or no items if that is out of bounds.
#[inline(always)]
pub fn run_or_nothing<T>(items: &[T], start: usize, len: usize) -> &[T] {
    items.get(start..).and_then(|rest| rest.get(..len)).unwrap_or_default()
}

/// [`runs_of`] for runs that are written, and may overlap.
#[inline(always)]
pub fn cells_of<F, const N: usize>(
    floats: &mut [F],
    extents: [(usize, usize); N],
) -> Option<[&[Cell<F>]; N]> {
    runs_of(Cell::from_mut(floats).as_slice_of_cells(), extents)
}

impl<S: Masked, F: Element, const K: usize> Live<S, F, K> {
    /// Panics unless every live lane is in bounds, counting from `first`.
    #[inline(always)]
    #[track_caller]
    fn check<T>(self, floats: &[T], first: usize) {
        // No slice is so long that the lanes between these could wrap around.
        let _ = (&floats[first.wrapping_add(self.lowest)], &floats[first.wrapping_add(self.highest)]);
    }

    /// # Safety
    /// The live lanes from `first` on have to be readable.
    #[inline(always)]
    unsafe fn load_at(self, first: *const F) -> Pack<S, F, K> {
        self.floats(vectors!(|k| unsafe {
            self.simd.load_live(self.bits.to_le_bytes()[k], first.wrapping_add(k * WIDTH))
        }))
    }

    #[inline(always)]
    #[track_caller]
    pub fn load(self, floats: &[F], first: usize) -> Pack<S, F, K> {
        self.check(floats, first);
        // SAFETY: that was the check.
        unsafe { self.load_at(floats.as_ptr().wrapping_add(first)) }
    }

    #[inline(always)]
    #[track_caller]
    pub fn get(self, cells: &[Cell<F>], first: usize) -> Pack<S, F, K> {
        self.check(cells, first);
        // SAFETY: that was the check, and a cell is laid out as what is in it.
        unsafe { self.load_at(cells.as_ptr().cast::<F>().wrapping_add(first)) }
    }

    #[inline(always)]
    #[track_caller]
    pub fn set(self, cells: &[Cell<F>], first: usize, value: Pack<S, F, K>) {
        self.check(cells, first);
        let first = cells.as_ptr().cast::<F>().cast_mut().wrapping_add(first);
        let value = value.each();
        // SAFETY: as in `get`, and cells can be written through a shared reference.
        let _ = vectors!(|k| unsafe {
            self.simd.store_live(self.bits.to_le_bytes()[k], first.wrapping_add(k * WIDTH), value[k])
        });
    }

    #[inline(always)]
    #[track_caller]
    pub fn store(self, floats: &mut [F], first: usize, value: Pack<S, F, K>) {
        self.set(Cell::from_mut(floats).as_slice_of_cells(), first, value);
    }

    #[inline(always)]
    pub fn stride(self, floats: &[F], at: Ramp) -> Pack<S, F, K> {
        let len = floats.len();
        let step = at.step.cast_signed().unsigned_abs();
        if at.first < len && at.lane(Self::LANES - 1) < len && step < usize::MAX / (2 * Self::LANES) {
            // SAFETY: both ends are in bounds, and the step is too short to leave and wrap back in.
            self.floats(vectors!(|k| each(|lane| unsafe {
                *floats.get_unchecked(at.lane(k * WIDTH + lane))
            })))
        } else {
            std::hint::cold_path();
            self.pick_from(floats, at)
        }
    }
}
