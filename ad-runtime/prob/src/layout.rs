//! Runs a model at a point of its log density, to learn what the compiled code does not know: addresses.

use super::address::{Address, Key};
use super::choices::Choices;
use super::density::Runnable;
use super::error::{ErrorKind, ModelError, Result, panicked};
use super::law::Law;
use super::run::{
    Callee, Handler, Lazy, Locate, Origin, Prefix, bad_factor, check_parameters, impossible, located,
    nan_note, repeated, scored,
};
use super::trace::{Role, wrong_type};
use super::value::Value;
use rand::Rng;
use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// These stop a model whose loop or recursion ends only on values that the survey does not try.
const MOST_COORDINATES: usize = 1 << 22;
const DEEPEST_CALLS: usize = 500;

/// What has to be the same at every point of a log density.
#[derive(Default)]
pub(super) struct Layout {
    /// Each choice and record in the order of the run, with how many numbers it holds.
    pub entries: Vec<(Address, usize)>,
    /// The address of each of those numbers.
    pub columns: Vec<Address>,
    /// Whether each should move: it is sampled, and its shape does not fix it.
    pub is_sampled: Vec<bool>,
    /// For each coordinate, its site and its entry.
    pub sites: Vec<u32>,
    owners: Vec<usize>,
    /// The sum of the terms that depend on data alone.
    pub constant: f64,
    /// How many numbers are observed, which is a measure of what a gradient costs.
    pub observations: usize,
}

impl Layout {
    pub fn owner(&self, coordinate: usize) -> &Address {
        &self.entries[self.owners[coordinate]].0
    }

    /// The first difference from the layout at another point.
    pub fn compare(&self, other: &Self) -> Result<()> {
        let longer = if self.entries.len() < other.entries.len() { other } else { self };
        let differs = |at: &usize| self.entries.get(*at) != other.entries.get(*at);
        let moved = || (0..self.sites.len()).find(|&at| self.sites.get(at) != other.sites.get(at));
        let entry = (0..longer.entries.len()).find(differs).map(|at| &longer.entries[at].0);
        match entry.or_else(|| moved().map(|at| self.owner(at))) {
            Some(address) => Err(varying(address)),
            None if self.constant.total_cmp(&other.constant).is_ne() => Err(ModelError::new(
                ErrorKind::VaryingLayout,
                "a term that depends on data alone changed between two runs; a model has to be deterministic",
            )),
            None => Ok(()),
        }
    }
}

pub(super) fn varying(address: &Address) -> ModelError {
    let advice = "is there, or has its length, only for some values of the choices; a log density needs the \
                  same choices and records on every run, so use inference on traces";
    ModelError::at(ErrorKind::VaryingLayout, address, advice)
}

/// Where a survey takes the coordinates that it is not given.
pub(super) enum Source<'a> {
    /// Past the end there are zeros, so that a run with more choices than the layout gets to be compared.
    Point(&'a [f64]),
    /// Each is uniform between this number and its negative.
    Uniform(f64, &'a mut dyn Rng),
    /// Each choice is drawn from its distribution, if it can be.
    Prior(&'a mut dyn Rng),
}

impl Source<'_> {
    /// The coordinates of a choice from `law`, which start at `start`.
    fn coordinates(&mut self, law: &dyn Law, start: usize) -> Vec<f64> {
        let range = start..start + law.shape().freedom();
        let uniform = |reach: f64, rng: &mut dyn Rng| {
            range.clone().map(|_| 0.5 * reach * rand::RngExt::random_range(rng, -2.0..2.0)).collect()
        };
        match self {
            Self::Point(q) => range.map(|at| q.get(at).copied().unwrap_or(0.0)).collect(),
            Self::Uniform(reach, rng) => uniform(*reach, *rng),
            Self::Prior(rng) => {
                let drawn = law.check().ok().and_then(|()| law.draw(*rng));
                drawn.and_then(|value| law.unconstrain(&value)).unwrap_or_else(|| uniform(2.0, *rng))
            }
        }
    }
}

/// How much of the model a survey has seen, from the most to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    Whole,
    /// A factor was minus infinity, after which a model may well return.
    Doubtful,
    /// It was rejected, or it panicked.
    Part,
}

/// A run that checks everything. It fails on what no point can mend, and notes what another might.
pub(super) struct Survey<'a> {
    source: Source<'a>,
    /// Values to use in place of the source's.
    given: &'a Choices,
    pub layout: Layout,
    pub q: Vec<f64>,
    pub choices: Choices,
    /// The first reason why the density is not finite here, and how many there are.
    pub problem: Option<ModelError>,
    pub problems: usize,
    pub extent: Extent,
    pub has_panicked: bool,
    nan_note: String,
    seen: HashSet<Address>,
    prefix: Prefix,
}

impl<'a> Survey<'a> {
    /// A panic is a problem of the point, since the model may never be meant to run there.
    pub fn of(program: &dyn Runnable, source: Source<'a>, given: &'a Choices) -> Result<Self> {
        let mut survey = Self {
            source,
            given,
            layout: Layout::default(),
            q: Vec::new(),
            choices: Choices::new(),
            problem: None,
            problems: 0,
            extent: Extent::Whole,
            has_panicked: false,
            nan_note: String::new(),
            seen: HashSet::new(),
            prefix: Prefix::default(),
        };
        match catch_unwind(AssertUnwindSafe(|| program.run(&mut survey))) {
            Ok(Ok(())) => {}
            Ok(Err(error)) if survey.extent == Extent::Whole => return Err(error),
            Ok(Err(error)) => {
                survey.note(error);
                survey.extent = Extent::Part;
            }
            Err(payload) => {
                survey.note(panicked(&*payload));
                survey.extent = Extent::Part;
                survey.has_panicked = true;
            }
        }
        Ok(survey)
    }

    fn claim(&mut self, at: Locate) -> Result<Address> {
        let address = located(&self.prefix.address, at);
        if self.seen.insert(address.clone()) { Ok(address) } else { Err(repeated(&address)) }
    }

    fn note(&mut self, problem: ModelError) {
        self.problems += 1;
        if self.problem.is_none() {
            let kind = problem.kind();
            self.problem = Some(problem.reworded(kind, |message| format!("{message}{}", self.nan_note)));
        }
    }

    /// Compiled code trusts the types and lengths of values, so a wrong one is a failure.
    fn examine(&mut self, law: &dyn Law, address: &Address, value: &Value) -> Result<()> {
        match check_parameters(law, address).and_then(|()| scored(law, address, value)) {
            Ok((_, score)) if score.is_finite() => {}
            Ok((value, f64::NEG_INFINITY)) => self.note(impossible(address, &value)),
            Ok((value, _)) => {
                let predicate = format_args!("has an infinite density at the value {value}");
                self.note(ModelError::at(ErrorKind::Impossible, address, predicate));
            }
            Err(error) if error.kind() == ErrorKind::WrongType => return Err(error),
            Err(error) => self.note(error),
        }
        Ok(())
    }

    fn add_entry(&mut self, address: &Address, value: &Value, role: Role) -> Result<()> {
        let columns = &mut self.layout.columns;
        let before = columns.len();
        let is_numeric =
            value.each_number(&mut Vec::new(), &mut |path, _| columns.push(element(address, path)));
        if !is_numeric {
            return Err(wrong_type(address, "made of numbers, to have a place among draws", value));
        }
        let mut elements = columns[before..].iter().filter(|column| *column != address);
        if let Some(column) = elements.find(|&column| !self.seen.insert(column.clone())) {
            return Err(repeated(column));
        }
        self.layout.is_sampled.resize(columns.len(), role == Role::Sampled);
        self.layout.entries.push((address.clone(), columns.len() - before));
        Ok(())
    }
}

/// The address of a number inside the value at `address`.
pub(super) fn element(address: &Address, path: &[usize]) -> Address {
    Address(address.0.iter().cloned().chain(path.iter().map(|&at| Key::Index(at as i128))).collect())
}

impl Handler for Survey<'_> {
    fn sample(&mut self, site: u32, law: &dyn Law, at: Locate) -> Result<Value> {
        let address = self.claim(at)?;
        if law.is_discrete() {
            let advice = "is a discrete choice, which a log density cannot have; sum it out with `factor!`, \
                          or use inference on traces";
            return Err(ModelError::at(ErrorKind::DiscreteChoice, &address, advice));
        }
        let start = self.q.len();
        let end = self.q.len().saturating_add(law.shape().freedom());
        if end > MOST_COORDINATES || self.prefix.depth() > DEEPEST_CALLS {
            let advice = format_args!(
                "is past a log density's limits of {MOST_COORDINATES} coordinates and {DEEPEST_CALLS} \
                 nested calls; \
                 does a loop or a recursion end on a sampled value?"
            );
            return Err(ModelError::at(ErrorKind::VaryingLayout, &address, advice));
        }
        if let Some(given) = self.given.0.get(&address) {
            let Some(coordinates) = law.unconstrain(&scored(law, &address, given)?.0) else {
                let predicate =
                    format_args!("has the value {given}, which is not strictly inside its support");
                return Err(ModelError::at(ErrorKind::Impossible, &address, predicate));
            };
            self.q.extend(coordinates);
        } else {
            self.q.extend(self.source.coordinates(law, start));
        }
        self.layout.sites.resize(end, site);
        self.layout.owners.resize(end, self.layout.entries.len());
        let value = law.constrain(&self.q[start..]);
        let first_column = self.layout.columns.len();
        self.add_entry(&address, &value, Role::Sampled)?;
        for (at, is_sampled) in self.layout.is_sampled[first_column..].iter_mut().enumerate() {
            *is_sampled = !law.shape().is_constant_at(at);
        }
        self.examine(law, &address, &value)?;
        self.choices.0.insert(address, value.clone());
        Ok(value)
    }

    fn observe(&mut self, law: &dyn Law, value: Lazy<Value>, at: Locate) -> Result<()> {
        let address = self.claim(at)?;
        self.layout.observations += law.shape().len();
        self.examine(law, &address, &value())
    }

    fn factor(&mut self, weight: f64, origin: Origin) -> Result<()> {
        self.layout.observations += 1;
        match origin {
            Origin::Likelihood(at) => _ = self.claim(at)?,
            Origin::Rejection(_) => self.extent = Extent::Part,
            Origin::Factor(_) => {}
        }
        if weight == f64::NEG_INFINITY {
            self.extent = self.extent.max(Extent::Doubtful);
        }
        if !weight.is_finite() {
            self.note(bad_factor(weight, origin, &self.prefix.address));
        }
        Ok(())
    }

    fn record(&mut self, at: Locate, value: Lazy<Value>) -> Result<()> {
        let address = self.claim(at)?;
        self.add_entry(&address, &value(), Role::Recorded)
    }

    fn enter(&mut self, at: Locate, callee: &Callee) -> Result<()> {
        if self.prefix.depth() == 0 {
            self.nan_note = nan_note((callee.arguments)().iter().map(|(name, value)| (*name, value)));
        } else {
            self.claim(at)?;
        }
        self.prefix.enter(at);
        Ok(())
    }

    fn leave(&mut self, _: Lazy<Value>) {
        self.prefix.leave();
    }

    /// A sub-model's compiled code leaves nothing out, since its arguments may be sampled.
    fn hoist(&mut self, term: Lazy<f64>) {
        if self.prefix.depth() == 1 {
            self.layout.constant += term();
        }
    }
}
