//! Whether code that is taken to only read could write, through interior mutability.
//!
//! Each `__unless` step clears a type, by giving the key of `()` in its place.

use crate::protocol::{Key, Sequence, TypeOf, key};
use crate::tangent::{Differentiable, Yes};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::Deref;
use std::panic::RefUnwindSafe;

/// Containers and pointers of `std`, which can be read any number of times.
pub trait Steady {}

macro_rules! steady {
    ($([$($generics:tt)*] $standard:ty;)*) => {$(impl<$($generics)*> Steady for $standard {})*};
}
steady! {
    [T] Vec<T>;
    [T] VecDeque<T>;
    [K, V, S] HashMap<K, V, S>;
    [K, V] BTreeMap<K, V>;
    [T: ?Sized] &T;
    [T: ?Sized] &mut T;
    [T: ?Sized] Box<T>;
    [T: ?Sized] std::rc::Rc<T>;
    [T: ?Sized] std::sync::Arc<T>;
    [T: ?Sized] std::cell::Ref<'_, T>;
    [T: ?Sized] std::cell::RefMut<'_, T>;
    [T, F] std::cell::LazyCell<T, F>;
    [T: ?Sized] *const T;
    [T: ?Sized] *mut T;
}

impl<T: Steady + ?Sized> Key<T> {
    pub fn __unless_steady(self) -> Key<()> {
        key()
    }
}

impl<T: Sequence + ?Sized> Key<T> {
    pub fn __unless_sequence(self) -> Key<()> {
        key()
    }
}

impl<T: Differentiable> Key<T> {
    #[inline(always)]
    pub fn __unless_differentiable(self) -> Key<()> {
        key()
    }
}

impl<T: RefUnwindSafe + ?Sized> Key<T> {
    pub fn __unless_sealed(self) -> Key<()> {
        key()
    }
}

impl<T: Deref + ?Sized> Key<T> {
    pub fn __if_pointer(self) -> Self {
        self
    }
}

#[allow(drop_bounds, reason = "this asks whether the user wrote a destructor")]
impl<T: Drop> Key<T> {
    pub fn __if_destructor(self) -> Self {
        self
    }
}

/// Takes over where a step does not apply.
pub trait Doubted: Sized {
    fn __unless_steady(self) -> Self {
        self
    }
    fn __unless_sequence(self) -> Self {
        self
    }
    fn __unless_sealed(self) -> Self {
        self
    }
    fn __if_destructor(self) -> Key<()> {
        key()
    }
    fn __if_pointer(self) -> Key<()> {
        key()
    }
}
impl<T: ?Sized> Doubted for Key<T> {}

#[diagnostic::on_unimplemented(
    message = "reading through `{Self}` may change it, and the derivative may read more or less often than the function",
    label = "this calls its `Index` or `Deref`",
    note = "read it exactly once by writing the whole access inside `stop_gradient(..)`, or through a method"
)]
pub trait ReadWithoutEffect {}
#[diagnostic::do_not_recommend]
impl ReadWithoutEffect for () {}

pub fn expect_no_effect(_: TypeOf<impl ReadWithoutEffect + ?Sized>) {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` has a destructor, which the derivative would run after the end of this block",
    label = "this holds differentiated values",
    note = "start the variable's name with `_`, and it is dropped where its block ends"
)]
pub trait MayLinger {}
#[diagnostic::do_not_recommend]
impl MayLinger for () {}

pub fn expect_no_destructor(_: TypeOf<impl MayLinger>) {}

#[diagnostic::on_unimplemented(
    message = "this borrows from a temporary `{Self}`, whose destructor the derivative would run after the statement",
    note = "bind the temporary to a variable first"
)]
pub trait MayLend {}
#[diagnostic::do_not_recommend]
impl MayLend for () {}

#[inline(always)]
pub fn expect_lender(_: TypeOf<impl MayLend>) {}

#[diagnostic::on_unimplemented(
    message = "a differentiated value could be stored through a `Cell`, a lock or a channel here, and lose its derivative",
    label = "this is only meant to look at differentiated values",
    note = "move the call to a statement of its own, or pass it `stop_gradient(..)`"
)]
pub trait OnlyLooks {}
#[diagnostic::do_not_recommend]
impl OnlyLooks for Yes {}

/// Stands before an assertion, a print or a comparator, for a variable that a call in it could write to.
#[inline(always)]
pub fn expect_sealed(_: TypeOf<impl OnlyLooks>, _: TypeOf<impl OnlyLooks>) {}
