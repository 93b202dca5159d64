//! Iterators that constant code made, and what `std` knows about them.
//!
//! `zip` draws an item that finds no partner unless both of its sides have certain marker traits, which
//! cannot be named outside `std`. They follow from an iterator's type, and only its name shows that type
//! behind an `impl Iterator`. Lowering has the same table for the iterators that it builds, in
//! `lower/markers.rs`.

use super::Sequence;
use std::any::type_name;

/// A marker trait that `std` specialises on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Marker {
    /// `TrustedRandomAccess`.
    Indexed,
    /// `TrustedRandomAccessNoCoerce`.
    IndexedInFolds,
    /// `TrustedLen`.
    Counted,
}

/// An iterator, until a fold has consumed it.
pub struct Foreign<I>(pub(crate) Option<I>);

#[inline(always)]
pub fn foreign<I: IntoIterator>(items: I) -> Foreign<I::IntoIter> {
    Foreign(Some(items.into_iter()))
}

/// What a loop draws a constant's items from.
pub trait Source {
    type Items: Iterator;

    fn items(&self) -> Option<&Self::Items>;

    /// The iterator, for one item to be drawn from it.
    fn for_one_item(&mut self) -> &mut Option<Self::Items>;
}

impl<I: Iterator> Source for Foreign<I> {
    type Items = I;

    #[inline(always)]
    fn items(&self) -> Option<&I> {
        self.0.as_ref()
    }

    #[inline(always)]
    fn for_one_item(&mut self) -> &mut Option<I> {
        &mut self.0
    }
}

/// A fold ends in the iterator's own, since a `zip` in it may then draw less than `next` does.
#[inline(always)]
pub fn next<S: Source>(source: &mut S, is_folded: bool) -> Option<<S::Items as Iterator>::Item> {
    let items = source.for_one_item();
    if is_folded && items.as_ref()?.size_hint().1 == Some(0) {
        items.take()?.for_each(drop);
    }
    items.as_mut()?.next()
}

/// This is exact if the iterator has a marker.
#[inline(always)]
pub fn items_left(source: &impl Source) -> usize {
    source.items().map_or(0, |items| items.size_hint().0)
}

#[inline]
pub fn iterator_has<S: Source>(_: &S, marker: Marker) -> bool {
    let name = type_name::<S::Items>();
    // The first test is decided at compile time.
    name.starts_with("core::slice::iter::Iter<") || has(name, marker)
}

fn has(name: &str, marker: Marker) -> bool {
    let is_counted = marker == Marker::Counted;
    if let Some(borrowed) = name.strip_prefix("&mut ") {
        return is_counted && has(borrowed, marker);
    }
    let Some((path, arguments)) = name.split_once('<') else { return name.ends_with("str::iter::Bytes") };
    let Some((module, last)) = path.rsplit_once("::") else { return false };
    if !module.starts_with("core::") && !module.starts_with("alloc::") {
        return false;
    }
    let second = || after_first(arguments);
    match (module, last) {
        (_, "Map" | "Enumerate" | "Copied" | "Cloned" | "Fuse") => has(arguments, marker),
        (_, "Zip") => has(arguments, marker) && has(second(), marker),
        (_, "Chain") => is_counted && has(arguments, marker) && has(second(), marker),
        (_, "Rev" | "Take" | "Peekable") => is_counted && has(arguments, marker),
        (_, "Skip") => has(arguments, if is_counted { Marker::Indexed } else { marker }),
        (_, "StepBy") => is_counted && has(arguments, Marker::Indexed),
        (_, "FlatMap") => is_counted && has(arguments, marker) && is_array(second()),
        (_, "Flatten") => is_counted && is_over_arrays(arguments),
        (_, "Range") if module == "core::ops::range" => {
            is_counted || !["i128", "u128", "char"].iter().any(|wide| arguments.starts_with(wide))
        }
        (_, "RangeInclusive" | "RangeFrom" | "Once" | "OnceWith" | "Empty") => is_counted,
        (_, "Repeat" | "RepeatN" | "RepeatWith") => is_counted,
        ("core::slice::iter", _) => !last.contains("Split") && !last.contains("By"),
        ("core::str::iter", "Bytes") => true,
        ("alloc::collections::vec_deque::iter" | "alloc::collections::vec_deque::iter_mut", _) => true,
        ("alloc::vec::into_iter" | "core::array::iter", _) => marker != Marker::Indexed,
        ("alloc::vec::drain" | "alloc::collections::vec_deque::into_iter", _) => is_counted,
        ("core::option" | "core::result", _) => is_counted,
        ("alloc::collections::btree::map", _) => is_counted && !last.starts_with("Range"),
        ("alloc::collections::btree::set", "Iter" | "IntoIter") => is_counted,
        _ => false,
    }
}

/// What follows the first of some generic arguments.
fn after_first(arguments: &str) -> &str {
    let mut depth = 0;
    for (at, symbol) in arguments.char_indices() {
        match symbol {
            '>' if arguments[..at].ends_with('-') => {}
            '<' | '(' | '[' => depth += 1,
            '>' | ')' | ']' => depth -= 1,
            ',' if depth == 0 => return arguments[at + 1..].trim_start(),
            _ => {}
        }
    }
    ""
}

fn without_references(name: &str) -> &str {
    name.trim_start_matches('&').trim_start_matches("mut ")
}

fn is_array(name: &str) -> bool {
    let element = without_references(name).strip_prefix('[');
    element.and_then(|rest| rest.split(']').next()).is_some_and(|inside| inside.contains(';'))
}

/// Whether it names an iterator over the arrays in a slice.
fn is_over_arrays(name: &str) -> bool {
    name.strip_prefix("core::slice::iter::Iter<")
        .is_some_and(|rest| is_array(rest.trim_start_matches("'_, ")))
}

const VEC: &str = "alloc::vec::Vec<";
const DEQUE: &str = "alloc::collections::vec_deque::VecDeque<";

/// Whether `sequence.iter()` has the markers, which ndarray's and nalgebra's iterators cannot.
#[inline]
pub fn is_standard_sequence<S: Sequence + ?Sized>(_: &S) -> bool {
    const POINTERS: [&str; 5] = ["&", "mut ", "alloc::boxed::Box<", "alloc::rc::Rc<", "alloc::sync::Arc<"];
    let mut name = type_name::<S>();
    while let Some(inner) = POINTERS.iter().find_map(|pointer| name.strip_prefix(pointer)) {
        name = inner;
    }
    ["[", VEC, DEQUE].iter().any(|start| name.starts_with(start))
}

/// Whether `sequence.into_iter()` has the marker.
#[inline]
pub fn owning_iterator_has<S: Sequence + ?Sized>(sequence: &S, marker: Marker) -> bool {
    let name = type_name::<S>();
    is_standard_sequence(sequence)
        && match marker {
            _ if name.starts_with('&') => true,
            Marker::Indexed => false,
            Marker::IndexedInFolds => !name.starts_with(DEQUE) && is_copy::<S::Item>(),
            Marker::Counted => true,
        }
}

/// Whether a chain that starts with `source.into_iter()` is collected into the storage of `source`.
#[inline]
pub fn is_storage_reused<S: Sequence + ?Sized, Out: Sequence>(_source: &S, _out: &Out) -> bool {
    [VEC, "alloc::boxed::Box<["].iter().any(|start| type_name::<S>().starts_with(start))
        && align_of::<S::Item>() == align_of::<Out::Item>()
        && size_of::<S::Item>() >= size_of::<Out::Item>()
}

/// Whether `T` is `Copy`: only then does a fold know, without drawing an item, that this `zip` is empty.
pub(super) fn is_copy<T>() -> bool {
    let mut is_drawn = false;
    let watched = (0..1).map(|_| is_drawn = true);
    watched.zip(Vec::<T>::new().into_iter().skip(1)).for_each(drop);
    !is_drawn
}

#[cfg(test)]
mod tests {
    use super::{Marker, foreign, is_copy, iterator_has};
    use std::collections::{BTreeMap, BTreeSet, VecDeque};
    use std::iter::{empty, once, repeat_n};

    /// Whether `zip` draws from its left side when `spent` is on its right: in `next`, and in a fold.
    fn draws<I: Iterator>(spent: impl Fn() -> I) -> [bool; 2] {
        let mut drawn = [false; 2];
        (0..1).map(|_| drawn[0] = true).zip(spent()).next();
        (0..1).map(|_| drawn[1] = true).zip(spent()).for_each(drop);
        drawn
    }

    macro_rules! assert_markers {
        ($($spent:expr,)*) => {$({
            let has = |marker| iterator_has(&foreign($spent), marker);
            let predicted = [!has(Marker::Indexed), !has(Marker::IndexedInFolds) && !has(Marker::Counted)];
            assert_eq!(predicted, draws(|| $spent), "{}", stringify!($spent));
        })*};
    }

    #[test]
    fn markers_are_those_that_zip_acts_on() {
        fn hidden(items: &[f64]) -> impl Iterator<Item = f64> {
            items.iter().map((|x| x + 1.0) as fn(&f64) -> f64).zip(0..3).map(|(x, _)| x)
        }
        let none: &[f64] = &[];
        let arrays: &[[f64; 2]] = &[];
        let deque = VecDeque::<f64>::new();
        let map = BTreeMap::<u8, u8>::new();
        let set = BTreeSet::<u8>::new();
        assert_markers! {
            none.iter(),
            none.iter().copied().enumerate().fuse(),
            none.iter().cloned().peekable(),
            none.windows(2),
            none.rchunks_exact(2),
            none.chunk_by(|a, b| a < b),
            none.iter().rev(),
            none.iter().skip(1),
            none.iter().rev().skip(1),
            none.iter().step_by(2),
            none.iter().rev().step_by(2),
            none.iter().take(2),
            none.iter().chain(none),
            none.iter().zip(0..),
            none.iter().zip(none.iter().filter(|x| **x > 0.0)),
            none.iter().flat_map(|x| [x, x]),
            none.iter().flat_map(|x| vec![x, x]),
            none.iter().cycle(),
            arrays.iter().flatten(),
            hidden(none),
            0..0,
            0..0_i128,
            (0..=0).skip(1),
            Vec::<f64>::new().into_iter(),
            Vec::<f64>::new().into_iter().skip(1),
            deque.iter(),
            deque.clone().into_iter(),
            map.values(),
            set.iter(),
            "".bytes(),
            "".chars(),
            None::<f64>.into_iter(),
            empty::<f64>(),
            once(1).take(0),
            repeat_n(1, 0),
        }
    }

    #[test]
    fn copy_is_told_from_clone() {
        #[derive(Clone)]
        struct Cloned;
        assert!(is_copy::<(f32, u8)>());
        assert!(!is_copy::<Cloned>());
    }
}
