//! What the code of a `#[sparse_kernel]` runs on.

mod dense;
mod lanes;
mod output;
mod shapes;
mod slopes;
mod threads;

pub use super::builder::Builder;
pub use super::convert::Reordered;
pub use super::jacobian::{ByColours, FindHessianPattern, Probing};
pub use super::pattern::{Pattern, seek, seek_in_blocks};
pub use super::{Bsr, Coo, Csc, Csf, Csr};
pub use dense::*;
pub use lanes::*;
pub use output::*;
pub use pullback_runtime::dense::{ElementsMut, elements};
pub use shapes::*;
pub use slopes::*;
pub use threads::*;

use super::Tensor;
use super::layout::{Layout, by_level};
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

/// The first position and the end of the entries that a loop finds along the last level, in the fiber of
/// `index`. The loop has a start and an end, which it may include. A subscript that is out of bounds is a
/// panic if it `is_checked`, and otherwise finds nothing.
#[inline]
pub fn stored_along<T, L: Layout, const RANK: usize>(
    tensor: &Tensor<T, L, RANK>,
    mut index: [usize; RANK],
    (start, end, includes_end): (usize, usize, bool),
    is_checked: [bool; RANK],
    name: &str,
) -> (usize, usize) {
    let pattern = &*tensor.pattern;
    let end = end.saturating_add(usize::from(includes_end));
    if start >= end {
        return (0, 0);
    }
    index[L::level(RANK - 1).1] = end - 1;
    for dimension in (0..RANK).filter(|&dimension| is_checked[dimension]) {
        within(index[dimension], dimension, &pattern.shape, name);
    }
    let fiber = pattern.last_fiber(&by_level::<L, RANK>(index)[..RANK - 1]);
    let coordinates = pattern.arrays(RANK - 1).1;
    (seek(coordinates, fiber.clone(), start), seek(coordinates, fiber, end))
}

/// The coordinate of an entry on the last level.
#[inline]
pub fn last_coordinate<T, L, const RANK: usize>(tensor: &Tensor<T, L, RANK>, position: usize) -> usize {
    tensor.pattern.arrays(RANK - 1).1[position] as usize
}
