//! Sorts, as the swaps that have the same outcome.
//!
//! Which pairs `std` compares, and so where an unstable sort leaves ties, depends on the size of an item and
//! on whether it is `Copy`. So positions are sorted in a stand-in that `std` treats as it treats the item.

use super::iterators::is_copy;
use std::cmp::Ordering;

/// Swapping each position in turn with the one given for it sorts `items`.
pub fn swaps_by<T>(items: &[T], is_stable: bool, mut order: impl FnMut(&T, &T) -> Ordering) -> Vec<usize> {
    let len = items.len();
    let order = |a: usize, b: usize| order(&items[a], &items[b]);
    // These are the sizes at which `std` changes its ways.
    swaps_into(if const { size_of::<T>() > 96 } {
        sorted::<13>(len, is_stable, order)
    } else if const { size_of::<T>() > 85 } {
        sorted::<12>(len, is_stable, order)
    } else if const { size_of::<T>() > 16 } {
        sorted::<3>(len, is_stable, order)
    } else if const { size_of::<T>() > 8 } {
        sorted::<2>(len, is_stable, order)
    } else if is_stable || is_copy::<T>() {
        sorted::<1>(len, is_stable, order)
    } else {
        sorted::<2>(len, is_stable, order)
    })
}

/// As in `std`, keys are compared by `<`, which a type may have told apart from `cmp`.
pub fn swaps_by_key<T, K: Ord>(items: &[T], is_stable: bool, mut key: impl FnMut(&T) -> K) -> Vec<usize> {
    swaps_by(items, is_stable, |a, b| if key(a) < key(b) { Ordering::Less } else { Ordering::Greater })
}

fn sorted<const WORDS: usize>(
    len: usize,
    is_stable: bool,
    mut order: impl FnMut(usize, usize) -> Ordering,
) -> Vec<usize> {
    let mut stand_ins: Vec<_> = (0..len as u64).map(|at| [at; WORDS]).collect();
    let order = |a: &[u64; WORDS], b: &[u64; WORDS]| order(a[0] as usize, b[0] as usize);
    if is_stable {
        stand_ins.sort_by(order);
    } else {
        stand_ins.sort_unstable_by(order);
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
