//! What a model's sites call when it runs without gradients. A [`Handler`] gives them their meaning.

use super::address::{Address, Key};
use super::cursor::{Cursor, Shape, Variate};
use super::distributions::Distribution;
use super::error::{ErrorKind, ModelError, Result, abandon, caught};
use super::trace::wrong_type;
use super::value::{FromValue, ToValue, Value};
use rand::Rng;
use std::cell::RefCell;

/// An address that is worked out only if it is wanted.
pub type Locate<'a> = &'a dyn Fn(&mut dyn FnMut(Key<'_>));
pub(super) type Lazy<'a, T> = &'a dyn Fn() -> T;
/// The arguments of a model, by name.
pub(super) type Arguments = Vec<(&'static str, Value)>;

/// A distribution of any type.
pub(super) trait Law {
    fn check(&self) -> std::result::Result<(), String>;
    /// `value` as it stores it, and its score; or what a value has to be.
    fn score(&self, value: &Value) -> std::result::Result<(Value, f64), String>;
    fn draw(&self, rng: &mut dyn Rng) -> Option<Value>;
    fn is_discrete(&self) -> bool;
    fn shape(&self) -> Shape;
    fn bounds(&self) -> (f64, f64);
    /// The value at the unconstrained coordinates `q`.
    fn constrain(&self, q: &[f64]) -> Value;
}

impl<D: Distribution> Law for D {
    fn check(&self) -> std::result::Result<(), String> {
        Distribution::check(self)
    }

    fn score(&self, value: &Value) -> std::result::Result<(Value, f64), String> {
        let typed = D::Value::from_value(value).ok_or(D::Value::DESCRIPTION)?;
        match (value, Distribution::shape(self)) {
            (Value::Vector(_), Shape::Scalar) => Err("a scalar, since `Distribution::shape` says so".into()),
            (Value::Vector(reals), shape) if reals.len() != shape.len() => {
                Err(format!("a vector of length {}", shape.len()))
            }
            _ => Ok((typed.to_value(), self.log_density(&typed))),
        }
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<Value> {
        Some(Distribution::draw(self, rng)?.to_value())
    }

    fn is_discrete(&self) -> bool {
        D::Value::IS_DISCRETE
    }

    fn shape(&self) -> Shape {
        Distribution::shape(self)
    }

    fn bounds(&self) -> (f64, f64) {
        super::distributions::Density::bounds(self)
    }

    fn constrain(&self, q: &[f64]) -> Value {
        let (low, high) = Law::bounds(self);
        D::Value::read(Law::shape(self), low, high, 0, q, &mut Cursor::unchecked()).0.to_value()
    }
}

/// One way to run a model. `site` tells apart the `sample!`s that the compiled code may reach.
pub(super) trait Handler {
    fn sample(&mut self, site: u32, law: &dyn Law, at: Locate) -> Result<Value>;
    fn observe(&mut self, law: &dyn Law, value: Lazy<Value>, at: Locate) -> Result<()>;
    fn factor(&mut self, weight: f64, line: u32) -> Result<()>;
    fn record(&mut self, at: Locate, value: Lazy<Value>) -> Result<()>;
    fn enter(&mut self, at: Locate, function: &'static str, arguments: Lazy<Arguments>) -> Result<()>;
    fn leave(&mut self, result: Lazy<Value>);
    /// Takes a term that the compiled density leaves out.
    fn hoist(&mut self, _term: Lazy<f64>) {}
    /// If not, it is not shown observations, factors and hoisted terms.
    fn wants_scores(&self) -> bool {
        true
    }
    /// Whether the outermost model may stop here, since it has nothing more to sample or record.
    fn is_satisfied(&self) -> bool {
        false
    }
}

/// It is shared, so that any number of the user's closures can hold it.
pub struct Run<'a> {
    handler: RefCell<&'a mut dyn Handler>,
    wants_scores: bool,
}

impl Run<'_> {
    pub(super) fn under<R>(handler: &mut dyn Handler, model: impl FnOnce(&Run) -> R) -> Result<R> {
        caught(|| model(&Run { wants_scores: handler.wants_scores(), handler: RefCell::new(handler) }))
    }

    fn handle<T>(&self, action: impl FnOnce(&mut dyn Handler) -> Result<T>) -> T {
        action(*self.handler.borrow_mut()).unwrap_or_else(|error| abandon(error))
    }

    /// It is inlined, so that a loop of observations costs next to nothing where they are not wanted.
    #[inline(always)]
    fn score(&self, action: impl FnOnce(&mut dyn Handler) -> Result<()>) {
        if self.wants_scores {
            self.handle(action);
        }
    }

    pub fn sample<D: Distribution>(&self, site: u32, distribution: &D, at: Locate) -> D::Value {
        let value = self.handle(|handler| handler.sample(site, distribution, at));
        D::Value::from_value(&value).expect("a handler gives what the distribution has accepted")
    }

    #[inline]
    pub fn observe<D: Distribution>(&self, distribution: &D, value: &D::Value, at: Locate) {
        self.score(|handler| handler.observe(distribution, &|| value.to_value(), at));
    }

    #[inline]
    pub fn observe_count(&self, distribution: &impl Distribution, count: f64, at: Locate) {
        self.score(|handler| handler.observe(distribution, &|| Value::Int(count as i128), at));
    }

    #[inline]
    pub fn factor(&self, weight: f64, line: u32) {
        self.score(|handler| handler.factor(weight, line));
    }

    pub fn record(&self, at: Locate, value: &dyn Fn() -> Value) {
        self.handle(|handler| handler.record(at, value));
    }

    pub fn enter(&self, at: Locate, function: &'static str, arguments: &dyn Fn() -> Arguments) {
        self.handle(|handler| handler.enter(at, function, arguments));
    }

    pub fn is_satisfied(&self) -> bool {
        self.handler.borrow().is_satisfied()
    }

    pub fn leave(&self, result: &dyn Fn() -> Value) {
        self.handler.borrow_mut().leave(result);
    }

    #[inline]
    pub fn hoist(&self, term: &dyn Fn() -> f64) {
        if self.wants_scores {
            self.handler.borrow_mut().hoist(term);
        }
    }
}

/// The result of a run that its handler did not stop.
pub fn finished<R>(result: Option<R>) -> R {
    result.expect("only the outermost model stops early, and only if its result is not wanted")
}

/// `at` after `prefix`.
pub(super) fn located(prefix: &Address, at: Locate) -> Address {
    let mut address = prefix.clone();
    at(&mut |key| address.0.push(key.into_owned()));
    address
}

pub(super) fn repeated(address: &Address) -> ModelError {
    let advice = "is used twice in one run; in a loop, put the index in the address";
    ModelError::at(ErrorKind::RepeatedAddress, address, advice)
}

pub(super) fn check_parameters(law: &dyn Law, address: &Address) -> Result<()> {
    let invalid = |why| {
        ModelError::at(ErrorKind::InvalidParameter, address, format_args!("has an invalid parameter: {why}"))
    };
    law.check().map_err(invalid)
}

/// `value` as `law` stores it, and its score, which is not NaN.
pub(super) fn scored(law: &dyn Law, address: &Address, value: &Value) -> Result<(Value, f64)> {
    let (value, score) = law.score(value).map_err(|wanted| wrong_type(address, &wanted, value))?;
    if score.is_nan() || !score.is_finite() && value.find_nan().is_some() {
        let predicate = format_args!("has no density at the value {value}; leave out data that are missing");
        return Err(ModelError::at(ErrorKind::NotANumber, address, predicate));
    }
    Ok((value, score))
}

pub(super) fn impossible(address: &Address, value: &Value) -> ModelError {
    ModelError::at(ErrorKind::Impossible, address, format_args!("has probability zero at the value {value}"))
}

/// What is wrong with a factor that is not finite, in the call at `prefix`.
pub(super) fn bad_factor(weight: f64, line: u32, prefix: &Address) -> ModelError {
    let kind = if weight.is_nan() { ErrorKind::NotANumber } else { ErrorKind::Impossible };
    match prefix.0.is_empty() {
        true => ModelError::new(kind, format_args!("the `factor!` on line {line} is {weight}")),
        false => {
            ModelError::at(kind, prefix, format_args!("has a `factor!` on line {line} that is {weight}"))
        }
    }
}

/// Where the arguments have their first NaN, as the end of a message.
pub(super) fn nan_note<'a>(mut arguments: impl Iterator<Item = (&'a str, &'a Value)>) -> String {
    let found = arguments.find_map(|(name, value)| Some((name, value.find_nan()?)));
    found.map_or(String::new(), |(name, path)| {
        let path: String = path.iter().map(|at| format!("[{at}]")).collect();
        format!(" (the argument `{name}{path}` is NaN)")
    })
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` has the name of a built-in distribution, whose density would be used for it",
    note = "rename it, or bind it with `let` and use the variable here"
)]
pub trait IsBuiltIn<T> {
    fn itself(self) -> T;
}
#[diagnostic::do_not_recommend]
impl<T> IsBuiltIn<T> for T {
    fn itself(self) -> T {
        self
    }
}

/// Has rustc check that a distribution which was expanded in place is the one that its name suggests.
pub fn built_in<T>(distribution: impl IsBuiltIn<T>) -> T {
    distribution.itself()
}

/// The same check for a function.
pub fn same<F>(_ours: F, written: F) -> F {
    written
}

#[diagnostic::on_unimplemented(
    message = "a discrete distribution is observed at a `bool` or an integer, not at `{Self}`"
)]
pub trait Count {
    fn count(&self) -> i64;
}
macro_rules! counts {
    ($($integer:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Count for $integer {
            #[inline]
            fn count(&self) -> i64 {
                *self as i64
            }
        }
    )*};
}
counts!(bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize);
#[diagnostic::do_not_recommend]
impl<T: Count> Count for &T {
    fn count(&self) -> i64 {
        (**self).count()
    }
}

#[inline]
pub fn count(value: impl Count) -> i64 {
    value.count()
}
