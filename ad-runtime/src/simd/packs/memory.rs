//! Loads and stores. Each has a quick way where a whole vector is in bounds, and else goes lane by lane.

use super::*;
use crate::buffers::Buffer;
use crate::tangent::{Windows, add, at, at_mut, read, set};
use std::hint::cold_path;

/// A buffer of `len` floats for each lane.
#[inline(always)]
pub fn slots<S: Simd>(item: Pack<S>, len: usize) -> Buffer<Slot> {
    Buffer::collect(std::iter::repeat_n(item.slot(), len))
}

#[inline(always)]
fn vector(floats: &[f64], first: usize) -> Option<&[f64; WIDTH]> {
    floats.get(first..)?.first_chunk()
}

/// As much of a shadow as is there.
#[inline(always)]
fn present<W: Windows + ?Sized>(shadow: &mut W) -> &mut [f64] {
    let len = shadow.floats().map_or(0, <[f64]>::len);
    shadow.floats_mut(0, len).unwrap_or_default()
}

#[inline(never)]
fn gather(floats: &[f64], at: [usize; WIDTH], lanes: LiveLanes) -> [f64; WIDTH] {
    let mut each = unset_lanes();
    lanes.for_each(|lane| each[lane] = floats[at[lane]]);
    each
}

#[inline(never)]
fn scatter(floats: &mut [f64], first: usize, each: [f64; WIDTH], lanes: LiveLanes) {
    lanes.for_each(|lane| floats[first.wrapping_add(lane)] = each[lane]);
}

#[inline(never)]
fn gather_shadow<W: Windows + ?Sized>(shadow: Option<&W>, first: usize, lanes: LiveLanes) -> [f64; WIDTH] {
    let mut each = unset_lanes();
    lanes.for_each(|lane| each[lane] = read(at(shadow, first.wrapping_add(lane))));
    each
}

#[inline(never)]
fn scatter_shadow<W: Windows + ?Sized, const ADDS: bool>(shadow: &mut W, at: Ramp, each: [f64; WIDTH], bits: u8) {
    // The last goes first, so that a lazy shadow grows once.
    for lane in (0..WIDTH).rev().filter(|lane| bits >> lane & 1 == 1) {
        let item = at_mut(shadow, at.lane(lane));
        if ADDS { add(item, each[lane]) } else { set(item, each[lane]) }
    }
}

impl<S: Simd> Live<S> {
    #[inline(always)]
    pub fn load(self, floats: &[f64], first: usize) -> Pack<S> {
        match vector(floats, first) {
            Some(&vector) => self.floats(vector),
            None => self.load_end(floats, first),
        }
    }

    #[inline(always)]
    fn load_end(self, floats: &[f64], first: usize) -> Pack<S> {
        cold_path();
        self.floats(gather(floats, Ramp { first, step: 1 }.each(), self.lanes()))
    }

    #[inline(always)]
    pub fn store(self, floats: &mut [f64], first: usize, value: Pack<S>) {
        if !self.store_vector(floats, first, value) {
            cold_path();
            scatter(floats, first, value.slot().0, self.lanes());
        }
    }

    /// Whether there was room.
    #[inline(always)]
    fn store_vector(self, floats: &mut [f64], first: usize, value: Pack<S>) -> bool {
        let Some(vector) = floats.get_mut(first..).and_then(<[f64]>::first_chunk_mut) else { return false };
        *vector = if self.bits == u8::MAX { value } else { self.blend(value, self.floats(*vector)) }.slot().0;
        true
    }

    #[inline(always)]
    pub fn gather(self, floats: &[f64], at: [usize; WIDTH]) -> Pack<S> {
        let [a, b, c, d, e, f, g, h] = each(|lane| at[lane] < floats.len());
        if a && b && c && d && e && f && g && h {
            self.floats(each(|lane| floats[at[lane]]))
        } else {
            cold_path();
            self.gather_live(floats, at)
        }
    }

    #[inline(always)]
    pub(super) fn gather_live(self, floats: &[f64], at: [usize; WIDTH]) -> Pack<S> {
        self.floats(gather(floats, at, self.lanes()))
    }

    #[inline(always)]
    pub fn read<W: Windows + ?Sized>(self, shadow: Option<&W>, first: usize) -> Pack<S> {
        match vector(shadow.and_then(W::floats).unwrap_or_default(), first) {
            Some(&vector) => self.floats(vector),
            None => {
                cold_path();
                self.floats(gather_shadow(shadow, first, self.lanes()))
            }
        }
    }

    #[inline(always)]
    pub fn write<W: Windows + ?Sized>(self, shadow: &mut W, first: usize, value: Pack<S>) {
        if !self.store_vector(present(shadow), first, value) {
            cold_path();
            scatter_shadow::<W, false>(shadow, Ramp { first, step: 1 }, value.slot().0, self.bits);
        }
    }

    /// Adds the lanes to every `STEP`th float from `first` on, through whole vectors that start `OFFSET`
    /// before it. Neighbouring sums thus store the very vectors that the next loads, which is quick.
    #[inline(always)]
    pub fn spread<const STEP: usize, const OFFSET: usize>(
        self,
        shadow: &mut (impl Windows + ?Sized),
        first: usize,
        term: Pack<S>,
    ) {
        let vectors = (OFFSET + STEP * (WIDTH - 1)) / WIDTH + 1;
        let run = present(shadow).get_mut(first.wrapping_sub(OFFSET)..).and_then(|run| run.get_mut(..vectors * WIDTH));
        let Some(run) = run else {
            cold_path();
            return scatter_shadow::<_, true>(shadow, Ramp { first, step: STEP }, term.slot().0, self.bits);
        };
        let terms = self.blend(term, self.splat(0.0)).slot().0;
        let run = run.as_chunks_mut::<WIDTH>().0;
        macro_rules! add {
            ($($vector:literal)*) => {$(if $vector < vectors {
                let part = each(|lane| match ($vector * WIDTH + lane).checked_sub(OFFSET) {
                    Some(at) if at % STEP == 0 && at / STEP < WIDTH => terms[at / STEP],
                    _ => 0.0,
                });
                run[$vector] = (self.floats(run[$vector]) + self.floats(part)).slot().0;
            })*};
        }
        const { assert!(OFFSET + STEP * (WIDTH - 1) < 5 * WIDTH) };
        add!(0 1 2 3 4);
    }

    /// The float at each lane's own index in its own buffer.
    #[inline(always)]
    pub fn pick(self, slots: &[Slot], at: [usize; WIDTH]) -> Pack<S> {
        let mut each = unset_lanes();
        self.lanes().for_each(|lane| each[lane] = slots[at[lane]].0[lane]);
        self.floats(each)
    }

    #[inline(always)]
    pub fn put(self, slots: &mut [Slot], at: [usize; WIDTH], value: Pack<S>) {
        let each = value.slot().0;
        self.lanes().for_each(|lane| slots[at[lane]].0[lane] = each[lane]);
    }
}
