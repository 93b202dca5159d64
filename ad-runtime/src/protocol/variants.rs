//! `Option`, `Result` and arrays, where the macro cannot tell which a value is.

use super::array_of;
use crate::buffers::recycle;
use crate::tangent::{Shadow, Zero, cast, zero};

/// `Option` or `Result`, where the macro cannot tell which.
#[diagnostic::on_unimplemented(
    message = "this method is differentiated on `Option`, `Result` and iterators made in this function, but `{Self}` is none of those",
    note = "for a method of your own with a standard name, call it as `Type::method(..)`"
)]
pub trait Fallible {
    type Value;
    fn __value(&self) -> Option<&Self::Value>;
    fn __value_mut(&mut self) -> Option<&mut Self::Value>;
    fn __into_value(self) -> Option<Self::Value>;
}
impl<T> Fallible for Option<T> {
    type Value = T;
    #[inline(always)]
    fn __value(&self) -> Option<&T> {
        self.as_ref()
    }
    #[inline(always)]
    fn __value_mut(&mut self) -> Option<&mut T> {
        self.as_mut()
    }
    #[inline(always)]
    fn __into_value(self) -> Self {
        self
    }
}
impl<T, E> Fallible for Result<T, E> {
    type Value = T;
    #[inline(always)]
    fn __value(&self) -> Option<&T> {
        self.as_ref().ok()
    }
    #[inline(always)]
    fn __value_mut(&mut self) -> Option<&mut T> {
        self.as_mut().ok()
    }
    #[inline(always)]
    fn __into_value(self) -> Option<T> {
        self.ok()
    }
}

impl<F: Fallible + Clone> Fallible for &F {
    type Value = F::Value;
    #[inline(always)]
    fn __value(&self) -> Option<&F::Value> {
        F::__value(self)
    }
    fn __value_mut(&mut self) -> Option<&mut F::Value> {
        unreachable!("nothing is written through a shared reference")
    }
    #[inline(always)]
    fn __into_value(self) -> Option<F::Value> {
        F::__into_value(self.clone())
    }
}

/// What `?` and `and_then` make of a value that has no payload.
pub trait FailsAs<Other> {
    fn failure(self) -> Other;
}
impl<T, U> FailsAs<Option<U>> for Option<T> {
    #[inline(always)]
    fn failure(self) -> Option<U> {
        None
    }
}
impl<T, U, E, F: From<E>> FailsAs<Result<U, F>> for Result<T, E> {
    #[inline(always)]
    fn failure(self) -> Result<U, F> {
        Err(super::held(self.err()).into())
    }
}

/// What `map` gives back in the same shape.
#[diagnostic::on_unimplemented(
    message = "`map` on `{Self}` has no derivative",
    note = "it is differentiated on arrays, `Option`, `Result`, and iterators that are built in this function",
    note = "for a method of your own, call it as `Type::map(..)`"
)]
pub trait Mappable {
    type Item;
    type Mapped<U>;
    fn items(&self) -> &[Self::Item];
    fn with_items<U>(self, items: Vec<U>) -> Self::Mapped<U>;
}
impl<T, const N: usize> Mappable for [T; N] {
    type Item = T;
    type Mapped<U> = [U; N];
    fn items(&self) -> &[T] {
        self
    }
    fn with_items<U>(self, items: Vec<U>) -> [U; N] {
        array_of(items)
    }
}
impl<T> Mappable for Option<T> {
    type Item = T;
    type Mapped<U> = Option<U>;
    fn items(&self) -> &[T] {
        self.as_slice()
    }
    fn with_items<U>(self, mut items: Vec<U>) -> Option<U> {
        let item = items.pop();
        recycle(items);
        item
    }
}
impl<T, E> Mappable for Result<T, E> {
    type Item = T;
    type Mapped<U> = Result<U, E>;
    fn items(&self) -> &[T] {
        self.as_ref().map_or(&[], std::slice::from_ref)
    }
    fn with_items<U>(self, mut items: Vec<U>) -> Result<U, E> {
        let item = items.pop();
        recycle(items);
        self.map(|_| super::held(item))
    }
}
impl<M: Mappable + Copy> Mappable for &M {
    type Item = M::Item;
    type Mapped<U> = M::Mapped<U>;
    fn items(&self) -> &[M::Item] {
        M::items(self)
    }
    fn with_items<U>(self, items: Vec<U>) -> M::Mapped<U> {
        M::with_items(*self, items)
    }
}

#[inline(always)]
pub fn mapped_len(source: &impl Mappable) -> usize {
    source.items().len()
}

/// The shadow of one of those types, whose error passes through `map` and `?`.
#[diagnostic::on_unimplemented(message = "the derivatives of these elements cannot be found in `{Self}`")]
pub trait HasError: Shadow {
    fn into_error<Error: Shadow>(self) -> Error {
        zero()
    }
    fn from_error_of(_: impl HasError) -> Self {
        zero()
    }
}
impl HasError for Zero {}
impl<S: Shadow> HasError for Option<S> {}
impl<S: Shadow, const N: usize> HasError for [S; N] {}
impl<S: Shadow, E: Shadow> HasError for Result<S, E> {
    fn into_error<Error: Shadow>(self) -> Error {
        self.err().map_or_else(zero, cast)
    }
    fn from_error_of(other: impl HasError) -> Self {
        Err(other.into_error())
    }
}
