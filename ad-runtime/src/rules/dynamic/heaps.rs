//! Follows the items of a `BinaryHeap` as they move, so that its shadow can move along.
//!
//! `std` does not say where an item goes. The comparisons here foretell that as today's `std` makes them, and the
//! floats that end up there confirm it.

use super::exchanges::Exchange;
use crate::buffers::Deque;
use crate::protocol::Sequence;
use crate::tangent::{Differentiable, Shadow, grow, zero};
use std::cmp::Ordering;
use std::collections::BinaryHeap;

impl<T> Sequence for BinaryHeap<T> {
    type Item = T;
    #[inline(always)]
    fn count(&self) -> usize {
        self.len()
    }
    #[inline(always)]
    fn contiguous(&self) -> Option<&[T]> {
        Some(self.as_slice())
    }
    #[inline(always)]
    fn nth(&self, at: usize) -> &T {
        &self.as_slice()[at]
    }
}

fn parent(at: usize) -> usize {
    (at - 1) / 2
}

/// Where a push puts `new`.
fn place_of_pushed<T: Ord>(items: &[T], new: &T) -> usize {
    let mut at = items.len();
    while at > 0 && *new > items[parent(at)] {
        at = parent(at);
    }
    at
}

/// Where a pop puts the `last` item, among the others. It sinks to the bottom, and then rises.
fn place_of_last<T: Ord>(items: &[T], last: &T) -> usize {
    let mut at = 0;
    while let Some(left) = items.get(2 * at + 1) {
        at = 2 * at + 1 + usize::from(items.get(2 * at + 2).is_some_and(|right| left <= right));
    }
    while at > 0 && *last > items[at] {
        at = parent(at);
    }
    at
}

/// The floats of an item in one word, unless it may be large.
fn digest<T: Differentiable>(item: &T) -> u64 {
    let mut digest = 0_u64;
    if !std::mem::needs_drop::<T>() {
        item.__each_float(&mut |leaf| digest = digest.rotate_left(7) ^ leaf.value.to_bits());
    }
    digest
}

/// The positions from `below` up to `above`, each with its parent.
fn way_up(below: usize, above: usize) -> impl DoubleEndedIterator<Item = (usize, usize)> {
    let steps = (below + 1).ilog2() - (above + 1).ilog2();
    (0..steps).map(move |step| ((below + 1) >> step) - 1).map(|at| (at, parent(at)))
}

impl<T: Differentiable + Ord> Exchange for BinaryHeap<T> {
    type Key = ();
    type Item = T;
    /// Whether it is a push, the length before it, and where the item that moves furthest ends up.
    type Route = (bool, usize, usize);
    type Shadow<S: Shadow> = Deque<S>;

    fn exchange(&mut self, (): (), item: Option<T>) -> (Option<T>, Self::Route) {
        let len = self.len();
        let is_push = item.is_some();
        let foretold = match (&item, self.as_slice()) {
            (Some(new), items) => Some((place_of_pushed(items, new), digest(new))),
            (None, [rest @ .., last]) if len > 1 => Some((place_of_last(rest, last), digest(last))),
            (None, _) => None,
        };
        let old = match item {
            Some(new) => {
                self.push(new);
                None
            }
            None => self.pop(),
        };
        assert!(
            foretold.is_none_or(|(at, floats)| digest(&self.as_slice()[at]) == floats),
            "the derivative has lost track of an item in a `BinaryHeap`, whose order is not consistent"
        );
        (old, (is_push, len, foretold.map_or(0, |(at, _)| at)))
    }

    fn follow<S: Shadow>(
        &(is_push, len, at): &Self::Route,
        shadow: &mut Deque<S>,
        item: Option<S>,
    ) -> Option<S> {
        grow(shadow, len);
        if is_push {
            shadow.push(item.unwrap_or_else(zero));
            way_up(len, at).for_each(|(child, parent)| shadow.swap(child, parent));
            return None;
        }
        shadow.swap(0, len.checked_sub(1)?);
        let top = shadow.pop();
        way_up(at, 0).rev().for_each(|(child, parent)| shadow.swap(child, parent));
        top
    }

    fn undo<S: Shadow>(
        &(is_push, len, at): &Self::Route,
        shadow: &mut Deque<S>,
        item: Option<S>,
    ) -> Option<S> {
        if is_push {
            grow(shadow, len + 1);
            way_up(len, at).rev().for_each(|(child, parent)| shadow.swap(child, parent));
            return shadow.pop();
        }
        let last = len.checked_sub(1)?;
        grow(shadow, last);
        way_up(at, 0).for_each(|(child, parent)| shadow.swap(child, parent));
        shadow.push(item.unwrap_or_else(zero));
        shadow.swap(0, last);
        None
    }
}

/// An item and its position, which compare as the item does.
struct Placed<'a, T>(&'a T, usize);

impl<T: Ord> Ord for Placed<'_, T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(other.0)
    }
}

#[expect(clippy::non_canonical_partial_ord_impl, reason = "a heap compares by this one")]
impl<T: Ord> PartialOrd for Placed<'_, T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.0.partial_cmp(other.0)
    }
}

impl<T: Ord> PartialEq for Placed<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: Ord> Eq for Placed<'_, T> {}

fn placed<T>(items: &[T]) -> impl Iterator<Item = Placed<'_, T>> {
    items.iter().zip(0..).map(|(item, at)| Placed(item, at))
}

fn swaps_into<'a, T: 'a>(order: impl IntoIterator<Item = Placed<'a, T>>) -> Vec<usize> {
    crate::protocol::swaps_into(order.into_iter().map(|Placed(_, at)| at).collect())
}

/// The swaps that put `items` in the order that a heap of them has, or in that of its `into_sorted_vec`.
pub fn swaps<T: Ord>(items: &[T], are_sorted: bool) -> Vec<usize> {
    let heap: BinaryHeap<_> = placed(items).collect();
    swaps_into(if are_sorted { heap.into_sorted_vec() } else { heap.into_vec() })
}

/// The same for a heap of the first `len` that is extended by the others.
pub fn swaps_by_extending<T: Ord>(items: &[T], len: usize) -> Vec<usize> {
    let mut heap: BinaryHeap<_> = placed(items).take(len).collect();
    heap.extend(placed(items).skip(len));
    swaps_into(heap)
}

/// The same where the others are a heap too.
pub fn swaps_by_appending<T: Ord>(items: &[T], len: usize) -> Vec<usize> {
    let mut heap: BinaryHeap<_> = placed(items).take(len).collect();
    heap.append(&mut placed(items).skip(len).collect());
    swaps_into(heap)
}

/// The same for a heap that retains some. The others come last.
pub fn swaps_by_retaining<T: Ord>(items: &[T], are_kept: &[bool]) -> Vec<usize> {
    let mut heap: BinaryHeap<_> = placed(items).collect();
    heap.retain(|it| are_kept[it.1]);
    swaps_into(heap.into_iter().chain(placed(items).filter(|it| !are_kept[it.1])))
}
