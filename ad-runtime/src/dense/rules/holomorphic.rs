//! Complex functions. The partial by an operand is one complex number, by which its derivative is multiplied.
//!
//! A real operand has no imaginary derivative, and a real result takes the real part of the product.

use super::*;
use crate::dense::erased;
use crate::dense::number::operators;
use std::f64::consts::{LN_2, LN_10};
use std::ops::{Add, Div, Mul, Neg, Sub};

#[derive(Clone, Copy)]
pub struct Z<N>(N, N);

operators! {
    Z:
    Add add(a, b) = Z(a.0 + b.0, a.1 + b.1);
    Sub sub(a, b) = Z(a.0 - b.0, a.1 - b.1);
    Mul mul(a, b) = Z(a.0 * b.0 - a.1 * b.1, a.0 * b.1 + a.1 * b.0);
    Div div(a, b) = a.mul(b.recip());
    Neg neg(a) = Z(-a.0, -a.1);
}

#[inline(always)]
fn of<N: Number>(re: f64, im: f64) -> Z<N> {
    Z(N::of(re), N::of(im))
}

impl<N: Number> Z<N> {
    fn is_zero(self) -> bool {
        self.0.value() == 0.0 && self.1.value() == 0.0
    }

    /// Divided by its larger part, and that part, so that a square of it cannot overflow.
    #[inline]
    fn balanced(self) -> (Self, N) {
        let size = N::of(self.0.value().abs().max(self.1.value().abs()));
        (Z(self.0 / size, self.1 / size), size)
    }

    #[inline]
    fn recip(self) -> Self {
        let (Z(re, im), size) = self.balanced();
        let square = (re * re + im * im) * size;
        Z(re / square, -im / square)
    }

    fn exp(self) -> Self {
        Z(self.0.exp() * self.1.cos(), self.0.exp() * self.1.sin())
    }

    fn ln(self) -> Self {
        let (Z(re, im), size) = self.balanced();
        Z((re * re + im * im).ln() * N::of(0.5) + size.ln(), im.atan2(re))
    }

    fn cosh(self) -> Self {
        (self.exp() + (-self).exp()) * of(0.5, 0.0)
    }

    fn sinh(self) -> Self {
        // The difference of two exponentials would cancel near zero.
        let real = match self.0.value().abs() < 1e-3 {
            true => self.0 + self.0 * self.0 * self.0 / N::of(6.0),
            false => (self.0.exp() - (-self.0).exp()) * N::of(0.5),
        };
        Z(real * self.1.cos(), Z(self.0, N::of(0.0)).cosh().0 * self.1.sin())
    }

    fn cos(self) -> Self {
        (self * of(0.0, 1.0)).cosh()
    }

    fn sin(self) -> Self {
        (self * of(0.0, 1.0)).sinh() * of(0.0, -1.0)
    }

    /// The slope of `self` to the power `p`, which is `y`.
    fn power_slope(self, p: Self, y: Self) -> Self {
        match (self.is_zero(), p.0.value(), p.1.value()) {
            (false, ..) => p * y / self,
            (_, 0.0, 0.0) => of(0.0, 0.0),
            (_, 1.0, 0.0) => of(1.0, 0.0),
            (_, 2.0, 0.0) => self + self,
            (_, re, _) => of(if re > 1.0 { 0.0 } else { f64::NAN }, 0.0),
        }
    }
}

pub trait Holomorphic: 'static {
    const READS: Reads;

    fn partial<N: Number>(by: usize, a: Z<N>, b: Z<N>, y: Z<N>) -> Z<N>;
}

pub struct OnComplex<H>(H);

impl<H: Holomorphic> Linear for OnComplex<H> {
    type Writes = No;
    const READS: Reads = H::READS;

    #[inline]
    fn flow<T: Track>(call: &Call<'_, T>) {
        let partial = H::partial;
        multiply(call, erased!(partial: Fn(usize, Z<T::Number>, Z<T::Number>, Z<T::Number>) -> Z<T::Number>));
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn multiply<T: Track>(
    call: &Call<'_, T>,
    partial: impl Fn(usize, Z<T::Number>, Z<T::Number>, Z<T::Number>) -> Z<T::Number>,
) {
    let number = |term: Option<&Term<'_, T>>| match term.map_or(&[][..], |term| term.floats) {
        [] => of(0.0, 0.0),
        &[re] => Z(re, Number::of(0.0)),
        &[re, im, ..] => Z(re, im),
    };
    let (a, b, y) = (number(call.operands.first()), number(call.operands.get(1)), number(Some(&call.result)));
    for (by, operand) in call.operands.iter().enumerate() {
        if !operand.track.is_absent() {
            let Z(re, im) = partial(by, a, b, y);
            for (from, column) in [[re, im], [-im, re]][..operand.len()].iter().enumerate() {
                call.result.track.add(operand.track.at(from), call.result.len(), |to| column[to]);
            }
        }
    }
}

macro_rules! holomorphic {
    ($($name:ident $reads:ident |$a:pat_param, $b:pat_param, $y:pat_param| [$first:expr $(, $second:expr)?];)*) => {
        /// Named after num-complex's methods.
        #[allow(non_camel_case_types)]
        pub mod complex {
            use super::*;

            $(pub enum $name {}

            impl Holomorphic for $name {
                const READS: Reads = Reads::$reads;

                #[inline]
                #[allow(unused_variables)]
                fn partial<N: Number>(by: usize, $a: Z<N>, $b: Z<N>, $y: Z<N>) -> Z<N> {
                    $(if by == 1 {
                        return $second;
                    })?
                    $first
                }
            })*
        }
    };
}

holomorphic! {
    new Nothing |_, _, _| [of(1.0, 0.0), of(0.0, 1.0)];
    from_polar Everything |_, angle, y| [Z(angle.0.cos(), angle.0.sin()), y * of(0.0, 1.0)];
    cis Result |_, _, y| [y * of(0.0, 1.0)];
    add Nothing |_, _, _| [of(1.0, 0.0)];
    sub Nothing |_, _, _| [of(1.0, 0.0), of(-1.0, 0.0)];
    neg Nothing |_, _, _| [of(-1.0, 0.0)];
    mul Others |a, b, _| [b, a];
    div Operands |a, b, _| [b.recip(), -(a / b) / b];
    im Nothing |_, _, _| [of(0.0, -1.0)];
    arg Operands |z, _, _| [z.recip() * of(0.0, -1.0)];
    inv Result |_, _, y| [-y * y];
    exp Result |_, _, y| [y];
    exp2 Result |_, _, y| [y * of(LN_2, 0.0)];
    expf Everything |z, base, y| [y * base.ln(), y * z / base];
    ln Operands |z, _, _| [z.recip()];
    log2 Operands |z, _, _| [(z * of(LN_2, 0.0)).recip()];
    log10 Operands |z, _, _| [(z * of(LN_10, 0.0)).recip()];
    log Everything |z, base, y| [(z * base.ln()).recip(), -y / (base * base.ln())];
    sqrt Result |_, _, y| [(y + y).recip()];
    cbrt Result |_, _, y| [(y * y * of(3.0, 0.0)).recip()];
    pow Everything |z, p, y| [z.power_slope(p, y), if y.is_zero() { y } else { y * z.ln() }];
    sin Operands |z, _, _| [z.cos()];
    cos Operands |z, _, _| [-z.sin()];
    tan Operands |z, _, _| [z.cos().recip() * z.cos().recip()];
    sinh Operands |z, _, _| [z.cosh()];
    cosh Operands |z, _, _| [z.sinh()];
    tanh Operands |z, _, _| [z.cosh().recip() * z.cosh().recip()];
    // The result says which side of a branch cut the operand is on.
    asin Result |_, _, y| [y.cos().recip()];
    acos Result |_, _, y| [-y.sin().recip()];
    atan Operands |z, _, _| [(of(1.0, 0.0) + z * z).recip()];
    asinh Result |_, _, y| [y.cosh().recip()];
    acosh Result |_, _, y| [y.sinh().recip()];
    atanh Operands |z, _, _| [((of(1.0, 0.0) - z) * (of(1.0, 0.0) + z)).recip()];
}

linear! {
    ComplexConjugate gives => |call, T| {
        call.result.track.add(call.operands[0].track, 2, |at| Number::of([1.0, -1.0][at]));
    }
}
