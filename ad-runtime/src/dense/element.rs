//! What arrays and matrices hold: floats, or complex numbers.

use super::floats::Floats;
use super::operand::{Operand, Packed, Single, family};
use crate::tangent::{Directions, No, Real, Shadow, Tangential};
use std::panic::{RefUnwindSafe, UnwindSafe};

#[diagnostic::on_unimplemented(
    message = "an array or a matrix of `{Self}` has no derivative",
    note = "its elements have to be `f32` or `f64`, or complex numbers of those with the feature `num-complex`"
)]
pub trait Element: Tangential<Floatless = No> + Copy + Send + Sync {
    type Real: Real;
    type Slopes<D: Directions>: Shadow;
    const IS_COMPLEX: bool;

    /// The floats of the first `len` elements. The two of a complex number lie side by side.
    fn floats_of<'a>(len: usize, elements: impl Iterator<Item = &'a Self>) -> Floats<'static>;
    fn floats_in(run: &[Self]) -> Floats<'_>;
}

impl<T: Real> Element for T {
    type Real = T;
    type Slopes<D: Directions> = D::Of<T>;
    const IS_COMPLEX: bool = false;

    #[inline]
    fn floats_of<'a>(len: usize, elements: impl Iterator<Item = &'a Self>) -> Floats<'static> {
        Floats::collect(len, elements.map(|it| it.real_into()))
    }

    #[inline]
    fn floats_in(run: &[Self]) -> Floats<'_> {
        Floats::of_slice(run)
    }
}

/// A [`Real`] as an operand of rules. A generic float with one of the arrays' traits gets this bound, since no
/// blanket impl can say so.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `f32` or `f64`, so this has no derivative",
    note = "a type parameter that is bound by `Float` is differentiated at `f32` and `f64` only"
)]
pub trait Float:
    Real
    + RefUnwindSafe
    + UnwindSafe
    + Operand<Form = Single<family::Scalar, Self>, Core = Self>
    + Packed<ListKind = family::List, ListElement = Self>
{
}

impl Float for f32 {}
impl Float for f64 {}
