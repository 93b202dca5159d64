//! Whether a store would lose a derivative, because it goes to a field that is marked `skip`.
//!
//! Note [Stores to skipped fields]. `Spring::new(k, rest)` may well put `rest` in such a field, as long as
//! its caller passes a constant. So the question has two parts. Types say whether the field is skipped, and
//! which parameters reach it by way of fields that are not. The call says which of those are differentiated:
//! in reverse mode by a constant, so the refusal comes when the body is instantiated, and in forward mode at
//! run time.

use super::{Key, Remade, Sweep, key};
use crate::faults::{self, stop};
use crate::tangent::{Audit, Differentiable, Flag, Tangential};

/// A set of parameters, as bits. The one after the last stands for what a closure gives.
pub trait Parameters {
    const BITS: u128;
}

pub struct These<const BITS: u128>;
/// Those that a call differentiates. A closure always may give derivatives.
pub struct Arguments<const ACTIVE: u64>;
/// `P`, unless the flag holds.
pub struct Unless<F, P>(Key<(F, P)>);
/// `P`, if the flag holds.
pub struct Provided<F, P>(Key<(F, P)>);
/// `P`, if the rule's method writes to `self`.
pub struct Written<R, P>(Key<(R, P)>);

impl<const BITS: u128> Parameters for These<BITS> {
    const BITS: u128 = BITS;
}
impl<const ACTIVE: u64> Parameters for Arguments<ACTIVE> {
    const BITS: u128 = ACTIVE as u128 | CLOSURES;
}
impl<F: Flag, P: Parameters> Parameters for Unless<F, P> {
    const BITS: u128 = if F::HOLDS { 0 } else { P::BITS };
}
impl<F: Flag, P: Parameters> Parameters for Provided<F, P> {
    const BITS: u128 = if F::HOLDS { P::BITS } else { 0 };
}
impl<R: Remade, P: Parameters> Parameters for Written<R, P> {
    const BITS: u128 = if R::WRITES_SELF { P::BITS } else { 0 };
}
impl<A: Parameters, B: Parameters> Parameters for (A, B) {
    const BITS: u128 = A::BITS | B::BITS;
}

/// Parameters that reach a store by way of a place, which passes nothing on if its shadow is inert.
pub fn by_way_of<Inert, P>(_: Key<Inert>, _: P) -> Unless<Inert, P> {
    Unless(key())
}

/// Those of `P` that are lost in a place with this shadow and this type.
pub fn lost_in<Inert, Floatless, P>(
    _: Key<Inert>,
    _: Key<Floatless>,
    _: P,
) -> Provided<Inert, Unless<Floatless, P>> {
    Provided(key())
}

pub fn if_written_by<R, P>(_: &R, _: P) -> Written<R, P> {
    Written(key())
}

impl<T: Differentiable> Key<T> {
    /// Whether a `T` has no derivative to lose.
    pub fn __has_no_floats(self) -> Key<<T::Tangent as Tangential>::Floatless> {
        key()
    }
}

impl<T: Differentiable> Key<[T]> {
    pub fn __has_no_floats(self) -> Key<<T::Tangent as Tangential>::Floatless> {
        key()
    }
}

const CLOSURES: u128 = 1 << u64::BITS;

#[inline(always)]
pub fn active_key<Mode: Sweep>(_: Mode) -> Key<Mode::Active> {
    key()
}

// These fail as constants. See `faults`.

pub const fn derive_differentiable_or_take_skip_off_the_field<Active: Parameters, Lost: Parameters>() {
    if Active::BITS & Lost::BITS != 0 {
        stop(faults::a_differentiated_value_is_stored_in_a_skip_field_or_a_type_without_the_derive);
    }
}

pub const fn derive_clone_since_a_derivative_takes_it_for_a_plain_copy<A: Audit>() {
    if A::FORBIDS_OWN_CLONE {
        stop(faults::a_derivative_clones_a_type_whose_clone_may_be_no_copy);
    }
}

pub const fn start_the_variables_name_with_an_underscore<A: Audit>(has_destructor: bool) {
    if has_destructor && A::FORBIDS_DESTRUCTOR {
        stop(faults::a_derivative_would_run_a_destructor_after_the_end_of_its_block);
    }
}

impl<T: Differentiable> Key<T> {
    /// Fails to be instantiated if a `T` owns something that the audit forbids.
    #[inline(always)]
    pub fn check_for_autodiff<A: Audit>(self) {
        let _instantiated: fn() = T::check_for_autodiff::<A>;
    }
}

/// For a store in forward mode, where `given` has a bit for each parameter that has a tangent.
#[inline(always)]
#[track_caller]
pub fn expect_no_loss<Lost: Parameters>(given: u128, _: Key<Lost>) {
    assert!(
        Lost::BITS & (given | CLOSURES) == 0,
        "a differentiated value is stored in a field that is marked `#[autodiff(skip)]`, or in a type \
         without `#[derive(Differentiable)]`, where it would lose its derivative; take `skip` off the field, \
         add the derive, or store `stop_gradient(..)`"
    );
}
