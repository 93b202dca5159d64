//! Follows rustc's search for a method, to show that no trait's is found before the one that lowering took.
//!
//! Note [Rival methods]. For `v.first()` rustc tries the receiver as it is, then borrowed, then what it
//! points to, and takes the first method that fits: so a trait's method for `Vec` comes before that of
//! slices. Generated code declares a *sentinel*, a trait with a method of that name for every type, and calls
//! it on each of those types in turn. An inherent method wins over the sentinel, and ends the search. Another
//! trait's is an ambiguity, which is the refusal.

use crate::protocol::{Key, Sequence, key};
use crate::tangent::{Differentiable, No, Real, Tangential, Yes};
use std::ops::Deref;

/// The receiver at the steps that a search leaves out.
pub struct Nothing;

/// Which steps a search takes: each type is its argument, or [`Nothing`].
pub trait Course {
    type Written<T>;
    type ByValue<T>;
    type Shared<T>;
    type Unique<T>;
}

macro_rules! courses {
    ($($(#[$doc:meta])* $course:ident: $written:ident, $by_value:ident, $shared:ident, $unique:ident;)*) => {$(
        $(#[$doc])*
        pub enum $course {}

        impl Course for $course {
            type Written<T> = $written;
            type ByValue<T> = $by_value;
            type Shared<T> = $shared;
            type Unique<T> = $unique;
        }
    )*};
}
courses! {
    /// For a method that is inherent.
    Everywhere: T, T, T, T;
    /// For a trait's method that takes `self`, which would itself be ambiguous with the sentinel.
    BeforeValue: T, Nothing, Nothing, Nothing;
    BeforeShared: Nothing, T, Nothing, Nothing;
    BeforeUnique: Nothing, T, T, Nothing;
    Nowhere: Nothing, Nothing, Nothing, Nothing;
}

pub struct Search<C>(pub Key<C>);

impl<C: Course> Search<C> {
    pub fn by_value<T>(&self, _: Key<T>) -> C::ByValue<T> {
        key().any()
    }

    pub fn written<T>(&self, _: Key<T>) -> C::Written<T> {
        key().any()
    }

    pub fn shared<'a, T: ?Sized>(&self, _: Key<T>) -> C::Shared<&'a T> {
        key().any()
    }

    pub fn unique<'a, T: ?Sized>(&self, _: Key<T>) -> C::Unique<&'a mut T> {
        key().any()
    }

    /// `_block` calls the method. The sentinel's diverges, and then the block's type is whatever is asked of
    /// it. After any other it is `()`. The method's own result could not say, since its type may not be known
    /// yet.
    pub fn __after<Block>(&self, _block: Block) -> Step<C, Block> {
        Step(key())
    }

    /// The same, where the code after the block is not to be unreachable.
    pub fn after_closure<Block>(&self, _block: impl FnOnce() -> Block) -> Step<C, Block> {
        Step(key())
    }
}

pub struct Step<C, Block>(Key<(C, Block)>);

pub enum Diverged {}

impl<C> Step<C, Diverged> {
    pub fn __next(self) -> Search<C> {
        Search(key())
    }
}

/// Ends a search at the inherent method.
pub trait Found: Sized {
    fn __next(self) -> Search<Nowhere> {
        Search(key())
    }
}
impl<C> Found for Step<C, ()> {}

macro_rules! pointers {
    ($([$($bound:tt)*] $pointer:ty;)*) => {$(
        impl<T: $($bound)*> Key<$pointer> {
            /// Looks through one pointer.
            #[inline(always)]
            pub fn __pointee(self) -> Key<T> {
                key()
            }

            pub fn __unless_owned(self) -> Self {
                self
            }
        }
    )*};
}
pointers! {
    [?Sized] &T;
    [?Sized] &mut T;
    [Sized] Box<T>;
    [Sized] std::rc::Rc<T>;
    [Sized] std::sync::Arc<T>;
}

impl<T> Key<T> {
    pub fn __sized(self) -> Self {
        self
    }
}

impl<T: Deref + ?Sized> Key<T> {
    pub fn __target(self) -> Key<T::Target> {
        key()
    }
}

impl<T, const N: usize> Key<[T; N]> {
    pub fn __unsized(self) -> Key<[T]> {
        key()
    }
}

impl<T: Differentiable<Tangent: Tangential<Floatless = No>>> Key<T> {
    /// Itself, if it is known to hold floats, as a type parameter is not.
    pub fn __if_concrete(self) -> Self {
        self
    }
}

impl<T: Real> Key<T> {
    pub fn __unless_float(self) -> Key<Nothing> {
        key()
    }

    pub fn __is_float(self) -> Key<Yes> {
        key()
    }
}

impl<T: Sequence + ?Sized> Key<T> {
    pub fn __is_sequence(self) -> Key<Yes> {
        key()
    }
}

/// Takes over where the inherent methods of this module do not apply.
pub trait Unknown: Sized {
    fn __unless_owned(self) -> Key<Nothing> {
        key()
    }
    fn __unless_float(self) -> Self {
        self
    }
    fn __if_concrete(self) -> Key<Nothing> {
        key()
    }
    fn __sized(self) -> Key<Nothing> {
        key()
    }
    fn __target(self) -> Self {
        self
    }
    fn __unsized(self) -> Self {
        self
    }
    fn __or_hidden(self) -> Self {
        self
    }
    fn __if_complex<F>(self, _: Key<F>) -> Key<No> {
        key()
    }
    fn __is_float(self) -> Key<No> {
        key()
    }
    fn __is_sequence(self) -> Key<No> {
        key()
    }
}
impl<T: ?Sized> Unknown for Key<T> {}

/// Where the method is declared whose rule a call has found. `Builtin` says whether the runtime has a rule.
#[diagnostic::on_unimplemented(
    message = "this calls an inherent method that has no derivative, which hides a trait's method of the same name",
    label = "the derivative would be that of the trait's method",
    note = "put `#[autodiff]` on the inherent `impl`, or call the trait's as `Trait::method(..)`"
)]
pub trait Origin<Builtin> {
    type Course;
}

/// The types of a call's result and arguments, which choose among the impls of a generic trait.
pub trait CallTypes {
    type First;
    type Rest: CallTypes;
}
impl CallTypes for () {
    type First = ();
    type Rest = ();
}
impl<First, Rest: CallTypes> CallTypes for (Key<First>, Rest) {
    type First = First;
    type Rest = Rest;
}

/// In an annotated inherent `impl`.
pub enum Inherent {}
/// In an annotated trait. Generic code, to which an inherent method is invisible, has an opaque `Rival`.
pub struct InTrait<C, Rival>(Key<(C, Rival)>);
/// Whether the type has an inherent method of the same name.
pub enum Hidden<const HOLDS: bool> {}
/// Nowhere that has the attribute.
pub enum Unruled {}
pub enum HiddenByInherent {}

#[diagnostic::do_not_recommend]
impl<Builtin> Origin<Builtin> for Inherent {
    type Course = Everywhere;
}
#[diagnostic::do_not_recommend]
impl<Builtin, C, Rival> Origin<Builtin> for InTrait<C, Rival> {
    type Course = C;
}
#[diagnostic::do_not_recommend]
impl Origin<Yes> for Unruled {
    type Course = Everywhere;
}
#[diagnostic::do_not_recommend]
impl Origin<super::FromTrait> for Unruled {
    type Course = BeforeValue;
}
#[diagnostic::do_not_recommend]
impl Origin<No> for Unruled {
    type Course = Nowhere;
}

impl<C> Key<InTrait<C, Hidden<true>>> {
    pub fn __or_hidden(self) -> Key<HiddenByInherent> {
        key()
    }
}

pub fn course<O: Origin<Builtin>, Builtin>(_: Key<O>, _: Key<Builtin>) -> Key<O::Course> {
    key()
}

/// Takes over where the type has no such method in the table of array operations.
pub trait Elsewhere: Sized {
    fn __is_dense(self) -> Key<No> {
        key()
    }
}
