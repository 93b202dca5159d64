//! Whether a function without a rule could leave a float in an argument whose type is generic.
//!
//! Its bounds do not say whether a type parameter holds a `Cell`. But it is `Differentiable`, so only a
//! skipped field could be one, and an audit finds that once the derivative is instantiated.

use super::{Key, Remade, key};
use crate::faults::{self, stop};
use crate::tangent::{Audit, Differentiable, Flag, No, Yes};
use std::panic::{RefUnwindSafe, UnwindSafe};

/// The audit of an argument of a call with the rule `R`, which gets no derivative if `Inert` holds.
pub struct Sealing<R, Inert>(Key<(R, Inert)>);

impl<R: Remade, Inert: Flag> Audit for Sealing<R, Inert> {
    type OfPointees = Self;

    const FORBIDS_CELLS: bool = R::IS_MISSING && !Inert::HOLDS;
}

macro_rules! audited {
    ($($argument:ty),*) => {$(
        impl<T: Differentiable> Key<$argument> {
            #[inline(always)]
            pub fn __sealed_by_audit<R: Remade, Inert: Flag>(self, _: &R, _: Key<Inert>) -> Key<Yes> {
                key::<T>().check_for_autodiff::<Sealing<R, Inert>>();
                key()
            }
        }
    )*};
}
audited!(T, [T]);

impl<T: RefUnwindSafe + UnwindSafe + ?Sized> Key<T> {
    pub const __IS_SEALED: bool = true;
}

/// Takes over where the inherent items' bounds fail.
pub trait Unsealed: Sized {
    const __IS_SEALED: bool = false;

    #[inline(always)]
    fn __sealed_by_audit<R, Inert>(self, _: &R, _: Key<Inert>) -> Key<No> {
        key()
    }
}
impl<T: ?Sized> Unsealed for Key<T> {}

/// Fails as a constant. See [`faults`].
pub const fn put_autodiff_on_the_function_that_is_given_this_type<A: Audit>(is_sealed: bool) {
    if A::FORBIDS_CELLS && !is_sealed {
        stop(faults::a_function_without_a_derivative_could_store_a_differentiated_value_in_a_cell);
    }
}
