//! What lets an innermost loop run in vector lanes, and keeps it fed.

use crate::simd::{Lanes, baseline};
use crate::tangent::{Real, Slope, lit};
use std::hint::select_unpredictable;
use std::ops::{Add, Range};

/// The widest tile. It takes half the registers of AVX2, in `f64`.
pub const TILE: usize = 32;

/// Runs `body`, which has to be `#[inline(always)]`, with the machine's widest instructions enabled.
#[inline(always)]
pub fn widest(body: impl FnOnce()) {
    // Each width is a copy of the body, which is worth building only where it is optimised.
    if cfg!(debug_assertions) {
        return body();
    }
    let Some(wider) = baseline().wider() else { return body() };
    match wider.wider() {
        Some(widest) => widest.run(body),
        None => wider.run(body),
    }
}

/// Cuts `range` into tiles, and gives `body` the start and the width of each. It has to be
/// `#[inline(always)]`, so that the width is a constant in each copy of it.
#[inline(always)]
pub fn by_tiles(range: Range<usize>, mut body: impl FnMut(usize, usize)) {
    let (mut corner, end) = (range.start, range.end.max(range.start));
    macro_rules! sweeps {
        ($($width:expr),*) => {
            if cfg!(debug_assertions) {
                for width in [$($width),*] {
                    sweeps!(@one width);
                }
            } else {
                $(sweeps!(@one $width);)*
            }
        };
        (@one $width:expr) => {
            while end - corner >= $width {
                body(corner, $width);
                corner += $width;
            }
        };
    }
    sweeps!(TILE, 8, 4, 1);
}

/// The sum of the first `width` terms, a power of two up to [`TILE`], taken as halves of a vector are.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn total<T: Copy + Add<Output = T>, const N: usize>(mut terms: [T; N], width: usize) -> T {
    // Written out, since a loop of loops would be unrolled too late to keep the terms in registers.
    macro_rules! halve {
        ($($half:literal)*) => {$(
            if width > $half {
                for lane in 0..$half {
                    terms[lane] = terms[lane] + terms[lane + $half];
                }
            }
        )*};
    }
    halve!(16 8 4 2 1);
    terms[0]
}

/// Adds each term to the element in its place.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn add_tile<T: Copy + Add<Output = T>>(elements: &mut [T], start: usize, terms: &[T]) {
    let run = &mut elements[start..][..terms.len()];
    for lane in 0..terms.len() {
        run[lane] = run[lane] + terms[lane];
    }
}

/// [`Slope::scaled`] without a branch, which would keep a tile out of vector lanes.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn scaled<F: Real, S: Slope<F>>(mut slope: S, factor: F) -> S {
    for at in 0..size_of::<S>() / size_of::<F>() {
        let along = slope.along_mut(at);
        *along = select_unpredictable(*along == lit(0.0), lit(0.0), *along * factor);
    }
    slope
}

/// The same for [`Slope::chained`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn chained<F: Real, S: Slope<F>>(slope: S, factor: F) -> S {
    select_unpredictable(factor == lit(0.0), S::shapeless(), scaled(slope, factor))
}

/// Starts to load what a loop that has come to `at` will soon read. Over short fibers the processor does
/// not look far enough ahead by itself, which costs the benchmark's Laplacian a third of its speed.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub fn look_ahead<T>(items: &[T], at: usize) {
    #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        const DISTANCE: usize = 256;
        // SAFETY: x86-64 includes SSE, and a prefetch of any address is harmless.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(items.as_ptr().wrapping_add(at).wrapping_add(DISTANCE).cast()) }
    }
}
