//! Distributions over correlations and covariances, which are lists of rows.

use super::kernels::{student_normaliser, student_normaliser_slope};
use super::parameters::differentiable;
use super::square::by_rows;
use super::{Density, Distribution, Shape, require};
use crate::attribute::autodiff;
use crate::linear::{Rows, dot, inverse, log_determinant, solve_upper, times_transpose};
use crate::subspaces::{factor_of, square};
use pullback_runtime::buffers::{Buffer, recycle, repeated};
use pullback_special::functions::{digamma, ln_gamma};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use std::f64::consts::{LN_2, PI};

/// The distribution of Lewandowski, Kurowicka and Joe over correlation matrices, whose density is in proportion to
/// the determinant to the power `eta - 1`. With `eta = 1` it is uniform.
///
/// ```
/// # use pullback::prob::*;
/// let correlation = vec![vec![1.0, 0.3], vec![0.3, 1.0]];
/// assert!((Lkj::new(1.0, 2).log_density(&correlation) - 0.5_f64.ln()).abs() < 1e-14);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lkj {
    parameters: (f64, usize),
}

/// The distribution of the lower Cholesky factor of a draw from [`Lkj`].
///
/// ```
/// # use pullback::{prob::*, rand::{SeedableRng, rngs::StdRng}};
/// let chol = LkjCholesky::new(2.0, 3).draw(&mut StdRng::seed_from_u64(1)).unwrap();
/// assert_eq!(chol[0], [1.0, 0.0, 0.0]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LkjCholesky {
    parameters: (f64, usize),
}

/// What [`lkj()`] is over. It takes the parts, since a tape allocates for a `Shape`.
#[inline]
pub(crate) fn lkj_shape(is_factor: bool, side: usize) -> Shape {
    if is_factor { Shape::CorrelationCholesky(side) } else { Shape::Correlation(side) }
}

/// The LKJ log density of a flat matrix, which is a correlation or its factor.
#[autodiff(crate = crate, __only(), wrt(x, eta), vjp = lkj_vjp)]
#[cfg_attr(feature = "hessian", autodiff(jvp = crate::second::lkj_jvp))]
#[inline]
pub(crate) fn lkj(is_factor: bool, side: usize, x: &[f64], eta: f64) -> f64 {
    let shape = lkj_shape(is_factor, side);
    let Some(lower) = factor_of(shape, x).filter(|_| eta > 0.0 && eta.is_finite()) else {
        return f64::NEG_INFINITY;
    };
    let row = |i: usize| {
        // The normaliser has `i` beta functions `B(df / 2, 1 / 2)`, which is also the normaliser of Student's t.
        let df = 2.0 * eta + (i - 1) as f64;
        power(shape, eta, i) * lower[i * side + i].ln() + i as f64 * (student_normaliser(df) + 0.5 * df.ln())
    };
    (1..side).map(row).fold(0.0, |sum, term| sum + term)
}

/// The power that the density has of the factor's diagonal entry in row `i`.
#[inline]
pub(crate) fn power(shape: Shape, eta: f64, i: usize) -> f64 {
    2.0 * (eta - 1.0) + if let Shape::CorrelationCholesky(side) = shape { (side - 1 - i) as f64 } else { 0.0 }
}

#[cfg_attr(feature = "hessian", crate::autodiff(crate = crate, __only(), jvp = crate::second::lkj_vjp_jvp))]
#[inline]
pub(crate) fn lkj_vjp(
    is_factor: bool,
    side: usize,
    x: &[f64],
    eta: f64,
    value: &f64,
    seed: f64,
) -> (Vec<f64>, f64) {
    let shape = lkj_shape(is_factor, side);
    let mut x_adj = repeated(0.0, x.len());
    let Some(lower) = factor_of(shape, x).filter(|_| value.is_finite()) else { return (x_adj, 0.0) };
    let mut eta_adj = 0.0;
    for i in 1..side {
        let df = 2.0 * eta + (i - 1) as f64;
        eta_adj +=
            2.0 * lower[i * side + i].ln() + i as f64 * (2.0 * student_normaliser_slope(df) + df.recip());
        x_adj[i * side + i] = seed * power(shape, eta, i) / lower[i * side + i];
    }
    if !is_factor {
        recycle(std::mem::replace(&mut x_adj, inverse(&lower, side)));
        x_adj.iter_mut().for_each(|entry| *entry *= seed * (eta - 1.0));
    }
    (x_adj, seed * eta_adj)
}

/// Draws the partial correlations, which are independent and are what the coordinates stand for.
#[inline]
fn draw_lkj(shape: Shape, eta: f64, rng: &mut dyn Rng) -> Option<Vec<Vec<f64>>> {
    let side = shape.side()?;
    let coordinate = |column: usize| {
        let each = eta + 0.5 * (side - 2 - column) as f64;
        let logit = super::families::log_gamma(each, rng)? - super::families::log_gamma(each, rng)?;
        // Further out the matrix would round to a singular one.
        Some((0.5 * logit).clamp(-16.0, 16.0))
    };
    let coordinates: Vec<_> = (0..side).flat_map(|row| 0..row).map(coordinate).collect::<Option<_>>()?;
    Some(square(shape, true, &coordinates).0)
}

macro_rules! correlations {
    ($($name:ident is factor: $is_factor:literal;)*) => {$(
        differentiable!($name: (f64, usize));

        #[autodiff(crate = crate, __only(), reverse)]
        impl $name {
            /// Over matrices with `side` rows.
            #[inline]
            pub fn new(eta: f64, side: usize) -> Self {
                Self { parameters: (eta, side) }
            }
        }

        #[autodiff(crate = crate, __only(), reverse)]
        impl Density for $name {
            type Value = Vec<Vec<f64>>;

            #[inline]
            fn log_density(&self, x: &Self::Value) -> f64 {
                let (eta, side): (f64, usize) = self.parameters;
                let flat: Vec<f64> = by_rows(x);
                lkj($is_factor, side, &flat, eta)
            }
        }

        impl Distribution for $name {
            #[inline]
            fn draw(&self, rng: &mut dyn Rng) -> Option<Self::Value> {
                draw_lkj(self.shape(), self.parameters.0, rng)
            }

            #[inline]
            fn check(&self) -> Result<(), String> {
                let (eta, side) = self.parameters;
                require(eta > 0.0 && eta.is_finite(), stringify!($name), "eta", "positive and finite", eta)?;
                require(side > 0, stringify!($name), "side", "at least 1", side)
            }

            #[inline]
            fn shape(&self) -> Shape {
                lkj_shape($is_factor, self.parameters.1)
            }
        }
    )*};
}

correlations! {
    Lkj is factor: false;
    LkjCholesky is factor: true;
}

/// The Wishart distribution over covariances, whose mean is `df · scale`.
///
/// ```
/// # use pullback::prob::*;
/// let (matrix, scalar) = (Wishart::new(4.0, &[vec![0.5]]), Gamma::new(2.0, 1.0));
/// assert!((matrix.log_density(&vec![vec![3.0]]) - scalar.log_density(&3.0)).abs() < 1e-14);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Wishart {
    parameters: (f64, Vec<f64>),
}

/// The distribution of the inverse of a draw from [`Wishart`] with the inverse of `scale`.
///
/// ```
/// # use pullback::prob::*;
/// let (matrix, scalar) = (InverseWishart::new(4.0, &[vec![2.0]]), InverseGamma::new(2.0, 1.0));
/// assert!((matrix.log_density(&vec![vec![3.0]]) - scalar.log_density(&3.0)).abs() < 1e-14);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct InverseWishart {
    parameters: (f64, Vec<f64>),
}

/// The factors of two covariances of one size, and that size, if `df` suits it.
#[inline]
pub(crate) fn factors(df: f64, under: &[f64], over: &[f64]) -> Option<(Buffer<f64>, Buffer<f64>, usize)> {
    let side = under.len().isqrt();
    let shape = Some(Shape::Covariance(side)).filter(|_| df > side as f64 - 1.0 && df.is_finite())?;
    Some((factor_of(shape, under)?, factor_of(shape, over)?, side))
}

/// The powers that the density has of the determinants of the factors of `under` and `over`.
#[inline]
pub(crate) fn powers(is_inverse: bool, df: f64, side: usize) -> [f64; 2] {
    let extra = (side + 1) as f64;
    if is_inverse { [-df - extra, df] } else { [-df, df - extra] }
}

/// The log density that has `tr(under⁻¹ over)` in it. The value is `over`, or `under` if it `is_inverse`.
#[autodiff(crate = crate, __only(), wrt(df, under, over), vjp = wishart_vjp)]
#[cfg_attr(feature = "hessian", autodiff(jvp = crate::second::wishart_jvp))]
#[inline]
pub(crate) fn wishart(is_inverse: bool, df: f64, under: &[f64], over: &[f64]) -> f64 {
    let Some((below, above, side)) = factors(df, under, over) else { return f64::NEG_INFINITY };
    let [down, up] = powers(is_inverse, df, side);
    let gamma = |i: usize| ln_gamma(0.5 * (df - i as f64)) + 0.5 * (df * LN_2 + i as f64 * PI.ln());
    down * log_determinant(&below, side) + up * log_determinant(&above, side)
        - 0.5 * dot(&inverse(&below, side), over)
        - (0..side).map(gamma).sum::<f64>()
}

#[cfg_attr(
    feature = "hessian",
    crate::autodiff(crate = crate, __only(), jvp = crate::second::wishart_vjp_jvp)
)]
#[inline]
pub(crate) fn wishart_vjp(
    is_inverse: bool,
    df: f64,
    under: &[f64],
    over: &[f64],
    _value: &f64,
    seed: f64,
) -> (f64, Vec<f64>, Vec<f64>) {
    let Some((below, above, side)) = factors(df, under, over) else {
        return (0.0, vec![0.0; under.len()], vec![0.0; over.len()]);
    };
    let [down, up] = powers(is_inverse, df, side);
    let gamma: f64 = (0..side).map(|i| 0.5 * (digamma(0.5 * (df - i as f64)) + LN_2)).sum();
    let df_adj = log_determinant(&above, side) - log_determinant(&below, side) - gamma;
    let precision = inverse(&below, side);
    let between = times_transpose(&times_transpose(&precision, over, side), &precision, side);
    let mixed = |power: f64, inverse: &[f64], sign: f64, other: &[f64]| {
        inverse.iter().zip(other).map(|(own, other)| 0.5 * seed * (power * own + sign * other)).collect()
    };
    (
        seed * df_adj,
        mixed(down, &precision, 1.0, &between),
        mixed(up, &inverse(&above, side), -1.0, &precision),
    )
}

/// By Bartlett's decomposition: `A Aᵀ` is a draw with the identity for its scale.
#[inline]
fn draw_wishart(is_inverse: bool, df: f64, scale: &[f64], rng: &mut dyn Rng) -> Option<Vec<Vec<f64>>> {
    let side = scale.len().isqrt();
    let lower = factor_of(Shape::Covariance(side), scale)?;
    let mut bartlett = vec![0.0; side * side];
    for (i, row) in bartlett.chunks_mut(side).enumerate() {
        row[..i].fill_with(|| rng.sample(StandardNormal));
        row[i] = (0.5 * (LN_2 + super::families::log_gamma(0.5 * (df - i as f64), rng)?)).exp();
    }
    // The columns of `A`, or of `A⁻ᵀ`, as rows.
    let mut columns = vec![0.0; side * side];
    for (j, column) in columns.chunks_mut(side).enumerate() {
        for (i, entry) in column.iter_mut().enumerate() {
            *entry = if is_inverse { f64::from(i == j) } else { bartlett[i * side + j] };
        }
        if is_inverse {
            solve_upper(&bartlett, column);
        }
    }
    let root = times_transpose(&lower, &columns, side);
    Some(times_transpose(&root, &root, side).chunks(side).map(<[f64]>::to_vec).collect())
}

macro_rules! covariances {
    ($($name:ident is inverse: $is_inverse:literal = |$x:ident, $scale:ident| ($under:expr, $over:expr);)*) => {$(
        differentiable!($name: (f64, Vec<f64>));

        #[autodiff(crate = crate, __only(), reverse)]
        impl $name {
            /// `df` is above one less than the number of rows.
            #[inline]
            pub fn new(df: f64, scale: &[Vec<f64>]) -> Self {
                Self { parameters: (df, by_rows(scale)) }
            }
        }

        #[autodiff(crate = crate, __only(), reverse)]
        impl Density for $name {
            type Value = Vec<Vec<f64>>;

            #[inline]
            fn log_density(&self, x: &Self::Value) -> f64 {
                let $x: Vec<f64> = by_rows(x);
                let $scale: &[f64] = &self.parameters.1;
                wishart($is_inverse, self.parameters.0, $under, $over)
            }
        }

        impl Distribution for $name {
            #[inline]
            fn draw(&self, rng: &mut dyn Rng) -> Option<Self::Value> {
                draw_wishart($is_inverse, self.parameters.0, &self.parameters.1, rng)
            }

            #[inline]
            fn check(&self) -> Result<(), String> {
                let (df, scale) = &self.parameters;
                let family = stringify!($name);
                let is_covariance = !scale.is_empty() && factor_of(self.shape(), scale).is_some();
                require(is_covariance, family, "scale", "symmetric and positive definite", Rows(scale))?;
                let is_enough = *df > scale.len().isqrt() as f64 - 1.0 && df.is_finite();
                require(is_enough, family, "df", "finite, and above one less than the rows of `scale`", df)
            }

            #[inline]
            fn shape(&self) -> Shape {
                Shape::Covariance(self.parameters.1.len().isqrt())
            }
        }
    )*};
}

covariances! {
    Wishart is inverse: false = |flat, scale| (scale, &flat);
    InverseWishart is inverse: true = |flat, scale| (&flat, scale);
}
