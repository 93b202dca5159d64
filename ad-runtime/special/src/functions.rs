//! Special functions that `#[autodiff]` code can call.
//!
//! Values and derivatives both keep their relative accuracy far into the tails, where the textbook
//! formulas overflow or cancel.

use pullback_macros::autodiff;
use pullback_runtime::buffers::vec_with_room;
use pullback_runtime::tangent::Slope;
use std::f64::consts::{FRAC_2_SQRT_PI, PI};

/// Writes both rules of a function of one float from its slope.
macro_rules! slopes {
    ($($function:ident($x:ident) = $slope:expr, as $vjp:ident $jvp:ident;)*) => {$(
        #[autodiff(crate = crate, __only(), forward)]
        fn $vjp($x: f64, _value: &f64, seed: f64) -> f64 {
            $slope * seed
        }
        fn $jvp($x: f64, tangent: f64) -> (f64, f64) {
            ($function($x), $slope * tangent)
        }
    )*};
}

slopes! {
    erf(x) = FRAC_2_SQRT_PI * gaussian(x), as erf_vjp erf_jvp;
    erfc(x) = -FRAC_2_SQRT_PI * gaussian(x), as erfc_vjp erfc_jvp;
    ln_gamma(x) = digamma(x), as ln_gamma_vjp ln_gamma_jvp;
    digamma(x) = trigamma(x), as digamma_vjp digamma_jvp;
    logistic(x) = logistic_slope(x), as logistic_vjp logistic_jvp;
    softplus(x) = logistic(x), as softplus_vjp softplus_jvp;
}

/// The error function.
#[autodiff(crate = crate, __only(grad, value_and_grad, vjp), hessian, vjp = erf_vjp, jvp = erf_jvp)]
pub fn erf(x: f64) -> f64 {
    libm::erf(x)
}

/// `1 - erf(x)`, without the cancellation at large `x`.
#[autodiff(crate = crate, __only(grad, value_and_grad, vjp), hessian, vjp = erfc_vjp, jvp = erfc_jvp)]
pub fn erfc(x: f64) -> f64 {
    libm::erfc(x)
}

/// The logarithm of the absolute value of the gamma function.
#[autodiff(crate = crate, __only(grad, value_and_grad, vjp), hessian, vjp = ln_gamma_vjp, jvp = ln_gamma_jvp)]
pub fn ln_gamma(x: f64) -> f64 {
    libm::lgamma(x)
}

/// The derivative of [`ln_gamma()`]. It is NaN at the poles: zero and the negative integers.
///
/// Close to its roots, such as 1.4616, the error is small only in absolute terms.
#[autodiff(crate = crate, __only(grad, value_and_grad, vjp), hessian, vjp = digamma_vjp, jvp = digamma_jvp)]
pub fn digamma(x: f64) -> f64 {
    if x <= 0.0 {
        let phase = x - x.round();
        return if phase == 0.0 { f64::NAN } else { digamma(1.0 - x) - PI / (PI * phase).tan() };
    }
    let (far, steps) = shifted(x, f64::recip);
    far.ln() - 0.5 / far - bernoulli_series(far, |order| order) - steps
}

/// `1 / (1 + exp(-x))`, also called the sigmoid.
#[autodiff(crate = crate, __only(grad, value_and_grad, vjp), hessian, vjp = logistic_vjp, jvp = logistic_jvp)]
pub fn logistic(x: f64) -> f64 {
    let small = (-x.abs()).exp();
    (if x >= 0.0 { 1.0 } else { small }) / (1.0 + small)
}

/// `ln(1 + exp(x))`, a smooth `max(x, 0)`.
#[autodiff(crate = crate, __only(grad, value_and_grad, vjp), hessian, vjp = softplus_vjp, jvp = softplus_jvp)]
pub fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

/// The logarithm of the sum of the exponentials, a smooth maximum. Its gradient is the softmax.
///
/// It is minus infinity for an empty slice. Where the largest element is infinite, the derivative
/// is that of `max`: all of it goes to the first such element.
#[autodiff(
    crate = crate,
    __only(grad, value_and_grad, vjp),
    hessian,
    vjp = log_sum_exp_vjp,
    jvp = log_sum_exp_jvp
)]
pub fn log_sum_exp(x: &[f64]) -> f64 {
    Softmax::of(x).log_sum()
}

#[autodiff(crate = crate, __only(), forward)]
fn log_sum_exp_vjp(x: &[f64], _value: &f64, seed: f64) -> Vec<f64> {
    let mut gradient = softmax(x);
    gradient.iter_mut().for_each(|weight| *weight *= seed);
    gradient
}

#[autodiff(crate = crate, __only(), jvp = softmax_jvp)]
fn softmax(x: &[f64]) -> Vec<f64> {
    let mut weights = vec_with_room(x.len());
    weights.extend(Softmax::of(x).weights());
    weights
}

fn softmax_jvp(x: &[f64], tangent: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let weights = softmax(x);
    // Tangents are taken relative to the largest element's, or its own slope would cancel where its weight is
    // near 1.
    let base = tangent.get(Softmax::of(x).peak_at).copied().unwrap_or(0.0);
    let mean: f64 =
        weights.iter().zip(tangent).map(|(&weight, tangent)| (tangent - base).scaled(weight)).sum();
    let slopes = weights.iter().zip(tangent).map(|(&weight, tangent)| (tangent - base - mean).scaled(weight));
    let slopes = slopes.collect();
    (weights, slopes)
}

fn log_sum_exp_jvp(x: &[f64], tangent: &[f64]) -> (f64, f64) {
    let softmax = Softmax::of(x);
    (softmax.log_sum(), softmax.weights().zip(tangent).map(|(weight, &tangent)| tangent.scaled(weight)).sum())
}

/// Exponentials relative to the largest, so that none overflows.
struct Softmax<'a> {
    x: &'a [f64],
    peak_at: usize,
    peak: f64,
    /// The sum without the peak's own 1, which would round a small remainder away.
    rest: f64,
}

impl<'a> Softmax<'a> {
    fn of(x: &'a [f64]) -> Self {
        let mut softmax = Self { x, peak_at: 0, peak: f64::NEG_INFINITY, rest: 0.0 };
        for (at, &value) in x.iter().enumerate() {
            if value > softmax.peak || value.is_nan() {
                (softmax.peak_at, softmax.peak) = (at, value);
            }
        }
        softmax.rest = (0..x.len()).filter(|&at| at != softmax.peak_at).map(|at| softmax.relative(at)).sum();
        softmax
    }

    fn relative(&self, at: usize) -> f64 {
        if self.peak.is_infinite() { f64::from(at == self.peak_at) } else { (self.x[at] - self.peak).exp() }
    }

    fn log_sum(&self) -> f64 {
        self.peak + self.rest.ln_1p()
    }

    fn weights(&self) -> impl Iterator<Item = f64> {
        (0..self.x.len()).map(|at| self.relative(at) / (1.0 + self.rest))
    }
}

/// `y * (1 - y)` would cancel in the tails, and the product rule would near zero.
#[autodiff(crate = crate, __only(), jvp = logistic_slope_jvp)]
fn logistic_slope(x: f64) -> f64 {
    logistic(x) * logistic(-x)
}

fn logistic_slope_jvp(x: f64, tangent: f64) -> (f64, f64) {
    let slope = logistic_slope(x);
    (slope, -slope * (0.5 * x).tanh() * tangent)
}

/// `exp(-x²)`. The exponential would magnify the rounding of the square, so that is corrected.
#[autodiff(crate = crate, __only(), jvp = gaussian_jvp)]
fn gaussian(x: f64) -> f64 {
    let square = x * x;
    if square.is_infinite() { 0.0 } else { (-square).exp() * (1.0 - x.mul_add(x, -square)) }
}

fn gaussian_jvp(x: f64, tangent: f64) -> (f64, f64) {
    let y = gaussian(x);
    (y, y.scaled(-2.0 * x) * tangent)
}

fn trigamma_jvp(x: f64, tangent: f64) -> (f64, f64) {
    (trigamma(x), tetragamma(x) * tangent)
}

fn tetragamma(x: f64) -> f64 {
    if x <= 0.0 {
        let angle = PI * (x - x.round());
        return tetragamma(1.0 - x) - 2.0 * (PI / angle.sin()).powi(3) * angle.cos();
    }
    let (far, steps) = shifted(x, |x| 2.0 * x.recip().powi(3));
    -(1.0 + 1.0 / far + bernoulli_series(far, |order| 1.0 / (order + 1.0))) / far / far - steps
}

#[autodiff(crate = crate, __only(), jvp = trigamma_jvp)]
fn trigamma(x: f64) -> f64 {
    if x <= 0.0 {
        return (PI / (PI * (x - x.round())).sin()).powi(2) - trigamma(1.0 - x);
    }
    let (far, steps) = shifted(x, |x| x.recip().powi(2));
    (1.0 + 0.5 / far + bernoulli_series(far, |_| 1.0)) / far + steps
}

/// Steps `x` up by ones until the asymptotic series is exact to rounding, summing `term` on the way.
fn shifted(mut x: f64, term: impl Fn(f64) -> f64) -> (f64, f64) {
    let mut sum = 0.0;
    while x < 12.0 {
        sum += term(x);
        x += 1.0;
    }
    (x, sum)
}

/// The sum of `Bₙ / (divisor(n) xⁿ)` over the Bernoulli numbers of even order `n`, from 2.
fn bernoulli_series(x: f64, divisor: impl Fn(f64) -> f64) -> f64 {
    const BERNOULLI: [f64; 7] =
        [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0, 7.0 / 6.0];
    let terms = BERNOULLI.iter().enumerate().map(|(at, number)| number / divisor(2.0 * (at + 1) as f64));
    terms.rev().fold(0.0, |sum, term| (sum + term) / (x * x))
}

#[cfg(test)]
mod tests {
    use super::{
        FRAC_2_SQRT_PI, PI, digamma, erf, erf_jvp, erfc, erfc_jvp, ln_gamma, log_sum_exp, log_sum_exp_jvp,
        log_sum_exp_vjp, logistic, logistic_jvp, logistic_slope_jvp, softmax_jvp, softplus, softplus_jvp,
        tetragamma, trigamma,
    };
    use std::f64::consts::{EULER_GAMMA, LN_2};

    #[track_caller]
    fn assert_close(found: f64, known: f64) {
        approx::assert_relative_eq!(found, known, epsilon = 0.0, max_relative = 1e-14);
    }

    #[test]
    fn the_error_function_keeps_its_tails() {
        assert_close(erf(1.0), 0.842_700_792_949_714_9);
        assert_close(erfc(10.0), 2.088_487_583_762_545e-45);
        assert_close(erf_jvp(10.0, 1.0).1, FRAC_2_SQRT_PI * 3.720_075_976_020_836e-44);
        assert_eq!(erfc_jvp(f64::INFINITY, 1.0), (0.0, 0.0));
    }

    #[test]
    fn the_gamma_family_has_its_closed_forms() {
        assert_close(ln_gamma(0.5), 0.5 * PI.ln());
        assert_close(digamma(1.0), -EULER_GAMMA);
        assert_close(digamma(0.5), -EULER_GAMMA - 2.0 * LN_2);
        assert_close(digamma(-0.25), 4.0 + PI / 2.0 - 3.0 * LN_2 - EULER_GAMMA);
        assert_close(digamma(1e-300), -1e300);
        assert_close(digamma(1e300), 1e300_f64.ln());
        assert_close(trigamma(1.0), PI * PI / 6.0);
        assert_close(trigamma(-0.5), PI * PI / 2.0 + 4.0);
        assert_close(tetragamma(1.0), -2.404_113_806_319_188_5);
        assert_close(tetragamma(-0.5), 16.0 - 14.0 * 1.202_056_903_159_594_3);
        assert_close(trigamma(1e300), 1e-300);
    }

    #[test]
    fn a_pole_matters_only_if_it_is_used() {
        assert!(digamma(-3.0).is_nan());
        assert_eq!(ln_gamma::vjp(0.0, 0.0).1, 0.0);
    }

    #[test]
    fn logistic_and_softplus_neither_overflow_nor_cancel() {
        let tiny = (-700.0_f64).exp();
        assert_close(logistic(-700.0), tiny);
        assert_close(logistic_jvp(700.0, 1.0).1, tiny);
        assert_close(logistic_slope_jvp(1e-20, 1.0).1, -1.25e-21);
        assert_close(logistic_slope_jvp(-700.0, 1.0).1, tiny);
        assert_close(softplus(-700.0), tiny);
        assert_eq!(softplus_jvp(1000.0, 1.0), (1000.0, 1.0));
        assert_eq!(softplus_jvp(0.0, 1.0), (LN_2, 0.5));
        assert!(logistic(f64::NAN).is_nan() && softplus(f64::NAN).is_nan());
    }

    #[test]
    fn log_sum_exp_holds_at_the_extremes() {
        const INFINITY: f64 = f64::INFINITY;
        assert_close(log_sum_exp(&[1000.0, 1000.0]), 1000.0 + LN_2);
        assert_close(log_sum_exp(&[-100.0, 0.0]), (-100.0_f64).exp());
        assert_eq!(log_sum_exp_vjp(&[1e300, -INFINITY, 1e300], &1e300, 2.0), [1.0, 0.0, 1.0]);
        assert_close(softmax_jvp(&[0.0, -100.0], &[1.0, 0.0]).1[0], (-100.0_f64).exp());
        assert_eq!(log_sum_exp(&[]), -INFINITY);
        assert_eq!(log_sum_exp(&[-INFINITY; 2]), -INFINITY);
        assert_eq!(log_sum_exp_jvp(&[0.0, INFINITY, INFINITY], &[1.0, 2.0, 3.0]), (INFINITY, 2.0));
        assert!(log_sum_exp(&[f64::NAN, INFINITY]).is_nan());
    }
}
