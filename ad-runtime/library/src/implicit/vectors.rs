//! Arithmetic on constant vectors.

use pullback_runtime::jacobian::agreement::weight;

/// It is NaN if any of `values` is.
pub(crate) fn largest_magnitude(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
}

/// The power of two that brings `magnitude` near one, and so rounds nothing.
pub(crate) fn scale_for(magnitude: f64) -> f64 {
    libm::ldexp(1.0, -libm::frexp(magnitude).1.clamp(-1000, 1000))
}

/// `a - share * b`.
pub(crate) fn subtract(a: &[f64], share: f64, b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - share * b).collect()
}

pub(crate) fn add_scaled(sum: &mut [f64], share: f64, term: &[f64]) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += share * term);
}

pub(crate) fn scaled(a: &[f64], factor: f64) -> Vec<f64> {
    a.iter().map(|a| a * factor).collect()
}

pub(crate) fn each_times(a: &[f64], factors: &[f64]) -> Vec<f64> {
    a.iter().zip(factors).map(|(a, factor)| a * factor).collect()
}

/// In eight sums side by side, which vector instructions can take.
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let (a, a_rest) = a.as_chunks::<8>();
    let (b, b_rest) = b.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

pub(crate) fn norm(a: &[f64]) -> f64 {
    dot(a, a).sqrt()
}

/// Numbers between -1 and 1 that no symmetry of a problem has in common with it. Each `draw` gives others.
pub(crate) fn irregular(len: usize, draw: usize) -> Vec<f64> {
    (0..len).map(|at| 2.0 * weight(draw * len + at) - 3.0).collect()
}
