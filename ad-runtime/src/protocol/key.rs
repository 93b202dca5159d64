//! Carries a type that the macro cannot name from the forward sweep to the reverse sweep.

use crate::tangent::{Differentiable, Directions, Real, Shadow, ShadowOf, SlopeOf, Untracked, Wide, zero};
use std::marker::PhantomData;

/// A zero-sized stand-in for `T`, which rustc infers. It is covariant, so it holds no borrow.
pub struct Key<T: ?Sized>(PhantomData<fn() -> *const T>);

/// A key, in the signatures that rustc quotes in errors.
pub type TypeOf<T> = Key<T>;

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

impl<T: ?Sized> Key<T> {
    #[inline(always)]
    pub fn is(self, _: Self) {}
}

impl<T> Key<T> {
    /// `value`, which has to be a `T`.
    #[inline(always)]
    pub fn of(self, value: T) -> T {
        value
    }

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
pub fn shadow_key<T: Differentiable, D: Directions>(_: D, _: &T) -> Key<ShadowOf<T, D>> {
    key()
}

/// The key of the shadow of a shadow.
#[inline(always)]
pub fn second_key<S: Shadow, D: Directions>(_: D, _: &S) -> Key<<Wide<S::Narrow, D> as Shadow>::Core> {
    key()
}

/// The key of the derivative of a float.
#[inline(always)]
pub fn slope_key<F: Real, D: Directions>(_: D, _: Key<F>) -> Key<SlopeOf<F, D>> {
    key()
}

impl<T: Differentiable> Key<T> {
    /// The key of the shadow of a value that may hold derivatives.
    #[inline(always)]
    pub fn __shadow<D: Directions>(self, _: D) -> Key<ShadowOf<T, D>> {
        key()
    }
}

/// Takes over where the inherent method's bound fails, as for a generator or a skipped field.
pub trait UntrackedKey: Sized {
    #[inline(always)]
    fn __shadow(self, _: impl Directions) -> Key<Untracked> {
        key()
    }
}
impl<T: ?Sized> UntrackedKey for Key<T> {}
