//! Loads and stores that touch only the live lanes' floats.
#![allow(unsafe_code)]

use super::{Live, LiveLanes, Pack, Ramp, WIDTH, each};
use fearless_simd::Simd;

/// An instruction set that packs can run on.
pub trait Masked: Simd {
    /// The other lanes are zero.
    ///
    /// # Safety
    /// `first.wrapping_add(lane)` has to be readable for each bit that is set in `live`.
    #[inline(always)]
    unsafe fn load_live(self, live: u8, first: *const f64) -> [f64; WIDTH] {
        // SAFETY: only the live lanes are read.
        unsafe {
            if live == u8::MAX {
                return first.cast::<[f64; WIDTH]>().read();
            }
            each(|lane| if live >> lane & 1 == 1 { first.wrapping_add(lane).read() } else { 0.0 })
        }
    }

    /// # Safety
    /// `first.wrapping_add(lane)` has to be writable for each bit that is set in `live`.
    #[inline(always)]
    unsafe fn store_live(self, live: u8, first: *mut f64, floats: [f64; WIDTH]) {
        // SAFETY: only the live lanes are written.
        unsafe {
            if live == u8::MAX {
                return first.cast::<[f64; WIDTH]>().write(floats);
            }
            LiveLanes(live.into()).for_each(|lane| first.wrapping_add(lane).write(floats[lane]));
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::{Masked, WIDTH};
    use std::arch::x86_64::{__m512d, _mm512_mask_storeu_pd, _mm512_maskz_loadu_pd};
    use std::mem::transmute;

    impl Masked for fearless_simd::Sse2 {}
    impl Masked for fearless_simd::Avx2 {}

    // SAFETY: the token proves that the machine has these instructions, which do not touch the
    // memory of lanes that are masked off. A vector and an array of its floats have the same bits.
    impl Masked for fearless_simd::Avx512 {
        #[inline(always)]
        unsafe fn load_live(self, live: u8, first: *const f64) -> [f64; WIDTH] {
            unsafe { transmute::<__m512d, _>(_mm512_maskz_loadu_pd(live, first)) }
        }

        #[inline(always)]
        unsafe fn store_live(self, live: u8, first: *mut f64, floats: [f64; WIDTH]) {
            unsafe { _mm512_mask_storeu_pd(first, live, transmute::<[f64; WIDTH], __m512d>(floats)) }
        }
    }
}
#[cfg(target_arch = "aarch64")]
impl Masked for fearless_simd::Neon {}
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
impl Masked for fearless_simd::Fallback {}

impl<S: Masked, const K: usize> Live<S, K> {
    /// Panics unless every live lane is in bounds, counting from `first`.
    #[inline(always)]
    #[track_caller]
    fn check(self, floats: &[f64], first: usize) {
        // No slice is so long that the lanes between these could wrap around.
        let _ = (floats[first.wrapping_add(self.lowest)], floats[first.wrapping_add(self.highest)]);
    }

    #[inline(always)]
    #[track_caller]
    pub fn load(self, floats: &[f64], first: usize) -> Pack<S, K> {
        self.check(floats, first);
        // SAFETY: that was the check.
        let first = floats.as_ptr().wrapping_add(first);
        self.floats(vectors!(|k| unsafe {
            self.simd.load_live(self.bits.to_le_bytes()[k], first.wrapping_add(k * WIDTH))
        }))
    }

    #[inline(always)]
    #[track_caller]
    pub fn store(self, floats: &mut [f64], first: usize, value: Pack<S, K>) {
        self.check(floats, first);
        let first = floats.as_mut_ptr().wrapping_add(first);
        let value = value.each();
        // SAFETY: that was the check.
        let _ = vectors!(|k| unsafe {
            self.simd.store_live(self.bits.to_le_bytes()[k], first.wrapping_add(k * WIDTH), value[k])
        });
    }

    #[inline(always)]
    pub fn stride(self, floats: &[f64], at: Ramp) -> Pack<S, K> {
        let len = floats.len();
        let step = at.step.cast_signed().unsigned_abs();
        if at.first < len && at.lane(Self::LANES - 1) < len && step < usize::MAX / (2 * Self::LANES) {
            // SAFETY: both ends are in bounds, and the step is too short to leave and wrap back in.
            self.floats(vectors!(|k| each(|lane| unsafe {
                *floats.get_unchecked(at.lane(k * WIDTH + lane))
            })))
        } else {
            std::hint::cold_path();
            self.gather(floats, self.each(at))
        }
    }
}
