//! Runs a model at a point of its log density, to learn what the compiled code does not know: addresses.

use super::address::{Address, Key};
use super::choices::Choices;
use super::error::{ErrorKind, ModelError, Result};
use super::run::{
    Arguments, Handler, Law, Lazy, Locate, bad_factor, check_parameters, impossible, located, nan_note,
    repeated, scored,
};
use super::trace::{Role, wrong_type};
use super::value::Value;
use std::collections::HashSet;

/// These stop a model whose loop or recursion ends only on values that the survey does not try.
const MOST_COORDINATES: usize = 1 << 22;
const DEEPEST_CALLS: usize = 500;

/// What has to be the same at every point of a log density.
#[derive(Default)]
pub(super) struct Layout {
    /// Each choice and record in the order of the run, with how many numbers it holds.
    entries: Vec<(Address, usize)>,
    /// The address of each of those numbers.
    pub columns: Vec<Address>,
    /// Whether each is sampled, and not recorded.
    pub is_sampled: Vec<bool>,
    /// For each coordinate, its site and its entry.
    pub sites: Vec<u32>,
    owners: Vec<usize>,
    /// The sum of the terms that depend on data alone.
    pub constant: f64,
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

fn varying(address: &Address) -> ModelError {
    let advice = "is there, or has its length, only for some values of the choices; a log density needs the \
                  same choices and records on every run, so use inference on traces";
    ModelError::at(ErrorKind::VaryingLayout, address, advice)
}

/// The addresses of the open calls, joined.
#[derive(Default)]
struct Prefix {
    address: Address,
    /// Its length before each.
    marks: Vec<usize>,
}

impl Prefix {
    fn enter(&mut self, at: Locate) {
        self.marks.push(self.address.0.len());
        at(&mut |key| self.address.0.push(key.into_owned()));
    }

    fn leave(&mut self) {
        self.address.0.truncate(self.marks.pop().unwrap_or_default());
    }
}

/// A run that checks everything. It fails on what no point can mend, and notes what another might.
pub(super) struct Survey<'a> {
    /// Gives the coordinate at an index.
    source: &'a mut dyn FnMut(usize) -> f64,
    /// Values to use in place of those.
    given: &'a Choices,
    pub layout: Layout,
    pub q: Vec<f64>,
    pub choices: Choices,
    /// The first reason why the density is not finite here, and how many there are.
    pub problem: Option<ModelError>,
    pub problems: usize,
    nan_note: String,
    seen: HashSet<Address>,
    prefix: Prefix,
}

impl<'a> Survey<'a> {
    pub fn new(source: &'a mut dyn FnMut(usize) -> f64, given: &'a Choices) -> Self {
        Self {
            source,
            given,
            layout: Layout::default(),
            q: Vec::new(),
            choices: Choices::new(),
            problem: None,
            problems: 0,
            nan_note: String::new(),
            seen: HashSet::new(),
            prefix: Prefix::default(),
        }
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
        if end > MOST_COORDINATES || self.prefix.marks.len() > DEEPEST_CALLS {
            let advice = format_args!(
                "is past a log density's limits of {MOST_COORDINATES} coordinates and {DEEPEST_CALLS} \
                 nested calls; \
                 does a loop or a recursion end on a sampled value?"
            );
            return Err(ModelError::at(ErrorKind::VaryingLayout, &address, advice));
        }
        if let Some(given) = self.given.0.get(&address) {
            let mut numbers = Vec::new();
            scored(law, &address, given)?
                .0
                .each_number(&mut Vec::new(), &mut |_, number| numbers.push(number));
            self.q.extend(law.shape().unconstrain(law.bounds(), &numbers));
            if !self.q[start..].iter().all(|u| u.is_finite()) {
                let predicate =
                    format_args!("has the value {given}, which is not strictly inside its support");
                return Err(ModelError::at(ErrorKind::Impossible, &address, predicate));
            }
        } else {
            self.q.extend((start..end).map(&mut *self.source));
        }
        self.layout.sites.resize(end, site);
        self.layout.owners.resize(end, self.layout.entries.len());
        let value = law.constrain(&self.q[start..]);
        self.add_entry(&address, &value, Role::Sampled)?;
        self.examine(law, &address, &value)?;
        self.choices.0.insert(address, value.clone());
        Ok(value)
    }

    fn observe(&mut self, law: &dyn Law, value: Lazy<Value>, at: Locate) -> Result<()> {
        let address = self.claim(at)?;
        self.examine(law, &address, &value())
    }

    fn factor(&mut self, weight: f64, line: u32) -> Result<()> {
        if !weight.is_finite() {
            self.note(bad_factor(weight, line, &self.prefix.address));
        }
        Ok(())
    }

    fn record(&mut self, at: Locate, value: Lazy<Value>) -> Result<()> {
        let address = self.claim(at)?;
        self.add_entry(&address, &value(), Role::Recorded)
    }

    fn enter(&mut self, at: Locate, _: &'static str, arguments: Lazy<Arguments>) -> Result<()> {
        if self.prefix.marks.is_empty() {
            self.nan_note = nan_note(arguments().iter().map(|(name, value)| (*name, value)));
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
        if self.prefix.marks.len() == 1 {
            self.layout.constant += term();
        }
    }
}

/// A run that only turns a point into a row of draws.
#[cfg(feature = "nuts")]
pub(super) struct Expansion<'a> {
    entries: std::slice::Iter<'a, (Address, usize)>,
    q: &'a [f64],
    row: &'a mut Vec<f64>,
    prefix: Prefix,
}

#[cfg(feature = "nuts")]
impl<'a> Expansion<'a> {
    pub fn new(layout: &'a Layout, q: &'a [f64], row: &'a mut Vec<f64>) -> Self {
        Self { entries: layout.entries.iter(), q, row, prefix: Prefix::default() }
    }

    pub fn finish(mut self) -> Result<()> {
        self.entries.next().map_or(Ok(()), |(missing, _)| Err(varying(missing)))
    }

    fn push(&mut self, at: Locate, value: &Value) -> Result<()> {
        let before = self.row.len();
        value.each_number(&mut Vec::new(), &mut |_, number| self.row.push(number));
        let is_expected = self.entries.next().is_some_and(|(address, len)| {
            let Some(own) = address.0.strip_prefix(&self.prefix.address.0[..]) else { return false };
            let mut own = own.iter();
            let mut agrees = true;
            at(&mut |key| agrees &= own.next() == Some(&key));
            agrees && own.next().is_none() && *len == self.row.len() - before
        });
        if is_expected { Ok(()) } else { Err(varying(&located(&self.prefix.address, at))) }
    }
}

#[cfg(feature = "nuts")]
impl Handler for Expansion<'_> {
    fn sample(&mut self, _: u32, law: &dyn Law, at: Locate) -> Result<Value> {
        let own = self.q.split_off(..law.shape().freedom());
        let value = law.constrain(own.ok_or_else(|| varying(&located(&self.prefix.address, at)))?);
        self.push(at, &value).map(|()| value)
    }

    fn observe(&mut self, _: &dyn Law, _: Lazy<Value>, _: Locate) -> Result<()> {
        Ok(())
    }

    fn factor(&mut self, _: f64, _: u32) -> Result<()> {
        Ok(())
    }

    fn is_satisfied(&self) -> bool {
        self.prefix.marks.len() == 1 && self.entries.len() == 0
    }

    fn wants_scores(&self) -> bool {
        false
    }

    fn record(&mut self, at: Locate, value: Lazy<Value>) -> Result<()> {
        self.push(at, &value())
    }

    fn enter(&mut self, at: Locate, _: &'static str, _: Lazy<Arguments>) -> Result<()> {
        self.prefix.enter(at);
        Ok(())
    }

    fn leave(&mut self, _: Lazy<Value>) {
        self.prefix.leave();
    }
}
