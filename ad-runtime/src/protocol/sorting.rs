//! Sorts, as the swaps that have the same outcome.
//!
//! Which pairs `std` compares, and so where an unstable sort leaves ties, depends on the size of an item and
//! on whether it is `Copy`. So positions are sorted in a stand-in that `std` treats as it treats the item.

use super::iterators::is_copy;
use std::cmp::Ordering;

/// Swapping each position in turn with the one given for it sorts `items`.
pub fn swaps_by<T>(items: &[T], is_stable: bool, order: impl FnMut(&T, &T) -> Ordering) -> Vec<usize> {
    swaps_for(items, if is_stable { Goal::StablySorted } else { Goal::Sorted }, order)
}

pub fn swaps<T: Ord>(items: &[T], is_stable: bool) -> Vec<usize> {
    swaps_by(items, is_stable, by_less)
}

pub fn swaps_by_key<T, K: Ord>(items: &[T], is_stable: bool, mut key: impl FnMut(&T) -> K) -> Vec<usize> {
    swaps_by(items, is_stable, |a, b| by_less(&key(a), &key(b)))
}

pub fn swaps_by_cached_key<T, K: Ord>(
    items: &[T],
    _is_stable: bool,
    mut key: impl FnMut(&T) -> K,
) -> Vec<usize> {
    let mut positions: Vec<_> = (0..items.len()).collect();
    positions.sort_by_cached_key(|&at| key(&items[at]));
    swaps_into(positions)
}

/// The same for `select_nth_unstable_by`.
#[track_caller]
pub fn selecting_swaps_by<T>(items: &[T], nth: usize, order: impl FnMut(&T, &T) -> Ordering) -> Vec<usize> {
    swaps_for(items, Goal::Selected(nth), order)
}

#[track_caller]
pub fn selecting_swaps<T: Ord>(items: &[T], nth: usize) -> Vec<usize> {
    selecting_swaps_by(items, nth, by_less)
}

#[track_caller]
pub fn selecting_swaps_by_key<T, K: Ord>(
    items: &[T],
    nth: usize,
    mut key: impl FnMut(&T) -> K,
) -> Vec<usize> {
    selecting_swaps_by(items, nth, |a, b| by_less(&key(a), &key(b)))
}

/// As in `std`, by `<`, which a type may have told apart from `cmp`.
fn by_less<T: Ord>(a: &T, b: &T) -> Ordering {
    if a < b { Ordering::Less } else { Ordering::Greater }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    StablySorted,
    Sorted,
    /// The item at this position is the one that a sort would put there.
    Selected(usize),
}

#[track_caller]
fn swaps_for<T>(items: &[T], goal: Goal, mut order: impl FnMut(&T, &T) -> Ordering) -> Vec<usize> {
    let len = items.len();
    let order = |a: usize, b: usize| order(&items[a], &items[b]);
    // These are the sizes at which `std` changes its ways.
    swaps_into(if const { size_of::<T>() > 96 } {
        arranged::<13>(len, goal, order)
    } else if const { size_of::<T>() > 85 } {
        arranged::<12>(len, goal, order)
    } else if const { size_of::<T>() > 16 } {
        arranged::<3>(len, goal, order)
    } else if const { size_of::<T>() > 8 } {
        arranged::<2>(len, goal, order)
    } else if goal != Goal::Sorted || is_copy::<T>() {
        arranged::<1>(len, goal, order)
    } else {
        arranged::<2>(len, goal, order)
    })
}

#[track_caller]
fn arranged<const WORDS: usize>(
    len: usize,
    goal: Goal,
    mut order: impl FnMut(usize, usize) -> Ordering,
) -> Vec<usize> {
    let mut stand_ins: Vec<_> = (0..len as u64).map(|at| [at; WORDS]).collect();
    let order = |a: &[u64; WORDS], b: &[u64; WORDS]| order(a[0] as usize, b[0] as usize);
    match goal {
        Goal::StablySorted => stand_ins.sort_by(order),
        Goal::Sorted => stand_ins.sort_unstable_by(order),
        Goal::Selected(nth) => _ = stand_ins.select_nth_unstable_by(nth, order),
    }
    stand_ins.into_iter().map(|stand_in| stand_in[0] as usize).collect()
}

/// The swaps after which position `i` holds what was at `wanted[i]`.
pub(crate) fn swaps_into(mut wanted: Vec<usize>) -> Vec<usize> {
    let mut whereabouts: Vec<_> = (0..wanted.len()).collect();
    let mut occupants = whereabouts.clone();
    for (at, wanted) in wanted.iter_mut().enumerate() {
        *wanted = whereabouts[*wanted];
        occupants.swap(at, *wanted);
        whereabouts[occupants[*wanted]] = *wanted;
    }
    wanted
}
