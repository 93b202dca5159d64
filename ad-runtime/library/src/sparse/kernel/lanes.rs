//! What lets an innermost loop run in vector lanes, and keeps it fed.

use super::add_at;
use pullback_runtime::simd::{Lanes, baseline};
use pullback_runtime::tangent::{Real, Slope, lit};
use std::hint::{black_box, select_unpredictable};
use std::ops::{Add, Range};

/// The widest tile. It takes half the registers of AVX2, in `f64`.
pub const TILE: usize = 32;
/// The same along a fiber, which tends to be short.
pub const CHUNK: usize = 4;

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
    let mut corner = range.start;
    let end = range.end.max(range.start);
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

/// The same along a fiber, with widths up to [`CHUNK`].
#[inline(always)]
pub fn by_chunks(range: Range<usize>, mut body: impl FnMut(usize, usize)) {
    let mut corner = range.start;
    let end = range.end.max(range.start);
    while end - corner >= CHUNK {
        body(corner, CHUNK);
        corner += CHUNK;
    }
    if end - corner >= 2 {
        body(corner, 2);
        corner += 2;
    }
    if corner < end {
        body(corner, 1);
    }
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
    halve!(16 8);
    if width >= 8 {
        // The compiler takes its vectors' width from a store, and without one would work in pairs.
        let stored: [T; 8] = black_box(std::array::from_fn(|lane| terms[lane]));
        terms[..8].copy_from_slice(&stored);
    }
    halve!(4 2 1);
    terms[0]
}

/// A copy of a run, which is not empty, that can stay in registers.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn tile<T: Copy>(run: &[T]) -> [T; TILE] {
    let mut tile = [run[0]; TILE];
    tile[..run.len()].copy_from_slice(run);
    tile
}

/// Adds each term to the element in its place. A constant operand has no elements, and takes nothing.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn add_tile<T: Copy + Add<Output = T>>(elements: &mut [T], start: usize, terms: &[T]) {
    let Some(run) = elements.get_mut(start..start + terms.len()) else { return };
    for lane in 0..terms.len() {
        run[lane] = run[lane] + terms[lane];
    }
}

/// Adds each term to the element at its position, if there is one.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn scatter<T: Copy + Add<Output = T>>(elements: &mut [T], positions: &[usize], terms: &[T]) {
    // This test has every position loaded before the first store. Where loads do not overtake stores to
    // unknown addresses, as in many virtual machines, each would otherwise wait for the one before.
    if positions.iter().all(|&at| at < elements.len()) {
        for lane in 0..positions.len() {
            elements[positions[lane]] = elements[positions[lane]] + terms[lane];
        }
    } else {
        for lane in 0..positions.len() {
            add_at(elements, positions[lane], terms[lane]);
        }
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
pub fn look_ahead<T>(items: &[T], at: usize) {
    const DISTANCE: usize = 256;
    pullback_runtime::simd::prefetch::<true, T>(items.as_ptr().wrapping_add(at).wrapping_add(DISTANCE));
}
