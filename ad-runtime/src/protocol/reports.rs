//! What anyhow's macros and methods run on. An error that they make is a *report*.

use super::variants::Failing;
use crate::tangent::{Differentiable, Zero};

#[diagnostic::on_unimplemented(
    message = "a differentiated value would lose its derivative in the error `{Self}`",
    note = "for anyhow's errors, turn on pullback's feature `anyhow`",
    note = "for another crate's macro, write its expansion out"
)]
pub trait Report {}
#[diagnostic::do_not_recommend]
impl<E: Differentiable<Tangent = Zero>> Report for E {}

/// Stands for the value of a success. No macro or method can make one, so each can only fail or let it pass.
pub struct Passed;

#[inline(always)]
pub fn report<E: Report>(error: E) -> E {
    error
}

/// Runs a macro that may `return` an error from a function whose result is an `R`.
#[inline(always)]
pub fn returned_by<R: Failing, F: FnOnce() -> Result<Passed, R::Error>>(run: F) -> Result<(), R::Error> {
    run().map(drop)
}

/// The same, if the macro reads differentiated values.
#[inline(always)]
pub fn reported_by<R: Failing<Error: Report>, F: FnOnce() -> Result<Passed, R::Error>>(
    run: F,
) -> Result<(), R::Error> {
    run().map(drop)
}

/// An `Option` or a `Result` that could hold only [`Passed`].
pub trait Valueless {}
impl Valueless for Option<Passed> {}
impl<E> Valueless for Result<Passed, E> {}

/// Gives a failure the type of its missing value.
#[inline(always)]
pub fn without_value<F: Valueless>(failure: F) -> F {
    failure
}

/// The error that a method such as `context` has made of a failure.
#[inline]
pub fn report_in<E: Report>(failure: Result<Passed, E>) -> E {
    failure.err().expect("a context leaves a failure one")
}
