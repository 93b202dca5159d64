//! What the code of a `#[sparse_kernel]` runs on.

mod dense;
mod lanes;
mod output;
mod shapes;
mod slopes;
mod threads;

pub use super::builder::Builder;
pub use super::convert::Reordered;
pub use super::pattern::{Pattern, seek, seek_in_blocks};
pub use super::{Bsr, Coo, Csc, Csf, Csr};
pub use dense::*;
pub use lanes::*;
pub use output::*;
pub use shapes::*;
pub use slopes::*;
pub use threads::*;

use super::Tensor;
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
