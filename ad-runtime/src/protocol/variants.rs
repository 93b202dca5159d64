//! `Option`, `Result` and arrays, where the macro cannot tell which a value is.

use super::array_of;
use crate::buffers::{Deque, recycle, to_vec};
use crate::tangent::{Shadow, Untracked, Zero, cast, zero};

/// `Option` or `Result`, where the macro cannot tell which.
#[diagnostic::on_unimplemented(
    message = "this method is differentiated on `Option`, `Result` and iterators made in this function, but \
               `{Self}` is none of those",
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

/// Names the error of a `Result` that is written through an alias.
pub trait Failing {
    type Error;
}
impl<T, E> Failing for Result<T, E> {
    type Error = E;
}

/// What `map` gives back in the same shape.
#[diagnostic::on_unimplemented(
    message = "`map` on `{Self}` has no derivative",
    note = "it is differentiated on arrays and matrices, `Option`, `Result`, and iterators that are built \
            in this function",
    note = "for a method of your own, call it as `Type::map(..)`"
)]
pub trait Mappable {
    type Item;

    fn mapped_len(&self) -> usize;
    fn items(&self) -> Vec<Self::Item>
    where
        Self::Item: Clone;

    /// The swaps that put `items` in the order in which `map` visits them.
    #[inline(always)]
    fn mapping_swaps(&self) -> Vec<usize> {
        Vec::new()
    }
}

/// The result of `map`, from what its closure gave.
pub trait WithItems<U> {
    type Mapped;

    fn with_items(self, items: Vec<U>) -> Self::Mapped;
}

/// Takes its last item out of a `Vec` that has at most one.
fn only<U>(mut items: Vec<U>) -> Option<U> {
    let item = items.pop();
    recycle(items);
    item
}

macro_rules! mappable {
    ($(
        [$($generics:tt)*] $source:ty => $mapped:ty: |$this:ident, $items:ident| $slice:expr, $rebuilt:expr;
    )*) => {$(
        mappable!(@items [$($generics)*] $source, $this, $slice);
        mappable!(@items [$($generics)*] &$source, $this, $slice);

        impl<T, U, $($generics)*> WithItems<U> for $source {
            type Mapped = $mapped;

            #[allow(unused_variables)]
            fn with_items(self, $items: Vec<U>) -> $mapped {
                let $this = self;
                $rebuilt
            }
        }

        impl<T, U, $($generics)*> WithItems<U> for &$source
        where
            $source: Copy,
        {
            type Mapped = $mapped;

            fn with_items(self, items: Vec<U>) -> $mapped {
                (*self).with_items(items)
            }
        }
    )*};
    (@items [$($generics:tt)*] $source:ty, $this:ident, $slice:expr) => {
        impl<T, $($generics)*> MappedByValue for $source {}

        impl<T, $($generics)*> Mappable for $source {
            type Item = T;

            fn mapped_len(&self) -> usize {
                let $this = self;
                <[T]>::len($slice)
            }

            fn items(&self) -> Vec<T>
            where
                T: Clone,
            {
                let $this = self;
                to_vec($slice)
            }
        }
    };
}

mappable! {
    [const N: usize] [T; N] => [U; N]: |array, items| &array[..], array_of(items);
    [] Option<T> => Option<U>: |option, items| option.as_slice(), only(items);
    [E] Result<T, E> => Result<U, E>:
        |result, items| result.as_ref().map_or(&[], std::slice::from_ref),
        result.map(|_| super::held(only(items)));
}

#[inline(always)]
pub fn mapped_len(source: &impl Mappable) -> usize {
    source.mapped_len()
}

#[inline(always)]
pub fn mapping_swaps(source: &impl Mappable) -> Vec<usize> {
    source.mapping_swaps()
}

/// `source.__mapped()` moves or borrows as `source.map(..)` would, by the same method resolution.
pub trait MappedByValue: Sized {
    #[inline(always)]
    fn __mapped(self) -> Self {
        self
    }
}

pub trait MappedInPlace {
    #[inline(always)]
    fn __mapped(&self) -> &Self {
        self
    }
}

/// Answers last, so that [`Mappable`] can say what is wrong.
pub trait Unmappable {
    fn __mapped(&mut self) -> &mut Self {
        self
    }
}

impl<T: ?Sized> Unmappable for T {}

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
impl HasError for Untracked {}
impl<S: Shadow> HasError for Deque<S> {}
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
