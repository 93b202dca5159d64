//! Splits a nest's outermost loop among threads.
//!
//! The parts depend on the range alone, so a sum is taken in the same order on every machine.

use crate::sparse::builder::Builder;
use crate::sparse::layout::{AllCompressed, Kind, Layout};
use crate::sparse::{Element, Tensor};
use std::ops::Range;

/// Enough to even out rows of different lengths.
const MOST_PARTS: usize = 64;
const SHORTEST_PART: usize = 64;

fn part_len(range: &Range<usize>) -> usize {
    range.len().div_ceil(MOST_PARTS).max(SHORTEST_PART)
}

fn parts(range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let len = part_len(&range);
    let end = range.end;
    range.step_by(len).map(move |start| start..end.min(start + len))
}

/// Each thread makes its own `State`, such as a workspace.
#[cfg(feature = "rayon")]
fn map<Part: Send, State, R: Send>(
    parts: Vec<Part>,
    state: impl Fn() -> State + Sync,
    work: impl Fn(&mut State, Part) -> R + Sync,
) -> Vec<R> {
    use rayon::prelude::*;
    parts.into_par_iter().map_init(&state, &work).collect()
}

#[cfg(not(feature = "rayon"))]
fn map<Part, State, R>(
    parts: Vec<Part>,
    state: impl Fn() -> State,
    work: impl Fn(&mut State, Part) -> R,
) -> Vec<R> {
    let mut state = state();
    parts.into_iter().map(|part| work(&mut state, part)).collect()
}

/// Hands each part the elements that it writes, and the position of the first. Those of the iteration
/// `i` start at `start_of(i)`.
pub fn split_elements<T: Send>(
    range: Range<usize>,
    elements: &mut [T],
    start_of: impl Fn(usize) -> usize,
    work: impl Fn(Range<usize>, &mut [T], usize) + Sync,
) {
    let mut rest = &mut elements[start_of(range.start)..];
    let with_elements = |part: Range<usize>| {
        let first = start_of(part.start);
        let own = rest.split_off_mut(..start_of(part.end) - first).expect("the shapes were checked");
        (part, own, first)
    };
    map(parts(range).map(with_elements).collect(), || (), |(), (part, own, first)| work(part, own, first));
}

/// The sum that each part makes, in order.
pub fn split_sum<T: Send>(range: Range<usize>, work: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
    map(parts(range).collect(), || (), |(), part| work(part))
}

/// Lets each part build its own fibers, and joins them.
pub fn split_fibers<T: Element, L: Layout, State, const RANK: usize>(
    range: Range<usize>,
    mut whole: Builder<T, L, RANK>,
    state: impl Fn() -> State + Sync,
    work: impl Fn(Range<usize>, &mut State, Builder<T, AllCompressed, RANK>) -> Tensor<T, AllCompressed, RANK>
    + Sync,
) -> Tensor<T, L, RANK> {
    let build = |state: &mut State, part| work(part, state, Builder::new([0; RANK], 0));
    for part in map(parts(range).collect(), state, build) {
        append_below(&mut whole, &part, 0, 0, &mut [0; RANK]);
    }
    whole.finish()
}

fn append_below<T: Element, L: Layout, const RANK: usize>(
    whole: &mut Builder<T, L, RANK>,
    part: &Tensor<T, AllCompressed, RANK>,
    depth: usize,
    parent: usize,
    upper: &mut [usize; RANK],
) {
    let level = &part.pattern.levels[depth];
    debug_assert_eq!(level.kind, Kind::Compressed);
    let fiber = level.positions[parent] as usize..level.positions[parent + 1] as usize;
    if depth + 1 == RANK {
        whole.extend(&level.coordinates[fiber.clone()], part.values[fiber].iter().copied());
        return whole.close(upper);
    }
    for position in fiber {
        upper[depth] = level.coordinates[position] as usize;
        append_below(whole, part, depth + 1, position, upper);
    }
}
