//! Flat densities on vectors that sum to zero and on covariances, and the normal on the former.

use super::parameters::differentiable;
use super::square::by_rows;
use super::{Density, Distribution, Shape, require};
use crate::attribute::autodiff;
use crate::subspaces::{factor_of, sums_to_zero, zero_sum};
use pullback_runtime::protocol::stop_gradient;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

/// The improper prior whose log density is 0 on vectors that sum to zero. It cannot be drawn from.
///
/// ```
/// # use pullback::prob::*;
/// assert_eq!(SumToZero::new(2).log_density(&vec![3.0, -3.0]), 0.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SumToZero {
    parameters: (usize,),
}

/// The improper prior whose log density is 0 on symmetric, positive definite matrices. It cannot be drawn from.
///
/// ```
/// # use pullback::prob::*;
/// assert_eq!(Covariance::new(1).log_density(&vec![vec![-1.0]]), f64::NEG_INFINITY);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Covariance {
    parameters: (usize,),
}

macro_rules! flat {
    ($($name:ident($size:ident) over $value:ty = |$x:ident| $holds:expr;)*) => {$(
        differentiable!($name: (usize,));

        impl $name {
            #[doc = concat!("`", stringify!($size), "` is at least 1.")]
            #[inline]
            pub fn new($size: usize) -> Self {
                Self { parameters: ($size,) }
            }

            #[inline]
            #[allow(clippy::ptr_arg, reason = "each family has its own type of value")]
            fn holds(&self, $x: &$value) -> bool {
                let ($size,) = self.parameters;
                $holds
            }
        }

        #[autodiff(crate = crate, __only(), reverse)]
        impl Density for $name {
            type Value = $value;

            fn log_density(&self, x: &Self::Value) -> f64 {
                if stop_gradient(self).holds(stop_gradient(x)) { 0.0 } else { f64::NEG_INFINITY }
            }
        }

        impl Distribution for $name {
            #[inline]
            fn draw(&self, _: &mut dyn Rng) -> Option<$value> {
                None
            }

            #[inline]
            fn check(&self) -> Result<(), String> {
                let ($size,) = self.parameters;
                require($size > 0, stringify!($name), stringify!($size), "at least 1", $size)
            }

            #[inline]
            fn shape(&self) -> Shape {
                Shape::$name(self.parameters.0)
            }
        }
    )*};
}

flat! {
    SumToZero(len) over Vec<f64> = |x| x.len() == len && sums_to_zero(x);
    Covariance(side) over Vec<Vec<f64>> = |x| factor_of(Shape::Covariance(side), &by_rows(x)).is_some();
}

/// `len` independent draws from `Normal(0, sd)`, less their mean.
///
/// ```
/// # use pullback::{prob::*, rand::{SeedableRng, rngs::StdRng}};
/// let effects = ZeroSumNormal::new(2.0, 5).draw(&mut StdRng::seed_from_u64(1)).unwrap();
/// assert!(effects.iter().sum::<f64>().abs() < 1e-12);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ZeroSumNormal {
    parameters: (f64, usize),
}

differentiable!(ZeroSumNormal: (f64, usize));

#[autodiff(crate = crate, __only(), reverse)]
impl ZeroSumNormal {
    /// The parameters are checked where the distribution is used.
    #[inline]
    pub fn new(sd: f64, len: usize) -> Self {
        Self { parameters: (sd, len) }
    }
}

#[autodiff(crate = crate, __only(), reverse)]
impl Density for ZeroSumNormal {
    type Value = Vec<f64>;

    #[inline]
    fn log_density(&self, x: &Vec<f64>) -> f64 {
        let (sd, len): (f64, usize) = self.parameters;
        if stop_gradient(self).check().is_err() || x.len() != len || !sums_to_zero(x) {
            return f64::NEG_INFINITY;
        }
        let squares: f64 = x.iter().map(|x| (x / sd) * (x / sd)).sum();
        0.5 * ((len as f64).ln() - squares) - (len - 1) as f64 * (sd.ln() + 0.918_938_533_204_672_8)
    }
}

impl Distribution for ZeroSumNormal {
    #[inline]
    fn draw(&self, rng: &mut dyn Rng) -> Option<Vec<f64>> {
        let (sd, len) = self.parameters;
        Some(zero_sum(&(1..len).map(|_| sd * rng.sample::<f64, _>(StandardNormal)).collect::<Vec<_>>()))
    }

    #[inline]
    fn check(&self) -> Result<(), String> {
        let (sd, len) = self.parameters;
        require(sd > 0.0 && sd.is_finite(), "ZeroSumNormal", "sd", "positive and finite", sd)?;
        require(len > 0, "ZeroSumNormal", "len", "at least 1", len)
    }

    #[inline]
    fn shape(&self) -> Shape {
        Shape::SumToZero(self.parameters.1)
    }
}
