//! Floats, which are their own tangents, and types that hold none.

use super::{Differentiable, Leaf, Misfit, No, Shadow, Yes};
use crate::protocol::{Number, Scalar};
use crate::rules::Math;
use crate::tape::Taped;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// `f32` or `f64`. A generic `T: Float` gets this bound in generated code.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `f32` or `f64`, so this has no derivative",
    note = "a type parameter that is bound by `Float` is differentiated at `f32` and `f64` only"
)]
pub trait Real:
    Shadow<Core = Self, Inert = No>
    + Math
    + Number
    + Scalar<Self>
    + Taped
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    fn real_from(value: f64) -> Self;
    fn real_into(self) -> f64;
}

/// A constant of a generic float type.
#[inline(always)]
pub fn lit<F: Real>(value: f64) -> F {
    F::real_from(value)
}

macro_rules! floats {
    ($($float:ty)*) => {$(
        impl Real for $float {
            #[inline(always)]
            fn real_from(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn real_into(self) -> f64 {
                self.into()
            }
        }
        impl Differentiable for $float {
            type Tangent = Self;
            #[inline(always)]
            fn zero_tangent(&self) -> Self {
                0.0
            }
            #[inline(always)]
            fn __misfit(&self, _: &Self) -> Option<Misfit> {
                None
            }
            #[inline(always)]
            fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
                visitor(Leaf { value: self.real_into(), epsilon: Self::EPSILON.real_into() });
            }
            #[inline(always)]
            fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
                *self = lit(map(self.real_into()));
            }
        }
        impl Shadow for $float {
            crate::__unboxed!();
            type Inert = No;
            #[inline(always)]
            fn shapeless() -> Self {
                0.0
            }
            #[inline(always)]
            fn add_scaled_shadow(&mut self, other: &Self, scale: f64) {
                let scale = lit::<Self>(scale);
                // A zero derivative stays zero under any scale.
                if scale.is_finite() || *other != 0.0 {
                    *self += other * scale;
                }
            }
        }
    )*};
}
floats!(f32 f64);

/// The tangent of a type that holds no float, and of a skipped field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Zero;

/// The shadow of a value that the macro took to be differentiated, but whose type cannot be.
#[derive(Clone, Copy, Debug, Default)]
pub struct Untracked;

macro_rules! constants {
    ($([$($generics:tt)*] $constant:ty => $tangent:tt,)*) => {$(
        impl<$($generics)*> Differentiable for $constant {
            type Tangent = $tangent;
            #[inline(always)]
            fn zero_tangent(&self) -> $tangent {
                $tangent
            }
            #[inline(always)]
            fn __misfit(&self, _: &$tangent) -> Option<Misfit> {
                None
            }
            fn __each_float(&self, _: &mut impl FnMut(Leaf)) {}
            fn __map_floats(&mut self, _: &mut impl FnMut(f64) -> f64) {}
        }
    )*};
    ($($constant:ty),*) => { constants!($([] $constant => Zero,)*); };
}
constants! {
    [] () => (),
    [] Untracked => Untracked,
    [T: ?Sized] std::marker::PhantomData<T> => Zero,
}
constants!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, bool, char);
constants!(Zero, &str, String, std::cmp::Ordering, std::ops::Range<usize>);
constants!(std::convert::Infallible, std::fmt::Error, std::io::Error);
constants!(Box<dyn std::error::Error>, Box<dyn std::error::Error + Send + Sync>);
constants!(std::num::ParseFloatError, std::num::ParseIntError);

macro_rules! inert {
    ($($shadow:tt: $untracked:literal),*) => {$(
        impl Shadow for $shadow {
            crate::__unboxed!();
            type Inert = Yes;
            const UNTRACKED: bool = $untracked;
            #[inline(always)]
            fn shapeless() -> Self {
                $shadow
            }
            #[inline(always)]
            fn add_scaled_shadow(&mut self, _: &Self, _: f64) {}
        }
    )*};
}
inert!((): false, Zero: false, Untracked: true);
