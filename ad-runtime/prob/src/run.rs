//! What a model's sites call when it runs without gradients. A [`Handler`] gives them their meaning.

use super::address::{Address, Key};
use super::cursor::Variate;
use super::distributions::Distribution;
use super::distributions::public::Iid;
use super::error::{ErrorKind, ModelError, Result, abandon, caught};
use super::law::{Each, Law};
use super::pattern::Pattern;
use super::trace::wrong_type;
use super::value::{FromValue, ToValue, Value};
use rand::SeedableRng;
use rand::rngs::StdRng;
use std::any::TypeId;
use std::cell::{OnceCell, RefCell};

/// An address that is worked out only if it is wanted.
pub type Locate<'a> = &'a dyn Fn(&mut dyn FnMut(Key<'_>));
pub(super) type Lazy<'a, T> = &'a dyn Fn() -> T;
/// The arguments of a model, by name.
pub(super) type Arguments = Vec<(&'static str, Value)>;

/// A model that is about to run.
pub struct Callee<'a> {
    pub name: &'static str,
    pub patterns: &'a [Pattern<'a>],
    /// What tells it from every other model, if its arguments have all that they hold in their values.
    pub identity: Option<TypeId>,
    pub arguments: &'a dyn Fn() -> Arguments,
}

/// What adds a weight to the score.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// A `factor!` on this line.
    Factor(u32),
    /// A `reject!` on this line.
    Rejection(u32),
    /// A `factor!` with an address, which stands for an observation.
    Likelihood(Locate<'a>),
}

/// One way to run a model. `site` tells apart the `sample!`s that the compiled code may reach.
pub(super) trait Handler {
    fn sample(&mut self, site: u32, law: &dyn Law, at: Locate) -> Result<Value>;
    fn observe(&mut self, law: &dyn Law, value: Lazy<Value>, at: Locate) -> Result<()>;
    fn factor(&mut self, weight: f64, origin: Origin) -> Result<()>;
    fn record(&mut self, at: Locate, value: Lazy<Value>) -> Result<()>;
    fn enter(&mut self, at: Locate, callee: &Callee) -> Result<()>;
    fn leave(&mut self, result: Lazy<Value>);
    /// The result of a call, if an earlier run of it can stand for this one.
    fn skip(&mut self, _at: Locate, _callee: &Callee) -> Option<Value> {
        None
    }
    /// The seed of the draws in a record.
    fn seed(&mut self) -> u64 {
        0
    }
    /// Takes the rest of a sentence on why the record at `at` could not be drawn.
    fn refuse(&mut self, _at: Locate, _predicate: &str) -> Result<()> {
        Ok(())
    }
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

    pub fn sample_each<D: Distribution>(&self, site: u32, iid: &Iid<D>, at: Locate) -> Vec<D::Value> {
        let parts = Each::parts(self.handle(|handler| handler.sample(site, &Each::of(iid), at)));
        let typed = parts.iter().map(D::Value::from_value).collect::<Option<_>>();
        typed.expect("a handler gives what the distribution has accepted")
    }

    #[inline]
    pub fn observe_each<D: Distribution>(
        &self,
        iid: &Iid<D>,
        count: usize,
        element: &dyn Fn(usize) -> f64,
        at: Locate,
    ) {
        let value = || match D::Value::IS_DISCRETE {
            true => Value::List((0..count).map(|at| Value::Int(element(at) as i128)).collect()),
            false => Value::Vector((0..count).map(element).collect()),
        };
        self.score(|handler| handler.observe(&Each::of(iid), &value, at));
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
    pub fn factor(&self, weight: f64, origin: Origin) {
        self.score(|handler| handler.factor(weight, origin));
    }

    pub fn record(&self, at: Locate, value: &dyn Fn() -> Value) {
        self.handle(|handler| handler.record(at, value));
    }

    pub fn record_random(&self, at: Locate, value: &dyn Fn(&Random) -> Value) {
        let seed = self.handler.borrow_mut().seed();
        let random = Random { rng: RefCell::new(StdRng::seed_from_u64(seed)), fault: OnceCell::new() };
        self.record(at, &|| value(&random));
        if let Some(predicate) = random.fault.get() {
            self.handle(|handler| handler.refuse(at, predicate));
        }
    }

    /// `restore` is `None` for a result that its value does not hold whole.
    pub fn skip<R>(
        &self,
        at: Locate,
        callee: &Callee,
        restore: Option<fn(&Value) -> Option<R>>,
    ) -> Option<R> {
        let restore = restore.filter(|_| callee.identity.is_some())?;
        let result = self.handler.borrow_mut().skip(at, callee)?;
        Some(restore(&result).expect("the same model has made it"))
    }

    pub fn enter(&self, at: Locate, callee: &Callee) {
        self.handle(|handler| handler.enter(at, callee));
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

    #[inline]
    pub fn hoist_each(&self, count: usize, term: &dyn Fn(usize) -> f64) {
        self.hoist(&|| (0..count).map(term).sum());
    }
}

/// What the `draw!`s of one record share.
pub struct Random {
    rng: RefCell<StdRng>,
    fault: OnceCell<String>,
}

impl Random {
    /// After a fault it gives any point of the support, and the record is refused.
    pub fn draw<D: Distribution>(&self, distribution: D) -> D::Value {
        let drawn = match Distribution::check(&distribution) {
            Ok(()) => Distribution::draw(&distribution, &mut *self.rng.borrow_mut())
                .ok_or_else(|| "has a `draw!` from a distribution that cannot be drawn from".into()),
            Err(why) => Err(format!("has a `draw!` with an invalid parameter: {why}")),
        };
        drawn.unwrap_or_else(|predicate| {
            self.fault.get_or_init(|| predicate);
            let origin = (&distribution as &dyn Law).origin();
            D::Value::from_value(&origin).expect("it is of the distribution's type")
        })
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

/// The addresses of the open calls, joined.
#[derive(Default)]
pub(super) struct Prefix {
    pub address: Address,
    /// Its length before each.
    marks: Vec<usize>,
}

impl Prefix {
    pub fn enter(&mut self, at: Locate) {
        self.marks.push(self.address.0.len());
        at(&mut |key| self.address.0.push(key.into_owned()));
    }

    pub fn leave(&mut self) {
        self.address.0.truncate(self.marks.pop().unwrap_or_default());
    }

    /// How many models are running.
    pub fn depth(&self) -> usize {
        self.marks.len()
    }

    /// Whether `at` after this is `address`. It allocates nothing.
    #[cfg(feature = "nuts")]
    pub fn leads_to(&self, at: Locate, address: &Address) -> bool {
        let Some(own) = address.0.strip_prefix(&self.address.0[..]) else { return false };
        let mut own = own.iter();
        let mut agrees = true;
        at(&mut |key| agrees &= own.next() == Some(&key));
        agrees && own.next().is_none()
    }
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

pub(super) fn not_drawable(address: &Address) -> ModelError {
    ModelError::at(ErrorKind::MissingChoice, address, "has a distribution that cannot be drawn from")
}

/// Why a model with this factor, in the call at `prefix`, cannot be drawn from.
pub(super) fn unweighable(origin: Origin, prefix: &Address) -> ModelError {
    match origin {
        Origin::Likelihood(at) => not_drawable(&located(prefix, at)),
        Origin::Factor(line) | Origin::Rejection(line) => super::error::failure(format_args!(
            "the `factor!` on line {line} changes the distribution in a way that draws cannot follow"
        )),
    }
}

pub(super) fn impossible(address: &Address, value: &Value) -> ModelError {
    ModelError::at(ErrorKind::Impossible, address, format_args!("has probability zero at the value {value}"))
}

/// What is wrong with a factor that is not finite, in the call at `prefix`.
pub(super) fn bad_factor(weight: f64, origin: Origin, prefix: &Address) -> ModelError {
    let kind = if weight.is_nan() { ErrorKind::NotANumber } else { ErrorKind::Impossible };
    let (what, state) = match origin {
        Origin::Factor(line) => (format!("`factor!` on line {line}"), weight.to_string()),
        Origin::Rejection(line) => (format!("`reject!` on line {line}"), "reached".into()),
        Origin::Likelihood(at) => {
            return ModelError::at(
                kind,
                &located(prefix, at),
                format_args!("has the log likelihood {weight}"),
            );
        }
    };
    match prefix.0.is_empty() {
        true => ModelError::new(kind, format_args!("the {what} is {state}")),
        false => ModelError::at(kind, prefix, format_args!("has a {what} that is {state}")),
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
