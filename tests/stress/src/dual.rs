//! The oracle: hyper-dual numbers, which share neither code nor formulas with the compiler.
//!
//! Beside each derivative runs the sum of the sizes of its terms, which says how far rounding can move it.

use std::cell::Cell;
use std::cmp::Ordering;
use std::iter::{Product, Sum};
use std::ops::*;

/// A derivative, and what it would be if no terms cancelled.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounded {
    pub exact: f64,
    pub size: f64,
}

impl Bounded {
    pub fn of(exact: f64) -> Self {
        Self { exact, size: exact.abs() }
    }
}

impl Add for Bounded {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { exact: self.exact + other.exact, size: self.size + other.size }
    }
}

impl Mul for Bounded {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        Self { exact: self.exact * other.exact, size: self.size * other.size }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Dual {
    pub value: f64,
    /// The derivatives along two directions, and the mixed second one. A constant has none.
    slopes: Option<[Bounded; 3]>,
    /// How far the value moves, in ulps of 1, if each operation may be rounded otherwise.
    drift: f64,
    /// The most that a change in anything before it is multiplied by, which is how large an adjoint gets.
    gain: f64,
}

/// What a run has met on its way.
#[derive(Clone, Copy, Default)]
pub struct Run {
    pub operations: usize,
    /// `max` or `min` chose between zeros of both signs, which Rust leaves open.
    pub is_unspecified: bool,
    /// Other roundings could have led elsewhere.
    pub is_fragile: bool,
}

thread_local!(static RUN: Cell<Run> = Cell::default());

pub fn take_run() -> Run {
    RUN.take()
}

fn record(change: impl FnOnce(&mut Run)) {
    let mut run = RUN.get();
    change(&mut run);
    RUN.set(run);
}

impl Dual {
    pub const INFINITY: Self = Self::of(f64::INFINITY);
    pub const NEG_INFINITY: Self = Self::of(f64::NEG_INFINITY);

    pub const fn of(value: f64) -> Self {
        Self { value, slopes: None, drift: 0.0, gain: 1.0 }
    }

    pub fn input(value: f64, first: f64, second: f64) -> Self {
        Self { slopes: Some([first, second, 0.0].map(Bounded::of)), ..Self::of(value) }
    }

    pub fn held(self) -> Self {
        Self { slopes: None, ..self }
    }

    pub fn first(self) -> Bounded {
        self.slopes.unwrap_or_default()[0]
    }

    pub fn mixed(self) -> Bounded {
        self.slopes.unwrap_or_default()[2]
    }

    /// Notes that the path depends on which side of `edge` it is.
    pub fn decide(self, edge: f64) {
        record(|run| run.is_fragile |= (self.value - edge).abs() < 1e-13 * self.drift);
    }

    /// `value` as a function of `operands`, with these first and second partials.
    fn chain<const N: usize>(
        value: f64,
        operands: [Self; N],
        first: [f64; N],
        second: [[f64; N]; N],
    ) -> Self {
        let mut result = Self { drift: value.abs(), ..Self::of(value) };
        for (at, operand) in operands.into_iter().enumerate() {
            result.drift += if operand.drift > 0.0 { first[at].abs() * operand.drift } else { 0.0 };
            let Some(slopes) = operand.slopes else { continue };
            result.gain = result.gain.max(first[at].abs() * operand.gain);
            let (sums, partial) = (result.slopes.get_or_insert_default(), Bounded::of(first[at]));
            *sums = [0, 1, 2].map(|part| sums[part] + partial * slopes[part]);
            for (other, curvature) in operands.into_iter().zip(second[at]) {
                // A second partial that is small beside the first may have come from terms that cancel.
                let curvature = Bounded { exact: curvature, size: curvature.abs() + 1e-3 * partial.size };
                sums[2] = other.slopes.map_or(sums[2], |other| sums[2] + curvature * slopes[0] * other[1]);
            }
        }
        // Nothing is promised for a derivative that passes through an overflow.
        let extreme = |size: f64| size != 0.0 && !(1e-60..1e60).contains(&size);
        if let Some(slopes) = &mut result.slopes
            && (extreme(value.abs())
                || result.gain.is_finite() && result.gain > 1e200
                || first.into_iter().any(|partial| partial.is_finite() && extreme(partial.abs())))
        {
            *slopes = [Bounded::of(f64::NAN); 3];
        }
        record(|run| {
            run.operations += 1;
            run.is_fragile |= result.drift > 1e4 * (1.0 + value.abs());
        });
        result
    }

    fn unary(self, value: f64, first: f64, second: f64) -> Self {
        Self::chain(value, [self], [first], [[second]])
    }

    fn stepped(self, value: f64) -> Self {
        self.decide((self.value * 2.0).round() / 2.0);
        Self::of(value)
    }

    fn chosen(self, other: Self, value: f64) -> Self {
        let _ = self.partial_cmp(&other);
        record(|run| {
            run.is_unspecified |= self.value == other.value && self.value.to_bits() != other.value.to_bits()
        });
        if value == self.value { self } else { other }
    }

    pub fn max(self, other: Self) -> Self {
        self.chosen(other, self.value.max(other.value))
    }

    pub fn min(self, other: Self) -> Self {
        self.chosen(other, self.value.min(other.value))
    }

    pub fn clamp(self, low: Self, high: Self) -> Self {
        match self {
            _ if self < low => low,
            _ if self > high => high,
            _ => self,
        }
    }

    pub fn abs(self) -> Self {
        self.decide(0.0);
        self.unary(self.value.abs(), if self.value == 0.0 { 0.0 } else { self.value.signum() }, 0.0)
    }

    pub fn floor(self) -> Self {
        self.stepped(self.value.floor())
    }

    pub fn round(self) -> Self {
        self.stepped(self.value.round())
    }

    pub fn fract(self) -> Self {
        self - self.stepped(self.value.trunc())
    }

    pub fn to_usize(self) -> usize {
        self.stepped(self.value).value as usize
    }

    pub fn is_finite(self) -> bool {
        self.value.is_finite()
    }

    pub fn total_cmp(&self, other: &Self) -> Ordering {
        let _ = self.partial_cmp(other);
        record(|run| run.is_unspecified |= self.value.is_nan() || other.value.is_nan());
        self.value.total_cmp(&other.value)
    }

    pub fn powi(self, n: i32) -> Self {
        let (x, real) = (self.value, f64::from(n));
        let term = |factor: f64, power: i32| if factor == 0.0 { 0.0 } else { factor * x.powi(power) };
        self.unary(x.powi(n), term(real, n - 1), term(real * (real - 1.0), n - 2))
    }

    pub fn powf(self, power: Self) -> Self {
        let (x, p) = (self.value, power.value);
        let (y, log) = (x.powf(p), x.ln());
        let across = y / x * (1.0 + p * log);
        Self::chain(
            y,
            [self, power],
            [p * y / x, y * log],
            [[p * (p - 1.0) * y / x / x, across], [across, y * log * log]],
        )
    }

    pub fn hypot(self, other: Self) -> Self {
        let (a, b) = (self.value, other.value);
        let (y, cube) = (a.hypot(b), a.hypot(b).powi(3));
        Self::chain(
            y,
            [self, other],
            [a / y, b / y],
            [[b * b / cube, -a * b / cube], [-a * b / cube, a * a / cube]],
        )
    }

    pub fn atan2(self, other: Self) -> Self {
        let (a, b) = (self.value, other.value);
        let square = a * a + b * b;
        let (along, across) = (2.0 * a * b / square / square, (a * a - b * b) / square / square);
        Self::chain(a.atan2(b), [self, other], [b / square, -a / square], [[-along, across], [across, along]])
    }

    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        Self { value: self.value.mul_add(factor.value, term.value), ..self * factor + term }
    }
}

macro_rules! smooth {
    ($($name:ident($x:ident) = $first:expr, $second:expr;)*) => {
        impl Dual {
            $(pub fn $name(self) -> Self {
                let $x = self.value;
                self.unary($x.$name(), $first, $second)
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
        impl<Other: std::borrow::Borrow<Dual>> $trait<Other> for Dual {
            type Output = Dual;
            fn $method(self, other: Other) -> Dual {
                let ($a, $b) = (self.value, other.borrow().value);
                Dual::chain($a.$method($b), [self, *other.borrow()], $first, $second)
            }
        }

        impl<Other: std::borrow::Borrow<Dual>> $trait<Other> for &Dual {
            type Output = Dual;
            fn $method(self, other: Other) -> Dual {
                (*self).$method(other)
            }
        }

        impl<Other: std::borrow::Borrow<Dual>> $assigning<Other> for Dual {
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

impl PartialEq for Dual {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Dual {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.decide(other.value);
        other.decide(self.value);
        self.value.partial_cmp(&other.value)
    }
}

impl<Item: std::borrow::Borrow<Dual>> Sum<Item> for Dual {
    fn sum<I: Iterator<Item = Item>>(items: I) -> Self {
        items.fold(Self::of(-0.0), Add::add)
    }
}

impl<Item: std::borrow::Borrow<Dual>> Product<Item> for Dual {
    fn product<I: Iterator<Item = Item>>(items: I) -> Self {
        items.fold(Self::of(1.0), Mul::mul)
    }
}
