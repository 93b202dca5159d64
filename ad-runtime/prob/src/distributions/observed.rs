//! Distributions that are mostly for data: ordered categories, counts by category, extra zeros and censoring.

use super::families::binomial;
use super::kernels::{deviance, poisson_peak};
use super::parameters::differentiable;
use super::tails::{Tails, before, complement, tail};
use super::vectors::is_simplex;
use super::{Density, Distribution, Shape, require};
use crate::attribute::autodiff;
use crate::cursor::Variate;
use crate::value::{FromValue, ToValue, Value};
use pullback_macros::Differentiable;
use pullback_runtime::protocol::stop_gradient;
use pullback_special::functions::softplus;
use rand::{Rng, RngExt};

#[inline]
pub(super) fn are_cutpoints(cutpoints: &[f64]) -> bool {
    cutpoints.is_sorted() && cutpoints.iter().all(|cutpoint| cutpoint.is_finite())
}

/// The difference of two logistic functions is a product, in which nothing cancels.
#[autodiff(crate = crate, __only(), reverse)]
#[inline]
pub fn ordered_logistic(x: usize, loc: f64, cutpoints: &[f64]) -> f64 {
    if x > cutpoints.len() || !are_cutpoints(cutpoints) {
        return f64::NEG_INFINITY;
    }
    let mut score = 0.0;
    if x < cutpoints.len() {
        score -= softplus(loc - cutpoints[x]);
    }
    if x > 0 {
        score -= softplus(cutpoints[x - 1] - loc);
        if x < cutpoints.len() {
            score += complement(cutpoints[x - 1] - cutpoints[x]);
        }
    }
    score
}

/// How many of `n` trials fall into each category, given probabilities that sum to 1.
///
/// ```
/// # use pullback::prob::*;
/// assert!((Multinomial::new(2, &[0.5, 0.5]).log_density(&vec![1, 1]) - 0.5_f64.ln()).abs() < 1e-14);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Multinomial {
    parameters: (usize, Vec<f64>),
}

differentiable!(Multinomial: (usize, Vec<f64>));

#[autodiff(crate = crate, __only(), reverse)]
impl Multinomial {
    /// The parameters are checked where the distribution is used.
    #[inline]
    pub fn new(n: usize, probs: &[f64]) -> Self {
        Self { parameters: (n, probs.to_vec()) }
    }
}

#[autodiff(crate = crate, __only(), reverse)]
impl Density for Multinomial {
    type Value = Vec<usize>;

    #[inline]
    fn log_density(&self, x: &Self::Value) -> f64 {
        multinomial(stop_gradient(x), self.parameters.0, &self.parameters.1)
    }
}

/// That of independent Poisson counts, given their total, which keeps its digits at large counts.
#[autodiff(crate = crate, __only(), wrt(probs), vjp = multinomial_vjp)]
#[cfg_attr(feature = "hessian", autodiff(jvp = crate::second::multinomial_jvp))]
#[inline]
pub(crate) fn multinomial(x: &[usize], n: usize, probs: &[f64]) -> f64 {
    let total = x.iter().try_fold(0, |total: usize, &count| total.checked_add(count));
    if x.len() != probs.len() || total != Some(n) || !is_simplex(probs) {
        return f64::NEG_INFINITY;
    }
    let term =
        |(&count, p): (&usize, &f64)| poisson_peak(count as f64) - deviance(count as f64, n as f64 * p);
    x.iter().zip(probs).map(term).sum::<f64>() - poisson_peak(n as f64)
}

#[cfg_attr(
    feature = "hessian",
    crate::autodiff(crate = crate, __only(), jvp = crate::second::multinomial_vjp_jvp)
)]
#[inline]
pub(crate) fn multinomial_vjp(x: &[usize], _n: usize, probs: &[f64], value: &f64, seed: f64) -> Vec<f64> {
    let slope =
        |at: usize| if value.is_finite() && x[at] > 0 { seed * x[at] as f64 / probs[at] } else { 0.0 };
    pullback_runtime::buffers::collected((0..probs.len()).map(slope))
}

impl Distribution for Multinomial {
    #[inline]
    fn draw(&self, rng: &mut dyn Rng) -> Option<Vec<usize>> {
        let (mut left, probs) = (self.parameters.0, &self.parameters.1);
        let count = |at: usize| {
            let share = if probs[at] > 0.0 { probs[at] / probs[at..].iter().sum::<f64>() } else { 0.0 };
            binomial(left, share, rng).inspect(|count| left -= count)
        };
        (0..probs.len()).map(count).collect()
    }

    #[inline]
    fn check(&self) -> Result<(), String> {
        let (_, probs) = &self.parameters;
        require(is_simplex(probs), "Multinomial", "probs", "probabilities that sum to 1", probs)
    }

    #[inline]
    fn shape(&self) -> Shape {
        Shape::Vector(self.parameters.1.len())
    }
}

/// A count that is 0 with the probability `zero`, and otherwise is from another distribution.
///
/// ```
/// # use pullback::prob::*;
/// assert_eq!(ZeroInflated::new(Binomial::new(1, 1.0), 0.25).log_density(&0), 0.25_f64.ln());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Differentiable)]
#[autodiff(crate = crate)]
pub struct ZeroInflated<D> {
    counts: D,
    zero: f64,
}

/// The log mass, given the `score` that the count has without the extra zeros.
#[autodiff(crate = crate, __only(), vjp = zero_inflated_vjp, wrt(zero, score))]
#[cfg_attr(feature = "hessian", autodiff(jvp = crate::second::zero_inflated_jvp))]
#[inline]
pub fn zero_inflated(is_positive: bool, zero: f64, score: f64) -> f64 {
    let lost = (1.0 - zero) * score.exp_m1();
    match is_positive || zero == 0.0 {
        true => score + (-zero).ln_1p(),
        false if lost > -0.5 => lost.ln_1p(),
        false => pullback_special::functions::log_sum_exp(&[zero.ln(), score + (-zero).ln_1p()]),
    }
}

#[cfg_attr(
    feature = "hessian",
    crate::autodiff(crate = crate, __only(), jvp = crate::second::zero_inflated_vjp_jvp)
)]
#[inline]
pub(crate) fn zero_inflated_vjp(
    is_positive: bool,
    zero: f64,
    score: f64,
    value: &f64,
    seed: f64,
) -> (f64, f64) {
    match is_positive {
        true => (seed / (zero - 1.0), seed),
        false => (-seed * score.exp_m1() * (-value).exp(), seed * (1.0 - zero) * (score - value).exp()),
    }
}

#[autodiff(crate = crate, __only(), reverse)]
impl<D> ZeroInflated<D> {
    /// `counts` is any distribution over `usize`.
    pub fn new(counts: D, zero: f64) -> Self {
        Self { counts, zero }
    }
}

#[autodiff(crate = crate, __only(), reverse)]
impl<D: Distribution<Value = usize>> Density for ZeroInflated<D> {
    type Value = usize;

    fn log_density(&self, x: &Self::Value) -> f64 {
        if stop_gradient(self).check().is_err() {
            return f64::NEG_INFINITY;
        }
        let score: f64 = self.counts.log_density(x);
        zero_inflated(*x > 0, self.zero, score)
    }
}

impl<D: Distribution<Value = usize>> Distribution for ZeroInflated<D> {
    fn draw(&self, rng: &mut dyn Rng) -> Option<usize> {
        if rng.random_bool(self.zero) { Some(0) } else { self.counts.draw(rng) }
    }

    fn check(&self) -> Result<(), String> {
        self.counts.check()?;
        require((0.0..=1.0).contains(&self.zero), "ZeroInflated", "zero", "between 0 and 1", self.zero)
    }
}

/// A value that is reported as the nearer end of an interval if it lies outside. An end has the probability of the
/// whole tail from there on.
///
/// A time that is known only to be later than `t` is observed at `t`, with `high` at `t`.
///
/// ```
/// # use pullback::prob::*;
/// assert_eq!(Censored::new(Exponential::new(2.0), f64::NEG_INFINITY, 3.0).log_density(&3.0), -6.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Differentiable)]
#[autodiff(crate = crate)]
pub struct Censored<D> {
    whole: D,
    low: f64,
    high: f64,
}

#[autodiff(crate = crate, __only(), reverse)]
impl<D> Censored<D> {
    /// The ends may be infinite. Those of a count are whole.
    pub fn new(whole: D, low: f64, high: f64) -> Self {
        Self { whole, low, high }
    }
}

fn number(x: &impl ToValue) -> f64 {
    let mut found = f64::NAN;
    x.to_value().each_number(&mut Vec::new(), &mut |_, number| found = number);
    found
}

#[autodiff(crate = crate, __only(), reverse)]
impl<D: Distribution + Tails> Density for Censored<D> {
    type Value = D::Value;

    fn log_density(&self, x: &Self::Value) -> f64 {
        let (whole, low, high): (&D, f64, f64) = (&self.whole, self.low, self.high);
        let at: f64 = number(stop_gradient(x));
        if low < at && at < high {
            whole.log_density(x)
        } else if low < high && (at == low || at == high) {
            let end: f64 = if at == low { low } else { before(high, D::Value::IS_DISCRETE) };
            tail(whole, end, at == high)
        } else {
            f64::NEG_INFINITY
        }
    }
}

impl<D: Distribution + Tails> Distribution for Censored<D> {
    fn draw(&self, rng: &mut dyn Rng) -> Option<D::Value> {
        let x = number(&self.whole.draw(rng)?).clamp(self.low, self.high);
        D::Value::from_value(&if D::Value::IS_DISCRETE { Value::Int(x as i128) } else { Value::Real(x) })
    }

    fn check(&self) -> Result<(), String> {
        self.whole.check()?;
        let is_end = |end: f64| !D::Value::IS_DISCRETE || end.floor() == end;
        let holds = self.low < self.high && is_end(self.low) && is_end(self.high);
        require(
            holds,
            "Censored",
            "low..=high",
            "an interval, with whole ends for a count",
            self.low..=self.high,
        )
    }

    fn __has_atoms(&self) -> bool {
        true
    }
}
