//! Complex arithmetic for the coefficients of rules. It keeps its digits, and leaves its range to the kind of
//! number.

use crate::dense::number::{Number, operators};
use std::ops::{Add, Div, Mul, Neg, Sub};

/// The real and the imaginary part.
#[derive(Clone, Copy)]
pub struct Z<N>(pub N, pub N);

operators! {
    Z:
    Add add(a, b) = Z(a.0 + b.0, a.1 + b.1);
    Sub sub(a, b) = Z(a.0 - b.0, a.1 - b.1);
    Mul mul(a, b) = Z(a.0 * b.0 - a.1 * b.1, a.0 * b.1 + a.1 * b.0);
    Div div(a, b) = a.mul(b.recip());
    Neg neg(a) = Z(-a.0, -a.1);
}

#[inline(always)]
pub fn of<N: Number>(re: f64, im: f64) -> Z<N> {
    Z(N::of(re), N::of(im))
}

/// `|x|`, on the side that the sign of a zero says.
fn size<N: Number>(x: N) -> N {
    if x.value().is_sign_negative() { -x } else { x }
}

impl<N: Number> Z<N> {
    #[inline]
    pub fn is_zero(self) -> bool {
        self.0.value() == 0.0 && self.1.value() == 0.0
    }

    fn is_constant(self) -> bool {
        self.0.tangent() == 0.0 && self.1.tangent() == 0.0
    }

    #[inline]
    pub fn is_moderate(self) -> bool {
        self.0.is_moderate() & self.1.is_moderate()
    }

    pub fn unbounded(self) -> Z<N::Unbounded> {
        Z(self.0.unbounded(), self.1.unbounded())
    }

    /// The real matrix that multiplies by it.
    #[inline(always)]
    pub fn columns(self) -> [[N; 2]; 2] {
        [[self.0, self.1], [-self.1, self.0]]
    }

    #[inline]
    pub fn times_i(self) -> Self {
        Z(-self.1, self.0)
    }

    #[inline]
    pub fn square(self) -> Self {
        self * self
    }

    #[inline]
    pub fn recip(self) -> Self {
        let square = self.0 * self.0 + self.1 * self.1;
        Z(self.0 / square, -self.1 / square)
    }

    /// `1 - z²`. The factored form keeps the digits of the value near ±1, and the other those of the tangent
    /// near 0.
    pub fn one_less_square(self) -> Self {
        let Z(re, im) = self;
        let one = N::of(1.0);
        let real = if re.value().abs() < 0.5 { one - re * re } else { (one - re) * (one + re) };
        Z(real + im * im, -(re + re) * im)
    }

    fn sqrt(self) -> Self {
        let Z(re, im) = self;
        let larger = (((re * re + im * im).sqrt() + size(re)) * N::of(0.5)).sqrt();
        let smaller = im / (larger + larger);
        match (re.value() >= 0.0, im.value().is_sign_positive()) {
            (true, _) => Z(larger, smaller),
            (false, true) => Z(smaller, larger),
            (false, false) => -Z(smaller, larger),
        }
    }

    /// If it is real, it counts as just above or below the axis, by the sign of `side`.
    pub fn on_side(self, side: N) -> Self {
        let zero = N::with_tangent(0.0_f64.copysign(side.value()), self.1.tangent());
        if self.1.value() == 0.0 { Z(self.0, zero) } else { self }
    }

    pub fn arcsine_slope(self) -> Self {
        self.one_less_square().sqrt().recip()
    }

    fn exp(self) -> Self {
        let length = self.0.exp();
        Z(length * self.1.cos(), length * self.1.sin())
    }

    pub fn ln(self) -> Self {
        let Z(re, im) = self;
        let [smaller, larger] = if re.value().abs() < im.value().abs() { [re, im] } else { [im, re] };
        let ratio = smaller / larger;
        Z(size(larger).ln() + (ratio * ratio).ln_1p() * N::of(0.5), im.atan2(re))
    }

    pub fn cosh(self) -> Self {
        Z(self.0.cosh() * self.1.cos(), self.0.sinh() * self.1.sin())
    }

    pub fn sinh(self) -> Self {
        Z(self.0.sinh() * self.1.cos(), self.0.cosh() * self.1.sin())
    }

    pub fn cos(self) -> Self {
        self.times_i().cosh()
    }

    pub fn sin(self) -> Self {
        -self.times_i().sinh().times_i()
    }

    /// Its value, if that is an integer of up to 32 bits and a sign.
    fn whole(self) -> Option<i64> {
        let re = self.0.value();
        (self.1.value() == 0.0 && re.abs() <= f64::from(u32::MAX) && re == re as i64 as f64)
            .then_some(re as i64)
    }

    fn whole_power(self, exponent: i64) -> Self {
        let base = if exponent < 0 { self.recip() } else { self };
        let count = exponent.unsigned_abs();
        let Some(highest) = count.checked_ilog2() else { return of(1.0, 0.0) };
        (0..highest).rfold(
            base,
            |power, bit| if count >> bit & 1 == 1 { power.square() * base } else { power.square() },
        )
    }

    fn power(self, exponent: Self) -> Self {
        match exponent.whole().filter(|_| exponent.is_constant()) {
            Some(exponent) => self.whole_power(exponent),
            None => (exponent * self.ln()).exp(),
        }
    }

    /// Whether first order can use this result again: not even in an `f32` has it left the range.
    fn is_reusable(self) -> bool {
        !N::HAS_TANGENT && (1e-30..1e30).contains(&(self.0.value().abs() + self.1.value().abs()))
    }

    /// A real value, whose tangent is zero, or else has no limit.
    fn limit(value: f64, is_steady: bool) -> Self {
        let tangent = if is_steady { 0.0 } else { f64::NAN };
        Z(N::with_tangent(value, tangent), N::with_tangent(0.0, tangent))
    }

    /// The slope by `self` of its power `y`.
    pub fn slope_by_base(self, exponent: Self, y: Self) -> Self {
        let whole = exponent.whole();
        if whole == Some(0) && exponent.is_constant() {
            return of(0.0, 0.0);
        }
        if !self.is_zero() {
            let reuses = whole.is_none() && y.is_reusable();
            return exponent * if reuses { y / self } else { self.power(exponent - of(1.0, 0.0)) };
        }
        match (whole, exponent.0.value()) {
            (Some(0), _) => Self::limit(0.0, false),
            (Some(1), _) => Self::limit(1.0, exponent.is_constant()),
            (Some(2), _) => self + self,
            (_, re) if re > 1.0 => Self::limit(0.0, re > 2.0 || self.is_constant()),
            _ => of(f64::NAN, f64::NAN),
        }
    }

    /// The slope by the exponent of its power `y`.
    pub fn slope_by_exponent(self, exponent: Self, y: Self) -> Self {
        match (self.is_zero(), exponent.0.value()) {
            (false, _) => self.ln() * if y.is_reusable() { y } else { self.power(exponent) },
            (true, re) if re > 0.0 => Self::limit(0.0, re > 1.0 || self.is_constant()),
            (true, _) => of(f64::NAN, f64::NAN),
        }
    }
}

/// Where a rule compares a complex number or its tangent, it is given the modulus.
impl<N: Number> Number for Z<N> {
    const HAS_TANGENT: bool = N::HAS_TANGENT;
    type Unbounded = Z<N::Unbounded>;

    fn with_tangent(value: f64, tangent: f64) -> Self {
        Z(N::with_tangent(value, tangent), N::of(0.0))
    }

    fn value(self) -> f64 {
        modulus(self.0.value(), self.1.value())
    }

    fn tangent(self) -> f64 {
        modulus(self.0.tangent(), self.1.tangent())
    }

    fn unbounded(self) -> Self::Unbounded {
        Z::unbounded(self)
    }

    fn steady(self) -> Self {
        Z(self.0.steady(), self.1.steady())
    }

    fn conjugate(self) -> Self {
        Z(self.0, -self.1)
    }

    fn times(self, factor: Self) -> Self {
        Z(self.0.times(factor.0) - self.1.times(factor.1), self.0.times(factor.1) + self.1.times(factor.0))
    }

    fn sqrt(self) -> Self {
        Z::sqrt(self)
    }

    fn sin(self) -> Self {
        Z::sin(self)
    }

    fn cos(self) -> Self {
        Z::cos(self)
    }

    fn sinh(self) -> Self {
        Z::sinh(self)
    }

    fn cosh(self) -> Self {
        Z::cosh(self)
    }

    fn exp(self) -> Self {
        Z::exp(self)
    }

    fn ln(self) -> Self {
        Z::ln(self)
    }

    fn ln_1p(self) -> Self {
        Z::ln(self + of(1.0, 0.0))
    }

    fn atan2(self, x: Self) -> Self {
        Z(self.0.atan2(x.0), N::of(0.0))
    }
}

/// A real number keeps its sign, as a setting has to.
#[inline]
fn modulus(re: f64, im: f64) -> f64 {
    if im == 0.0 { re } else { re.hypot(im) }
}
