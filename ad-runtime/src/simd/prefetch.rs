//! Hints for memory that the processor cannot foresee a need for.

/// Starts to load the tape's next block while a loop is `at` in this one. A reverse sweep reads each block
/// upwards and the blocks downwards, and both sweeps leave the tape for a while between blocks.
#[inline(always)]
pub fn expect_next_block<F>(block: &[F], at: usize, is_recording: bool) {
    /// Nearer, a hint comes too late.
    const NEAREST: usize = 512;
    /// Farther, it would be evicted before it is used.
    const FARTHEST: usize = 1 << 15;
    let distance = if block.len() > FARTHEST { 0 } else { block.len().max(NEAREST) };
    let here = block.as_ptr().wrapping_add(at);
    prefetch::<false, _>(if is_recording {
        here.wrapping_add(distance)
    } else {
        here.wrapping_sub(distance)
    });
}

/// Starts to load `address`, into the nearest cache if it is needed `SOON`, and otherwise into the second.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub fn prefetch<const SOON: bool, T>(address: *const T) {
    #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
    // SAFETY: x86-64 includes SSE, and a prefetch of any address is harmless.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if SOON {
            _mm_prefetch::<_MM_HINT_T0>(address.cast())
        } else {
            _mm_prefetch::<_MM_HINT_T1>(address.cast())
        }
    }
}
