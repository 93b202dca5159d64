//! What rustc is asked, in order to confirm what the macro concluded from a name.
//!
//! The questions stand in a copy of the user's function that never runs.

mod effects;
pub mod macros;
mod resolution;
mod traits;

pub use effects::*;
pub use num_traits::float::FloatCore;
pub use num_traits::real::Real;
pub use num_traits::{Float, Signed};
pub use resolution::*;
pub use traits::*;

use super::{Key, TypeOf};
#[cfg(feature = "nalgebra")]
use nalgebra::RealField;
use std::collections::{BinaryHeap, HashMap, HashSet, VecDeque};

/// The traits that answer where the inherent methods of a key do not apply.
pub mod prelude {
    pub use super::{
        Doubted as _, Elsewhere as _, Found as _, NotAVariable as _, NotTheSame as _, Unknown as _,
    };
    pub use crate::protocol::{NotAPointer as _, Unproven as _};
}

/// `value`, whose type is known by the time that `questions` are asked.
pub fn then<T>(value: T, _questions: ()) -> T {
    value
}

impl<T> Key<T> {
    /// A value for code that never runs.
    pub fn any(self) -> T {
        unreachable!("only the types of this code matter")
    }
}

/// A place of the same type as `_place`, which can be written to.
pub fn lent<'a, T: ?Sized>(_place: &T) -> &'a mut T {
    super::key().any()
}

/// A value of a type that may be unsized.
pub fn borrowed<'a, T: ?Sized>(_: Key<T>) -> &'a T {
    super::key().any()
}

#[diagnostic::on_unimplemented(
    message = "`#[autodiff]` took this for the well-known function of that name, but it is another",
    label = "its derivative would be that of the other function",
    note = "import it under another name; a function of a type can also be written `<Type>::name(..)`"
)]
pub trait IsKnownFunction {}

/// The user's function, and the one that it has to be. Every function has a type of its own.
pub struct Functions<Users, Known>(pub Users, pub Known);

impl<F> Functions<F, F> {
    pub fn confirm_function(self) -> F {
        self.0
    }
}

/// Takes over where they are two, and refuses.
pub trait NotTheSame<Users>: Sized {
    fn confirm_function(self) -> Users
    where
        Self: IsKnownFunction,
    {
        super::key().any()
    }
}
impl<Users, Known> NotTheSame<Users> for Functions<Users, Known> {}

#[diagnostic::on_unimplemented(
    message = "`#[autodiff]` took this for a method of `{Owner}`, but its receiver is a `{Self}`",
    label = "the derivative would be that of the other method",
    note = "bind the receiver with a `let` that states its type"
)]
pub trait IsOwner<Owner: ?Sized> {}
#[diagnostic::do_not_recommend]
impl<T: ?Sized> IsOwner<T> for T {}

pub fn expect_owner<Owner: ?Sized>(_receiver: TypeOf<impl IsOwner<Owner> + ?Sized>) {}

/// What a name still means after it is bound again, if hygiene keeps the two apart.
pub struct OtherVariable;

#[diagnostic::on_unimplemented(
    message = "`#[autodiff]` cannot tell this variable from the one of that name that a macro declares",
    label = "rename one of them"
)]
pub trait IsOneVariable {}
#[diagnostic::do_not_recommend]
impl IsOneVariable for () {}

/// The types on which `take` and `reserve` mean what lowering takes them to.
#[diagnostic::on_unimplemented(
    message = "`#[autodiff]` took this for a method of the standard library, but its receiver is a `{Self}`",
    label = "the derivative would be that of the other method",
    note = "for a method of your own with a standard name, call it as `Type::method(..)`"
)]
pub trait StandardOwner {}

macro_rules! standard_owners {
    ($([$($generics:tt)*] $owner:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> StandardOwner for $owner {}
    )*};
}
standard_owners! {
    [] String;
    [T] Option<T>;
    [T] Vec<T>;
    [T] VecDeque<T>;
    [T] BinaryHeap<T>;
    [T, S] HashSet<T, S>;
    [K, V, S] HashMap<K, V, S>;
}
#[cfg(feature = "num-complex")]
standard_owners!([T] num_complex::Complex<T>;);

pub fn expect_standard_owner(_receiver: TypeOf<impl StandardOwner + ?Sized>) {}

pub fn expect_iterator(_receiver: TypeOf<impl super::PresumedIterator>) {}

/// What a name in a pattern has to match, since only a constant could not.
pub struct Variable;

#[diagnostic::on_unimplemented(
    message = "`#[autodiff]` took this for a new variable, but it is a constant",
    label = "in the derivative this would match every value",
    note = "name the constant in capitals, or write its path, as in `self::name`"
)]
pub trait IsVariable {}

impl Key<Variable> {
    pub fn confirm_variable(self) {}
}

/// Takes over where the name has given a type to what it matches, and refuses.
pub trait NotAVariable: Sized {
    fn confirm_variable(self)
    where
        Self: IsVariable,
    {
    }
}
impl<T> NotAVariable for Key<T> {}

/// What `panic!` has to give. Its name is the advice, since the message of a mismatch cannot be changed.
pub enum AutodiffTakesThisMacroToPanic {}

macro_rules! numeric_bounds {
    ($($bound:ident: $proof:ident, $expect:ident;)*) => {$(
        #[diagnostic::on_unimplemented(
            message = "`#[autodiff]` took the bound on `{Self}` for one of `num_traits`, but it is another trait",
            label = "this method would get the derivative of a float's",
            note = "name your trait by a path that ends otherwise, as after `use my::Float as Number`"
        )]
        pub trait $proof {}
        #[diagnostic::do_not_recommend]
        impl<T: $bound> $proof for T {}

        pub fn $expect<T: $proof>() {}
    )*};
}
numeric_bounds! {
    Float: IsFloat, expect_float;
    FloatCore: IsFloatCore, expect_floatcore;
    Signed: IsSigned, expect_signed;
    Real: IsReal, expect_real;
}
#[cfg(feature = "nalgebra")]
numeric_bounds!(RealField: IsRealField, expect_realfield;);
