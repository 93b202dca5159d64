//! Distributions as handlers see them: of any type, and over [`Value`]s.

use super::cursor::{Cursor, Reading, Variate};
use super::distributions::public::Iid;
use super::distributions::{Density, Distribution};
use super::shape::Shape;
use super::value::{FromValue, ToValue, Value};
use rand::Rng;

pub(super) trait Law {
    fn check(&self) -> Result<(), String>;
    /// `value` as it stores it, and its score; or what a value has to be.
    fn score(&self, value: &Value) -> Result<(Value, f64), String>;
    fn draw(&self, rng: &mut dyn Rng) -> Option<Value>;
    fn is_discrete(&self) -> bool;
    fn shape(&self) -> Shape;
    fn bounds(&self) -> (f64, f64);
    /// The value that `numbers` stand for.
    fn read(&self, numbers: &[f64], reading: Reading) -> Value;
    /// The score of each element of an accepted value, if they are independent and alike.
    #[cfg(feature = "nuts")]
    fn by_element(&self, value: &Value) -> Option<Vec<f64>>;
}

impl dyn Law + '_ {
    /// The value at the unconstrained coordinates `q`.
    pub fn constrain(&self, q: &[f64]) -> Value {
        self.read(q, Reading::Coordinates)
    }

    /// The coordinates of an accepted value, if it is strictly inside the support.
    pub fn unconstrain(&self, value: &Value) -> Option<Vec<f64>> {
        Some(self.shape().unconstrain(self.bounds(), &value.numbers()))
            .filter(|q| q.iter().all(|u| u.is_finite()))
    }

    /// Some value of its type and size.
    pub fn origin(&self) -> Value {
        self.constrain(&vec![0.0; self.shape().freedom()])
    }
}

impl<D: Distribution> Law for D {
    fn check(&self) -> Result<(), String> {
        Distribution::check(self)
    }

    fn score(&self, value: &Value) -> Result<(Value, f64), String> {
        let typed = D::Value::from_value(value).ok_or(D::Value::DESCRIPTION)?;
        Distribution::shape(self)
            .misfit(value)
            .map_or_else(|| Ok((typed.to_value(), self.log_density(&typed))), Err)
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<Value> {
        Some(Distribution::draw(self, rng)?.to_value())
    }

    fn is_discrete(&self) -> bool {
        D::Value::IS_DISCRETE || self.__has_atoms()
    }

    fn shape(&self) -> Shape {
        Distribution::shape(self)
    }

    fn bounds(&self) -> (f64, f64) {
        Density::bounds(self)
    }

    fn read(&self, numbers: &[f64], reading: Reading) -> Value {
        let (low, high) = Law::bounds(self);
        D::Value::read(Law::shape(self), low, high, 0, numbers, &mut Cursor::unchecked(reading)).0.to_value()
    }

    #[cfg(feature = "nuts")]
    fn by_element(&self, value: &Value) -> Option<Vec<f64>> {
        self.__by_element(&D::Value::from_value(value)?)
    }
}

/// [`Iid`] of any distribution over scalars.
pub(super) struct Each<'a> {
    each: &'a dyn Law,
    len: usize,
}

impl<'a> Each<'a> {
    pub fn of<D: Distribution>(iid: &'a Iid<D>) -> Self {
        Self { each: &iid.each, len: iid.len }
    }

    /// The elements of a sequence, and none of anything else.
    pub fn parts(whole: Value) -> Vec<Value> {
        match whole {
            Value::Vector(reals) => reals.into_iter().map(Value::Real).collect(),
            Value::List(parts) => parts,
            _ => Vec::new(),
        }
    }

    fn whole(&self, parts: Vec<Value>) -> Value {
        match self.each.is_discrete() {
            true => Value::List(parts),
            false => Value::Vector(parts.iter().filter_map(f64::from_value).collect()),
        }
    }

    fn scores(&self, value: &Value) -> Result<(Vec<Value>, Vec<f64>), String> {
        let parts = Self::parts(value.clone());
        if parts.len() != self.len || !matches!(value, Value::Vector(_) | Value::List(_)) {
            return Err(format!("a vector of length {}", self.len));
        }
        let scored =
            |part| self.each.score(part).map_err(|wanted| format!("a vector, each element {wanted}"));
        parts.iter().map(scored).collect()
    }
}

impl Law for Each<'_> {
    fn check(&self) -> Result<(), String> {
        self.each.check()
    }

    fn score(&self, value: &Value) -> Result<(Value, f64), String> {
        let (parts, scores) = self.scores(value)?;
        Ok((self.whole(parts), scores.iter().fold(0.0, |sum, score| sum + score)))
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<Value> {
        Some(self.whole((0..self.len).map(|_| self.each.draw(rng)).collect::<Option<_>>()?))
    }

    fn is_discrete(&self) -> bool {
        self.each.is_discrete()
    }

    fn shape(&self) -> Shape {
        Shape::Vector(self.len)
    }

    fn bounds(&self) -> (f64, f64) {
        self.each.bounds()
    }

    fn read(&self, numbers: &[f64], reading: Reading) -> Value {
        if self.each.is_discrete() {
            return Value::List(numbers.chunks(1).map(|number| self.each.read(number, reading)).collect());
        }
        let (low, high) = self.bounds();
        Value::Vector(Variate::read(self.shape(), low, high, 0, numbers, &mut Cursor::unchecked(reading)).0)
    }

    #[cfg(feature = "nuts")]
    fn by_element(&self, value: &Value) -> Option<Vec<f64>> {
        Some(self.scores(value).ok()?.1)
    }
}
