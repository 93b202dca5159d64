//! The ways of converting a value. Each that the compiler calls has the plain function, as `convert`.

use std::convert;

/// `From` and `Into`.
pub struct From;

impl From {
    #[inline(always)]
    #[track_caller]
    pub fn convert<A: Into<B>, B>(source: A) -> B {
        source.into()
    }
}

/// The same in generic code that has a twin of the bound.
pub struct Twin;

/// The same in generic code that has none, where both types have to turn out to be primitive numbers.
pub struct Primitive;

/// `TryFrom` and `TryInto`.
pub struct TryFrom;

impl TryFrom {
    #[inline(always)]
    #[track_caller]
    pub fn convert<A: convert::TryInto<B>, B>(source: A) -> Result<B, A::Error> {
        source.try_into()
    }
}

/// `num_traits::NumCast::from`.
pub struct NumCast;

impl NumCast {
    #[inline(always)]
    pub fn convert<A: num_traits::ToPrimitive, B: num_traits::NumCast>(source: A) -> Option<B> {
        B::from(source)
    }
}

/// `from_f64` of `num_traits::FromPrimitive`.
pub struct FromF64;

impl FromF64 {
    #[inline(always)]
    pub fn convert<A: Into<f64>, B: num_traits::FromPrimitive>(source: A) -> Option<B> {
        B::from_f64(source.into())
    }
}

/// `from_f32` of `num_traits::FromPrimitive`.
pub struct FromF32;

impl FromF32 {
    #[inline(always)]
    pub fn convert<A: Into<f32>, B: num_traits::FromPrimitive>(source: A) -> Option<B> {
        B::from_f32(source.into())
    }
}

/// `to_f64` and `to_f32` of `num_traits::ToPrimitive`.
pub struct ToFloat;

/// `num_traits::AsPrimitive::as_`.
pub struct As;

/// Converting to a `B` in this way gives an `R`. It has rustc infer the one from the other.
pub trait Gives<B, R> {}

macro_rules! gives {
    ($($result:ty: $($way:ident)*;)*) => {$($(impl<B> Gives<B, $result> for $way {})*)*};
}
gives! {
    B: From Twin Primitive As;
    Option<B>: NumCast FromF64 FromF32 ToFloat;
}
impl<B, E> Gives<B, Result<B, E>> for TryFrom {}

// What generated code confirms that a conversion is.
pub use num_traits::{FromPrimitive, NumCast as NumCasting, ToPrimitive, cast::cast};
