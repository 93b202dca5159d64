//! Side tables that are indexed by a value, a variable or a region.
//!
//! Users' builds run the compiler unoptimised, where a `HashMap` takes about a thousand instructions to look
//! up a key. These take a tenth of that, and start as zeroed memory, so an empty one is cheap too.

use super::{Origin, RegionId};
use la_arena::Idx;
use std::marker::PhantomData;
use std::ops::Index;

/// An id whose numbers are dense.
pub trait Key: Copy {
    fn number(self) -> usize;
}

impl<T> Key for Idx<T> {
    #[inline(always)]
    fn number(self) -> usize {
        self.into_raw().into_u32() as usize
    }
}

impl Key for RegionId {
    #[inline(always)]
    fn number(self) -> usize {
        self.0 as usize
    }
}

impl Key for Origin {
    #[inline(always)]
    fn number(self) -> usize {
        match self {
            Self::Value(value) => 2 * value.number(),
            Self::Var(var) => 2 * var.number() + 1,
        }
    }
}

#[derive(Clone)]
pub struct Table<K, V> {
    /// For each key's number, one more than its position in `entries`, or else zero.
    slots: Vec<u32>,
    entries: Vec<V>,
    key: PhantomData<K>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { slots: Vec::new(), entries: Vec::new(), key: PhantomData }
    }
}

/// `slots`, with zeros added to make `number` an index.
fn reaching<T: Copy + Default>(slots: &mut Vec<T>, number: usize) -> &mut [T] {
    if number >= slots.len() {
        let mut longer = vec![T::default(); 2 * number + 1];
        longer[..slots.len()].copy_from_slice(slots);
        *slots = longer;
    }
    slots
}

impl<K: Key, V> Table<K, V> {
    #[inline(always)]
    fn position(&self, key: K) -> Option<usize> {
        let slots = self.slots.as_slice();
        let number = key.number();
        if number < slots.len() && slots[number] != 0 { Some(slots[number] as usize - 1) } else { None }
    }

    pub fn contains(&self, key: K) -> bool {
        self.position(key).is_some()
    }

    pub fn get(&self, key: K) -> Option<&V> {
        let at = self.position(key)?;
        Some(&self.entries.as_slice()[at])
    }

    pub fn get_mut(&mut self, key: K) -> Option<&mut V> {
        let at = self.position(key)?;
        Some(&mut self.entries.as_mut_slice()[at])
    }

    pub fn insert(&mut self, key: K, value: V) {
        if let Some(at) = self.position(key) {
            self.entries[at] = value;
        } else {
            self.entries.push(value);
            reaching(&mut self.slots, key.number())[key.number()] = self.entries.len() as u32;
        }
    }

    /// The entry of `key`, which starts as the default.
    pub fn entry(&mut self, key: K) -> &mut V
    where
        V: Default,
    {
        if !self.contains(key) {
            self.insert(key, V::default());
        }
        self.get_mut(key).expect("it has been inserted")
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

impl<K: Key, V> Index<K> for Table<K, V> {
    type Output = V;

    #[track_caller]
    fn index(&self, key: K) -> &V {
        self.get(key).expect("the table has this key")
    }
}

impl<K: Key, V> Extend<(K, V)> for Table<K, V> {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        for (key, value) in entries {
            self.insert(key, value);
        }
    }
}

#[derive(Clone)]
pub struct Set<K> {
    members: Vec<bool>,
    key: PhantomData<K>,
}

impl<K> Default for Set<K> {
    fn default() -> Self {
        Self { members: Vec::new(), key: PhantomData }
    }
}

impl<K: Key> Set<K> {
    pub fn contains(&self, key: K) -> bool {
        let members = self.members.as_slice();
        let number = key.number();
        number < members.len() && members[number]
    }

    /// Whether it is new.
    pub fn insert(&mut self, key: K) -> bool {
        let number = key.number();
        !std::mem::replace(&mut reaching(&mut self.members, number)[number], true)
    }
}

impl<K: Key> Extend<K> for Set<K> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        for key in keys {
            self.insert(key);
        }
    }
}
