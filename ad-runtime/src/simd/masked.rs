//! Loads and stores that touch only some lanes' floats.
#![allow(unsafe_code)]

use super::Element;
use super::packs::{LiveLanes, WIDTH, each};
use fearless_simd::prelude::*;

/// `mask`, as a value that LLVM cannot tell from any other. Every mask of a load that is no constant has to be one.
///
/// LLVM 22 merges a masked load into a later choice by the same mask, and moves it there, even past a store to the
/// floats that it reads.
#[inline(always)]
pub(super) fn disguised(mask: u16) -> u16 {
    #[cfg(target_arch = "x86_64")]
    let mask = {
        let mut mask = mask;
        // SAFETY: there is no instruction in it.
        unsafe {
            std::arch::asm!("/* {0:x} */", inout(reg) mask, options(pure, nomem, nostack, preserves_flags))
        };
        mask
    };
    mask
}

/// An instruction set that packs and vector loops can run on.
pub trait Masked: Simd {
    /// Whether [`Self::load_first`] and [`Self::store_first`] are one instruction each.
    const HAS_MASKS: bool = false;

    /// The other lanes are zero.
    ///
    /// # Safety
    /// `first.wrapping_add(lane)` has to be readable for each bit that is set in `live`.
    #[inline(always)]
    unsafe fn load_live<F: Element>(self, live: u8, first: *const F) -> [F; WIDTH] {
        // SAFETY: only the live lanes are read.
        unsafe {
            if live == u8::MAX {
                return first.cast::<[F; WIDTH]>().read();
            }
            each(|lane| if live >> lane & 1 == 1 { first.wrapping_add(lane).read() } else { F::default() })
        }
    }

    /// # Safety
    /// `first.wrapping_add(lane)` has to be writable for each bit that is set in `live`.
    #[inline(always)]
    unsafe fn store_live<F: Element>(self, live: u8, first: *mut F, floats: [F; WIDTH]) {
        // SAFETY: only the live lanes are written.
        unsafe {
            if live == u8::MAX {
                return first.cast::<[F; WIDTH]>().write(floats);
            }
            LiveLanes::<1>(live.into()).for_each(|lane| first.wrapping_add(lane).write(floats[lane]));
        }
    }

    /// `floats` in the first lanes. The others repeat the first of all.
    #[inline(always)]
    fn load_first<F: Element>(self, floats: &[F]) -> F::LoopVector<Self> {
        SimdBase::from_fn(self, |lane| floats.get(lane).unwrap_or(&floats[0]).in_vectors())
    }

    #[inline(always)]
    fn store_first<F: Element>(self, floats: &mut [F], vector: F::LoopVector<Self>) {
        floats.iter_mut().zip(vector.as_slice()).for_each(|(float, &lane)| *float = F::out_of_vectors(lane));
    }
}

#[cfg(all(target_arch = "x86_64", not(bare)))]
mod x86 {
    use super::{Element, Masked, WIDTH};
    use fearless_simd::prelude::*;
    use std::arch::x86_64::{
        _mm256_mask_storeu_ps, _mm256_maskz_loadu_ps, _mm512_mask_loadu_pd, _mm512_mask_loadu_ps,
        _mm512_mask_storeu_pd, _mm512_mask_storeu_ps, _mm512_maskz_loadu_pd,
    };
    use std::mem::transmute_copy;

    impl Masked for fearless_simd::Sse2 {}
    impl Masked for fearless_simd::Avx2 {}

    /// A bit for each of the first `count` lanes, and for no more.
    #[inline(always)]
    fn first(count: usize) -> u32 {
        (1_u32 << (count % 32)) - 1
    }

    // SAFETY: the token proves that the machine has these instructions, which do not touch the memory of
    // lanes that are masked off. An element's size says which float it is, and a vector and an array of its
    // floats have the same bits.
    impl Masked for fearless_simd::Avx512 {
        const HAS_MASKS: bool = true;

        #[inline(always)]
        unsafe fn load_live<F: Element>(self, live: u8, first: *const F) -> [F; WIDTH] {
            if const { size_of::<F>() == size_of::<f64>() } {
                unsafe { transmute_copy(&_mm512_maskz_loadu_pd(live, first.cast())) }
            } else {
                unsafe { transmute_copy(&_mm256_maskz_loadu_ps(live, first.cast())) }
            }
        }

        #[inline(always)]
        unsafe fn store_live<F: Element>(self, live: u8, first: *mut F, floats: [F; WIDTH]) {
            if const { size_of::<F>() == size_of::<f64>() } {
                unsafe { _mm512_mask_storeu_pd(first.cast(), live, transmute_copy(&floats)) }
            } else {
                unsafe { _mm256_mask_storeu_ps(first.cast(), live, transmute_copy(&floats)) }
            }
        }

        #[inline(always)]
        fn load_first<F: Element>(self, floats: &[F]) -> F::LoopVector<Self> {
            let others = F::LoopVector::<Self>::splat(self, floats[0].in_vectors());
            let live = super::disguised(first(floats.len()) as u16);
            let from = floats.as_ptr();
            if const { size_of::<F>() == size_of::<f64>() } {
                unsafe {
                    transmute_copy(&_mm512_mask_loadu_pd(transmute_copy(&others), live as u8, from.cast()))
                }
            } else {
                unsafe { transmute_copy(&_mm512_mask_loadu_ps(transmute_copy(&others), live, from.cast())) }
            }
        }

        #[inline(always)]
        fn store_first<F: Element>(self, floats: &mut [F], vector: F::LoopVector<Self>) {
            let live = first(floats.len());
            let to = floats.as_mut_ptr();
            if const { size_of::<F>() == size_of::<f64>() } {
                unsafe { _mm512_mask_storeu_pd(to.cast(), live as u8, transmute_copy(&vector)) }
            } else {
                unsafe { _mm512_mask_storeu_ps(to.cast(), live as u16, transmute_copy(&vector)) }
            }
        }
    }
}
#[cfg(all(target_arch = "aarch64", not(bare)))]
impl Masked for fearless_simd::Neon {}
#[cfg(any(bare, not(any(target_arch = "x86_64", target_arch = "aarch64"))))]
impl Masked for fearless_simd::Fallback {}
