//! The primitive types, which generated code holds in registers.

/// A primitive that fits in a register.
#[diagnostic::on_unimplemented(
    message = "this has a derivative only between primitive numbers, and `{Self}` is not one",
    note = "for a conversion, write `Type::from(..)`, and put `#[autodiff]` on the `impl From`"
)]
pub trait Number: Copy {}

/// A `T`, or references to one.
#[diagnostic::on_unimplemented(
    message = "the derivative's compiler took this `{Self}` for a `{T}`",
    note = "bind it with a `let` that states its type, or move the operation into an `#[autodiff]` function"
)]
pub trait Scalar<T> {
    fn scalar(&self) -> T;
}
impl<T: Number, S: Scalar<T>> Scalar<T> for &S {
    #[inline(always)]
    fn scalar(&self) -> T {
        S::scalar(self)
    }
}

#[inline(always)]
pub fn scalar<T>(value: &impl Scalar<T>) -> T {
    value.scalar()
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Number for $number {}
        impl Scalar<$number> for $number {
            #[inline(always)]
            fn scalar(&self) -> Self {
                *self
            }
        }
    )*};
}
numbers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 bool char);
