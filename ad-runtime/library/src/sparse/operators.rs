//! Arithmetic on matrices in compressed rows. Each operator panics if its operands' shapes do not match.

#![allow(clippy::needless_range_loop, reason = "a loop by index is the cheapest to differentiate")]

use super::{Csr, Element, ready};
use num_traits::Float;
use pullback_macros::autodiff;
use std::ops::{Add, Div, Mul, Neg, Sub};

#[autodiff(crate = crate, __only(), hessian)]
fn times<T: Float + Element>(mut matrix: Csr<T>, factor: T) -> Csr<T> {
    for at in 0..matrix.values.len() {
        let value: T = matrix.values[at];
        matrix.values[at] = value * factor;
    }
    matrix
}

#[autodiff(crate = crate, __only(), hessian)]
fn over<T: Float + Element>(mut matrix: Csr<T>, divisor: T) -> Csr<T> {
    for at in 0..matrix.values.len() {
        let value: T = matrix.values[at];
        matrix.values[at] = value / divisor;
    }
    matrix
}

/// Each row is an `impl`, with the body of its method.
macro_rules! operators {
    ($(
        [$($generics:tt)*] $name:ident $(<$right:ty>)? for $left:ty,
        fn $method:ident($this:ident $(, $other:ident)?) -> $result:ty $body:block
    )*) => {$(
        #[autodiff(crate = crate, __only(), hessian)]
        impl<$($generics)*> $name $(<$right>)? for $left {
            type Output = $result;

            fn $method($this $(, $other: $right)?) -> $result $body
        }
    )*};
}

operators! {
    [T: Float + Element] Add<&Csr<T>> for &Csr<T>, fn add(self, other) -> Csr<T> { ready::add(self, other) }
    [T: Float + Element] Add<Csr<T>> for &Csr<T>, fn add(self, other) -> Csr<T> { ready::add(self, &other) }
    [T: Float + Element] Add<&Csr<T>> for Csr<T>, fn add(self, other) -> Csr<T> { ready::add(&self, other) }
    [T: Float + Element] Add<Csr<T>> for Csr<T>, fn add(self, other) -> Csr<T> { ready::add(&self, &other) }

    [T: Float + Element] Sub<&Csr<T>> for &Csr<T>, fn sub(self, other) -> Csr<T> { ready::subtract(self, other) }
    [T: Float + Element] Sub<Csr<T>> for &Csr<T>, fn sub(self, other) -> Csr<T> { ready::subtract(self, &other) }
    [T: Float + Element] Sub<&Csr<T>> for Csr<T>, fn sub(self, other) -> Csr<T> { ready::subtract(&self, other) }
    [T: Float + Element] Sub<Csr<T>> for Csr<T>, fn sub(self, other) -> Csr<T> { ready::subtract(&self, &other) }

    [T: Float + Element] Neg for &Csr<T>, fn neg(self) -> Csr<T> { times(Clone::clone(self), -T::one()) }
    [T: Float + Element] Neg for Csr<T>, fn neg(self) -> Csr<T> { times(self, -T::one()) }

    [T: Float + Element] Mul<T> for &Csr<T>, fn mul(self, factor) -> Csr<T> { times(Clone::clone(self), factor) }
    [T: Float + Element] Mul<T> for Csr<T>, fn mul(self, factor) -> Csr<T> { times(self, factor) }
    [T: Float + Element] Div<T> for &Csr<T>, fn div(self, divisor) -> Csr<T> { over(Clone::clone(self), divisor) }
    [T: Float + Element] Div<T> for Csr<T>, fn div(self, divisor) -> Csr<T> { over(self, divisor) }
    [] Mul<&Csr<f64>> for f64, fn mul(self, matrix) -> Csr<f64> { times(Clone::clone(matrix), self) }
    [] Mul<Csr<f64>> for f64, fn mul(self, matrix) -> Csr<f64> { times(matrix, self) }

    [T: Float + Element] Mul<&Csr<T>> for &Csr<T>, fn mul(self, other) -> Csr<T> { ready::spgemm(self, other) }
    [T: Float + Element] Mul<&[T]> for &Csr<T>, fn mul(self, vector) -> Vec<T> { ready::spmv(self, vector) }
    [T: Float + Element] Mul<&Vec<T>> for &Csr<T>, fn mul(self, vector) -> Vec<T> { ready::spmv(self, &vector[..]) }
}
