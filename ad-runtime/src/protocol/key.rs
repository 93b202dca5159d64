//! Carries a type that the macro cannot name from the forward sweep to the reverse sweep.

use crate::tangent::{Differentiable, Shadow, ShadowOf, Untracked, zero};
use std::marker::PhantomData;

/// A zero-sized stand-in for `T`, which rustc infers. It is covariant, so it holds no borrow.
pub struct Key<T: ?Sized>(PhantomData<fn() -> *const T>);

impl<T: ?Sized> Clone for Key<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}
impl<T: ?Sized> Copy for Key<T> {}

#[inline(always)]
pub const fn key<T: ?Sized>() -> Key<T> {
    Key(PhantomData)
}

#[inline(always)]
pub fn key_of<T: ?Sized>(_: &T) -> Key<T> {
    key()
}

impl<T> Key<T> {
    /// `value`, which has to be a `T`.
    #[inline(always)]
    pub fn of(self, value: T) -> T {
        value
    }

    #[inline(always)]
    pub fn is(self, _: Self) {}

    #[inline(always)]
    pub fn zero(self) -> T
    where
        T: Shadow,
    {
        zero()
    }
}

/// The key of the shadow of a value that is known to hold derivatives.
#[inline(always)]
pub fn shadow_key<T: Differentiable>(_: &T) -> Key<ShadowOf<T>> {
    key()
}

impl<T: Differentiable> Key<T> {
    /// The key of the shadow of a value that may hold derivatives.
    #[inline(always)]
    pub fn __shadow(self) -> Key<ShadowOf<T>> {
        key()
    }
}

/// Takes over where the inherent method's bound fails, as for a generator or a skipped field.
pub trait UntrackedKey: Sized {
    #[inline(always)]
    fn __shadow(self) -> Key<Untracked> {
        key()
    }
}
impl<T: ?Sized> UntrackedKey for Key<T> {}
