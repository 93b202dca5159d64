//! The parts of log densities whose textbook forms cancel, each with its partial derivatives.
//!
//! A large shape or count makes `ln Γ` huge, and a density is then a small difference of huge terms. As
//! in Loader's "Fast and accurate computation of binomial probabilities" (2000), each `ln Γ(z)` is split
//! into `z ln z - z`, which joins the other terms in a *deviance*, and a small rest, [`stirling`].

use crate::attribute::autodiff;
use pullback_special::functions::{digamma, ln_gamma};

const HALF_LN_TAU: f64 = 0.918_938_533_204_672_8;
/// From here on, the asymptotic series are exact to rounding.
pub(crate) const LARGE: f64 = 12.0;
/// `Bₙ / n` for the Bernoulli numbers of order 2, 4 and so on.
const SERIES: [f64; 8] = [
    1.0 / 12.0,
    -1.0 / 120.0,
    1.0 / 252.0,
    -1.0 / 240.0,
    1.0 / 132.0,
    -691.0 / 32760.0,
    1.0 / 12.0,
    -3617.0 / 8160.0,
];

/// The sum of `SERIES[k] · weight(n) / zⁿ`, where `n` is the order.
#[inline]
pub(crate) fn series(z: f64, weight: impl Fn(f64) -> f64) -> f64 {
    let step = (z * z).recip();
    let terms = SERIES.iter().enumerate().rev();
    terms.fold(0.0, |sum, (k, coefficient)| (sum + coefficient * weight(2.0 * (k + 1) as f64)) * step)
}

/// What Stirling's formula leaves out of `ln Γ(z)`, for large `z`.
fn stirling_error(z: f64) -> f64 {
    z * series(z, |order| (order - 1.0).recip())
}

fn stirling_slope(z: f64) -> f64 {
    if z < LARGE { z.ln() - digamma(z) } else { 0.5 / z + series(z, |_| 1.0) }
}

/// `stirling(z + step) - stirling(z)`.
fn rise(z: f64, step: f64) -> f64 {
    if z < LARGE {
        return stirling(z + step) - stirling(z);
    }
    0.5 * (step / z).ln_1p() - (stirling_error(z + step) - stirling_error(z))
}

/// Its slope in `z`.
fn rise_slope(z: f64, step: f64) -> f64 {
    if z < LARGE {
        return stirling_slope(z + step) - stirling_slope(z);
    }
    let growth = (step / z).ln_1p();
    series(z, |order| (-order * growth).exp_m1()) - 0.5 * (step / (z + step)) / z
}

/// `ln(ratio)`, given `ratio - 1` too.
#[inline]
fn ln_ratio(ratio: f64, excess: f64) -> f64 {
    if excess.abs() < 0.5 { excess.ln_1p() } else { ratio.ln() }
}

/// `ln(ratio) - excess`, which is of second order in `excess`.
#[inline]
fn ln_ratio_less_excess(ratio: f64, excess: f64) -> f64 {
    if excess.abs() > 0.05 {
        return ln_ratio(ratio, excess) - excess;
    }
    // The logarithm is `2 atanh(r)`.
    let r = excess / (2.0 + excess);
    let odd_terms = [11.0, 9.0, 7.0, 5.0, 3.0].iter().fold(0.0, |sum, order| (sum + 1.0 / order) * r * r);
    r * (2.0 * odd_terms - excess)
}

/// `ln(a / b)`, even where the quotient is out of range.
#[inline]
fn ln_quotient(a: f64, b: f64) -> f64 {
    if (a / b).is_normal() { ln_ratio(a / b, (a - b) / b) } else { a.ln() - b.ln() }
}

/// `factor / x`, and `factor · ln(x)` below, are zero for a zero factor even at `x = 0`.
#[inline]
pub(crate) fn over(factor: f64, x: f64) -> f64 {
    if factor == 0.0 { 0.0 } else { factor / x }
}

fn times_ln(factor: f64, x: f64) -> f64 {
    if factor == 0.0 { 0.0 } else { factor * x.ln() }
}

/// Each row is a function, and its partial derivative by each argument.
macro_rules! kernels {
    ($(
        $(#[$doc:meta])*
        $name:ident($($input:ident),*) = $value:expr, $rule:ident = [$($partial:expr),*];
    )*) => {$(
        $(#[$doc])*
        #[autodiff(crate = crate, __only(), vjp = $rule)]
        #[cfg_attr(feature = "hessian", autodiff(jvp = crate::second::kernels::$name::jvp))]
        #[inline]
        pub fn $name($($input: f64),*) -> f64 {
            $value
        }

        #[cfg_attr(
            feature = "hessian",
            crate::autodiff(crate = crate, __only(), jvp = crate::second::kernels::$name::vjp_jvp)
        )]
        #[inline]
        #[allow(unused_parens, clippy::double_parens)]
        pub(crate) fn $rule($($input: f64,)* _value: &f64, seed: f64) -> ($(kernels!(@float $input)),*) {
            ($(seed * $partial),*)
        }
    )*};
    (@float $input:ident) => { f64 };
}

kernels! {
    /// `z ln z - z - ln Γ(z)`.
    stirling(z) =
        if z < LARGE { z * z.ln() - z - ln_gamma(z) } else { 0.5 * z.ln() - HALF_LN_TAU - stirling_error(z) },
        stirling_vjp = [stirling_slope(z)];

    /// `k ln(k / mean) + mean - k`.
    deviance(k, mean) = if k == 0.0 { mean } else { k * ln_quotient(k, mean) + (mean - k) },
        deviance_vjp = [ln_quotient(k, mean), if k == 0.0 { 1.0 } else { (mean - k) / mean }];

    /// The gamma log density less `stirling(shape)`.
    gamma_kernel(x, shape, rate) = if (rate * x).is_normal() {
        -deviance(shape, rate * x) - x.ln()
    } else {
        times_ln(shape - 1.0, x) + shape * ((rate / shape).ln() + 1.0) - rate * x
    }, gamma_vjp = [
        over(shape - 1.0, x) - rate,
        if (rate * x).is_normal() { ln_quotient(rate * x, shape) } else { x.ln() + (rate / shape).ln() },
        shape / rate - x
    ];

    /// The beta log density less `beta_normaliser(a, b)`.
    beta_kernel(x, a, b) = if (f64::MIN_POSITIVE..1.0).contains(&x) {
        let [left, right] = beta_logs(x, a, b);
        a * left + b * right - x.ln() - (-x).ln_1p()
    } else {
        times_ln(a - 1.0, x) + times_ln(b - 1.0, 1.0 - x) + a * (b / a).ln_1p() + b * (a / b).ln_1p()
    }, beta_vjp = [over(a - 1.0, x) - over(b - 1.0, 1.0 - x), beta_logs(x, a, b)[0], beta_logs(x, a, b)[1]];

    /// The log density of the logarithm `u` of a gamma variable, less `stirling(shape)`. `x` only saves
    /// taking `exp(u)` again, and has no slope.
    log_gamma_kernel(u, x, shape, rate) = log_gamma(u, rate * x, shape, rate)[0], log_gamma_vjp = [
        shape - times_exp(rate, u, rate * x),
        0.0,
        log_gamma(u, rate * x, shape, rate)[1],
        (shape - times_exp(rate, u, rate * x)) / rate
    ];

    /// The same for an inverse gamma variable.
    log_inverse_gamma_kernel(u, x, shape, scale) = log_gamma(-u, scale / x, shape, scale)[0],
    log_inverse_gamma_vjp = [
        times_exp(scale, -u, scale / x) - shape,
        0.0,
        log_gamma(-u, scale / x, shape, scale)[1],
        (shape - times_exp(scale, -u, scale / x)) / scale
    ];

    /// `beta_kernel`, given the logarithms of `x` and of `1 - x`.
    beta_kernel_by_logs(ln_x, ln_y, a, b) = {
        let [left, right] = beta_logs_by_logs(ln_x, ln_y, a, b);
        a * left + b * right - ln_x - ln_y
    }, beta_by_logs_vjp =
        [a - 1.0, b - 1.0, beta_logs_by_logs(ln_x, ln_y, a, b)[0], beta_logs_by_logs(ln_x, ln_y, a, b)[1]];

    /// `stirling(a) + stirling(b) - stirling(a + b)`.
    beta_normaliser(a, b) = stirling(a.min(b)) - rise(a.max(b), a.min(b)),
        beta_normaliser_vjp = [-rise_slope(a, b), -rise_slope(b, a)];

    /// `-(df + 1) / 2 · ln(1 + z² / df)`.
    student_kernel(z, df) = -0.5 * (df + 1.0) * ln_1p_square(z, df),
        student_vjp = [-(df + 1.0) / (df / z + z), {
            let share = (1.0 + df / z / z).recip();
            let curve =
                if share < 0.5 { ln_ratio_less_excess(1.0 - share, -share) } else { share - ln_1p_square(z, df) };
            0.5 * (curve + share / df)
        }];

    /// The log density of Student's t at 0.
    student_normaliser(df) =
        0.5 * ((df + 1.0) * df.recip().ln_1p() - 1.0) - rise(0.5 * df, 0.5) - HALF_LN_TAU,
        student_normaliser_vjp = [student_normaliser_slope(df)];

    /// The negative binomial log mass less `poisson_peak(k)`. The count has no slope.
    negative_binomial_kernel(k, mean, phi) = {
        let ratio = (k + phi) / (mean + phi);
        let excess = (k - mean) / (mean + phi);
        let count =
            if k == 0.0 { 0.0 } else { k * ln_ratio(mean / k * ratio, -excess * (phi / k)) - rise(phi, k) };
        count + phi * ln_ratio(ratio, excess)
    }, negative_binomial_vjp = [
        0.0,
        phi / (mean + phi) * if k == 0.0 { -1.0 } else { (k - mean) / mean },
        ln_ratio_less_excess((k + phi) / (mean + phi), (k - mean) / (mean + phi)) - rise_slope(phi, k)
    ];

    /// The beta-binomial log mass less `ln_choose(n, k)`. The counts have no slopes.
    beta_binomial_kernel(k, n, a, b) = {
        let whole = a + b + n;
        let part = |shape: f64, count: f64, rest: f64| {
            let share = if count == 0.0 { 0.0 } else { count * ln_ratio((shape + count) / whole, -rest / whole) };
            share + growth(shape, count)
        };
        part(a, k, b + (n - k)) + part(b, n - k, a + k) - growth(a + b, n)
    }, beta_binomial_vjp = [
        0.0,
        0.0,
        growth_slope(a, k) - growth_slope(a + b, n),
        growth_slope(b, n - k) - growth_slope(a + b, n)
    ];

    /// `ln I₀(kappa) - kappa`, for the modified Bessel function.
    ln_scaled_bessel(kappa) = scaled_bessel(kappa)[0], ln_scaled_bessel_vjp = [scaled_bessel(kappa)[1]];
}

#[inline]
pub(super) fn student_normaliser_slope(df: f64) -> f64 {
    0.5 * (ln_ratio_less_excess(1.0 + df.recip(), df.recip()) - rise_slope(0.5 * df, 0.5))
}

/// `ln Γ(z + k) - ln Γ(z)`, less `k ln(z + k) - k`.
#[inline]
fn growth(z: f64, k: f64) -> f64 {
    z * ln_ratio_by_parts(z, k) - rise(z, k)
}

/// `ψ(z + k) - ψ(z)`.
#[inline]
fn growth_slope(z: f64, k: f64) -> f64 {
    ln_ratio_by_parts(z, k) - rise_slope(z, k)
}

/// `ln((z + k) / z)`.
#[inline]
fn ln_ratio_by_parts(z: f64, k: f64) -> f64 {
    if k < z { (k / z).ln_1p() } else { ln_quotient(z + k, z) }
}

/// [`ln_scaled_bessel`] and its slope: by the power series, and from 25 on by the asymptotic one.
#[inline]
pub(crate) fn scaled_bessel(kappa: f64) -> [f64; 2] {
    let is_far = kappa >= 25.0;
    let mut term = 1.0;
    // The series less its first term, and its slope.
    let mut rest = 0.0;
    let mut slope = 0.0;
    for order in (1..if is_far { 30 } else { 60 }).map(f64::from) {
        if is_far {
            term *= (2.0 * order - 1.0).powi(2) / (8.0 * order) / kappa;
            slope -= order * term / kappa;
        } else {
            slope += term * 0.5 * kappa / order;
            term *= (0.5 * kappa / order).powi(2);
        }
        rest += term;
    }
    let lead = if is_far { [-0.5 * kappa.ln() - HALF_LN_TAU, -0.5 / kappa] } else { [-kappa, -1.0] };
    [lead[0] + f64::ln_1p(rest), lead[1] + slope / (1.0 + rest)]
}

/// `ln(x / m)` and `ln((1 - x) / (1 - m))`, where `m` is the mean.
#[inline]
fn beta_logs(x: f64, a: f64, b: f64) -> [f64; 2] {
    // `(a + b) x - a`, without rounding the sum.
    let excess = if a < b { a.mul_add(x, b.mul_add(x, -a)) } else { b * x - a * (1.0 - x) };
    [ln_ratio((a + b) * x / a, excess / a), ln_ratio((a + b) * (1.0 - x) / b, -excess / b)]
}

/// The same, from whichever of `x` and `1 - x` is smaller, and so has all its digits.
#[inline(always)]
fn beta_logs_by_logs(ln_x: f64, ln_y: f64, a: f64, b: f64) -> [f64; 2] {
    // The logarithms alone lose digits only where they cancel against large shapes.
    let smaller = ln_x.min(ln_y).exp();
    if smaller < 1e-100 {
        return [ln_x + (b / a).ln_1p(), ln_y + (a / b).ln_1p()];
    }
    let is_left = ln_x <= ln_y;
    let [near, far] = beta_logs(smaller, if is_left { a } else { b }, if is_left { b } else { a });
    if is_left { [near, far] } else { [far, near] }
}

/// `factor · exp(u)`, which is `direct` unless the exponential is out of range.
#[inline(always)]
pub(crate) fn times_exp(factor: f64, u: f64, direct: f64) -> f64 {
    if u.abs() < 700.0 { direct } else { (u + factor.ln()).exp() }
}

/// [`log_gamma_kernel`] and its slope in `shape`, which is the logarithm of `exp(u)` over the mean.
#[inline(always)]
fn log_gamma(u: f64, direct: f64, shape: f64, rate: f64) -> [f64; 2] {
    let scaled = times_exp(rate, u, direct);
    let ln_ratio = if scaled.is_normal() { ln_quotient(scaled, shape) } else { u + ln_quotient(rate, shape) };
    [shape * ln_ratio + (shape - scaled), ln_ratio]
}

#[inline]
fn ln_1p_square(z: f64, df: f64) -> f64 {
    let ratio = z * z / df;
    if ratio.is_infinite() { 2.0 * z.abs().ln() - df.ln() } else { ratio.ln_1p() }
}

/// The Poisson log mass of `k` at the rate `k`.
pub fn poisson_peak(k: f64) -> f64 {
    if k == 0.0 { 0.0 } else { stirling(k) - k.ln() }
}

pub fn ln_factorial(k: f64) -> f64 {
    ln_gamma(k + 1.0)
}

pub fn ln_choose(n: f64, k: f64) -> f64 {
    if k == 0.0 || k == n {
        return 0.0;
    }
    let rest = n - k;
    beta_normaliser(k, rest) + (k + 1.0) * (rest / k).ln_1p() + rest * (k / rest).ln_1p() - rest.ln()
}
