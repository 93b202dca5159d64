//! Asks for huge pages behind large allocations.
//!
//! Memory that is new to the process costs a fault for each page that is touched. With pages of 4 KiB
//! that takes longer than a sparse sum takes to fill them; see `docs/sparse.md`.

const HUGE_PAGE: usize = 2 << 20;

/// A hint for the `len` items from `first` on, best given before they are touched. It changes no contents.
#[inline]
pub fn prefer_huge_pages<T>(first: *const T, len: usize) {
    // Anything shorter may not hold a whole one.
    if len * size_of::<T>() >= 2 * HUGE_PAGE {
        advise(first.cast(), len * size_of::<T>());
    }
}

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
#[allow(unsafe_code)]
fn advise(first: *const u8, bytes: usize) {
    use std::ffi::{c_int, c_void};
    const MADV_HUGEPAGE: c_int = 14;
    unsafe extern "C" {
        fn madvise(address: *mut c_void, bytes: usize, advice: c_int) -> c_int;
    }
    // Rounding outward keeps an allocation in one mapping, which can then grow without being copied.
    let before = first.addr() % 4096;
    // SAFETY: this advice neither reads nor changes memory, and a range that it does not suit is refused.
    unsafe { madvise(first.wrapping_sub(before).cast_mut().cast(), before + bytes, MADV_HUGEPAGE) };
}

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(miri))))]
fn advise(_: *const u8, _: usize) {}
