//! A pack's way into slices, and into the buffers of which each lane has its own.

use super::{Each, Live, Pack, Ramp, Stored, WIDTH, each};
use crate::buffers::Buffer;
use crate::simd::{Element, Masked};
use fearless_simd::Simd;
use std::hint::cold_path;

/// A buffer of `len` floats for each lane.
#[inline(always)]
pub fn slots<S: Simd, F: Element, const K: usize>(item: Pack<S, F, K>, len: usize) -> Buffer<[Stored<F>; K]> {
    Buffer::collect(std::iter::repeat_n(item.slot(), len))
}

impl<S: Masked, F: Element, const K: usize> Live<S, F, K> {
    /// What `of_lane` gives in each lane, without a branch: a live lane stands in for each of the others.
    #[inline(always)]
    pub fn gather<T: Copy>(self, of_lane: impl Fn(usize) -> T) -> Each<T, K> {
        let stand_in = self.lowest % Self::LANES;
        let live = |lane: usize| std::hint::select_unpredictable(self.bits >> lane & 1 == 1, lane, stand_in);
        vectors!(|k| each(
            #[inline(always)]
            |lane| of_lane(live(k * WIDTH + lane))
        ))
    }

    /// The slow way to the live lanes' floats. As a call, however rare, it would keep the sums of the loop
    /// around it out of registers.
    #[inline(always)]
    pub(super) fn pick_from(self, floats: &[F], at: Ramp) -> Pack<S, F, K> {
        let mut each = self.unset();
        for lane in self.lanes() {
            each.as_flattened_mut()[lane] = floats[at.lane(lane)];
        }
        self.floats(each)
    }

    #[inline(always)]
    pub fn integers<T: Copy + Default>(self, all: &[T], first: usize) -> Each<T, K> {
        if let Some(run) = all.get(first..).and_then(|rest| rest.get(..Self::LANES)) {
            return vectors!(|k| each(|lane| run[k * WIDTH + lane]));
        }
        cold_path();
        let mut each = self.unset();
        self.lanes().for_each(|lane| each.as_flattened_mut()[lane] = all[first.wrapping_add(lane)]);
        each
    }

    /// The float at each lane's own index in its own buffer.
    #[inline(always)]
    pub fn pick(self, slots: &[[Stored<F>; K]], at: Each<usize, K>) -> Pack<S, F, K> {
        let mut each = self.unset();
        for (k, lane) in self.lanes().map(|lane| (lane / WIDTH, lane % WIDTH)) {
            each[k][lane] = slots[at[k][lane]][k].0[lane];
        }
        self.floats(each)
    }

    #[inline(always)]
    pub fn put(self, slots: &mut [[Stored<F>; K]], at: Each<usize, K>, value: Pack<S, F, K>) {
        let each = value.each();
        for (k, lane) in self.lanes().map(|lane| (lane / WIDTH, lane % WIDTH)) {
            slots[at[k][lane]][k].0[lane] = each[k][lane];
        }
    }
}
