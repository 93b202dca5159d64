//! How compiled code reads choices from a flat vector.

use super::distributions::{Density, Distribution};
use super::error::{ErrorKind, ModelError, abandon};
use super::transform::{constrain, divide, gaps, share_logit, simplex_logs, split, vector_gaps};
use super::value::{FromValue, ToValue};
use pullback_macros::autodiff;
use pullback_runtime::protocol::stop_gradient;
use pullback_runtime::tangent::Differentiable;
use pullback_special::functions::logistic;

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

    /// The index of the next coordinate.
    #[inline]
    pub fn position(&self) -> usize {
        self.at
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

/// What a distribution can be over: `f64`, `Vec<f64>`, `bool`, `usize` or `i64`.
#[autodiff(crate = crate, __only(), reverse)]
pub trait Variate: Differentiable + FromValue + ToValue {
    const IS_DISCRETE: bool;

    /// The next value, and the log Jacobian of its transform.
    #[autodiff(wrt(low, high, q))]
    fn read(shape: Shape, low: f64, high: f64, site: u32, q: &[f64], cursor: &mut Cursor<'_>) -> (Self, f64);

    /// The [gaps](super::transform) of the value whose coordinates start at `start`.
    #[autodiff(wrt(low, high, q))]
    fn read_gaps(shape: Shape, low: f64, high: f64, q: &[f64], start: usize) -> (Self, Self);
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

    #[autodiff(wrt(low, high, q))]
    #[inline]
    fn read_gaps(_: Shape, low: f64, high: f64, q: &[f64], start: usize) -> (Self, Self) {
        gaps(q[start], low, high)
    }
}

#[autodiff(crate = crate, __only(), reverse)]
impl Variate for Vec<f64> {
    const IS_DISCRETE: bool = false;

    #[autodiff(wrt(low, high, q))]
    fn read(shape: Shape, low: f64, high: f64, site: u32, q: &[f64], cursor: &mut Cursor<'_>) -> (Self, f64) {
        let len: usize = shape.len();
        let mut x = vec![0.0; len];
        let mut jacobian = 0.0;
        if cursor.transforms() && shape == Shape::Simplex(len) && len > 0 {
            // Each element breaks a share off what is left. `room` is its logarithm, which does not
            // underflow.
            let mut left = 1.0_f64;
            let mut room = 0.0_f64;
            #[allow(clippy::needless_range_loop, reason = "the position is needed as a number too")]
            for at in 0..len - 1 {
                let logit: f64 = share_logit(q[cursor.advance(site)], len - 1 - at);
                let (share, rest): (f64, f64) = split(logit, room);
                x[at] = left * logistic(logit);
                jacobian += share + rest - room;
                left *= logistic(-logit);
                room = rest;
            }
            x[len - 1] = left;
        } else if cursor.transforms() && shape == Shape::Ordered(len) && high < f64::INFINITY {
            // `room` is the logarithm of `high - floor`, a difference that rounds to 0.
            let mut floor = low;
            let mut room = if low > f64::NEG_INFINITY { (high - low).ln() } else { 0.0 };
            for element in &mut x {
                let u = q[cursor.advance(site)];
                if floor > f64::NEG_INFINITY {
                    let (step, rest): (f64, f64) = split(u, room);
                    jacobian += step + rest - room;
                    floor = divide(u, floor, high);
                    room = rest;
                } else {
                    jacobian += u;
                    floor = high - u.exp();
                    room = u;
                }
                *element = floor;
            }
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

    #[autodiff(wrt(low, high, q))]
    fn read_gaps(shape: Shape, low: f64, high: f64, q: &[f64], start: usize) -> (Self, Self) {
        let len: usize = shape.len();
        if shape == Shape::Simplex(len) {
            (simplex_logs(len, q, start), vec![f64::INFINITY; len])
        } else {
            vector_gaps(len, shape == Shape::Ordered(len), low, high, q, start)
        }
    }
}

macro_rules! discrete {
    ($($ty:ty: |$number:ident| $value:expr;)*) => {$(
        #[autodiff(crate = crate, __only(), reverse)]
        impl Variate for $ty {
            const IS_DISCRETE: bool = true;

            #[autodiff(wrt(_low, _high, q))]
            fn read(
                _: Shape, _low: f64, _high: f64, site: u32, q: &[f64], cursor: &mut Cursor<'_>,
            ) -> (Self, f64) {
                let $number = q[cursor.advance(site)];
                ($value, 0.0)
            }

            #[autodiff(wrt(_low, _high, _q))]
            fn read_gaps(_: Shape, _low: f64, _high: f64, _q: &[f64], _: usize) -> (Self, Self) {
                unreachable!("a log density has no discrete choices")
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
    let shape = stop_gradient(distribution).shape();
    let (low, high) = distribution.bounds();
    let start: usize = cursor.position();
    let (x, jacobian) = <D::Value as Variate>::read(shape, low, high, site, q, cursor);
    let takes_gaps: bool = stop_gradient(distribution).__takes_gaps() && cursor.transforms();
    let density: f64 = if takes_gaps && stop_gradient(distribution).check().is_ok() {
        let (below, above) = <D::Value as Variate>::read_gaps(shape, low, high, q, start);
        Density::__by_gaps(distribution, &x, &below, &above, low, high)
    } else {
        score(distribution, &x)
    };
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
