//! How compiled code reads choices from a flat vector, and maps the real line onto their supports.

use super::distributions::{Density, Distribution};
use super::error::{ErrorKind, ModelError, abandon};
use super::value::{FromValue, ToValue};
use crate::protocol::stop_gradient;
use crate::special::{logistic, softplus};
use crate::tangent::Differentiable;
use pullback_macros::autodiff;

/// The form of a distribution's values. Each element also lies within [`Density::bounds`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// One number.
    Scalar,
    /// A vector of this length.
    Vector(usize),
    /// An increasing vector of this length.
    Ordered(usize),
    /// This many probabilities that sum to 1.
    Simplex(usize),
}

impl Shape {
    pub(super) fn len(self) -> usize {
        match self {
            Self::Scalar => 1,
            Self::Vector(len) | Self::Ordered(len) | Self::Simplex(len) => len,
        }
    }

    /// The number of unconstrained coordinates.
    pub(super) fn freedom(self) -> usize {
        self.len().saturating_sub(usize::from(matches!(self, Self::Simplex(_))))
    }

    /// The inverse of [`Variate::read`]. It is not finite for a value on or outside the boundary.
    pub(super) fn unconstrain(self, (mut low, high): (f64, f64), values: &[f64]) -> Vec<f64> {
        let coordinate = |(at, &x): (usize, &f64)| {
            if let Self::Simplex(len) = self {
                return (x / values[at + 1..].iter().sum::<f64>() * (len - 1 - at) as f64).ln();
            }
            let u = match (low.is_finite(), high.is_finite()) {
                (true, true) => (x - low).ln() - (high - x).ln(),
                (true, false) => (x - low).ln(),
                (false, true) => (high - x).ln(),
                (false, false) => x,
            };
            low = if matches!(self, Self::Ordered(_)) { x } else { low };
            u
        };
        values.iter().enumerate().take(self.freedom()).map(coordinate).collect()
    }
}

/// A position in the flat vector. It stops a run that reaches other sites than the layout has.
pub struct Cursor<'a> {
    /// The site of each coordinate.
    sites: Option<&'a [u32]>,
    at: usize,
    transforms: bool,
}

impl<'a> Cursor<'a> {
    pub(super) fn unconstrained(sites: &'a [u32]) -> Self {
        Self { sites: Some(sites), at: 0, transforms: true }
    }

    pub(super) fn constrained(sites: &'a [u32]) -> Self {
        Self { sites: Some(sites), at: 0, transforms: false }
    }

    pub(super) fn unchecked() -> Self {
        Self { sites: None, at: 0, transforms: true }
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.sites.is_none_or(|sites| sites.len() == self.at)
    }

    /// The index of the next coordinate, which `site` reads.
    #[inline]
    pub fn advance(&mut self, site: u32) -> usize {
        if self.sites.is_some_and(|sites| sites.get(self.at) != Some(&site)) {
            stray();
        }
        self.at += 1;
        self.at - 1
    }

    /// For code that has counted for itself, since its sites are certain.
    #[inline]
    pub fn skip_to(&mut self, at: usize) {
        self.at = at;
    }

    /// Whether the vector holds unconstrained coordinates, and not the values themselves.
    #[inline]
    pub fn transforms(&self) -> bool {
        self.transforms
    }
}

#[cold]
fn stray() -> ! {
    abandon(ModelError::new(ErrorKind::VaryingLayout, "the model made other choices on a second run"))
}

/// The point between `low` and `high` that `u` stands for, and the logarithm of its slope in `u`.
#[autodiff(crate = crate, __only(), reverse)]
#[inline]
pub fn constrain(u: f64, low: f64, high: f64) -> (f64, f64) {
    if low > f64::NEG_INFINITY && high < f64::INFINITY {
        // Measuring from the nearer end keeps the distance to it accurate.
        let near = if u > 0.0 { -u } else { u };
        let (odds, width) = (near.exp(), high - low);
        let distance = width * odds / (1.0 + odds);
        let slope = width.ln() + near - 2.0 * odds.ln_1p();
        (if u > 0.0 { high - distance } else { low + distance }, slope)
    } else if low > f64::NEG_INFINITY {
        (low + u.exp(), u)
    } else if high < f64::INFINITY {
        (high - u.exp(), u)
    } else {
        (u, 0.0)
    }
}

/// What a distribution can be over: `f64`, `Vec<f64>`, `bool`, `usize` or `i64`.
#[autodiff(crate = crate, __only(), reverse)]
pub trait Variate: Differentiable + FromValue + ToValue {
    const IS_DISCRETE: bool;

    /// The next value, and the log Jacobian of its transform.
    #[autodiff(wrt(low, high, q))]
    fn read(shape: Shape, low: f64, high: f64, site: u32, q: &[f64], cursor: &mut Cursor<'_>) -> (Self, f64);
}

#[autodiff(crate = crate, __only(), reverse)]
impl Variate for f64 {
    const IS_DISCRETE: bool = false;

    #[autodiff(wrt(low, high, q))]
    #[inline]
    fn read(_: Shape, low: f64, high: f64, site: u32, q: &[f64], cursor: &mut Cursor<'_>) -> (Self, f64) {
        let u = q[cursor.advance(site)];
        if cursor.transforms() { constrain(u, low, high) } else { (u, 0.0) }
    }
}

#[autodiff(crate = crate, __only(), reverse)]
impl Variate for Vec<f64> {
    const IS_DISCRETE: bool = false;

    #[autodiff(wrt(low, high, q))]
    fn read(shape: Shape, low: f64, high: f64, site: u32, q: &[f64], cursor: &mut Cursor<'_>) -> (Self, f64) {
        let len: usize = shape.len();
        let (mut x, mut jacobian) = (vec![0.0; len], 0.0);
        if cursor.transforms() && shape == Shape::Simplex(len) && len > 0 {
            // Each element breaks a share off what is left; the offset makes `q = 0` the centre.
            let mut left = 1.0_f64;
            #[allow(clippy::needless_range_loop, reason = "the position is needed as a number too")]
            for at in 0..len - 1 {
                let logit = q[cursor.advance(site)] - ((len - 1 - at) as f64).ln();
                x[at] = left * logistic(logit);
                jacobian += left.ln() - softplus(logit) - softplus(-logit);
                left *= logistic(-logit);
            }
            x[len - 1] = left;
        } else {
            let mut floor = low;
            for element in &mut x {
                let u = q[cursor.advance(site)];
                let (value, slope): (f64, f64) =
                    if cursor.transforms() { constrain(u, floor, high) } else { (u, 0.0) };
                *element = value;
                jacobian += slope;
                if shape == Shape::Ordered(len) {
                    floor = value;
                }
            }
        }
        (x, jacobian)
    }
}

macro_rules! discrete {
    ($($ty:ty: |$number:ident| $value:expr;)*) => {$(
        #[autodiff(crate = crate, __only(), reverse)]
        impl Variate for $ty {
            const IS_DISCRETE: bool = true;

            #[autodiff(wrt(_low, _high, q))]
            fn read(_: Shape, _low: f64, _high: f64, site: u32, q: &[f64], cursor: &mut Cursor<'_>) -> (Self, f64) {
                let $number = q[cursor.advance(site)];
                ($value, 0.0)
            }
        }
    )*};
}
discrete! {
    bool: |number| number != 0.0;
    usize: |number| number as usize;
    i64: |number| number as i64;
}

/// A `sample!` from a distribution that the macro cannot see: the value, and what it adds to the score.
#[autodiff(crate = crate, __only(), reverse, wrt(distribution, q))]
pub fn read_choice<D: Distribution>(
    distribution: &D,
    site: u32,
    q: &[f64],
    cursor: &mut Cursor<'_>,
) -> (D::Value, f64) {
    let (shape, (low, high)) = (stop_gradient(distribution).shape(), distribution.bounds());
    let (x, jacobian) = <D::Value as Variate>::read(shape, low, high, site, q, cursor);
    let density: f64 = score(distribution, &x);
    (x, jacobian + density)
}

/// The value of a built-in distribution over vectors, and the log Jacobian of its transform.
#[autodiff(crate = crate, __only(), reverse, wrt(q))]
pub fn read_vector(shape: Shape, site: u32, q: &[f64], cursor: &mut Cursor<'_>) -> (Vec<f64>, f64) {
    <Vec<f64> as Variate>::read(shape, f64::NEG_INFINITY, f64::INFINITY, site, q, cursor)
}

/// An `observe!` from a distribution that the macro cannot see.
#[autodiff(crate = crate, __only(), reverse)]
pub fn score<D: Distribution>(distribution: &D, x: &D::Value) -> f64 {
    if stop_gradient(distribution).check().is_ok() {
        Density::log_density(distribution, x)
    } else {
        f64::NEG_INFINITY
    }
}
