//! The one handler behind every trace operation.
//!
//! A choice takes its constraint if it has one, or else its old value unless it is selected, or else a
//! fresh draw. The operations differ in which of those they supply, and in the weight that they work out.
//!
//! A call whose arguments are as they were, with nothing constrained or selected in it, is not run: the new trace
//! shares the old one's.

use super::address::Address;
use super::choices::{Choices, Selection};
use super::earlier::Earlier;
use super::error::{ErrorKind, ModelError, Result};
use super::exact::is_identical;
use super::failure::Failure;
use super::law::Law;
use super::run::{
    Callee, Handler, Lazy, Locate, Origin, bad_factor, check_parameters, impossible, located, nan_note,
    not_drawable, repeated, scored, unweighable,
};
use super::trace::{Choice, Role};
use super::tree::{Maker, TreeTrace};
use super::value::Value;
use rand::Rng;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

/// What a run does once its weight is zero.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum OnImpossible {
    /// It gives a trace all the same, if it can.
    #[default]
    GoOn,
    /// It fails as [`ErrorKind::Impossible`], and the model never sees an impossible value.
    Reject,
}

#[derive(Default)]
pub(super) struct Tracer<'a> {
    pub on_impossible: OnImpossible,
    pub failure: Option<Failure>,
    pub constraints: Option<&'a Choices>,
    pub selection: Option<&'a Selection>,
    pub rng: Option<&'a mut dyn Rng>,
    /// Whether an observation gets a fresh draw in place of its value.
    pub draws_data: bool,
    pub old: Earlier<'a>,
    /// The scores of everything but fresh draws.
    pub weight: f64,
    /// Each choice in the order of sampling, with its site.
    pub sampled: Vec<(Address, u32)>,
    seen: HashSet<Address>,
    /// The calls that were not run, and whose addresses are not in `seen` yet.
    skipped: BTreeMap<Address, &'a Arc<TreeTrace>>,
    /// The entries of the selection that name a choice which only some runs make.
    optional: HashSet<&'a Address>,
    /// Whether a factor was minus infinity, after which a model may well have returned.
    is_rejected: bool,
    /// The calls that are open, outermost first.
    frames: Vec<Frame>,
    finished: TreeTrace,
    argument_names: Vec<&'static str>,
    /// The first thing that had probability zero.
    impossible: Option<ModelError>,
}

struct Frame {
    own: Address,
    full: Address,
    trace: TreeTrace,
}

impl<'a> Tracer<'a> {
    pub fn new(constraints: Option<&'a Choices>, rng: Option<&'a mut dyn Rng>) -> Self {
        Self { constraints, rng, ..Self::default() }
    }

    /// The trace, once the model has returned, if every constraint was met.
    pub fn finish(&mut self) -> Result<TreeTrace> {
        if self.is_rejected {
            return Ok(std::mem::take(&mut self.finished));
        }
        let sampled = || self.sampled.iter().map(|(address, _)| address);
        let made: HashSet<_> = sampled().collect();
        let mut constrained = self.constraints.iter().flat_map(|constraints| constraints.0.keys());
        if let Some(address) = constrained.find(|address| !made.contains(address)) {
            let advice = "is constrained, but is an observation, a record or a call; only a `sample!` can be";
            return Err(match self.seen.contains(address) {
                true => ModelError::at(ErrorKind::UnknownAddress, address, advice),
                false => ModelError::unknown(address, "constrained", sampled()),
            });
        }
        for entry in self.selection.iter().flat_map(|selection| &selection.0) {
            let is_known = entry.0.is_empty()
                || self.optional.contains(entry)
                || sampled().any(|address| address.0.starts_with(&entry.0))
                || self.old.remainder().keys().any(|address| address.0.starts_with(&entry.0));
            if !is_known {
                return Err(ModelError::unknown(entry, "selected", sampled()));
            }
        }
        Ok(std::mem::take(&mut self.finished))
    }

    /// The Metropolis-Hastings log ratio of the finished run, given the score of the earlier one.
    pub fn regeneration_ratio(&mut self, old_score: f64) -> f64 {
        let discarded = self.old.remainder().values().map(|choice| choice.score);
        super::model::log_ratio(
            self.weight,
            old_score - discarded.filter(|score| score.is_finite()).sum::<f64>(),
        )
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("every site is inside a model")
    }

    /// The full address of a site, which no other may have.
    fn claim(&mut self, at: Locate) -> Result<Address> {
        let address = located(&self.frame().full, at);
        self.old.open_down_to(&address.0);
        self.unpack_skipped(&address);
        if self.seen.insert(address.clone()) { Ok(address) } else { Err(repeated(&address)) }
    }

    /// Notes the addresses in each skipped call that may have `address` among them.
    fn unpack_skipped(&mut self, address: &Address) {
        for len in 0..address.0.len() {
            let mut pending = Vec::from_iter(self.skipped.remove_entry(&address.0[..len]));
            while let Some((prefix, call)) = pending.pop() {
                let own = call.choices.keys().chain(call.calls.keys());
                self.seen.extend(own.map(|own| Address::new((&prefix, own))));
                pending.extend(call.calls.iter().map(|(own, call)| (Address::new((&prefix, own)), call)));
            }
        }
    }

    /// Notes the entries of the selection that `callee`, which runs at `full`, may have a choice for in another run.
    fn note_optional(&mut self, full: &Address, callee: &Callee) {
        // The arguments of a sub-model may be sampled, so none of its sites is certain.
        let is_outermost = self.frames.is_empty();
        for entry in self.selection.iter().flat_map(|selection| &selection.0) {
            let Some(rest) = entry.0.strip_prefix(&full.0[..]) else { continue };
            let mut optional = callee.patterns.iter().filter(|pattern| !(is_outermost && pattern.is_certain));
            // The innermost call that it reaches has the last word.
            if optional.any(|pattern| pattern.may_be_under(rest)) {
                self.optional.insert(entry);
            } else {
                self.optional.remove(entry);
            }
        }
    }

    fn store(&mut self, address: &Address, value: Value, score: f64, role: Role) {
        if score == f64::NEG_INFINITY {
            self.impossible.get_or_insert_with(|| impossible(address, &value));
        }
        let Frame { full, trace, .. } = self.frame();
        trace.score += score;
        trace.choices.insert(Address(address.0[full.0.len()..].to_vec()), Choice { value, score, role });
    }

    /// Does the work of a site, unless the run has failed. `None` means that it has, here or before.
    fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        let depth = self.frames.len();
        if let Some(failure) = &mut self.failure {
            return failure.pass(depth).map(|()| None);
        }
        let outcome = work(self).and_then(|done| {
            let rejects = self.on_impossible == OnImpossible::Reject && self.weight == f64::NEG_INFINITY;
            self.impossible.take_if(|_| rejects).map_or(Ok(done), Err)
        });
        Ok(outcome.map_err(|error| self.failure = Some(Failure::new(error, depth))).ok())
    }

    /// What goes wrong after an impossible value follows from it, and inference takes it as a rejection.
    fn blame(&mut self, error: ModelError) -> ModelError {
        if let Some(cause) = self.impossible.take() {
            return cause.reworded(ErrorKind::Impossible, |cause| format!("{cause}, and after it {error}"));
        }
        let note = nan_note(self.argument_names.iter().copied().zip(&self.frames[0].trace.arguments));
        let kind = error.kind();
        error.reworded(kind, |message| format!("{message}{note}"))
    }

    /// The value and its score, and whether it is freshly drawn.
    fn choose(&mut self, law: &dyn Law, address: &Address) -> Result<(Value, f64, bool)> {
        if let Some(value) = self.constraints.and_then(|constraints| constraints.0.get(address)) {
            return scored(law, address, value).map(|(value, score)| (value, score, false));
        }
        let is_selected = self.selection.is_some_and(|selection| selection.contains(address));
        // An old value of another type or length is no value for this distribution, so it is discarded.
        if let Some(old) = self.old.choices.get(address).filter(|_| !is_selected)
            && let Ok((value, score)) = scored(law, address, &old.value)
            && value == old.value
        {
            self.old.choices.remove(address);
            return Ok((value, score, false));
        }
        let missing = |why| ModelError::at(ErrorKind::MissingChoice, address, why);
        let rng =
            self.rng.as_deref_mut().ok_or_else(|| missing("is sampled, but no value is given for it"))?;
        let value = law
            .draw(rng)
            .ok_or_else(|| missing("has a distribution that cannot be drawn from; constrain it"))?;
        scored(law, address, &value).map(|(value, score)| (value, score, true))
    }
}

impl Handler for Tracer<'_> {
    fn sample(&mut self, site: u32, law: &dyn Law, at: Locate) -> Result<Value> {
        let chosen = self.attempt(|this| {
            let address = this.claim(at)?;
            check_parameters(law, &address).map_err(|error| this.blame(error))?;
            let (value, score, is_fresh) = this.choose(law, &address)?;
            this.weight += if is_fresh { 0.0 } else { score };
            this.store(&address, value.clone(), score, Role::Sampled);
            this.sampled.push((address, site));
            Ok(value)
        })?;
        Ok(chosen.unwrap_or_else(|| {
            let address = located(&self.frame().full, at);
            let constraint = self.constraints.and_then(|constraints| constraints.0.get(&address));
            self.old.open_down_to(&address.0);
            let old = self.old.choices.get(&address).map(|choice| &choice.value);
            let failure = self.failure.as_mut().expect("only a failed run makes no choice");
            failure.stand_in(law, address, constraint.into_iter().chain(old))
        }))
    }

    fn observe(&mut self, law: &dyn Law, value: Lazy<Value>, at: Locate) -> Result<()> {
        self.attempt(|this| {
            let address = this.claim(at)?;
            let outcome = check_parameters(law, &address).and_then(|()| {
                let value = match this.rng.as_deref_mut().filter(|_| this.draws_data) {
                    Some(rng) => law.draw(rng).ok_or_else(|| not_drawable(&address))?,
                    None => value(),
                };
                scored(law, &address, &value)
            });
            let (value, score) = outcome.map_err(|error| this.blame(error))?;
            this.weight += score;
            this.store(&address, value, score, Role::Observed);
            Ok(())
        })?;
        Ok(())
    }

    fn factor(&mut self, weight: f64, origin: Origin) -> Result<()> {
        self.attempt(|this| {
            if this.draws_data && weight != 0.0 && weight != f64::NEG_INFINITY {
                return Err(unweighable(origin, &this.frame().full));
            }
            if weight.is_nan() || weight == f64::NEG_INFINITY {
                let error = bad_factor(weight, origin, &this.frame().full);
                if weight.is_nan() {
                    return Err(this.blame(error));
                }
                this.impossible.get_or_insert(error);
                this.is_rejected = true;
            }
            this.weight += weight;
            match origin {
                Origin::Likelihood(at) => {
                    let address = this.claim(at)?;
                    this.store(&address, Value::Unit, weight, Role::Observed);
                }
                Origin::Factor(_) | Origin::Rejection(_) => this.frame().trace.score += weight,
            }
            Ok(())
        })?;
        Ok(())
    }

    fn record(&mut self, at: Locate, value: Lazy<Value>) -> Result<()> {
        self.attempt(|this| {
            this.claim(at).map(|address| this.store(&address, value(), 0.0, Role::Recorded))
        })?;
        Ok(())
    }

    fn seed(&mut self) -> u64 {
        self.rng.as_deref_mut().map_or(0, |rng| rng.next_u64())
    }

    fn refuse(&mut self, at: Locate, predicate: &str) -> Result<()> {
        self.attempt::<()>(|this| {
            let address = located(&this.frame().full, at);
            Err(this.blame(ModelError::at(ErrorKind::InvalidParameter, &address, predicate)))
        })?;
        Ok(())
    }

    fn skip(&mut self, at: Locate, callee: &Callee) -> Option<Value> {
        let caller = self.frames.last().filter(|_| self.failure.is_none() && self.old.has_calls())?;
        let full = located(&caller.full, at);
        let own = Address(full.0[caller.full.0.len()..].to_vec());
        let old = self.old.call(&full)?;
        let has_same_arguments = || {
            let arguments = (callee.arguments)();
            arguments.iter().zip(&old.arguments).all(|((_, new), old)| is_identical(new, old))
        };
        let is_unchanged = old.maker.0 == callee.identity
            && old.score.is_finite()
            && !self.constraints.is_some_and(|constraints| constraints.has_under(&full))
            && !self.selection.is_some_and(|selection| selection.reaches(&full))
            && has_same_arguments();
        self.unpack_skipped(&full);
        if !is_unchanged || !self.seen.insert(full.clone()) {
            return None;
        }
        self.old.keep_call(&full);
        self.skipped.insert(full, old);
        self.weight += old.score;
        let trace = &mut self.frame().trace;
        trace.score += old.score;
        trace.calls.insert(own, old.clone());
        Some(old.return_value.clone())
    }

    fn enter(&mut self, at: Locate, callee: &Callee) -> Result<()> {
        let (names, arguments) = (callee.arguments)().into_iter().unzip();
        let full = if self.frames.is_empty() {
            self.argument_names = names;
            Address::default()
        } else {
            self.attempt(|this| this.claim(at))?.unwrap_or_else(|| located(&self.frame().full, at))
        };
        let mut trace = TreeTrace::default();
        trace.function = callee.name.into();
        trace.arguments = arguments;
        trace.maker = Maker(callee.identity);
        self.note_optional(&full, callee);
        self.frames.push(Frame { own: located(&Address::default(), at), full, trace });
        Ok(())
    }

    fn leave(&mut self, result: Lazy<Value>) {
        let Frame { own, mut trace, .. } = self.frames.pop().expect("it was entered");
        trace.return_value = result();
        match self.frames.last_mut() {
            Some(caller) => {
                caller.trace.score += trace.score;
                caller.trace.calls.insert(own, Arc::new(trace));
            }
            None => self.finished = trace,
        }
    }

    fn is_satisfied(&self) -> bool {
        self.failure.is_some() && self.frames.len() == 1
    }
}
