//! What entry points ask of a function's types.

use super::TypeOf;
use crate::faults::{self, stop};
use crate::tangent::{Differentiable, No, Real, Shadow};

/// It has no supertraits, so assuming it of another type changes nothing in a function's body.
#[diagnostic::on_unimplemented(
    message = "a gradient is the derivative of one float, but this function returns `{Self}`",
    note = "use `vjp` or `jvp` for other results"
)]
pub trait OneFloat {}
#[diagnostic::do_not_recommend]
impl<T: Real> OneFloat for T {}

/// The seed of a gradient.
#[inline(always)]
pub fn unit_seed<S: Shadow>() -> S {
    S::from_floats(|_| 1.0)
}

#[diagnostic::on_unimplemented(
    message = "the trait promises a derivative of this method that this `impl` leaves out",
    label = "this method lacks a mode",
    note = "give `#[autodiff(..)]` the same modes here as on the trait"
)]
pub trait NotPromised {}
#[diagnostic::do_not_recommend]
impl NotPromised for No {}

/// Checks that a trait lacks a mode which one of its impls lacks.
pub fn not_promised<Promised: NotPromised>(_: TypeOf<Promised>) {}

/// Fails to build once it is instantiated, which is when a second derivative really reaches its caller.
pub fn lacks_hessian<Mode>(_: Mode) {
    const {
        assert!(
            size_of::<Mode>() == 0,
            "this method has no second derivative; add `hessian` to its `#[autodiff(..)]`"
        )
    }
}

/// Fails to build once it is instantiated, which is when a derivative really reaches an `impl` for
/// `Implementor` that has none. rustc's message names that type.
pub fn put_autodiff_on_the_impl_for<Implementor: ?Sized>() {
    const {
        if size_of::<&Implementor>() > 0 {
            stop(faults::a_derivative_reaches_an_impl_without_autodiff);
        }
    }
}

/// The same where a macro in the `impl` may have overridden the method whose default a derivative reaches.
pub fn write_out_the_macros_in_the_impl_for<Implementor: ?Sized>() {
    const {
        if size_of::<&Implementor>() > 0 {
            stop(faults::a_derivative_reaches_a_method_that_a_macro_may_have_written);
        }
    }
}

/// Puts the error for a missing derive on the type's own tokens.
pub fn require_differentiable<T: Differentiable>() {}

#[diagnostic::on_unimplemented(
    message = "`#[autodiff]` cannot read the `impl` around this method, which a macro or a doctest has made",
    note = "put the attribute on the `impl`"
)]
pub trait ImplementsForFloat {}

#[diagnostic::do_not_recommend]
impl<T: crate::tangent::Real> ImplementsForFloat for T {}

/// Stands in a method that has the attribute by itself, and whose `impl` cannot be read.
#[inline(always)]
pub const fn expect_impl_for_float<Implementor: ImplementsForFloat + ?Sized>() {}
