//! The one handler behind every trace operation.
//!
//! A choice takes its constraint if it has one, or else its old value unless it is selected, or else a
//! fresh draw. The operations differ in which of those they supply, and in the weight that they work out.

use super::address::Address;
use super::choices::{Choices, Selection};
use super::error::{ErrorKind, ModelError, Result};
use super::failure::Failure;
use super::run::{
    Arguments, Handler, Law, Lazy, Locate, bad_factor, check_parameters, impossible, located, nan_note,
    repeated, scored,
};
use super::trace::{Choice, Role};
use super::tree::TreeTrace;
use super::value::Value;
use rand::Rng;
use std::collections::{BTreeMap, HashSet};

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
    /// The choices of the earlier run. Each is taken out when it is kept, so what is left is discarded.
    pub old: BTreeMap<Address, Choice>,
    /// The scores of everything but fresh draws.
    pub weight: f64,
    /// Each choice in the order of sampling, with its site.
    pub sampled: Vec<(Address, u32)>,
    seen: HashSet<Address>,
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
        let known = sampled().chain(self.old.keys());
        if let Some(address) = self.selection.and_then(|selection| selection.unmatched(known)) {
            return Err(ModelError::unknown(address, "selected", sampled()));
        }
        Ok(std::mem::take(&mut self.finished))
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("every site is inside a model")
    }

    /// The full address of a site, which no other may have.
    fn claim(&mut self, at: Locate) -> Result<Address> {
        let address = located(&self.frame().full, at);
        if self.seen.insert(address.clone()) { Ok(address) } else { Err(repeated(&address)) }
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
        if let Some(old) = self.old.get(address).filter(|_| !is_selected)
            && let Ok((value, score)) = scored(law, address, &old.value)
            && value == old.value
        {
            self.old.remove(address);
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
            let old = self.old.get(&address).map(|choice| &choice.value);
            let failure = self.failure.as_mut().expect("only a failed run makes no choice");
            failure.stand_in(law, address, constraint.into_iter().chain(old))
        }))
    }

    fn observe(&mut self, law: &dyn Law, value: Lazy<Value>, at: Locate) -> Result<()> {
        self.attempt(|this| {
            let address = this.claim(at)?;
            let outcome = check_parameters(law, &address).and_then(|()| scored(law, &address, &value()));
            let (value, score) = outcome.map_err(|error| this.blame(error))?;
            this.weight += score;
            this.store(&address, value, score, Role::Observed);
            Ok(())
        })?;
        Ok(())
    }

    fn factor(&mut self, weight: f64, line: u32) -> Result<()> {
        self.attempt(|this| {
            if weight.is_nan() || weight == f64::NEG_INFINITY {
                let error = bad_factor(weight, line, &this.frame().full);
                if weight.is_nan() {
                    return Err(this.blame(error));
                }
                this.impossible.get_or_insert(error);
            }
            this.weight += weight;
            this.frame().trace.score += weight;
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

    fn enter(&mut self, at: Locate, function: &'static str, arguments: Lazy<Arguments>) -> Result<()> {
        let (names, arguments) = arguments().into_iter().unzip();
        let full = if self.frames.is_empty() {
            self.argument_names = names;
            Address::default()
        } else {
            self.attempt(|this| this.claim(at))?.unwrap_or_else(|| located(&self.frame().full, at))
        };
        let mut trace = TreeTrace::default();
        (trace.function, trace.arguments) = (function.into(), arguments);
        self.frames.push(Frame { own: located(&Address::default(), at), full, trace });
        Ok(())
    }

    fn leave(&mut self, result: Lazy<Value>) {
        let Frame { own, mut trace, .. } = self.frames.pop().expect("it was entered");
        trace.return_value = result();
        match self.frames.last_mut() {
            Some(caller) => {
                caller.trace.score += trace.score;
                caller.trace.calls.insert(own, trace);
            }
            None => self.finished = trace,
        }
    }

    fn is_satisfied(&self) -> bool {
        self.failure.is_some() && self.frames.len() == 1
    }
}
