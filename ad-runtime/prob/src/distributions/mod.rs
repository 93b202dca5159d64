//! Distributions. The densities of the built-in ones come from the table that models expand in place.

mod constrained;
mod derived;
mod families;
pub(crate) mod kernels;
pub(crate) mod matrices;
pub(crate) mod normal;
pub(crate) mod observed;
mod parameters;
mod square;
mod tails;
mod vectors;

use super::cursor::Variate;
use super::shape::Shape;
use crate::attribute::autodiff;
use pullback_runtime::tangent::Differentiable;
use rand::Rng;

pub mod public {
    pub use super::constrained::{Covariance, SumToZero, ZeroSumNormal};
    pub use super::derived::{Flat, Iid, Ordered, Restricted, Simplex, Truncated};
    pub use super::families::*;
    pub use super::matrices::{InverseWishart, Lkj, LkjCholesky, Wishart};
    pub use super::observed::{Censored, Multinomial, ZeroInflated};
    pub use super::square::ToRows;
    pub use super::tails::Tails;
    pub use super::vectors::log_mix;
    pub use super::{Density, Distribution};
    pub use crate::shape::Shape;
}

pub mod plumbing {
    pub use super::kernels::*;
    pub use super::normal::{multivariate_normal, multivariate_normal_cholesky};
    pub use super::observed::{ordered_logistic, zero_inflated};
    pub use super::square::{by_rows, flat_of, rows_of};
    pub use super::tails::truncation;
    pub use super::vectors::*;
}

/// The differentiated half of a [`Distribution`]. An impl carries `#[autodiff]`, on a type that derives
/// `Differentiable`.
#[autodiff(crate = crate, __only(), reverse)]
pub trait Density: Differentiable {
    /// What it is over: `f64`, `bool`, `usize`, `i64`, `Vec<f64>`, `Vec<usize>`, or a matrix as a `Vec<Vec<f64>>`.
    type Value;

    /// The normalised log density, or log mass, at `x`. It is minus infinity outside the support.
    fn log_density(&self, x: &Self::Value) -> f64;

    /// The ends of the support, for each element. A log density maps the real line between them.
    fn bounds(&self) -> (f64, f64) {
        (f64::NEG_INFINITY, f64::INFINITY)
    }

    /// The log density, for valid parameters, of a value that lies `exp(below)` above `low` and `exp(above)`
    /// below `high`. Those two are within the bounds, and `x` is the value after rounding.
    #[doc(hidden)]
    fn __by_gaps(
        &self,
        _x: &Self::Value,
        _below: &Self::Value,
        _above: &Self::Value,
        _low: f64,
        _high: f64,
    ) -> f64 {
        unreachable!("it is called only where `__takes_gaps` holds")
    }
}

/// What `sample!` and `observe!` take.
///
/// ```
/// use pullback::rand::{Rng, RngExt};
/// use pullback::{Differentiable, autodiff, prob::*};
///
/// #[derive(Clone, Differentiable)]
/// struct Power {
///     index: f64,
/// }
///
/// #[autodiff]
/// impl Density for Power {
///     type Value = f64;
///
///     fn log_density(&self, x: &Self::Value) -> f64 {
///         let is_inside = 0.0 < *x && *x <= 1.0;
///         if is_inside { self.index.ln() + (self.index - 1.0) * x.ln() } else { f64::NEG_INFINITY }
///     }
///
///     fn bounds(&self) -> (f64, f64) {
///         (0.0, 1.0)
///     }
/// }
///
/// impl Distribution for Power {
///     fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
///         Some(rng.random::<f64>().powf(self.index.recip()))
///     }
/// }
///
/// assert_eq!(Power { index: 2.0 }.log_density(&0.5), 0.0);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a distribution",
    note = "use one from `pullback::prob`, or implement `Density` and `Distribution`"
)]
pub trait Distribution: Density<Value: Variate> {
    /// A random value, or `None` if there is no way to draw one. It is called only if `check` passes.
    fn draw(&self, rng: &mut dyn Rng) -> Option<Self::Value>;

    /// What is wrong with the parameters, if anything.
    fn check(&self) -> Result<(), String> {
        Ok(())
    }

    /// The form of its values. A distribution over a `Vec` has to say.
    fn shape(&self) -> Shape {
        Shape::Scalar
    }

    /// Whether `Density::__by_gaps` is more accurate than `log_density`. If so, the support has a lower end.
    #[doc(hidden)]
    #[inline]
    fn __takes_gaps(&self) -> bool {
        false
    }

    /// Whether some of its real values have a probability, and not only a density.
    #[doc(hidden)]
    #[inline]
    fn __has_atoms(&self) -> bool {
        false
    }

    /// The log density of each element, if they are independent and alike.
    #[doc(hidden)]
    #[inline]
    fn __by_element(&self, _x: &Self::Value) -> Option<Vec<f64>> {
        None
    }
}

#[autodiff(crate = crate, __only(), reverse)]
impl<D: Distribution> Density for &D {
    type Value = D::Value;

    fn log_density(&self, x: &Self::Value) -> f64 {
        D::log_density(*self, x)
    }

    fn bounds(&self) -> (f64, f64) {
        D::bounds(*self)
    }

    fn __by_gaps(
        &self,
        x: &Self::Value,
        below: &Self::Value,
        above: &Self::Value,
        low: f64,
        high: f64,
    ) -> f64 {
        D::__by_gaps(*self, x, below, above, low, high)
    }
}

#[diagnostic::do_not_recommend]
impl<D: Distribution> Distribution for &D {
    fn draw(&self, rng: &mut dyn Rng) -> Option<D::Value> {
        D::draw(self, rng)
    }

    fn check(&self) -> Result<(), String> {
        D::check(self)
    }

    fn shape(&self) -> Shape {
        D::shape(self)
    }

    fn __takes_gaps(&self) -> bool {
        D::__takes_gaps(self)
    }

    fn __has_atoms(&self) -> bool {
        D::__has_atoms(self)
    }

    fn __by_element(&self, x: &D::Value) -> Option<Vec<f64>> {
        D::__by_element(self, x)
    }
}

fn require(
    holds: bool,
    family: &str,
    name: &str,
    rule: &str,
    value: impl std::fmt::Debug,
) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("`{name}` of `{family}` has to be {rule}, but is {value:?}")) }
}
