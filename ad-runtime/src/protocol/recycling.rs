//! Takes the storage of a value from the pool and gives it back, where its type turns out to allow that.

use super::Key;
use crate::buffers::{recycle, to_vec};
use crate::tangent::Differentiable;

impl<T: Clone> Key<Vec<T>> {
    /// `clone`, where the type turns out to be a `Vec`.
    #[inline(always)]
    #[allow(clippy::ptr_arg, reason = "the argument is whatever the key stands for")]
    pub fn __pooled_clone(self, items: &Vec<T>) -> Option<Vec<T>> {
        Some(to_vec(items))
    }
}

impl<T: Differentiable> Key<T> {
    /// Drops a value, and recycles the `Vec`s in it.
    #[inline(always)]
    pub fn __retire(self, mut value: T) {
        value.__recycle();
    }

    /// The same for a value that is about to be overwritten.
    #[inline(always)]
    pub fn __recycle_in(self, place: &mut T) {
        place.__recycle();
    }
}

/// Unlike the method of `Option`, this gives the result its type at once.
#[inline(always)]
pub fn or_else<T>(pooled: Option<T>, clone: impl FnOnce() -> T) -> T {
    pooled.unwrap_or_else(clone)
}

/// Takes over where the inherent methods do not apply.
pub trait Unpooled<T: ?Sized>: Sized {
    #[inline(always)]
    fn __pooled_clone<Clone>(self, _: &T) -> Option<Clone> {
        None
    }

    #[inline(always)]
    fn __recycle_in(self, _: &mut T) {}

    #[inline(always)]
    fn __retire(self, _: T)
    where
        T: Sized,
    {
    }
}

impl<T: ?Sized> Unpooled<T> for Key<T> {}

/// What `eval_into` can write to.
pub trait Refill {
    /// Takes the contents of `new`, and keeps its own storage.
    fn refill(&mut self, new: Self);
}

impl<T: Differentiable> Refill for Vec<T> {
    #[inline]
    fn refill(&mut self, mut new: Self) {
        self.iter_mut().for_each(T::__recycle);
        self.clear();
        self.append(&mut new);
        recycle(new);
    }
}

impl<T: Differentiable, const N: usize> Refill for [T; N] {
    #[inline]
    fn refill(&mut self, new: Self) {
        std::mem::replace(self, new).__recycle();
    }
}
