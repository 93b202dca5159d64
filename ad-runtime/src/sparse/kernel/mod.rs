//! What the code of a `#[sparse_kernel]` runs on.

mod dense;
mod output;
mod shapes;
mod slopes;
mod threads;

pub use super::builder::Builder;
pub use super::convert::Reordered;
pub use super::pattern::{Pattern, seek, seek_in_blocks};
pub use super::{Bsr, Coo, Csc, Csf, Csr};
pub use dense::*;
pub use output::*;
pub use shapes::*;
pub use slopes::*;
pub use threads::*;

use super::Tensor;
use crate::simd::{Lanes, baseline};
use std::ops::Add;
use std::sync::Arc;

#[inline(always)]
pub fn pattern<T, L, const RANK: usize>(tensor: &Tensor<T, L, RANK>) -> &Arc<Pattern<RANK>> {
    &tensor.pattern
}

/// The coordinates that `variable + offset` takes as the variable runs over `start..end`. The offset may
/// be negative, and has then wrapped.
#[inline(always)]
pub fn shifted(start: usize, end: usize, offset: usize) -> (usize, usize) {
    let shift = |bound: usize| bound.saturating_add_signed(offset as isize);
    (shift(start), shift(end.max(start)))
}

/// The end of the positions from `start` on that have the same coordinate.
#[inline(always)]
pub fn run_end(coordinates: &[u32], start: usize, end: usize) -> usize {
    let rest = &coordinates[start..end];
    start + rest.iter().take_while(|&coordinate| *coordinate == rest[0]).count()
}

/// `N` items from `start` on.
#[inline(always)]
pub fn tile<T, const N: usize>(items: &[T], start: usize) -> &[T; N] {
    items[start..].first_chunk().expect("the shapes were checked")
}

/// The sum of `N` accumulators, a power of two, taken as halves of a vector are.
#[inline(always)]
pub fn total<T: Copy + Add<Output = T>, const N: usize>(mut sums: [T; N]) -> T {
    let mut half = N / 2;
    while half > 0 {
        for lane in 0..half {
            sums[lane] = sums[lane] + sums[lane + half];
        }
        half /= 2;
    }
    sums[0]
}

/// Runs `body`, which has to be `#[inline(always)]`, with the machine's widest instructions enabled.
#[inline(always)]
pub fn widest(body: impl FnOnce()) {
    let Some(wider) = baseline().wider() else { return body() };
    match wider.wider() {
        Some(widest) => widest.run(body),
        None => wider.run(body),
    }
}
