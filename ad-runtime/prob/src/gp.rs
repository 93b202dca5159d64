//! The covariances of Gaussian processes. Each function has a rule of its own, so its tape is its arguments.

use super::distributions::plumbing::by_rows;
use super::linear::{add_scaled, dot, solve_upper, with_factor};
use crate::attribute::autodiff;
use std::f64::consts::PI;

/// How a correlation falls with the distance `r`, in units of the length scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CovarianceKernel {
    /// `exp(-r² / 2)`.
    SquaredExponential,
    /// `exp(-r)`, which is Matérn's of order 1/2.
    Exponential,
    /// `(1 + √3 r) exp(-√3 r)`.
    Matern32,
    /// `(1 + √5 r + 5 r² / 3) exp(-√5 r)`.
    Matern52,
}

impl CovarianceKernel {
    /// The correlation and its slope.
    #[inline]
    pub(crate) fn at(self, r: f64) -> [f64; 2] {
        // Beyond this every one is 0, and a product with infinity would be NaN.
        let r = if r > 1e4 { 1e4 } else { r };
        let (rate, value, slope) = match self {
            Self::SquaredExponential => (0.5 * r, 1.0, r),
            Self::Exponential => (1.0, 1.0, 1.0),
            Self::Matern32 => (3.0_f64.sqrt(), 1.0 + 3.0_f64.sqrt() * r, 3.0 * r),
            Self::Matern52 => {
                let linear = 1.0 + 5.0_f64.sqrt() * r;
                (5.0_f64.sqrt(), linear + 5.0 / 3.0 * r * r, 5.0 / 3.0 * r * linear)
            }
        };
        let decay = (-rate * r).exp();
        [value * decay, -slope * decay]
    }
}

/// The Euclidean distance from each of `from` to each of `to`, whose points have `axes` numbers each.
///
/// # Panics
///
/// If a slice does not hold a whole number of points.
#[inline]
pub fn distances(from: &[f64], to: &[f64], axes: usize) -> Vec<Vec<f64>> {
    let is_whole = axes > 0 && from.len().is_multiple_of(axes) && to.len().is_multiple_of(axes);
    assert!(is_whole, "`distances` needs a whole number of points with {axes} numbers each");
    let between =
        |a: &[f64], b: &[f64]| a.iter().zip(b).fold(0.0, |length, (a, b)| f64::hypot(length, a - b));
    from.chunks(axes).map(|a| to.chunks(axes).map(|b| between(a, b)).collect()).collect()
}

/// The chords that `distances` span on a circle of radius 1 that `period` goes once around. A kernel of those is
/// periodic: the squared exponential becomes `exp(-2 sin²(π d / period) / length²)`.
#[autodiff(crate = crate, __only(), reverse)]
pub fn distances_around(distances: &[Vec<f64>], period: f64) -> Vec<Vec<f64>> {
    distances.iter().map(|row| row.iter().map(|d| 2.0 * (PI * d / period).sin().abs()).collect()).collect()
}

/// `amplitude²` times the correlation at each of `distances`. It is NaN unless `length` is positive.
///
/// ```
/// # use pullback::{prob::*, probabilistic};
/// #[probabilistic]
/// fn smooth(apart: &[Vec<f64>], y: &[f64]) {
///     let length = sample!("length", InverseGamma::new(5.0, 5.0));
///     let mut cov = kernel_matrix(CovarianceKernel::Matern52, apart, 1.0, length);
///     for i in 0..y.len() {
///         cov[i][i] += 0.1;
///     }
///     observe!("y", MultivariateNormal::new(&vec![0.0; y.len()], &cov), y);
/// }
///
/// let x = [0.0, 1.0, 3.0];
/// smooth::log_density(&distances(&x, &x, 1), &[0.2, 0.4, -1.0]).check()?;
/// # Ok::<(), ModelError>(())
/// ```
#[autodiff(crate = crate, __only(), wrt(distances, amplitude, length), vjp = kernel_matrix_vjp)]
#[cfg_attr(feature = "hessian", autodiff(jvp = crate::second::kernel_matrix_jvp))]
#[inline]
pub fn kernel_matrix(
    kernel: CovarianceKernel,
    distances: &[Vec<f64>],
    amplitude: f64,
    length: f64,
) -> Vec<Vec<f64>> {
    let variance = if length > 0.0 { amplitude * amplitude } else { f64::NAN };
    distances
        .iter()
        .map(|row| row.iter().map(|d| variance * kernel.at(d.abs() / length)[0]).collect())
        .collect()
}

#[cfg_attr(
    feature = "hessian",
    crate::autodiff(
        crate = crate,
        __only(),
        wrt(distances, amplitude, length, _matrix, seed),
        jvp = crate::second::kernel_matrix_vjp_jvp
    )
)]
#[inline]
pub(crate) fn kernel_matrix_vjp(
    kernel: CovarianceKernel,
    distances: &[Vec<f64>],
    amplitude: f64,
    length: f64,
    _matrix: &Vec<Vec<f64>>,
    mut seed: Vec<Vec<f64>>,
) -> (Vec<Vec<f64>>, f64, f64) {
    let mut by_amplitude = 0.0;
    let mut by_length = 0.0;
    for (seed, &d) in seed.iter_mut().flatten().zip(distances.iter().flatten()) {
        let [value, slope] = kernel.at(d.abs() / length);
        by_amplitude += 2.0 * amplitude * value * *seed;
        *seed *= if d == 0.0 { 0.0 } else { amplitude * amplitude * slope / length * d.signum() };
        by_length -= *seed * d / length;
    }
    (seed, by_amplitude, by_length)
}

/// `L z` for the lower Cholesky factor `L` of `cov`: a vector with that covariance, if `z` is standard normal.
/// `None` unless `cov` is symmetric, positive definite and as large as `z`.
///
/// ```
/// # use pullback::prob::*;
/// assert_eq!(correlate(&[vec![4.0, 2.0], vec![2.0, 2.0]], &[1.0, 1.0]), Some(vec![2.0, 2.0]));
/// ```
#[autodiff(crate = crate, __only(), reverse)]
pub fn correlate(cov: &[Vec<f64>], z: &[f64]) -> Option<Vec<f64>> {
    let flat: Vec<f64> = by_rows(cov);
    times_factor(&flat, z)
}

#[autodiff(crate = crate, __only(), vjp = times_factor_vjp)]
#[cfg_attr(feature = "hessian", autodiff(jvp = crate::second::times_factor_jvp))]
#[inline]
pub(crate) fn times_factor(cov: &[f64], z: &[f64]) -> Option<Vec<f64>> {
    with_factor(cov, z.len(), |factor| factor.lower.chunks(z.len().max(1)).map(|row| dot(row, z)).collect())
}

/// The adjoint of `cov` is the symmetric part of `L⁻ᵀ Φ(z_adj zᵀ) L⁻¹`, where `Φ` keeps the lower triangle and
/// halves the diagonal (Murray, "Differentiation of the Cholesky decomposition", 2016).
#[cfg_attr(
    feature = "hessian",
    crate::autodiff(crate = crate, __only(), jvp = crate::second::times_factor_vjp_jvp)
)]
#[inline]
pub(crate) fn times_factor_vjp(
    cov: &[f64],
    z: &[f64],
    _value: &Option<Vec<f64>>,
    seed: Option<Vec<f64>>,
) -> (Vec<f64>, Vec<f64>) {
    let side = z.len();
    let mut cov_adj = vec![0.0; cov.len()];
    let mut z_adj = vec![0.0; side];
    let Some(seed) = seed.filter(|_| side > 0) else { return (cov_adj, z_adj) };
    with_factor(cov, side, |factor| {
        factor.lower.chunks(side).zip(&seed).for_each(|(row, &seed)| add_scaled(&mut z_adj, seed, row));
        let mut half = vec![0.0; side * side];
        for (i, row) in half.chunks_mut(side).enumerate() {
            for (j, entry) in row.iter_mut().enumerate() {
                *entry = 0.5 * z_adj[i.max(j)] * z[i.min(j)];
            }
            solve_upper(&factor.lower, row);
        }
        for (j, row) in cov_adj.chunks_mut(side).enumerate() {
            row.iter_mut().zip(half[j..].iter().step_by(side)).for_each(|(entry, half)| *entry = *half);
            solve_upper(&factor.lower, row);
        }
    });
    (cov_adj, z_adj)
}
