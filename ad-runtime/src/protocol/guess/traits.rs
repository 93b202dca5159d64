//! Whether a method is that of a well-known trait, which the sentinel of Note [Rival methods] cannot tell
//! from a rival: `ComplexFloat` and its like, `Iterator`, and rayon's.

use crate::protocol::{Key, TypeOf, key};
use crate::tangent::{No, Yes};
use std::iter;

/// What the methods of [`OutOfScope`] give.
pub struct NotFound;

/// Answers where `ComplexFloat`, `ComplexField` or `Inv` is not in scope. Their own methods take `self`.
pub trait OutOfScope {
    fn expf(&self, _: f64) -> NotFound {
        NotFound
    }
    fn coshc(&self) -> NotFound {
        NotFound
    }
    fn inv(&self) -> NotFound {
        NotFound
    }
}
impl OutOfScope for f64 {}
impl OutOfScope for Invertible {}

/// It has `Inv`, and no trait of the user's with an `inv`, as a float may.
pub struct Invertible;

impl num_traits::Inv for Invertible {
    type Output = f64;

    fn inv(self) -> f64 {
        1.0
    }
}

pub trait Answer {
    type IsFound;
}
impl Answer for f64 {
    type IsFound = Yes;
}
impl Answer for NotFound {
    type IsFound = No;
}

pub fn is_found<A: Answer>(_: A) -> Key<A::IsFound> {
    key()
}

#[cfg(feature = "num-complex")]
impl<T> Key<num_complex::Complex<T>> {
    pub fn __if_complex<F>(self, flag: Key<F>) -> Key<F> {
        flag
    }
}

/// The runtime has a rule for the method, which comes from a trait and takes `self`.
pub enum FromTrait {}

impl Key<Yes> {
    pub fn __from_trait_or<Builtin>(self, _: Key<Builtin>) -> Key<FromTrait> {
        key()
    }
}

impl Key<No> {
    pub fn __from_trait_or<Builtin>(self, builtin: Key<Builtin>) -> Key<Builtin> {
        builtin
    }
}

#[diagnostic::on_unimplemented(
    message = "`#[autodiff]` took this for the method of `Iterator`, but it is another, which gives a `{Self}`",
    label = "the derivative would be that of the method of `Iterator`",
    note = "give your method another name, and put `#[autodiff]` on it"
)]
pub trait StandardAdaptor {}

macro_rules! standard_adaptors {
    ($($adaptor:ident<$($parameter:ident),*>)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($parameter),*> StandardAdaptor for iter::$adaptor<$($parameter),*> {}
    )*};
}
standard_adaptors! {
    Fuse<I> Copied<I> Cloned<I> Enumerate<I> Rev<I> Skip<I> Take<I> StepBy<I> Cycle<I> Zip<I, J> Chain<I, J>
    Map<I, F> Inspect<I, F> Filter<I, F> FilterMap<I, F> TakeWhile<I, F> SkipWhile<I, F> MapWhile<I, F> Scan<I, S, F>
}
#[diagnostic::do_not_recommend]
impl<I, U: IntoIterator, F> StandardAdaptor for iter::FlatMap<I, U, F> {}
#[diagnostic::do_not_recommend]
impl<I: Iterator<Item: IntoIterator>> StandardAdaptor for iter::Flatten<I> {}
#[diagnostic::do_not_recommend]
impl<I: Iterator> StandardAdaptor for iter::Peekable<I> {}
#[diagnostic::do_not_recommend]
impl<I> StandardAdaptor for &mut I {}

pub fn expect_adaptor(_result: TypeOf<impl StandardAdaptor>) {}

#[diagnostic::on_unimplemented(
    message = "`#[autodiff]` took this for rayon's method, but it is another, which gives a `{Self}`",
    label = "the derivative would be that of rayon's method",
    note = "give your method another name, and put `#[autodiff]` on it"
)]
pub trait OfRayon {}

/// Takes over where rayon's `opt_len`, which takes `&self`, is not found, and refuses. A bound would not do,
/// since the user may have rayon where the runtime has not.
pub trait NotParallel {
    fn opt_len(&mut self) -> Option<usize>
    where
        Self: OfRayon,
    {
        None
    }
}
impl<T> NotParallel for T {}

/// With these in scope, a trait of the user's that has one of their methods is an ambiguity.
pub mod parallel {
    #[cfg(feature = "rayon")]
    pub use rayon::prelude::{
        IntoParallelIterator as _, IntoParallelRefIterator as _, IntoParallelRefMutIterator as _,
        ParallelSlice as _, ParallelSliceMut as _,
    };
}
