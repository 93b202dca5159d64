//! Arithmetic and smooth functions, each with its first and second partials.

use super::Dual;
use std::borrow::Borrow;
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

impl Dual {
    /// Cast to `f32` and back.
    pub fn narrowed(self) -> Self {
        self.unary(f64::from(self.value as f32), 1.0, 0.0)
    }

    pub fn powi(self, n: i32) -> Self {
        let x = self.value;
        let real = f64::from(n);
        let term = |factor: f64, power: i32| if factor == 0.0 { 0.0 } else { factor * x.powi(power) };
        self.unary(rounded!(|x| x.powi(n)), term(real, n - 1), term(real * (real - 1.0), n - 2))
    }

    pub fn powf(self, power: Self) -> Self {
        let (x, p) = (self.value, power.value);
        let (y, log) = (x.powf(p), x.ln());
        let across = y / x * (1.0 + p * log);
        Self::chain(
            rounded!(|x, p| x.powf(p)),
            [self, power],
            [p * y / x, y * log],
            [[p * (p - 1.0) * y / x / x, across], [across, y * log * log]],
        )
    }

    pub fn hypot(self, other: Self) -> Self {
        let (a, b) = (self.value, other.value);
        if a == 0.0 && b == 0.0 {
            return Self::length_at_origin(&[self, other]);
        }
        let (y, cube) = (a.hypot(b), a.hypot(b).powi(3));
        Self::chain(
            rounded!(|a, b| a.hypot(b)),
            [self, other],
            [a / y, b / y],
            [[b * b / cube, -a * b / cube], [-a * b / cube, a * a / cube]],
        )
    }

    pub fn atan2(self, other: Self) -> Self {
        let (a, b) = (self.value, other.value);
        let square = a * a + b * b;
        let (along, across) = (2.0 * a * b / square / square, (a * a - b * b) / square / square);
        let value = rounded!(|a, b| a.atan2(b));
        Self::chain(value, [self, other], [b / square, -a / square], [[-along, across], [across, along]])
    }

    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        let [a, b, c] = [self, factor, term].map(|it| it.value);
        Self { value: rounded!(|a, b, c| a.mul_add(b, c)), ..self * factor + term }
    }
}

macro_rules! smooth {
    ($($name:ident($x:ident) = $first:expr, $second:expr;)*) => {
        impl Dual {
            $(pub fn $name(self) -> Self {
                let $x = self.value;
                self.unary(rounded!(|$x| $x.$name()), $first, $second)
            })*
        }
    };
}

smooth! {
    sin(x) = x.cos(), -x.sin();
    cos(x) = -x.sin(), -x.cos();
    tan(x) = x.cos().powi(-2), 2.0 * x.sin() / x.cos().powi(3);
    atan(x) = 1.0 / (1.0 + x * x), -2.0 * x / (1.0 + x * x).powi(2);
    asin(x) = (1.0 - x * x).powf(-0.5), x * (1.0 - x * x).powf(-1.5);
    sinh(x) = x.cosh(), x.sinh();
    cosh(x) = x.sinh(), x.cosh();
    tanh(x) = x.cosh().powi(-2), -2.0 * x.tanh() * x.cosh().powi(-2);
    asinh(x) = (1.0 + x * x).powf(-0.5), -x * (1.0 + x * x).powf(-1.5);
    exp(x) = x.exp(), x.exp();
    exp2(x) = x.exp2() * 2_f64.ln(), x.exp2() * 2_f64.ln().powi(2);
    exp_m1(x) = x.exp(), x.exp();
    ln(x) = 1.0 / x, -1.0 / (x * x);
    ln_1p(x) = 1.0 / (1.0 + x), -(1.0 + x).powi(-2);
    log10(x) = 1.0 / (x * 10_f64.ln()), -1.0 / (x * x * 10_f64.ln());
    sqrt(x) = 0.5 * x.powf(-0.5), -0.25 * x.powf(-1.5);
    cbrt(x) = x.cbrt() / (3.0 * x), -2.0 * x.cbrt() / (9.0 * x * x);
    recip(x) = -1.0 / (x * x), 2.0 / (x * x * x);
}

macro_rules! operators {
    ($($trait:ident $method:ident, $assigning:ident $assign:ident ($a:ident, $b:ident) = $first:expr, $second:expr;)*) => {$(
        // It is not generic, so that it is compiled once and optimised.
        fn $method(operands: [Dual; 2]) -> Dual {
            let [$a, $b] = operands.map(|it| it.value);
            Dual::chain(rounded!(|$a, $b| $a.$method($b)), operands, $first, $second)
        }

        impl<Other: Borrow<Dual>> $trait<Other> for Dual {
            type Output = Dual;
            fn $method(self, other: Other) -> Dual {
                $method([self, *other.borrow()])
            }
        }

        impl<Other: Borrow<Dual>> $trait<Other> for &Dual {
            type Output = Dual;
            fn $method(self, other: Other) -> Dual {
                (*self).$method(other)
            }
        }

        impl<Other: Borrow<Dual>> $assigning<Other> for Dual {
            fn $assign(&mut self, other: Other) {
                *self = (*self).$method(other);
            }
        }
    )*};
}

operators! {
    Add add, AddAssign add_assign (a, b) = [1.0, 1.0], [[0.0; 2]; 2];
    Sub sub, SubAssign sub_assign (a, b) = [1.0, -1.0], [[0.0; 2]; 2];
    Mul mul, MulAssign mul_assign (a, b) = [b, a], [[0.0, 1.0], [1.0, 0.0]];
    Div div, DivAssign div_assign (a, b) = [1.0 / b, -a / (b * b)], [[0.0, -1.0 / (b * b)], [-1.0 / (b * b), 2.0 * a / (b * b * b)]];
}

impl Neg for Dual {
    type Output = Self;
    fn neg(self) -> Self {
        self.unary(-self.value, -1.0, 0.0)
    }
}

impl<Item: Borrow<Dual>> Sum<Item> for Dual {
    fn sum<I: Iterator<Item = Item>>(items: I) -> Self {
        items.fold(Self::of(-0.0), Add::add)
    }
}

impl<Item: Borrow<Dual>> Product<Item> for Dual {
    fn product<I: Iterator<Item = Item>>(items: I) -> Self {
        items.fold(Self::of(1.0), Mul::mul)
    }
}
