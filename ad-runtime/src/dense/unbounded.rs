//! Floats whose exponent cannot overflow, for a coefficient that leaves the range of `f64` on the way, or is
//! out of range until a derivative multiplies it.

use super::guard;
use super::number::Number;
use std::f64::consts::LN_2;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// `exp` stays in the range of `f64` up to here.
const LARGEST_LOGARITHM: f64 = 700.0;

/// `fraction * 2^exponent`. The fraction's size is from a half to one, unless it is zero or not finite.
#[derive(Clone, Copy)]
pub struct Unbounded {
    fraction: f64,
    exponent: i64,
}

impl Unbounded {
    fn new(float: f64, exponent: i64) -> Self {
        if float == 0.0 || !float.is_finite() {
            return Self { fraction: float, exponent: 0 };
        }
        let (fraction, shift) = libm::frexp(float);
        Self { fraction, exponent: exponent.saturating_add(shift.into()) }
    }

    /// The nearest float.
    fn rounded(self) -> f64 {
        self.in_units_of(0)
    }

    /// It as a multiple of `2^exponent`.
    fn in_units_of(self, exponent: i64) -> f64 {
        let shift = self.exponent.saturating_sub(exponent).clamp(i16::MIN.into(), i16::MAX.into());
        libm::scalbn(self.fraction, shift as i32)
    }

    /// The exponent of the larger of the two.
    fn common_exponent(self, other: Self) -> i64 {
        let exponents = [self, other].into_iter().filter(|it| it.fraction != 0.0).map(|it| it.exponent);
        exponents.max().unwrap_or(0)
    }

    /// `derivative` times this coefficient.
    pub fn applied_to(self, derivative: f64) -> f64 {
        let derivative = Self::of(derivative);
        let exponent = derivative.exponent.saturating_add(self.exponent);
        Self::new(guard::chain(derivative.fraction, self.fraction), exponent).rounded()
    }
}

impl Add for Unbounded {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let exponent = self.common_exponent(other);
        Self::new(self.in_units_of(exponent) + other.in_units_of(exponent), exponent)
    }
}

impl Sub for Unbounded {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.add(-other)
    }
}

impl Mul for Unbounded {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::new(self.fraction * other.fraction, self.exponent.saturating_add(other.exponent))
    }
}

impl Div for Unbounded {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        Self::new(self.fraction / other.fraction, self.exponent.saturating_sub(other.exponent))
    }
}

impl Neg for Unbounded {
    type Output = Self;

    fn neg(self) -> Self {
        Self { fraction: -self.fraction, ..self }
    }
}

impl Number for Unbounded {
    const HAS_TANGENT: bool = false;
    type Unbounded = Self;

    fn with_tangent(value: f64, _: f64) -> Self {
        Self::new(value, 0)
    }

    /// Rules compare it with zero, so it does not underflow to that.
    fn value(self) -> f64 {
        let rounded = self.rounded();
        let underflows = rounded == 0.0 && self.fraction != 0.0;
        if underflows { 0.0_f64.next_up().copysign(rounded) } else { rounded }
    }

    fn tangent(self) -> f64 {
        0.0
    }

    fn unbounded(self) -> Self {
        self
    }

    fn times(self, factor: Self) -> Self {
        Self::new(guard::times(self.fraction, factor.fraction), self.exponent.saturating_add(factor.exponent))
    }

    fn sqrt(self) -> Self {
        let half = self.exponent / 2;
        Self::new(Number::sqrt(self.in_units_of(2 * half)), half)
    }

    fn sin(self) -> Self {
        Self::of(Number::sin(self.rounded()))
    }

    fn cos(self) -> Self {
        Self::of(Number::cos(self.rounded()))
    }

    fn sinh(self) -> Self {
        let x = self.rounded();
        if x.abs() < LARGEST_LOGARITHM {
            Self::of(Number::sinh(x))
        } else {
            self.cosh() * Self::of(x.signum())
        }
    }

    fn cosh(self) -> Self {
        (self.exp() + (-self).exp()) * Self::of(0.5)
    }

    fn exp(self) -> Self {
        let x = self.rounded();
        if x.abs() < LARGEST_LOGARITHM || !x.is_finite() {
            return Self::of(Number::exp(x));
        }
        let doublings = x / LN_2;
        Self::new(doublings.fract().exp2(), doublings as i64)
    }

    fn ln(self) -> Self {
        let x = self.rounded();
        Self::of(if x.is_normal() {
            Number::ln(x)
        } else {
            Number::ln(self.fraction) + self.exponent as f64 * LN_2
        })
    }

    fn ln_1p(self) -> Self {
        Self::of(Number::ln_1p(self.rounded()))
    }

    fn atan2(self, x: Self) -> Self {
        let exponent = self.common_exponent(x);
        Self::of(Number::atan2(self.in_units_of(exponent), x.in_units_of(exponent)))
    }
}
