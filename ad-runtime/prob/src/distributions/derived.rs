//! Flat densities, and distributions that are made from others.

use super::families::Dirichlet;
use super::kernels::ln_factorial;
use super::tails::{Tails, before, tail, truncation};
use super::vectors::is_simplex;
use super::{Density, Distribution, Shape, require};
use crate::attribute::autodiff;
use crate::cursor::Variate;
use crate::value::{FromValue, ToValue, Value};
use pullback_macros::Differentiable;
use pullback_runtime::protocol::stop_gradient;
use pullback_special::functions::log_sum_exp;
use rand::distr::Open01;
use rand::{Rng, RngExt};

/// The improper prior whose log density is 0. It cannot be drawn from, so traces have to constrain it.
///
/// ```
/// # use pullback::prob::*;
/// assert_eq!(Flat::between(0.0, 4.0).log_density(&1.0), 0.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Differentiable)]
#[autodiff(crate = crate)]
pub struct Flat {
    low: f64,
    high: f64,
}

#[autodiff(crate = crate, __only(), reverse)]
impl Flat {
    /// On the real line.
    pub fn new() -> Self {
        Self { low: f64::NEG_INFINITY, high: f64::INFINITY }
    }

    /// On the positive numbers.
    pub fn positive() -> Self {
        Self { low: 0.0, high: f64::INFINITY }
    }

    /// On an interval. Its ends may be infinite or sampled, and unlike `Uniform` its width adds nothing.
    pub fn between(low: f64, high: f64) -> Self {
        Self { low, high }
    }
}

impl Default for Flat {
    fn default() -> Self {
        Self::new()
    }
}

#[autodiff(crate = crate, __only(), reverse)]
impl Density for Flat {
    type Value = f64;

    fn log_density(&self, x: &f64) -> f64 {
        if self.low <= *x && *x <= self.high { 0.0 } else { f64::NEG_INFINITY }
    }

    fn bounds(&self) -> (f64, f64) {
        (self.low, self.high)
    }
}

fn check_interval(family: &str, low: f64, high: f64) -> Result<(), String> {
    require(low < high, family, "high", "above `low`", format_args!("{high:?}, with `low` at {low:?}"))
}

impl Distribution for Flat {
    fn draw(&self, _: &mut dyn Rng) -> Option<f64> {
        None
    }

    fn check(&self) -> Result<(), String> {
        check_interval("Flat", self.low, self.high)
    }
}

/// A density on a narrower support, and not renormalised, like a prior on a bounded parameter in Stan.
///
/// It cannot be drawn from, so traces have to constrain it. [`Truncated`] can.
///
/// ```
/// # use pullback::prob::*;
/// assert_eq!(Restricted::new(Exponential::new(1.0), 2.0, f64::INFINITY).log_density(&3.0), -3.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Differentiable)]
#[autodiff(crate = crate)]
pub struct Restricted<D> {
    whole: D,
    low: f64,
    high: f64,
}

/// A distribution given that it lies in a closed interval.
///
/// ```
/// # use pullback::prob::*;
/// assert_eq!(Truncated::new(Exponential::new(1.0), 2.0, f64::INFINITY).log_density(&3.0), -1.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Differentiable)]
#[autodiff(crate = crate)]
pub struct Truncated<D> {
    whole: D,
    low: f64,
    high: f64,
}

fn is_between(x: &impl ToValue, low: f64, high: f64) -> bool {
    let mut holds = true;
    x.to_value().each_number(&mut Vec::new(), &mut |_, x| holds &= low <= x && x <= high);
    holds
}

macro_rules! narrowed {
    ($(
        $name:ident where [$($bounds:tt)*] adds |$whole:ident, $low:ident, $high:ident| $normaliser:expr;
    )*) => {$(
        #[autodiff(crate = crate, __only(), reverse)]
        impl<D> $name<D> {
            /// The ends may be infinite or sampled.
            pub fn new(whole: D, low: f64, high: f64) -> Self {
                Self { whole, low, high }
            }
        }

        #[autodiff(crate = crate, __only(), reverse)]
        impl<D: $($bounds)*> Density for $name<D> {
            type Value = D::Value;

            fn log_density(&self, x: &Self::Value) -> f64 {
                let ($whole, $low, $high): (&D, f64, f64) = (&self.whole, self.low, self.high);
                if !is_between(stop_gradient(x), stop_gradient($low), stop_gradient($high)) {
                    return f64::NEG_INFINITY;
                }
                let (density, normaliser): (f64, f64) = ($whole.log_density(x), $normaliser);
                density + normaliser
            }

            fn bounds(&self) -> (f64, f64) {
                let (own_low, own_high): (f64, f64) = self.whole.bounds();
                (f64::max(self.low, own_low), f64::min(self.high, own_high))
            }

            fn __by_gaps(
                &self, x: &Self::Value, below: &Self::Value, above: &Self::Value, low: f64, high: f64,
            ) -> f64 {
                let density: f64 = self.whole.__by_gaps(x, below, above, low, high);
                let ($whole, $low, $high): (&D, f64, f64) = (&self.whole, self.low, self.high);
                let normaliser: f64 = $normaliser;
                density + normaliser
            }
        }
    )*};
}
narrowed! {
    Restricted where [Distribution<Value = f64>] adds |_whole, _from, _to| 0.0;
    Truncated where [Distribution + Tails] adds |whole, from, to| truncation(whole, from, to);
}

impl<D: Distribution<Value = f64>> Distribution for Restricted<D> {
    fn draw(&self, _: &mut dyn Rng) -> Option<f64> {
        None
    }

    fn check(&self) -> Result<(), String> {
        self.whole.check()?;
        let (low, high) = self.bounds();
        check_interval("Restricted", self.low, self.high)
            .and_then(|()| check_interval("Restricted", low, high))
    }

    fn __has_atoms(&self) -> bool {
        self.whole.__has_atoms()
    }

    fn __takes_gaps(&self) -> bool {
        self.whole.__takes_gaps()
    }
}

/// The least float in the interval at which `holds` does, given that it goes on holding from there.
fn least_where(low: f64, high: f64, holds: impl Fn(f64) -> bool) -> f64 {
    // This maps the bits of floats to integers in the same order, and back.
    let flip = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
    let float = |rank: i64| f64::from_bits(flip(rank) as u64);
    let [mut low, mut high] = [low.max(f64::MIN), high.min(f64::MAX)].map(|end| flip(end.to_bits() as i64));
    while low < high {
        let middle = (i128::from(low) + i128::from(high)).div_euclid(2) as i64;
        (low, high) = if holds(float(middle)) { (low, middle) } else { (middle + 1, high) };
    }
    float(low)
}

impl<D: Distribution + Tails> Distribution for Truncated<D> {
    /// Inverts the smaller tail, so an interval far out in it costs no more than any other.
    fn draw(&self, rng: &mut dyn Rng) -> Option<D::Value> {
        let whole = &self.whole;
        let from = before(self.low, D::Value::IS_DISCRETE);
        let upper = tail(whole, from, false) > -std::f64::consts::LN_2;
        let share = rng.sample::<f64, _>(Open01).ln() - truncation(whole, self.low, self.high);
        let target = log_sum_exp(&[tail(whole, if upper { self.high } else { from }, upper), share]);
        let (low, high) = self.bounds();
        // A tail is NaN only far to the right, where it overflows.
        let x = least_where(low, high, |x| match tail(whole, x, upper) {
            lost if lost.is_nan() => x > 0.0,
            tail if upper => tail <= target,
            tail => tail >= target,
        });
        if D::Value::IS_DISCRETE {
            return D::Value::from_value(&Value::Int(x as i128));
        }
        // The density may be infinite at the very end of the support.
        let (_, end) = whole.bounds();
        D::Value::from_value(&Value::Real(x.min(end.next_down()).max(low)))
    }

    fn check(&self) -> Result<(), String> {
        self.whole.check()?;
        let holds = truncation(&self.whole, self.low, self.high).is_finite();
        let rule = "an interval with some probability, at shapes and counts of up to 1e8";
        require(holds, "Truncated", "low..=high", rule, self.low..=self.high)
    }

    fn __takes_gaps(&self) -> bool {
        self.whole.__takes_gaps()
    }
}

/// A vector of independent draws from one distribution. That may be over counts or flags where both are
/// constructed in a `sample!` or an `observe!`.
///
/// ```
/// # use pullback::prob::*;
/// assert_eq!(Iid::new(Exponential::new(1.0), 2).log_density(&vec![3.0, 1.0]), -4.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Differentiable)]
#[autodiff(crate = crate)]
pub struct Iid<D> {
    pub(crate) each: D,
    pub(crate) len: usize,
}

/// The same sorted, so that a log density keeps the vector increasing. Sorting adds `ln(len!)`.
///
/// ```
/// # use pullback::prob::*;
/// assert_eq!(Ordered::new(Exponential::new(1.0), 2).log_density(&vec![3.0, 1.0]), f64::NEG_INFINITY);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Differentiable)]
#[autodiff(crate = crate)]
pub struct Ordered<D> {
    each: D,
    len: usize,
}

fn sorting(x: &[f64]) -> f64 {
    if x.is_sorted() { ln_factorial(x.len() as f64) } else { f64::NEG_INFINITY }
}

macro_rules! repeated {
    ($($name:ident is $shape:ident, adds $constant:expr, after $arrange:expr;)*) => {$(
        #[autodiff(crate = crate, __only(), reverse)]
        impl<D> $name<D> {
            /// A vector of length `len`.
            pub fn new(each: D, len: usize) -> Self {
                Self { each, len }
            }
        }

        #[autodiff(crate = crate, __only(), reverse)]
        impl<D: Distribution<Value = f64>> Density for $name<D> {
            type Value = Vec<f64>;

            fn log_density(&self, x: &Vec<f64>) -> f64 {
                let mut total: f64 =
                    if x.len() == self.len { $constant(stop_gradient(x)) } else { f64::NEG_INFINITY };
                for element in x {
                    let score: f64 = self.each.log_density(element);
                    total += score;
                }
                total
            }

            fn bounds(&self) -> (f64, f64) {
                self.each.bounds()
            }

            fn __by_gaps(
                &self, x: &Vec<f64>, below: &Vec<f64>, above: &Vec<f64>, low: f64, high: f64,
            ) -> f64 {
                let mut total: f64 = $constant(stop_gradient(x));
                for at in 0..x.len() {
                    let score: f64 = self.each.__by_gaps(&x[at], &below[at], &above[at], low, high);
                    total += score;
                }
                total
            }
        }

        impl<D: Distribution<Value = f64>> Distribution for $name<D> {
            fn draw(&self, rng: &mut dyn Rng) -> Option<Vec<f64>> {
                let mut x = (0..self.len).map(|_| self.each.draw(rng)).collect::<Option<Vec<_>>>()?;
                $arrange(&mut x);
                Some(x)
            }

            fn check(&self) -> Result<(), String> {
                self.each.check()
            }

            fn shape(&self) -> Shape {
                Shape::$shape(self.len)
            }

            fn __takes_gaps(&self) -> bool {
                self.each.__takes_gaps()
            }

            fn __has_atoms(&self) -> bool {
                self.each.__has_atoms()
            }

            fn __by_element(&self, x: &Vec<f64>) -> Option<Vec<f64>> {
                let are_independent = self.shape() == Shape::Vector(self.len);
                are_independent.then(|| x.iter().map(|x| self.each.log_density(x)).collect())
            }
        }
    )*};
}

fn no_constant(_: &[f64]) -> f64 {
    0.0
}

repeated! {
    Iid is Vector, adds no_constant, after |_| ();
    Ordered is Ordered, adds sorting, after |x: &mut Vec<f64>| x.sort_by(f64::total_cmp);
}

/// The uniform distribution of `len` probabilities that sum to 1.
///
/// ```
/// # use pullback::prob::*;
/// assert_eq!(Simplex::new(2).log_density(&vec![0.25, 0.75]), 0.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Differentiable)]
#[autodiff(crate = crate)]
pub struct Simplex {
    len: usize,
}

impl Simplex {
    /// Its density is `(len - 1)!`.
    pub fn new(len: usize) -> Self {
        Self { len }
    }
}

#[autodiff(crate = crate, __only(), reverse)]
impl Density for Simplex {
    type Value = Vec<f64>;

    fn log_density(&self, x: &Vec<f64>) -> f64 {
        let len: usize = self.len;
        if x.len() == len && is_simplex(x) { ln_factorial((len - 1) as f64) } else { f64::NEG_INFINITY }
    }
}

impl Distribution for Simplex {
    fn draw(&self, rng: &mut dyn Rng) -> Option<Vec<f64>> {
        Dirichlet::new(&vec![1.0; self.len]).draw(rng)
    }

    fn check(&self) -> Result<(), String> {
        require(self.len > 0, "Simplex", "len", "at least 1", self.len)
    }

    fn shape(&self) -> Shape {
        Shape::Simplex(self.len)
    }
}
