//! `HashMap` and `BTreeMap`, whose tangents are maps with the same keys.

use super::{Audit, Differentiable, Directions, Leaf, Mismatch, Shadow, Tangential};
use super::{Untracked, Wide, Zero, zero};
use crate::tape::Log;
use crate::tape::names::{MapKey, Name, NameHasher, Sorted};
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, Hash};

/// The shadow of a map. A key that it lacks reads as zero: see "Lazy shadows".
#[derive(Clone)]
pub struct MapShadow<S> {
    hashed: HashMap<Name, S, BuildHasherDefault<NameHasher>>,
    sorted: BTreeMap<Sorted, S>,
}

impl<S: Shadow> MapShadow<S> {
    #[inline]
    fn get(&self, name: &Name) -> Option<&S> {
        if let Name::Sorted(key) = name { self.sorted.get(key) } else { self.hashed.get(name) }
    }

    #[inline]
    fn room_for(&mut self, name: Name) -> &mut S {
        match name {
            Name::Sorted(key) => self.sorted.entry(key).or_insert_with(zero),
            name => self.hashed.entry(name).or_insert_with(zero),
        }
    }

    /// Puts `new` under `name`, and gives what was there.
    #[inline]
    pub fn exchange(&mut self, name: &Name, new: Option<S>) -> Option<S> {
        match (name, new) {
            (Name::Sorted(key), Some(new)) => self.sorted.insert(key.clone(), new),
            (Name::Sorted(key), None) => self.sorted.remove(key),
            (_, Some(new)) => self.hashed.insert(name.clone(), new),
            (_, None) => self.hashed.remove(name),
        }
    }

    fn len(&self) -> usize {
        self.hashed.len() + self.sorted.len()
    }

    fn values(&self) -> impl Iterator<Item = &S> {
        self.hashed.values().chain(self.sorted.values())
    }

    /// [`Tangential::gather`], for the entries of a tangent.
    fn gather_into<'a, T: Tangential<Wide<D> = S>, D: Directions>(
        &self,
        entries: impl Iterator<Item = (Name, &'a mut T)>,
        at: usize,
    ) {
        let mut found = 0;
        for (name, tangent) in entries {
            let Some(from) = self.get(&name) else { continue };
            tangent.gather::<D>(from, at);
            found += usize::from(!from.is_zero_shadow());
        }
        assert!(
            found == self.values().filter(|from| !from.is_zero_shadow()).count(),
            "the function gave a map behind `&mut` a key that its tangent lacks; put that key in both \
             beforehand, or return the map"
        );
    }
}

impl<S: Shadow> Shadow for MapShadow<S> {
    crate::__unboxed!();
    type Inert = S::Inert;
    type Narrow = BTreeMap<(), S::Narrow>;

    #[inline]
    fn shapeless() -> Self {
        Self { hashed: HashMap::default(), sorted: BTreeMap::new() }
    }

    fn add_scaled_shadow(&mut self, other: &Self, scale: f64) {
        for (name, term) in &other.hashed {
            self.room_for(name.clone()).add_scaled_shadow(term, scale);
        }
        for (key, term) in &other.sorted {
            self.room_for(Name::Sorted(key.clone())).add_scaled_shadow(term, scale);
        }
    }

    /// It takes as long as the smaller of the two is, and so no time where a shadow only moves.
    fn add_shadow(&mut self, mut other: Self) {
        if self.len() < other.len() {
            std::mem::swap(self, &mut other);
        }
        let sorted = other.sorted.into_iter().map(|(key, term)| (Name::Sorted(key), term));
        for (name, term) in other.hashed.into_iter().chain(sorted) {
            self.room_for(name).add_shadow(term);
        }
    }

    fn is_zero_shadow(&self) -> bool {
        self.values().all(S::is_zero_shadow)
    }
}

/// The shadow of something with named entries.
#[diagnostic::on_unimplemented(
    message = "the derivatives of these entries cannot be found in `{Self}`",
    note = "differentiated entries belong in a `HashMap` or a `BTreeMap`"
)]
pub trait Entries {
    type Value: Shadow;
    fn entry(&self, name: &Name) -> Option<&Self::Value>;
    fn entry_mut(&mut self, name: &Name) -> &mut Self::Value;
}

impl<S: Shadow> Entries for MapShadow<S> {
    type Value = S::Core;
    #[inline]
    fn entry(&self, name: &Name) -> Option<&S::Core> {
        self.get(name).map(S::unboxed)
    }
    #[inline]
    fn entry_mut(&mut self, name: &Name) -> &mut S::Core {
        self.room_for(name.clone()).unboxed_mut()
    }
}

macro_rules! inert {
    ($($inert:ident)*) => {$(
        impl Entries for $inert {
            type Value = Self;
            #[inline(always)]
            fn entry(&self, _: &Name) -> Option<&Self> {
                None
            }
            #[inline(always)]
            fn entry_mut(&mut self, _: &Name) -> &mut Self {
                self
            }
        }
    )*};
}
inert!(Zero Untracked);

#[inline(always)]
pub fn named<'a, S: Entries>(of: Option<&'a S>, name: &Name) -> Option<&'a S::Value> {
    of?.entry(name)
}

#[inline(always)]
pub fn named_mut<'a, S: Entries>(of: &'a mut S, name: &Name) -> &'a mut S::Value {
    of.entry_mut(name)
}

/// The members that the two maps share.
macro_rules! members {
    () => {
        fn zero_tangent(&self) -> Self::Tangent {
            self.iter().map(|(key, value)| (key.clone(), value.zero_tangent())).collect()
        }
        fn __mismatch(&self, tangent: &Self::Tangent) -> Option<Mismatch> {
            if self.len() != tangent.len() {
                return Some(Mismatch::keys());
            }
            self.iter().find_map(|(key, value)| {
                tangent.get(key).map_or(Some(Mismatch::keys()), |it| Mismatch::of_entry(value, it))
            })
        }
        fn check_for_autodiff<Asked: Audit>() {
            V::check_for_autodiff::<Asked>();
        }
    };
}

macro_rules! tangential {
    ($map:ident, $name:ident, $($bound:tt)*) => {
        impl<K: MapKey + $($bound)*, T: Tangential> Tangential for $map<K, T> {
            type Wide<D: Directions> = MapShadow<Wide<T, D>>;
            type Floatless = T::Floatless;
            fn blank() -> Self {
                Self::new()
            }
            fn spread<D: Directions>(&self, to: &mut Self::Wide<D>, at: usize) {
                self.iter().for_each(|(key, tangent)| tangent.spread::<D>(to.room_for(Name::$name(key)), at));
            }
            fn gather<D: Directions>(&mut self, from: &Self::Wide<D>, at: usize) {
                from.gather_into::<T, D>(self.iter_mut().map(|(key, it)| (Name::$name(key), it)), at);
            }
        }
    };
}
tangential!(HashMap, of_hashed, Hash + Eq);
tangential!(BTreeMap, of_sorted, Ord);

/// The values, in an order that does not depend on the hasher.
fn in_order<'a, K: MapKey + Hash + Eq, V>(
    entries: impl Iterator<Item = (&'a K, V)>,
) -> impl Iterator<Item = V> {
    let mut entries: Vec<_> = entries.collect();
    entries.sort_unstable_by(|a, b| Name::compare_hashed(a.0, b.0));
    entries.into_iter().map(|(_, value)| value)
}

impl<K, V, S> Differentiable for HashMap<K, V, S>
where
    K: MapKey + Hash + Eq,
    V: Differentiable,
    S: BuildHasher + Clone + 'static,
{
    type Tangent = HashMap<K, V::Tangent>;
    members!();
    fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
        in_order(self.iter()).for_each(|value| value.__each_float(visitor));
    }
    fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        in_order(self.iter_mut()).for_each(|value| value.__map_floats(map));
    }
    fn __duplicate<Asked: Audit>(&self) -> Self {
        let mut copy = Self::with_capacity_and_hasher(self.capacity(), self.hasher().clone());
        copy.extend(self.iter().map(|(key, value)| (key.clone(), value.__duplicate::<Asked>())));
        copy
    }
    /// A second run has to meet the entries in the order of the first, and only a clone keeps that.
    fn __save(&self, log: &mut Log) {
        match V::__cloned_map::<K, S>() {
            Some((save, _)) => save(self, log),
            None if self.is_empty() => log.save_clone(&(self.capacity(), self.hasher().clone())),
            None => log.fail(),
        }
    }
    fn __restore(log: &mut Log) -> Self {
        if let Some((_, restore)) = V::__cloned_map::<K, S>() {
            return restore(log);
        }
        let (capacity, hasher) = log.restore_clone();
        Self::with_capacity_and_hasher(capacity, hasher)
    }
}

/// How a checkpoint writes down a `HashMap` of a type that is `Clone`, and reads it again.
pub type ClonedMap<K, V, S> = (fn(&HashMap<K, V, S>, &mut Log), fn(&mut Log) -> HashMap<K, V, S>);

impl<K: MapKey + Ord, V: Differentiable> Differentiable for BTreeMap<K, V> {
    type Tangent = BTreeMap<K, V::Tangent>;
    members!();
    fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
        self.values().for_each(|value| value.__each_float(visitor));
    }
    fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        self.values_mut().for_each(|value| value.__map_floats(map));
    }
    fn __duplicate<Asked: Audit>(&self) -> Self {
        self.iter().map(|(key, value)| (key.clone(), value.__duplicate::<Asked>())).collect()
    }
    fn __save(&self, log: &mut Log) {
        log.save_clone(&self.keys().cloned().collect::<Vec<_>>());
        self.values().for_each(|value| value.__save(log));
    }
    fn __restore(log: &mut Log) -> Self {
        log.restore_clone::<Vec<K>>().into_iter().map(|key| (key, V::__restore(log))).collect()
    }
}
