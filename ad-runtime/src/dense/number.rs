//! What the coefficients of a rule are computed in: floats, or floats with tangents.

use super::guard;
use super::unbounded::Unbounded;
use std::ops::{Add, Div, Mul, Neg, Sub};

pub trait Number:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Neg<Output = Self>
{
    const HAS_TANGENT: bool;

    /// The same kind of number, with an exponent that cannot overflow.
    type Unbounded: Number;

    /// A float that has no tangent leaves the second out.
    fn with_tangent(value: f64, tangent: f64) -> Self;
    fn value(self) -> f64;
    fn tangent(self) -> f64;
    fn unbounded(self) -> Self::Unbounded;

    /// The product of this derivative, which is zero where that is, whatever the factor is.
    fn times(self, factor: Self) -> Self;

    fn sqrt(self) -> Self;
    fn sin(self) -> Self;
    fn cos(self) -> Self;
    fn sinh(self) -> Self;
    fn cosh(self) -> Self;
    fn exp(self) -> Self;
    fn ln(self) -> Self;
    fn ln_1p(self) -> Self;
    fn atan2(self, x: Self) -> Self;

    #[inline(always)]
    fn of(value: f64) -> Self {
        Self::with_tangent(value, 0.0)
    }

    fn has_zero(numbers: &[Self]) -> bool {
        numbers.iter().any(|it| it.value() == 0.0)
    }

    /// Without its tangent.
    #[inline(always)]
    fn steady(self) -> Self {
        Self::of(self.value())
    }

    #[inline(always)]
    fn conjugate(self) -> Self {
        self
    }

    /// Whether a product or a quotient of up to five such numbers stays in the range of `f64`.
    #[inline(always)]
    fn is_moderate(self) -> bool {
        let is_moderate = |x: f64| (x == 0.0) | (x.abs() > 1e-60) & (x.abs() < 1e60);
        is_moderate(self.value()) & is_moderate(self.tangent())
    }

    /// A setting, such as an axis, as what it was.
    #[inline(always)]
    fn index(self) -> usize {
        self.value() as usize
    }
}

macro_rules! of_floats {
    ($($method:ident($($other:ident)?))*) => {$(
        #[inline(always)]
        fn $method(self, $($other: f64)?) -> f64 {
            num_traits::Float::$method(self, $($other)?)
        }
    )*};
}

impl Number for f64 {
    const HAS_TANGENT: bool = false;
    type Unbounded = Unbounded;

    fn has_zero(numbers: &[Self]) -> bool {
        super::kernels::has_zero(numbers)
    }

    #[inline(always)]
    fn with_tangent(value: f64, _: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn value(self) -> f64 {
        self
    }

    #[inline(always)]
    fn tangent(self) -> f64 {
        0.0
    }

    fn unbounded(self) -> Unbounded {
        Unbounded::of(self)
    }

    #[inline(always)]
    fn times(self, factor: f64) -> f64 {
        guard::times(self, factor)
    }

    of_floats!(sqrt() sin() cos() sinh() cosh() exp() ln() ln_1p() atan2(x));
}

/// A number and its tangent.
#[derive(Clone, Copy)]
pub struct Dual<N>(pub N, pub N);

macro_rules! operators {
    ($pair:ident: $($operator:ident $method:ident($a:ident $(, $b:ident)?) = $result:expr;)*) => {$(
        impl<N: Number> $operator for $pair<N> {
            type Output = Self;

            #[inline]
            fn $method(self, $($b: Self)?) -> Self {
                let $a = self;
                $result
            }
        }
    )*};
}
#[cfg(feature = "num-complex")]
pub(super) use operators;

operators! {
    Dual:
    Add add(a, b) = Self(a.0 + b.0, a.1 + b.1);
    Sub sub(a, b) = Self(a.0 - b.0, a.1 - b.1);
    Mul mul(a, b) = Self(a.0 * b.0, a.1.times(b.0) + b.1.times(a.0));
    Div div(a, b) = Self(a.0 / b.0, (a.1 - b.1.times(a.0 / b.0)).times(N::of(1.0) / b.0));
    Neg neg(a) = Self(-a.0, -a.1);
}

impl<N: Number> Number for Dual<N> {
    const HAS_TANGENT: bool = true;
    type Unbounded = Dual<N::Unbounded>;

    #[inline]
    fn with_tangent(value: f64, tangent: f64) -> Self {
        Self(N::of(value), N::of(tangent))
    }

    #[inline]
    fn value(self) -> f64 {
        self.0.value()
    }

    #[inline]
    fn tangent(self) -> f64 {
        self.1.value()
    }

    fn unbounded(self) -> Self::Unbounded {
        Dual(self.0.unbounded(), self.1.unbounded())
    }

    #[inline]
    fn times(self, factor: Self) -> Self {
        Self(self.0.times(factor.0), self.1.times(factor.0) + self.0.times(factor.1))
    }

    fn sqrt(self) -> Self {
        let root = self.0.sqrt();
        Self(root, self.1.times(N::of(0.5) / root))
    }

    fn sin(self) -> Self {
        Self(self.0.sin(), self.1.times(self.0.cos()))
    }

    fn cos(self) -> Self {
        Self(self.0.cos(), self.1.times(-self.0.sin()))
    }

    fn sinh(self) -> Self {
        Self(self.0.sinh(), self.1.times(self.0.cosh()))
    }

    fn cosh(self) -> Self {
        Self(self.0.cosh(), self.1.times(self.0.sinh()))
    }

    fn exp(self) -> Self {
        let power = self.0.exp();
        Self(power, self.1.times(power))
    }

    fn ln(self) -> Self {
        Self(self.0.ln(), self.1.times(N::of(1.0) / self.0))
    }

    fn ln_1p(self) -> Self {
        Self(self.0.ln_1p(), self.1.times(N::of(1.0) / (N::of(1.0) + self.0)))
    }

    fn atan2(self, x: Self) -> Self {
        let square = self.0 * self.0 + x.0 * x.0;
        Self(self.0.atan2(x.0), self.1.times(x.0 / square) - x.1.times(self.0 / square))
    }
}
