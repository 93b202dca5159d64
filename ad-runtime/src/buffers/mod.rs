//! The `Vec`s of generated code, whose storage comes from a pool and goes back to it.

mod deque;
#[cfg_attr(bare, path = "no_idle.rs")]
pub(crate) mod idle;
mod pages;
mod pool;
mod same;

pub use deque::Deque;
pub use pages::prefer_huge_pages;
pub(crate) use pool::release;
pub use pool::{recycle, vec_with_room};
pub use same::{same_slice, same_slice_mut};

use std::ops::{Deref, DerefMut};

/// Makes room for `len` items in all.
#[inline(always)]
pub fn reserve<T>(items: &mut Vec<T>, len: usize) {
    #[cold]
    #[inline(never)]
    fn relocate<T>(items: &mut Vec<T>, len: usize) {
        let mut larger = vec_with_room(len);
        larger.append(items);
        recycle(std::mem::replace(items, larger));
    }
    if items.capacity() < len {
        relocate(items, len);
    }
}

#[inline(always)]
pub fn collected<T>(items: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    let mut collected = vec_with_room(items.len());
    collected.extend(items);
    collected
}

/// `vec![a, b, c]`.
#[inline(always)]
pub fn vec_of<T, const N: usize>(items: [T; N]) -> Vec<T> {
    collected(items.into_iter())
}

/// `vec![item; len]`.
#[inline(always)]
pub fn repeated<T: Clone>(item: T, len: usize) -> Vec<T> {
    let mut items = vec_with_room(len);
    items.resize(len, item);
    items
}

/// `vec![row; len]`.
#[inline]
pub fn repeated_rows<T: Clone>(row: Vec<T>, len: usize) -> Vec<Vec<T>> {
    let rows = collected((0..len).map(|_| to_vec(&row)));
    recycle(row);
    rows
}

#[inline(always)]
pub fn to_vec<T: Clone>(items: &[T]) -> Vec<T> {
    let mut copy = vec_with_room(items.len());
    copy.extend_from_slice(items);
    copy
}

/// A `Vec` that recycles itself.
pub struct Buffer<T>(Vec<T>);

impl<T> Buffer<T> {
    #[inline(always)]
    pub fn collect(items: impl ExactSizeIterator<Item = T>) -> Self {
        Self(collected(items))
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        let len = self.len() + 1;
        reserve(self, len);
        self.0.push(item);
    }
}

impl<T> Default for Buffer<T> {
    #[inline(always)]
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone> Clone for Buffer<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self(to_vec(self))
    }
}

impl<T> Drop for Buffer<T> {
    #[inline]
    fn drop(&mut self) {
        recycle(std::mem::take(&mut self.0));
    }
}

impl<T> Deref for Buffer<T> {
    type Target = Vec<T>;

    #[inline(always)]
    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}
