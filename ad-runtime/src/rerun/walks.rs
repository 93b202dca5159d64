//! Iterators over constants that a second run can go through again, since that has no effects.

use crate::protocol::{Foreign, Key, Source};
use crate::tape::{Log, Obstacle};
use std::any::type_name;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::ops::{Range, RangeFrom, RangeInclusive};

/// To iterate over it runs none of the user's code.
pub trait Passive {}

macro_rules! passive {
    ($([$($generics:tt)*] $collection:ty;)*) => {$(impl<$($generics)*> Passive for $collection {})*};
}
passive! {
    [T] [T];
    [T, const N: usize] [T; N];
    [T] Vec<T>;
    [T] VecDeque<T>;
    [T] Option<T>;
    [T] Range<T>;
    [T] RangeFrom<T>;
    [T] RangeInclusive<T>;
    [K, V] BTreeMap<K, V>;
    [T] BTreeSet<T>;
    [K, V, S] HashMap<K, V, S>;
    [T, S] HashSet<T, S>;
    [T] std::slice::Iter<'_, T>;
    [T] std::vec::IntoIter<T>;
    [S: ndarray::RawData, D] ndarray::ArrayBase<S, D>;
    [A, D] ndarray::ArrayRef<A, D>;
    [T: Passive + ?Sized] &T;
    [T: Passive + ?Sized] Box<T>;
    [T: Passive + ?Sized] std::rc::Rc<T>;
    [T: Passive + ?Sized] std::sync::Arc<T>;
}
#[cfg(feature = "nalgebra")]
passive! {
    [T, R, C, S] nalgebra::Matrix<T, R, C, S>;
}

impl<T: Passive + ?Sized> Key<T> {
    /// Why it cannot be iterated over twice.
    #[inline(always)]
    pub fn __obstacle(self) -> Option<Obstacle> {
        None
    }
}

/// Takes over where the type is not `Passive`.
pub trait Unwalkable {
    fn __obstacle(self) -> Option<Obstacle>;
}

impl<T: ?Sized> Unwalkable for Key<T> {
    #[inline(always)]
    fn __obstacle(self) -> Option<Obstacle> {
        Some(Obstacle::Iterator(type_name::<T>()))
    }
}

/// An iterator that lasts from one step of a checkpointed loop to the next. A snapshot holds how far it has
/// come. If it is not passive, its items go in the journal, and a second run has no iterator.
pub struct Walk<I> {
    items: Option<I>,
    taken: usize,
    is_passive: bool,
}

impl<I: Iterator> Walk<I> {
    #[inline]
    pub fn new(Foreign(items): Foreign<I>, obstacle: Option<Obstacle>) -> Self {
        Self { items, taken: 0, is_passive: obstacle.is_none() }
    }

    #[inline]
    pub fn is_passive(&self) -> bool {
        self.is_passive
    }

    pub fn save(&self, log: &mut Log) {
        log.write(self.is_passive.into());
        log.write(self.taken as u64);
    }

    pub fn restore(log: &mut Log, start: impl FnOnce() -> Foreign<I>) -> Self {
        let is_passive = log.read() != 0;
        let taken = log.read() as usize;
        let mut items = is_passive.then(start).and_then(|Foreign(items)| items);
        if let (Some(items), Some(last)) = (&mut items, taken.checked_sub(1)) {
            items.nth(last);
        }
        Self { items, taken, is_passive }
    }
}

impl<I: Iterator> Source for Walk<I> {
    type Items = I;

    #[inline]
    fn items(&self) -> Option<&I> {
        self.items.as_ref()
    }

    #[inline]
    fn for_one_item(&mut self) -> &mut Option<I> {
        self.taken += 1;
        &mut self.items
    }
}
