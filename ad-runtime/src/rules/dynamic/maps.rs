//! What generated code does to a `HashMap` or a `BTreeMap` in place of the methods that it has taken apart.
//!
//! An entry that is only read is reached by a reference, which one search finds. One that is written to is found
//! again by a copy of its key, since generated code cannot hold a `&mut` for as long as the user's does.

use super::exchanges::Exchange;
use crate::protocol::{Key, key};
use crate::tangent::{Differentiable, Directions, MapShadow, Shadow, Tan, Wide, Yes};
use crate::tape::{MapKey, Name};
use std::borrow::Borrow;
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};
use std::ops::{Bound, Deref, RangeBounds};

#[diagnostic::on_unimplemented(
    message = "the derivative's compiler took this `{Self}` for a `HashMap` or a `BTreeMap`",
    note = "for a method of your own with a standard name, call it as `Type::method(..)`"
)]
pub trait Map {
    type Key;
    type Value;
    /// The map itself, if this is a pointer.
    type Itself;
    fn itself(&self) -> &Self::Itself;
}

pub trait MapMut: Map {
    fn itself_mut(&mut self) -> &mut Self::Itself;
}

/// A map that can be asked for a `Query`.
pub trait Search<Query: ?Sized>: Map {
    fn search(&self, query: &Query) -> Option<(&Self::Key, &Self::Value)>;
    fn search_mut(&mut self, query: &Query) -> Option<&mut Self::Value>;
}

pub trait Named: Map {
    fn name(key: &Self::Key) -> Name;
}

macro_rules! maps {
    ($([$($generics:tt)*] $map:ty: $name:ident, [$($bound:tt)*];)*) => {$(
        impl<K, V, $($generics)*> Map for $map {
            type Key = K;
            type Value = V;
            type Itself = Self;
            #[inline(always)]
            fn itself(&self) -> &Self {
                self
            }
        }

        impl<K, V, $($generics)*> MapMut for $map {
            #[inline(always)]
            fn itself_mut(&mut self) -> &mut Self {
                self
            }
        }

        impl<K: Borrow<Query> + $($bound)*, V, Query: ?Sized + $($bound)*, $($generics)*> Search<Query> for $map {
            #[inline]
            fn search(&self, query: &Query) -> Option<(&K, &V)> {
                self.get_key_value(query)
            }
            #[inline]
            fn search_mut(&mut self, query: &Query) -> Option<&mut V> {
                self.get_mut(query)
            }
        }

        impl<K: MapKey + $($bound)*, V, $($generics)*> Named for $map {
            #[inline]
            fn name(key: &K) -> Name {
                Name::$name(key)
            }
        }

        impl<K: $($bound)*, V, $($generics)*> Exchange for $map {
            type Key = (K, Name);
            type Item = V;
            type Route = Name;
            type Shadow<Item: Shadow> = MapShadow<Item>;
            #[inline]
            fn exchange(&mut self, (key, name): (K, Name), item: Option<V>) -> (Option<V>, Name) {
                (if let Some(item) = item { self.insert(key, item) } else { self.remove(&key) }, name)
            }
            #[inline]
            fn follow<Item: Shadow>(name: &Name, shadow: &mut MapShadow<Item>, item: Option<Item>) -> Option<Item> {
                shadow.exchange(name, item)
            }
            #[inline]
            fn undo<Item: Shadow>(name: &Name, shadow: &mut MapShadow<Item>, item: Option<Item>) -> Option<Item> {
                shadow.exchange(name, item)
            }
        }
    )*};
}
maps! {
    [S: BuildHasher] HashMap<K, V, S>: of_hashed, [Hash + Eq];
    [] BTreeMap<K, V>: of_sorted, [Ord];
}

macro_rules! pointers {
    ($($pointer:ty),*; $($unique:ty),*) => {
        $(#[diagnostic::do_not_recommend]
        impl<M: Map> Map for $pointer {
            type Key = M::Key;
            type Value = M::Value;
            type Itself = M::Itself;
            #[inline(always)]
            fn itself(&self) -> &M::Itself {
                M::itself(self)
            }
        })*
        $(impl<M: MapMut> MapMut for $unique {
            #[inline(always)]
            fn itself_mut(&mut self) -> &mut M::Itself {
                M::itself_mut(self)
            }
        })*
    };
}
pointers!(&M, &mut M, Box<M>, std::rc::Rc<M>, std::sync::Arc<M>; &mut M, Box<M>);

/// What a search or a step of an iterator has found.
pub type Found<'m, K, V> = Option<(&'m K, &'m V)>;

#[inline(always)]
pub fn itself<M: Map>(map: &M) -> &M::Itself {
    map.itself()
}

#[inline(always)]
pub fn find<'m, M: Search<Query>, Query: ?Sized>(map: &'m M, query: &Query) -> Found<'m, M::Key, M::Value> {
    map.search(query)
}

/// The same, with the panic of `map[query]`.
#[inline(always)]
#[track_caller]
pub fn index<'m, M: Search<Query>, Query: ?Sized>(map: &'m M, query: &Query) -> Found<'m, M::Key, M::Value> {
    Some(map.search(query).expect("no entry found for key"))
}

#[inline(always)]
pub fn is_found<K, V>(found: Found<K, V>) -> bool {
    found.is_some()
}

#[inline(always)]
pub fn found_key<'m, K, V>(found: Found<'m, K, V>) -> &'m K {
    crate::protocol::held(found).0
}

#[inline(always)]
pub fn found_value<'m, K, V>(found: Found<'m, K, V>) -> &'m V {
    crate::protocol::held(found).1
}

/// A copy of the key that has been found.
#[inline(always)]
pub fn copied_key<K: Clone, V>(found: Found<K, V>) -> K {
    found_key(found).clone()
}

/// A key that the user has given, with its type.
#[inline(always)]
pub fn given_key<M: Map>(_: &M, key: M::Key) -> M::Key {
    key
}

#[diagnostic::on_unimplemented(
    message = "the key of a map holds differentiated values, whose derivatives would be lost",
    note = "make the key of `stop_gradient(..)`, and keep the float in the value"
)]
pub trait KeyHoldsNoFloats {}

#[diagnostic::do_not_recommend]
impl KeyHoldsNoFloats for Yes {}

#[inline(always)]
pub fn expect_constant_key<Floatless: KeyHoldsNoFloats>(_: Key<Floatless>) {}

#[inline(always)]
pub fn name<M: Named>(_: &M, key: &M::Key) -> Name {
    M::name(key)
}

/// The same where the keys are borrowed texts.
#[inline(always)]
pub fn name_of_text<M: Map<Key: Deref<Target: AsRef<str>>>>(_: &M, key: &M::Key) -> Name {
    Name::of_text((**key).as_ref())
}

/// The key of the shadow of a map whose keys are borrowed, and which is thus not `Differentiable`.
#[inline(always)]
pub fn shadow_key<M: Map<Value: Differentiable>, D: Directions>(
    _: D,
    _: &M,
) -> Key<MapShadow<Wide<Tan<M::Value>, D>>> {
    key()
}

#[inline(always)]
pub fn has<M: Search<<M as Map>::Key>>(map: &M, key: &M::Key) -> bool {
    map.search(key).is_some()
}

#[inline(always)]
pub fn default_value<M: Map<Value: Default>>(_: &M) -> M::Value {
    M::Value::default()
}

#[inline(always)]
pub fn value<'m, M: Map<Itself: Search<<M as Map>::Key>>>(
    map: &'m M,
    key: &M::Key,
) -> &'m <M::Itself as Map>::Value {
    found_value(map.itself().search(key))
}

#[inline(always)]
pub fn value_mut<'m, M>(map: &'m mut M, key: &M::Key) -> &'m mut <M::Itself as Map>::Value
where
    M: MapMut<Itself: Search<<M as Map>::Key>>,
{
    crate::protocol::held(map.itself_mut().search_mut(key))
}

#[inline(always)]
pub fn entries<'m, M>(map: &'m M) -> <&'m M as IntoIterator>::IntoIter
where
    &'m M: IntoIterator,
{
    map.into_iter()
}

#[inline(always)]
pub fn range<K: Borrow<Query> + Ord, V, Query: Ord + ?Sized>(
    map: &BTreeMap<K, V>,
    range: impl RangeBounds<Query>,
) -> std::collections::btree_map::Range<'_, K, V> {
    map.range(range)
}

/// The entries that `split_off` takes.
#[inline(always)]
pub fn entries_from<'m, K: Borrow<Query> + Ord, V, Query: Ord + ?Sized>(
    map: &'m BTreeMap<K, V>,
    first: &Query,
) -> std::collections::btree_map::Range<'m, K, V> {
    map.range::<Query, _>((Bound::Included(first), Bound::Unbounded))
}

#[inline(always)]
pub fn next_entry<I: Iterator>(entries: &mut I) -> Option<I::Item> {
    entries.next()
}

#[inline(always)]
pub fn last_entry<I: DoubleEndedIterator>(entries: &mut I) -> Option<I::Item> {
    entries.next_back()
}

pub fn left(entries: &(impl Iterator + Clone)) -> usize {
    match entries.size_hint() {
        (least, Some(most)) if least == most => least,
        _ => entries.clone().count(),
    }
}

/// Copies of the keys, for code that changes the map as it goes.
pub fn copied_keys<'m, K: Clone + 'm, V: 'm>(entries: impl Iterator<Item = (&'m K, &'m V)>) -> Vec<K> {
    entries.map(|(key, _)| key.clone()).collect()
}

/// Stands for a map whose keys are borrowed. Only one with `'static` keys is `Differentiable`, which method
/// resolution cannot tell, so generated code asks nothing of the map itself.
pub struct WithBorrowedKeys;

macro_rules! with_borrowed_keys {
    ($([$($generics:tt)*] $map:ty;)*) => {$(
        impl<K: ?Sized, V, $($generics)*> Key<$map> {
            #[inline(always)]
            pub fn __unless_keys_borrow(self) -> Key<WithBorrowedKeys> {
                key()
            }
        }
    )*};
}
with_borrowed_keys! {
    [S] HashMap<&K, V, S>;
    [S] &HashMap<&K, V, S>;
    [Rest, S] HashMap<(&K, Rest), V, S>;
    [] BTreeMap<&K, V>;
    [] &BTreeMap<&K, V>;
    [Rest] BTreeMap<(&K, Rest), V>;
}

pub trait OwnedKeys: Sized {
    #[inline(always)]
    fn __unless_keys_borrow(self) -> Self {
        self
    }
}
impl<T: ?Sized> OwnedKeys for Key<T> {}
