//! The operations on traces. Their weights are those of Gen (Cusumano-Towner and others, 2019).

use super::address::Address;
use super::choices::{Choices, Selection};
use super::cursor::Cursor;
use super::error::{ErrorKind, ModelError, Result, caught};
use super::run::{Handler, Run, finished};
use super::trace::{Choice, Role, Trace, TraceExt, entries};
use super::tracer::{OnImpossible, Tracer};
use super::tree::TreeTrace;
use super::value::Value;
use rand::Rng;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// A model with its arguments `A`, as `bind` gives it. `R` is its result.
///
/// The `_into` operations write a trace of any type. They leave it untouched if they fail.
///
/// ```
/// # use pullback::{prob::*, probabilistic};
/// # use pullback::rand::{SeedableRng, rngs::StdRng};
/// # let mut rng = StdRng::seed_from_u64(1);
/// #[probabilistic]
/// fn noisy(y: f64) {
///     let x = sample!("x", Normal::new(0.0, 1.0));
///     observe!("y", Normal::new(x, 1.0), y);
/// }
///
/// let model = noisy::bind(3.0);
/// let old = model.simulate(&mut rng)?;
/// let (new, weight, discarded) = model.update(&old, &Choices::new().with("x", 1.5), &mut rng)?;
/// assert_eq!((weight, discarded), (new.score() - old.score(), old.choices()));
/// # Ok::<(), ModelError>(())
/// ```
pub struct Model<A, R> {
    pub(super) arguments: A,
    run: fn(A, &Run<'_>) -> Option<R>,
}

impl<A: Clone, R> Clone for Model<A, R> {
    fn clone(&self) -> Self {
        Self { arguments: self.arguments.clone(), run: self.run }
    }
}

/// The gradient by the flat choices, and that by each differentiated argument, with its position.
type Gradients = (Vec<f64>, Vec<(usize, Value)>);

pub(super) fn sampled(trace: &dyn Trace) -> BTreeMap<Address, Choice> {
    entries(trace).into_iter().filter(|(_, choice)| choice.role == Role::Sampled).collect()
}

/// `new - old`, where a move to an impossible state is impossible and any other move from one is certain.
fn log_ratio(new: f64, old: f64) -> f64 {
    if new == f64::NEG_INFINITY { new } else { new - old }
}

impl<A: Clone, R> Model<A, R> {
    #[doc(hidden)]
    pub fn new(arguments: A, run: fn(A, &Run<'_>) -> Option<R>) -> Self {
        Self { arguments, run }
    }

    pub(super) fn run_under(&self, handler: &mut dyn Handler) -> Result<Option<R>> {
        Run::under(handler, |run| (self.run)(self.arguments.clone(), run))
    }

    pub(super) fn trace(&self, tracer: &mut Tracer) -> Result<(TreeTrace, R)> {
        // If the model panics on what stands in for its choices, the failure before that is the cause.
        let outcome = catch_unwind(AssertUnwindSafe(|| self.run_under(tracer)));
        if let Some(failure) = tracer.failure.take() {
            return Err(failure.error);
        }
        let result = finished(outcome.unwrap_or_else(|payload| resume_unwind(payload))?);
        Ok((tracer.finish()?, result))
    }

    /// Draws every choice. `observe!` scores the value that it is given.
    pub fn simulate(&self, rng: &mut (impl Rng + ?Sized)) -> Result<TreeTrace> {
        Ok(self.generate(&Choices::new(), rng)?.0)
    }

    /// Draws the choices that are not constrained. The log weight is the sum of the scores of what was
    /// constrained, observed or factored.
    pub fn generate(&self, constraints: &Choices, rng: &mut (impl Rng + ?Sized)) -> Result<(TreeTrace, f64)> {
        self.generate_with(OnImpossible::GoOn, constraints, rng)
    }

    pub(super) fn generate_with(
        &self,
        on_impossible: OnImpossible,
        constraints: &Choices,
        mut rng: &mut (impl Rng + ?Sized),
    ) -> Result<(TreeTrace, f64)> {
        let mut tracer = Tracer::new(Some(constraints), Some(&mut rng));
        tracer.on_impossible = on_impossible;
        Ok((self.trace(&mut tracer)?.0, tracer.weight))
    }

    /// The log joint density and the result, given every choice.
    pub fn assess(&self, choices: &Choices) -> Result<(f64, R)> {
        let (trace, result) = self.trace(&mut Tracer::new(Some(choices), None))?;
        Ok((trace.score, result))
    }

    /// Runs the model with the choices of `trace`, except where they are constrained or new.
    ///
    /// The log weight is the new score less the old, less the scores of fresh draws. The discarded choices
    /// are the old values of those that were constrained or are gone.
    pub fn update(
        &self,
        trace: &dyn Trace,
        constraints: &Choices,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<(TreeTrace, f64, Choices)> {
        self.update_with(OnImpossible::GoOn, trace, constraints, rng)
    }

    pub(super) fn update_with(
        &self,
        on_impossible: OnImpossible,
        trace: &dyn Trace,
        constraints: &Choices,
        mut rng: &mut (impl Rng + ?Sized),
    ) -> Result<(TreeTrace, f64, Choices)> {
        let mut tracer = Tracer::new(Some(constraints), Some(&mut rng));
        tracer.on_impossible = on_impossible;
        tracer.old = sampled(trace);
        let (new, _) = self.trace(&mut tracer)?;
        let discarded = tracer.old.into_iter().map(|(address, choice)| (address, choice.value));
        Ok((new, log_ratio(tracer.weight, trace.score()), Choices(discarded.collect())))
    }

    /// Draws the selected choices of `trace` again. The log weight is the Metropolis-Hastings ratio.
    pub fn regenerate(
        &self,
        trace: &dyn Trace,
        selection: &Selection,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<(TreeTrace, f64)> {
        self.regenerate_with(OnImpossible::GoOn, trace, selection, rng)
    }

    pub(super) fn regenerate_with(
        &self,
        on_impossible: OnImpossible,
        trace: &dyn Trace,
        selection: &Selection,
        mut rng: &mut (impl Rng + ?Sized),
    ) -> Result<(TreeTrace, f64)> {
        let mut tracer = Tracer::new(None, Some(&mut rng));
        tracer.on_impossible = on_impossible;
        (tracer.old, tracer.selection) = (sampled(trace), Some(selection));
        let (new, _) = self.trace(&mut tracer)?;
        let discarded: f64 = tracer.old.values().map(|choice| choice.score).filter(|s| s.is_finite()).sum();
        Ok((new, log_ratio(tracer.weight, trace.score() - discarded)))
    }

    /// [`simulate`](Self::simulate), into `target`.
    pub fn simulate_into(&self, target: &mut dyn Trace, rng: &mut (impl Rng + ?Sized)) -> Result<()> {
        self.generate_into(target, &Choices::new(), rng).map(drop)
    }

    /// [`generate`](Self::generate), into `target`.
    pub fn generate_into(
        &self,
        target: &mut dyn Trace,
        constraints: &Choices,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<f64> {
        let (new, weight) = self.generate(constraints, rng)?;
        new.move_into(target);
        Ok(weight)
    }

    /// [`update`](Self::update), into `target`.
    pub fn update_into(
        &self,
        target: &mut dyn Trace,
        trace: &dyn Trace,
        constraints: &Choices,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<(f64, Choices)> {
        let (new, weight, discarded) = self.update(trace, constraints, rng)?;
        new.move_into(target);
        Ok((weight, discarded))
    }

    /// [`regenerate`](Self::regenerate), into `target`.
    pub fn regenerate_into(
        &self,
        target: &mut dyn Trace,
        trace: &dyn Trace,
        selection: &Selection,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<f64> {
        let (new, weight) = self.regenerate(trace, selection, rng)?;
        new.move_into(target);
        Ok(weight)
    }

    /// One run lines the choices up in the order of sampling, and the compiled code reads them from there.
    #[doc(hidden)]
    pub fn store_gradients(
        &self,
        trace: &mut dyn Trace,
        selection: &Selection,
        pull_back: fn(A, R, &[f64], &mut Cursor<'_>) -> Gradients,
    ) -> Result<()> {
        let choices = trace.choices();
        let mut tracer = Tracer::new(Some(&choices), None);
        tracer.selection = Some(selection);
        let (_, result) = self.trace(&mut tracer)?;
        let mut flat = Vec::new();
        let mut sites = Vec::new();
        for (address, site) in &tracer.sampled {
            choices.0[address].each_number(&mut Vec::new(), &mut |_, number| flat.push(number));
            sites.resize(flat.len(), *site);
        }
        let mut cursor = Cursor::constrained(&sites);
        let (slopes, by_argument) = caught(|| pull_back(self.arguments.clone(), result, &flat, &mut cursor))?;
        if !cursor.is_at_end() {
            return Err(ModelError::new(
                ErrorKind::VaryingLayout,
                "the model made other choices on a second run",
            ));
        }

        let mut slopes = slopes.into_iter();
        let mut gradients = BTreeMap::new();
        for (address, _) in tracer.sampled {
            let gradient = match &choices.0[&address] {
                Value::Vector(reals) => Some(Value::Vector(slopes.by_ref().take(reals.len()).collect())),
                value => slopes.next().filter(|_| matches!(value, Value::Real(_))).map(Value::Real),
            };
            if let Some(gradient) = gradient.filter(|_| selection.contains(&address)) {
                gradients.insert(address, gradient);
            }
        }
        distribute(trace, &Address::default(), &mut gradients);
        by_argument
            .into_iter()
            .for_each(|(position, gradient)| trace.set_argument_gradient(position, gradient));
        Ok(())
    }
}

/// Hands each choice its gradient, and removes those of an earlier selection.
fn distribute(trace: &mut dyn Trace, prefix: &Address, gradients: &mut BTreeMap<Address, Value>) {
    for own in trace.choice_addresses() {
        trace.set_choice_gradient(&own, gradients.remove(&Address::new((prefix, &own))));
    }
    for own in trace.call_addresses() {
        if let Some(inner) = trace.call_mut(&own) {
            distribute(inner, &Address::new((prefix, &own)), gradients);
        }
    }
}
