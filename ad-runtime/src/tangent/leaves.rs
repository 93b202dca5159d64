//! Floats, which are their own tangents, and types that hold none.

use super::vanishing::{is_doubtful_scale, rescaled};
use super::{
    Differentiable, Directions, Leaf, Math, Mismatch, No, Number, Scalar, Shadow, Slope, Tangential, Yes,
    duplicated_as_clone,
};
use crate::tape::{Log, TapedFloat};
use std::ops::{Add, Div, Mul, Neg, Sub};

/// `f32` or `f64`. A generic `T: Float` gets this bound in generated code.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `f32` or `f64`, so this has no derivative",
    note = "a type parameter that is bound by `Float` is differentiated at `f32` and `f64` only"
)]
pub trait Real:
    Shadow<Core = Self, Inert = No>
    + Tangential<Floatless = No>
    + Math
    + Number
    + Scalar<Self>
    + TapedFloat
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

/// One of the bodies that a generic function has for the case that its `T` is a float.
pub trait AtFloats<T, const WHICH: usize, Call> {
    type Body;

    fn body() -> Self::Body
    where
        T: Real;
}

/// A float whose methods are those of `num_traits::Float`, and of no trait that only has their names.
pub trait NumFloat: Real {}
impl<T: Real + num_traits::Float> NumFloat for T {}

/// A float that is no type parameter.
pub trait BareFloat: Real {}
impl BareFloat for f32 {}
impl BareFloat for f64 {}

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
            fn __at_floats<Function: AtFloats<Self, WHICH, Call>, const WHICH: usize, Call>(
                _: Call,
            ) -> Option<Function::Body> {
                Some(Function::body())
            }


            duplicated_as_clone!();
            super::cloned_in_maps!();
            #[inline(always)]
            fn zero_tangent(&self) -> Self {
                0.0
            }
            #[inline(always)]
            fn __mismatch(&self, _: &Self) -> Option<Mismatch> {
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

            #[inline(always)]
            fn __save(&self, log: &mut Log) {
                log.write(self.to_bits().into());
            }

            #[inline(always)]
            fn __restore(log: &mut Log) -> Self {
                Self::from_bits(log.read() as _)
            }
        }

        impl Tangential for $float {
            type Wide<D: Directions> = D::Of<Self>;
            type Floatless = No;
            const IS_FLAT: bool = true;

            #[inline(always)]
            fn blank() -> Self {
                0.0
            }

            #[inline(always)]
            fn spread<D: Directions>(&self, to: &mut D::Of<Self>, at: usize) {
                *to.along_mut(at) = *self;
            }

            #[inline(always)]
            fn gather<D: Directions>(&mut self, from: &D::Of<Self>, at: usize) {
                *self = from.along(at);
            }
        }
        impl Shadow for $float {
            crate::__unboxed!();
            type Inert = No;
            type Narrow = Self;
            const IS_SLOPE: bool = true;

            #[inline(always)]
            fn is_zero_shadow(&self) -> bool {
                *self == 0.0
            }

            #[inline(always)]
            fn float_along(&self, _: usize) -> f64 {
                self.real_into()
            }

            #[inline(always)]
            fn from_floats(along: impl Fn(usize) -> f64) -> Self {
                lit(along(0))
            }

            #[inline(always)]
            fn shapeless() -> Self {
                0.0
            }
            #[inline(always)]
            fn add_scaled_shadow(&mut self, other: &Self, scale: f64) {
                let factor = lit::<Self>(scale);
                if factor.is_finite() && !is_doubtful_scale(scale) {
                    *self += other * factor;
                } else {
                    *self += rescaled(other.real_into(), scale) as Self;
                }
            }
        }
    )*};
}
floats!(f32 f64);

/// The tangent of a type that holds no float, and of a skipped field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Zero;

/// The shadow of a value whose type has no derive, and so holds only constants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Untracked;

/// The members of `Differentiable` for a type whose tangent is this unit value.
#[doc(hidden)]
#[macro_export]
macro_rules! __constant_members {
    ($($tangent:tt)*) => {
        type Tangent = $($tangent)*;

        #[inline(always)]
        fn zero_tangent(&self) -> Self::Tangent {
            $($tangent)*
        }

        #[inline(always)]
        fn __mismatch(&self, _: &Self::Tangent) -> ::core::option::Option<$crate::tangent::Mismatch> {
            ::core::option::Option::None
        }

        #[inline]
        fn __each_float(&self, _: &mut impl ::core::ops::FnMut($crate::tangent::Leaf)) {}
        fn __map_floats(&mut self, _: &mut impl ::core::ops::FnMut(f64) -> f64) {}
    };
}

macro_rules! constants {
    ($([$($generics:tt)*] $constant:ty => $tangent:tt { $($members:tt)* })*) => {$(
        impl<$($generics)*> Differentiable for $constant {
            __constant_members!($tangent);
            $($members)*
        }
    )*};
    ($members:tt for $($constant:ty),*) => { constants!($([] $constant => Zero $members)*); };
}

/// How a checkpoint writes a constant down, and reads it again.
macro_rules! saved {
    (|$this:ident, $log:pat_param| $save:expr, $restore:expr) => {
        duplicated_as_clone!();

        #[inline]
        fn __save(&self, $log: &mut Log) {
            let $this = self;
            $save
        }

        #[inline]
        fn __restore($log: &mut Log) -> Self {
            $restore
        }
    };
}

/// The member of a family of distributions whose draws are shifted and scaled. It is missing for a bad shape.
#[derive(Clone, Copy)]
pub struct StandardMember<D>(pub Option<D>);

/// What the rule of a method gives that returns its `&mut self`. Only a caller that cannot see the method uses it, by
/// mistake, so its name is the advice.
#[derive(Clone, Copy)]
pub struct PutThisCallInAStatementOfItsOwn;

constants! {
    [] PutThisCallInAStatementOfItsOwn => Zero { saved!(|_mark, _| (), Self); }
    [] () => () { saved!(|_unit, _| (), ()); }
    [] Untracked => Untracked {}
    [] Zero => Zero { saved!(|_zero, _| (), Zero); }
    [T: ?Sized] std::marker::PhantomData<T> => Zero { saved!(|_marker, _| (), Self); }
    [D: Copy + 'static] StandardMember<D> => Zero { saved!(|it, log| log.save_clone(it), log.restore_clone()); }
    [] bool => Zero { saved!(|holds, log| log.write(u64::from(*holds)), log.read() != 0); }
}
constants! {
    { saved!(|n, log| log.write(*n as u64), log.read() as Self); super::cloned_in_maps!(); }
    for u8, u16, u32, usize, i8, i16, i32, i64, isize
}
constants!({ saved!(|n, log| log.write(*n), log.read()); } for u64);
constants! {
    { saved!(|it, log| log.save_clone(it), log.restore_clone()); }
    for u128, i128, char, String, std::cmp::Ordering, std::time::Duration, std::time::Instant
}

macro_rules! ranges {
    ($($integer:ty),*) => {
        constants! {
            { saved!(|it, log| log.save_clone(it), log.restore_clone()); }
            for $(std::ops::Range<$integer>, std::ops::RangeInclusive<$integer>),*
        }
    };
}
ranges!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);
constants!({ duplicated_as_clone!(); } for &str, std::convert::Infallible, std::fmt::Error);
#[cfg(feature = "anyhow")]
constants!({} for anyhow::Error);
constants!({} for std::io::Error, Box<dyn std::error::Error>, Box<dyn std::error::Error + Send + Sync>);
constants!({ duplicated_as_clone!(); } for std::num::ParseFloatError, std::num::ParseIntError, ndarray::ShapeError);
constants!({ duplicated_as_clone!(); } for std::array::TryFromSliceError, std::num::TryFromIntError);
constants!({ saved!(|axis, log| axis.0.__save(log), Self(usize::__restore(log))); } for ndarray::Axis);

macro_rules! inert {
    ($($shadow:tt: $untracked:literal),*) => {$(
        impl Tangential for $shadow {
            type Wide<D: Directions> = Self;
            type Floatless = Yes;

            #[inline(always)]
            fn blank() -> Self {
                $shadow
            }

            #[inline(always)]
            fn spread<D: Directions>(&self, _: &mut Self, _: usize) {}

            #[inline(always)]
            fn gather<D: Directions>(&mut self, _: &Self, _: usize) {}
        }

        impl Shadow for $shadow {
            crate::__unboxed!();
            type Inert = Yes;
            const UNTRACKED: bool = $untracked;
            type Narrow = Self;

            #[inline(always)]
            fn is_zero_shadow(&self) -> bool {
                true
            }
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
