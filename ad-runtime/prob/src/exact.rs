//! The types that a [`Value`] holds whole. A call with only such arguments and such a result can be taken from an
//! earlier trace. A user's [`ToValue`](super::value::ToValue) may leave something out, so it does not count.

use super::value::{FromValue, Probe, Value};
use std::marker::PhantomData;

/// Whether two values have the same bits.
pub(super) fn is_identical(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Real(a), Value::Real(b)) => a.to_bits() == b.to_bits(),
        (Value::Vector(a), Value::Vector(b)) => {
            a.iter().map(|x| x.to_bits()).eq(b.iter().map(|x| x.to_bits()))
        }
        (Value::List(a), Value::List(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_identical(a, b))
        }
        _ => a == b,
    }
}

/// Two of this type are the same if their values are.
pub trait Exact {}

/// It can be made again from its value.
pub trait Restore: Sized {
    fn restore(value: &Value) -> Option<Self>;
}

macro_rules! scalars {
    ($($ty:ty)*) => {$(
        impl Exact for $ty {}
        impl Restore for $ty {
            #[inline]
            fn restore(value: &Value) -> Option<Self> {
                Self::from_value(value)
            }
        }
    )*};
}
scalars!(f64 bool String u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

impl Exact for () {}
impl Exact for f32 {}
impl Exact for str {}
impl<T: Exact + ?Sized> Exact for &T {}
impl<T: Exact> Exact for [T] {}
impl<T: Exact> Exact for Vec<T> {}
impl<T: Exact, const N: usize> Exact for [T; N] {}
/// The second bound leaves out the types whose values may be that of `None`.
impl<T: Exact + FromValue> Exact for Option<T> {}

impl Restore for () {
    #[inline]
    fn restore(_: &Value) -> Option<Self> {
        Some(())
    }
}

impl<T: Restore + FromValue> Restore for Option<T> {
    fn restore(value: &Value) -> Option<Self> {
        if *value == Value::Unit { Some(None) } else { T::restore(value).map(Some) }
    }
}

impl<T: Restore> Restore for Vec<T> {
    fn restore(value: &Value) -> Option<Self> {
        match value {
            Value::Vector(reals) => reals.iter().map(|&real| T::restore(&Value::Real(real))).collect(),
            Value::List(parts) => parts.iter().map(T::restore).collect(),
            _ => None,
        }
    }
}

impl<T: Restore, const N: usize> Restore for [T; N] {
    fn restore(value: &Value) -> Option<Self> {
        Vec::restore(value)?.try_into().ok()
    }
}

macro_rules! tuples {
    ($(($($part:ident $at:tt),*))*) => {$(
        impl<$($part: Exact),*> Exact for ($($part,)*) {}
        impl<$($part: Restore),*> Restore for ($($part,)*) {
            fn restore(value: &Value) -> Option<Self> {
                let Value::List(parts) = value else { return None };
                Some(($($part::restore(parts.get($at)?)?,)*))
            }
        }
    )*};
}
tuples! { (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) }

/// `(&Probe(&x)).is_exact()` says whether the type of `x` is.
pub trait Exactly {
    fn is_exact(&self) -> bool {
        true
    }
}
impl<T: Exact> Exactly for Probe<'_, T> {}

pub trait Inexactly {
    fn is_exact(&self) -> bool {
        false
    }
}
impl<T> Inexactly for &Probe<'_, T> {}

/// `(&Probe(&PhantomData::<T>)).restorer()` is `T::restore`, if there is one.
pub trait Restorable<T> {
    fn restorer(&self) -> Option<fn(&Value) -> Option<T>>;
}
impl<T: Restore> Restorable<T> for Probe<'_, PhantomData<T>> {
    fn restorer(&self) -> Option<fn(&Value) -> Option<T>> {
        Some(T::restore)
    }
}

pub trait Unrestorable<T> {
    fn restorer(&self) -> Option<fn(&Value) -> Option<T>> {
        None
    }
}
impl<T> Unrestorable<T> for &Probe<'_, PhantomData<T>> {}
