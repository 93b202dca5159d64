//! A pack's way into slices, and into the buffers of which each lane has its own.

use super::{Each, Live, LiveLanes, Masked, Pack, Stored, WIDTH, each};
use crate::buffers::Buffer;
use fearless_simd::Simd;
use std::hint::cold_path;

/// A buffer of `len` floats for each lane.
#[inline(always)]
pub fn slots<S: Simd, const K: usize>(item: Pack<S, K>, len: usize) -> Buffer<[Stored; K]> {
    Buffer::collect(std::iter::repeat_n(item.slot(), len))
}

#[inline(never)]
fn gather(each: &mut [f64], floats: &[f64], at: &[usize], lanes: LiveLanes) {
    lanes.for_each(|lane| each[lane] = floats[at[lane]]);
}

impl<S: Masked, const K: usize> Live<S, K> {
    #[inline(always)]
    pub fn gather(self, floats: &[f64], at: Each<usize, K>) -> Pack<S, K> {
        let mut each = self.unset();
        gather(each.as_flattened_mut(), floats, at.as_flattened(), self.lanes());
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
    pub fn pick(self, slots: &[[Stored; K]], at: Each<usize, K>) -> Pack<S, K> {
        let mut each = self.unset();
        for (k, lane) in self.lanes().map(|lane| (lane / WIDTH, lane % WIDTH)) {
            each[k][lane] = slots[at[k][lane]][k].0[lane];
        }
        self.floats(each)
    }

    #[inline(always)]
    pub fn put(self, slots: &mut [[Stored; K]], at: Each<usize, K>, value: Pack<S, K>) {
        let each = value.each();
        for (k, lane) in self.lanes().map(|lane| (lane / WIDTH, lane % WIDTH)) {
            slots[at[k][lane]][k].0[lane] = each[k][lane];
        }
    }
}
