//! The log densities that take slices. Each is minus infinity where a parameter is invalid.

use super::Shape;
use crate::attribute::autodiff;
use crate::linear::TOLERANCE;
use pullback_runtime::protocol::stop_gradient;
use pullback_special::functions::ln_gamma;

/// A built-in family whose values are as long as its first parameter.
#[doc(hidden)]
pub trait OverVectors {
    const SHAPE: fn(usize) -> Shape;
}

pub fn shape_of<D: OverVectors>(len: usize) -> Shape {
    D::SHAPE(len)
}

pub(super) fn is_simplex(x: &[f64]) -> bool {
    x.iter().all(|&x| x >= 0.0) && (x.iter().sum::<f64>() - 1.0).abs() <= TOLERANCE
}

/// The index of the largest of the `scores` that are `counted`, or of the first.
fn peak(scores: &[f64], counted: impl Fn(usize) -> bool) -> usize {
    (0..scores.len()).filter(|&at| counted(at)).max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0)
}

#[autodiff(crate = crate, __only(), reverse)]
#[inline]
pub fn categorical(x: usize, probs: &[f64]) -> f64 {
    if x < probs.len() && is_simplex(probs) { probs[x].ln() } else { f64::NEG_INFINITY }
}

#[autodiff(crate = crate, __only(), reverse)]
pub fn categorical_logit(x: usize, logits: &[f64]) -> f64 {
    let top: usize = peak(stop_gradient(logits), |_| true);
    if x >= logits.len() || !logits[top].is_finite() {
        return f64::NEG_INFINITY;
    }
    // The peak's own 1 would round a small remainder away.
    let mut rest = 0.0;
    for k in 0..logits.len() {
        if k != top {
            rest += (logits[k] - logits[top]).exp();
        }
    }
    (if x == top { 0.0 } else { logits[x] - logits[top] }) - f64::ln_1p(rest)
}

#[autodiff(crate = crate, __only(), reverse)]
pub fn dirichlet(x: &[f64], alpha: &[f64]) -> f64 {
    if x.len() != alpha.len() || !is_simplex(x) || !alpha.iter().all(|&alpha| alpha > 0.0) {
        return f64::NEG_INFINITY;
    }
    let mut score = 0.0;
    let mut total = 0.0;
    for (&x, &alpha) in x.iter().zip(alpha) {
        let gamma: f64 = ln_gamma(alpha);
        score += if alpha == 1.0 && x == 0.0 { 0.0 } else { (alpha - 1.0) * x.ln() } - gamma;
        total += alpha;
    }
    score + ln_gamma(total)
}

/// The same, given the logarithms of the elements of a simplex.
#[autodiff(crate = crate, __only(), reverse)]
pub fn dirichlet_by_logs(ln_x: &[f64], alpha: &[f64]) -> f64 {
    if alpha.is_empty() || !alpha.iter().all(|&alpha| alpha > 0.0) {
        return f64::NEG_INFINITY;
    }
    let mut score = 0.0;
    let mut total = 0.0;
    for (&ln_x, &alpha) in ln_x.iter().zip(alpha) {
        let gamma: f64 = ln_gamma(alpha);
        score += (alpha - 1.0) * ln_x - gamma;
        total += alpha;
    }
    score + ln_gamma(total)
}

/// `ln Σ weights[k] · exp(log_densities[k])`: a mixture, or any discrete choice summed out.
///
/// The weights are not renormalised. One that is exactly 0 still gets its gradient, which it would not
/// through `ln`.
///
/// # Panics
///
/// If the slices differ in length.
///
/// ```
/// # use pullback::prob::*;
/// assert_eq!(log_mix(&[0.25, 0.75], &[-1000.0, -1000.0]), -1000.0);
/// ```
#[autodiff(crate = crate, __only(), reverse)]
pub fn log_mix(weights: &[f64], log_densities: &[f64]) -> f64 {
    assert!(weights.len() == log_densities.len(), "`log_mix` needs one weight for each log density");
    let scores = stop_gradient(log_densities);
    let shares = stop_gradient(weights);
    let top: f64 = scores.get(peak(scores, |at| shares[at] != 0.0)).copied().unwrap_or(f64::NEG_INFINITY);
    let mut sum = 0.0;
    for k in 0..weights.len() {
        // A zero weight must meet no infinity, and impossible components must not give NaN.
        let gap = log_densities[k] - top;
        sum += weights[k]
            * (if gap > 700.0 || log_densities[k] == top && !top.is_finite() { 700.0 } else { gap }).exp();
    }
    top + f64::ln(sum)
}
