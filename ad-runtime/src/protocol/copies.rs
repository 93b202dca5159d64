//! Copies for the places where a function moves a value and its derivative cannot.
//!
//! A caller cannot tell that a method takes `self` by value, so it lends it. And the derivative turns an
//! early exit into a flag, behind which rustc cannot see that a moved value is not used again. A type that is
//! `Clone` is cloned there, and any other is copied field by field.

use super::{Elements, Key, key};
use crate::tangent::{
    Audit, Differentiable, Duplicating, derive_clone_since_a_derivative_copies_what_is_moved,
};
use std::collections::VecDeque;

impl<T: Clone> Key<T> {
    #[inline(always)]
    pub fn __copy(self, value: &T) -> T {
        value.clone()
    }

    /// The same for a skipped field, whose type may be any.
    #[inline(always)]
    pub fn __copy_skipped<A: Audit>(self, value: &T) -> T {
        value.clone()
    }

    /// The key of the type whose `Clone` has made a copy.
    #[inline(always)]
    pub fn __if_clone(self) -> Self {
        self
    }
}

impl<S: Elements> Key<S> {
    /// What `into_iter` yields after `at` others.
    #[inline(always)]
    pub fn __element(self, items: &S, at: usize) -> S::Element {
        items.element(at)
    }
}

/// Takes over where a type is not `Clone`.
pub trait NotClone<T: ?Sized>: Sized {
    #[inline(always)]
    fn __copy(self, value: &T) -> T
    where
        T: Duplicable,
    {
        value.duplicate()
    }

    fn __copy_skipped<A: Audit>(self, _: &T) -> T
    where
        T: Sized,
    {
        const { derive_clone_since_a_derivative_copies_what_is_moved::<A>(true) };
        unreachable!("this is not instantiated")
    }

    #[inline(always)]
    fn __if_clone(self) -> Key<()> {
        key()
    }

    #[inline(always)]
    fn __element(self, items: &T, at: usize) -> T::Element
    where
        T: DuplicableElements,
    {
        items.duplicate_at(at)
    }
}

impl<T: ?Sized> NotClone<T> for Key<T> {}

#[diagnostic::on_unimplemented(
    message = "the derivative needs a copy of this `{Self}`, which the function moves",
    note = "derive `Clone` or `Differentiable` for it"
)]
pub trait Duplicable: Sized {
    fn duplicate(&self) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Differentiable> Duplicable for T {
    #[inline(always)]
    fn duplicate(&self) -> T {
        self.__duplicate::<Duplicating>()
    }
}

#[diagnostic::on_unimplemented(
    message = "iterating over `{Self}` has no derivative",
    note = "call `iter` or `iter_mut` on a slice, an array, a `Vec` or a `VecDeque`; build other iterators \
            in this function"
)]
pub trait DuplicableElements {
    type Element;

    fn duplicate_at(&self, at: usize) -> Self::Element;
}

macro_rules! sequences {
    ($([$($generics:tt)*] $sequence:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Duplicable, $($generics)*> DuplicableElements for $sequence {
            type Element = T;

            #[inline(always)]
            fn duplicate_at(&self, at: usize) -> T {
                self[at].duplicate()
            }
        }
    )*};
}

sequences! {
    [] Vec<T>;
    [] Box<[T]>;
    [] VecDeque<T>;
    [const N: usize] [T; N];
}
