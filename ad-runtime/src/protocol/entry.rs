//! What entry points and custom rules need to get from users' tangents to shadows and back.

use super::Key;
use crate::tangent::{Differentiable, No, Real, Shadow, Tan, Target, reshaped};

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
    let mut seed = S::shapeless();
    seed.__map_floats(&mut |_| 1.0);
    seed
}

/// A user's tangent as a shadow.
#[inline(always)]
pub fn into_shadow<S: Shadow>(mut tangent: S) -> S::Core {
    tangent.unboxed_mut().taken()
}

/// A value or a slice, as something whose lazy shadow a user gets to see.
pub trait Filled {
    type Owned: Shadow;
    /// What a user lends for it.
    type Lent: ?Sized;
    fn zeros(&self) -> Self::Owned;
    /// Gives `lazy` the shape of `zeros`.
    fn fill_out(lazy: &mut Self::Lent, zeros: Self::Owned);
}
impl<T: Differentiable> Filled for T {
    type Owned = Tan<T>;
    type Lent = Tan<T>;
    #[inline]
    fn zeros(&self) -> Tan<T> {
        self.zero_tangent()
    }
    #[inline]
    fn fill_out(lazy: &mut Tan<T>, zeros: Tan<T>) {
        *lazy = reshaped(zeros, lazy.unboxed_mut().taken());
    }
}
impl<T: Differentiable> Filled for [T] {
    type Owned = Vec<Tan<T>>;
    type Lent = [Tan<T>];
    #[inline]
    fn zeros(&self) -> Self::Owned {
        self.iter().map(T::zero_tangent).collect()
    }
    #[inline]
    fn fill_out(lazy: &mut [Tan<T>], zeros: Self::Owned) {
        lazy.iter_mut().zip(zeros).for_each(|(lazy, zeros)| T::fill_out(lazy, zeros));
    }
}

/// The tangent of `value` at its full shape, from a lazy shadow or from none.
#[inline]
pub fn full_tangent<T: Filled + ?Sized>(value: &T, lazy: Option<&(impl Target + ?Sized)>) -> T::Owned {
    match lazy {
        Some(lazy) => reshaped(value.zeros(), lazy.copied()),
        None => value.zeros(),
    }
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
pub fn not_promised<Promised: NotPromised>(_: Key<Promised>) {}

/// Puts the error for a missing derive on the type's own tokens.
pub fn require_differentiable<T: Differentiable>() {}
