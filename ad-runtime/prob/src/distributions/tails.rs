//! The logarithms of tail probabilities, which is what truncation needs. The compiler differentiates them.

use super::families::*;
use super::{Density, Distribution};
use crate::attribute::autodiff;
use crate::cursor::Variate;
use pullback_runtime::protocol::stop_gradient;
use pullback_special::functions::{erfc, ln_gamma, softplus};
use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LN_2};

/// A distribution over numbers that can be [`Truncated`](super::derived::Truncated).
///
/// ```
/// # use pullback::prob::*;
/// assert_eq!(Exponential::new(2.0).log_tail(3.0, true), -6.0);
/// ```
#[autodiff(crate = crate, __only(), reverse)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be truncated, since its tails are not known",
    note = "implement `Tails`, or use `Restricted`, which does not renormalise"
)]
pub trait Tails: Density {
    /// `ln P(X > x)` if `upper`, and `ln P(X ≤ x)` if not.
    ///
    /// The built-in families take any `x`, and give NaN for invalid parameters. Truncation calls an impl of
    /// your own only between its bounds; for a count, `x` is then whole, and may be the lower bound.
    fn log_tail(&self, x: f64, upper: bool) -> f64;
}

/// `ln(1 - exp(x))`.
#[autodiff(crate = crate, __only(), reverse)]
pub(super) fn complement(x: f64) -> f64 {
    if x > -LN_2 { (-x.exp_m1()).ln() } else { (-x.exp()).ln_1p() }
}

/// `ln P(Z > z)` for a standard normal.
#[autodiff(crate = crate, __only(), reverse)]
fn normal_tail(z: f64) -> f64 {
    if z > 30.0 {
        let w = 1.0 / (z * z);
        let series = -w * (1.0 - 3.0 * w * (1.0 - 5.0 * w * (1.0 - 7.0 * w * (1.0 - 9.0 * w))));
        return series.ln_1p() - 0.5 * z * z - z.ln() - 0.918_938_533_204_672_8;
    }
    let far: f64 = erfc(if z < 0.0 { -z } else { z } * FRAC_1_SQRT_2);
    if z < 0.0 { (-0.5 * far).ln_1p() } else { (0.5 * far).ln() }
}

/// How many terms the expansions below need at this shape, up to a limit past which they give NaN. The
/// number is fixed beforehand, since at whole shapes the value converges sooner than its derivative.
fn terms(shape: f64) -> usize {
    if shape <= 1e8 { 100 + 10 * shape.sqrt() as usize } else { 0 }
}

/// A tail of the gamma distribution of rate 1: by its series on the left, and its continued fraction on the
/// right. `ln_x` has the digits that `x` may have lost by underflow.
#[autodiff(crate = crate, __only(), reverse)]
fn gamma_tail(shape: f64, x: f64, ln_x: f64, upper: bool) -> f64 {
    if x == f64::INFINITY {
        return if upper { f64::NEG_INFINITY } else { 0.0 };
    }
    let (count, is_right): (usize, bool) = (terms(shape), x > shape + 1.0);
    let mut rest: f64 = if count == 0 { f64::NAN } else { 0.0 };
    for k in (1..=count).rev() {
        let k = k as f64;
        rest = if is_right {
            k * (shape - k) / (x + 2.0 * k + 1.0 - shape + rest)
        } else {
            x / (shape + k) * (1.0 + rest)
        };
    }
    let gamma: f64 = ln_gamma(shape);
    let near = shape * ln_x - x - gamma
        + if is_right { -(x + 1.0 - shape + rest).ln() } else { ((1.0 + rest) / shape).ln() };
    if upper == is_right { near } else { complement(near) }
}

/// A tail of the beta distribution, by its continued fraction. `y` is `1 - x`, without the rounding.
#[autodiff(crate = crate, __only(), reverse)]
fn beta_tail(a: f64, b: f64, x: f64, y: f64, upper: bool) -> f64 {
    let is_right = x * (b + 1.0) > y * (a + 1.0);
    let (a, b, x, y) = if is_right { (b, a, y, x) } else { (a, b, x, y) };
    let count: usize = terms(a.max(b));
    let mut rest: f64 = if count == 0 { f64::NAN } else { 1.0 };
    for k in (0..count).rev() {
        let (k, n) = (k as f64, a + 2.0 * k as f64);
        rest = 1.0 + (k + 1.0) * (b - k - 1.0) * x / ((n + 1.0) * (n + 2.0) * rest);
        rest = 1.0 - (a + k) * (a + b + k) * x / (n * (n + 1.0) * rest);
    }
    let beta: f64 = ln_gamma(a) + ln_gamma(b) - ln_gamma(a + b);
    let near = a * x.ln() + b * y.ln() - beta - (a * rest).ln();
    if upper == is_right { near } else { complement(near) }
}

/// `ln P(X > z)` for a standard Student's t.
#[autodiff(crate = crate, __only(), reverse)]
fn student_tail(df: f64, z: f64) -> f64 {
    let beyond: f64 = if z.abs() < 1e-100 {
        // The square would hide the slope.
        let peak: f64 = f64::exp(super::kernels::student_normaliser(df));
        (peak * if z < 0.0 { 2.0 * z } else { -2.0 * z }).ln_1p()
    } else if z * z > 1e100 * df {
        // The square may overflow, and the first term of the series is exact by now.
        super::kernels::student_normaliser(df) + LN_2 + 0.5 * (df - 1.0) * df.ln() - df * z.abs().ln()
    } else {
        beta_tail(0.5 * df, 0.5, 1.0 / (1.0 + z * z / df), 1.0 / (1.0 + df / (z * z)), false)
    };
    if z < 0.0 { complement(beyond - LN_2) } else { beyond - LN_2 }
}

/// `ln P(X > z)` for a Cauchy distribution around 0.
#[autodiff(crate = crate, __only(), reverse)]
fn cauchy_tail(scale: f64, z: f64) -> f64 {
    if z < 0.0 { (-scale.atan2(-z) * FRAC_1_PI).ln_1p() } else { (scale.atan2(z) * FRAC_1_PI).ln() }
}

/// Below this, `1 - exp(-x)` is `x`, whose logarithm is better taken from its factors.
const TINY: f64 = 1e-100;

/// The tail where the support alone settles it: at and beyond its ends.
fn beyond_support<D: Distribution>(distribution: &D, x: f64, upper: bool) -> Option<f64> {
    let (low, high) = distribution.bounds();
    let is_beyond = x >= high || x < low || x == low && !D::Value::IS_DISCRETE;
    is_beyond.then_some(if upper == (x >= high) { f64::NEG_INFINITY } else { 0.0 })
}

/// The tail where no formula applies.
fn settled<D: Distribution>(distribution: &D, x: f64, upper: bool) -> Option<f64> {
    if x.is_nan() || distribution.check().is_err() {
        return Some(f64::NAN);
    }
    beyond_support(distribution, x, upper)
}

macro_rules! tails {
    ($x:ident, $upper:ident; $($family:ident { $($field:ident: $ty:ty),* } => $tail:expr;)*) => {$(
        #[autodiff(crate = crate, __only(), reverse)]
        impl Tails for $family {
            fn log_tail(&self, $x: f64, $upper: bool) -> f64 {
                if let Some(known) = settled(stop_gradient(self), stop_gradient($x), $upper) {
                    return known;
                }
                let ($($field,)*) = self.parameters;
                $(let $field: $ty = $field;)*
                $tail
            }
        }
    )*};
}

tails! { x, upper;
    Normal { mean: f64, sd: f64 } => normal_tail(if upper { x - mean } else { mean - x } / sd);
    LogNormal { mu: f64, sigma: f64 } => normal_tail(if upper { x.ln() - mu } else { mu - x.ln() } / sigma);
    StudentT { df: f64, loc: f64, scale: f64 } =>
        student_tail(df, if upper { x - loc } else { loc - x } / scale);
    Cauchy { loc: f64, scale: f64 } => cauchy_tail(scale, if upper { x - loc } else { loc - x });
    HalfNormal { scale: f64 } =>
        gamma_tail(0.5, 0.5 * (x / scale) * (x / scale), 2.0 * (x.ln() - scale.ln()) - LN_2, upper);
    HalfCauchy { scale: f64 } => {
        let smaller = if x > scale { scale.atan2(x) } else { x.atan2(scale) } * 2.0 * FRAC_1_PI;
        if upper == (x > scale) { smaller.ln() } else { (-smaller).ln_1p() }
    };
    Exponential { rate: f64 } =>
        if upper { -rate * x } else if rate * x < TINY { rate.ln() + x.ln() } else { complement(-rate * x) };
    Gamma { shape: f64, rate: f64 } => gamma_tail(shape, rate * x, rate.ln() + x.ln(), upper);
    InverseGamma { shape: f64, scale: f64 } => gamma_tail(shape, scale / x, scale.ln() - x.ln(), !upper);
    Beta { a: f64, b: f64 } => beta_tail(a, b, x, 1.0 - x, upper);
    Uniform { low: f64, high: f64 } => (if upper { high - x } else { x - low } / (high - low)).ln();
    Laplace { loc: f64, scale: f64 } => {
        let z = if upper { x - loc } else { loc - x } / scale;
        if z < 0.0 { complement(z - LN_2) } else { -z - LN_2 }
    };
    Weibull { shape: f64, scale: f64 } => {
        let hazard = (x / scale).powf(shape);
        if upper {
            -hazard
        } else if hazard < TINY {
            shape * (x.ln() - scale.ln())
        } else {
            complement(-hazard)
        }
    };
    Logistic { loc: f64, scale: f64 } => -softplus(if upper { x - loc } else { loc - x } / scale);
    Binomial { n: usize, p: f64 } => beta_tail(x.floor() + 1.0, n as f64 - x.floor(), p, 1.0 - p, !upper);
    Poisson { rate: f64 } => gamma_tail(x.floor() + 1.0, rate, rate.ln(), !upper);
    PoissonLog { log_rate: f64 } => gamma_tail(x.floor() + 1.0, log_rate.exp(), log_rate, !upper);
    NegativeBinomial { mean: f64, phi: f64 } =>
        beta_tail(x.floor() + 1.0, phi, mean / (mean + phi), phi / (mean + phi), !upper);
}

/// [`Tails::log_tail`] at any `x`, also for an impl that expects it inside the support.
#[autodiff(crate = crate, __only(), reverse)]
pub(super) fn tail<D: Tails + Distribution>(distribution: &D, x: f64, upper: bool) -> f64 {
    if let Some(known) = beyond_support(stop_gradient(distribution), stop_gradient(x), upper) {
        return known;
    }
    distribution.log_tail(if D::Value::IS_DISCRETE { x.floor() } else { x }, upper)
}

/// The greatest number that is surely below `from`: the mass up to it is what truncation cuts off.
#[autodiff(crate = crate, __only(), reverse)]
pub(super) fn before(from: f64, is_discrete: bool) -> f64 {
    if is_discrete { from.ceil() - 1.0 } else { from }
}

/// What truncation to the closed interval adds to a log density: minus the logarithm of the mass there.
#[autodiff(crate = crate, __only(), reverse)]
pub fn truncation<D: Tails + Distribution>(distribution: &D, from: f64, to: f64) -> f64 {
    let from: f64 = before(from, D::Value::IS_DISCRETE);
    // The difference is taken in the smaller tail, where it does not cancel.
    let below: f64 = tail(distribution, from, false);
    let (whole, cut): (f64, f64) = if below < -LN_2 {
        (tail(distribution, to, false), below)
    } else {
        (tail(distribution, from, true), tail(distribution, to, true))
    };
    let mass: f64 = if cut == f64::NEG_INFINITY { whole } else { whole + complement(cut - whole) };
    if mass > f64::NEG_INFINITY { -mass } else { f64::NEG_INFINITY }
}
