//! How compiled code reads choices from a flat vector.

use super::distributions::{Density, Distribution};
use super::error::{ErrorKind, ModelError, abandon};
use super::shape::Shape;
use super::subspaces::{square, zero_sum};
use super::transform::{constrain, divide, gaps, share_logit, simplex_logs, split, vector_gaps};
use super::value::{FromValue, ToValue};
use crate::attribute::autodiff;
use pullback_runtime::protocol::stop_gradient;
use pullback_runtime::tangent::Differentiable;
use pullback_special::functions::logistic;

/// A position in the flat vector. It stops a run that reaches other sites than the layout has.
pub struct Cursor<'a> {
    /// The site of each coordinate.
    sites: Option<&'a [u32]>,
    at: usize,
    reading: Reading<'a>,
    jacobian_weight: f64,
}

/// What the flat vector holds.
#[derive(Clone, Copy)]
pub(super) enum Reading<'a> {
    Coordinates,
    Values,
    /// Unconstrained coordinates where this is true, and values elsewhere.
    Mixed(&'a [bool]),
}

impl<'a> Cursor<'a> {
    pub(super) fn new(sites: &'a [u32], reading: Reading<'a>) -> Self {
        Self { sites: Some(sites), at: 0, reading, jacobian_weight: 1.0 }
    }

    pub(super) fn unchecked(reading: Reading<'a>) -> Self {
        Self { sites: None, at: 0, reading, jacobian_weight: 1.0 }
    }

    pub(super) fn counting_jacobians(self, counts: bool) -> Self {
        Self { jacobian_weight: f64::from(counts), ..self }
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

    /// The index of the first of the next `count` coordinates, which `site` reads.
    #[inline]
    pub fn advance_by(&mut self, site: u32, count: usize) -> usize {
        let start = self.at;
        let are_its = |own: &[u32]| own.iter().fold(0, |others, found| others | (found ^ site)) == 0;
        if self.sites.is_some_and(|sites| !sites[start..].get(..count).is_some_and(are_its)) {
            stray();
        }
        self.at += count;
        start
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

    /// Whether the next choice is given by its unconstrained coordinates, and not by its value.
    #[inline]
    pub fn transforms(&self) -> bool {
        match self.reading {
            Reading::Coordinates => true,
            Reading::Values => false,
            Reading::Mixed(are_coordinates) => are_coordinates.get(self.at) == Some(&true),
        }
    }

    /// 1 if the score counts the Jacobians of the transforms, and 0 if not.
    #[inline]
    pub fn jacobian_weight(&self) -> f64 {
        self.jacobian_weight
    }
}

#[cold]
fn stray() -> ! {
    abandon(ModelError::new(ErrorKind::VaryingLayout, "the model made other choices on a second run"))
}

/// What a distribution can be over: `f64`, `bool`, `usize`, `i64`, `Vec<f64>`, `Vec<usize>` or `Vec<Vec<f64>>`.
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
        let transforms: bool = cursor.transforms();
        let u = q[cursor.advance(site)];
        if transforms { constrain(u, low, high) } else { (u, 0.0) }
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
        let transforms: bool = cursor.transforms();
        if transforms && shape == Shape::SumToZero(len) && len > 0 {
            let start: usize = cursor.advance_by(site, len - 1);
            return (zero_sum(&q[start..start + len - 1]), -0.5 * (len as f64).ln());
        }
        let mut x = vec![0.0; len];
        let mut jacobian = 0.0;
        if transforms && shape == Shape::Simplex(len) && len > 0 {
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
        } else if transforms && shape == Shape::Ordered(len) && high < f64::INFINITY {
            // `room` is the logarithm of `high - floor`, a difference that rounds to 0.
            let mut floor = low;
            let mut room = if low > f64::NEG_INFINITY { (high - low).ln() } else { 0.0 };
            for (at, element) in x.iter_mut().enumerate() {
                let u = q[cursor.advance(site)];
                if floor > f64::NEG_INFINITY {
                    let logit: f64 = share_logit(u, len - at);
                    let (step, rest): (f64, f64) = split(logit, room);
                    jacobian += step + rest - room;
                    floor = divide(logit, floor, high);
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
                    if transforms { constrain(u, floor, high) } else { (u, 0.0) };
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

#[autodiff(crate = crate, __only(), reverse)]
impl Variate for Vec<Vec<f64>> {
    const IS_DISCRETE: bool = false;

    #[autodiff(wrt(_low, _high, q))]
    fn read(
        shape: Shape,
        _low: f64,
        _high: f64,
        site: u32,
        q: &[f64],
        cursor: &mut Cursor<'_>,
    ) -> (Self, f64) {
        let transforms: bool = cursor.transforms();
        let count: usize = if transforms { shape.freedom() } else { shape.len() };
        let start: usize = cursor.advance_by(site, count);
        square(shape, transforms, &q[start..start + count])
    }

    #[autodiff(wrt(_low, _high, _q))]
    fn read_gaps(_: Shape, _low: f64, _high: f64, _q: &[f64], _: usize) -> (Self, Self) {
        unreachable!("no distribution over matrices takes gaps")
    }
}

/// The next `len` numbers, as counts.
fn counts(len: usize, site: u32, q: &[f64], cursor: &mut Cursor<'_>) -> Vec<usize> {
    q[cursor.advance_by(site, len)..][..len].iter().map(|&count| count as usize).collect()
}

macro_rules! discrete {
    ($shape:ident, $site:ident, $q:ident, $cursor:ident; $($ty:ty = $value:expr;)*) => {$(
        #[autodiff(crate = crate, __only(), reverse)]
        impl Variate for $ty {
            const IS_DISCRETE: bool = true;

            #[autodiff(wrt(_low, _high, $q))]
            fn read(
                $shape: Shape, _low: f64, _high: f64, $site: u32, $q: &[f64], $cursor: &mut Cursor<'_>,
            ) -> (Self, f64) {
                ($value, 0.0)
            }

            #[autodiff(wrt(_low, _high, _q))]
            fn read_gaps(_: Shape, _low: f64, _high: f64, _q: &[f64], _: usize) -> (Self, Self) {
                unreachable!("a log density has no discrete choices")
            }
        }
    )*};
}
discrete! { _shape, site, q, cursor;
    bool = q[cursor.advance(site)] != 0.0;
    usize = q[cursor.advance(site)] as usize;
    i64 = q[cursor.advance(site)] as i64;
    Vec<usize> = counts(_shape.len(), site, stop_gradient(q), cursor);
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
    let takes_gaps: bool = stop_gradient(distribution).__takes_gaps() && cursor.transforms();
    let weight: f64 = cursor.jacobian_weight();
    let (x, jacobian): (D::Value, f64) = <D::Value as Variate>::read(shape, low, high, site, q, cursor);
    let density: f64 = if takes_gaps && stop_gradient(distribution).check().is_ok() {
        let (below, above) = <D::Value as Variate>::read_gaps(shape, low, high, q, start);
        Density::__by_gaps(distribution, &x, &below, &above, low, high)
    } else {
        score(distribution, &x)
    };
    (x, weight * jacobian + density)
}

/// The value of a built-in distribution over vectors, and the log Jacobian of its transform.
#[autodiff(crate = crate, __only(), reverse, wrt(q))]
pub fn read_vector(shape: Shape, site: u32, q: &[f64], cursor: &mut Cursor<'_>) -> (Vec<f64>, f64) {
    let weight: f64 = cursor.jacobian_weight();
    let (x, jacobian): (Vec<f64>, f64) =
        <Vec<f64> as Variate>::read(shape, f64::NEG_INFINITY, f64::INFINITY, site, q, cursor);
    (x, weight * jacobian)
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
