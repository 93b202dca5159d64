//! The operations on traces. Their weights are those of Gen (Cusumano-Towner and others, 2019).

use super::address::Address;
use super::choices::{Choices, Selection};
use super::cursor::{Cursor, Reading};
use super::earlier::Earlier;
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

/// Given the arguments, a result and the flat choices, it gives the score, its gradient by those choices, and that
/// by each differentiated argument, with its position.
pub(super) type PullBack<A, R> = fn(A, R, &[f64], &mut Cursor<'_>) -> (f64, Vec<f64>, Vec<(usize, Value)>);

pub(super) fn sampled(trace: &dyn Trace) -> BTreeMap<Address, Choice> {
    entries(trace).into_iter().filter(|(_, choice)| choice.role == Role::Sampled).collect()
}

/// `new - old`, where a move to an impossible state is impossible and any other move from one is certain.
pub(super) fn log_ratio(new: f64, old: f64) -> f64 {
    if new == f64::NEG_INFINITY { new } else { new - old }
}

/// The first outcome of `run` that has not probability zero.
pub(super) fn until_accepted<T>(run: &mut dyn FnMut() -> Result<T>) -> Result<T> {
    const ATTEMPTS: usize = 10_000;
    for _ in 1..ATTEMPTS {
        match run() {
            Err(error) if error.kind() == ErrorKind::Impossible => {}
            outcome => return outcome,
        }
    }
    run().map_err(|error| {
        let kind = error.kind();
        error.reworded(kind, |why| format!("{ATTEMPTS} runs in a row were rejected: {why}"))
    })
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

    /// Draws every choice. `observe!` scores the value that it is given; [`simulate_data`](Self::simulate_data)
    /// draws that too.
    pub fn simulate(&self, rng: &mut (impl Rng + ?Sized)) -> Result<TreeTrace> {
        Ok(self.generate(&Choices::new(), rng)?.0)
    }

    /// Draws every choice, and a new value for every observation. A run that is rejected is made again.
    ///
    /// It fails at any other `factor!` than 0, which draws cannot follow.
    pub fn simulate_data(&self, mut rng: &mut (impl Rng + ?Sized)) -> Result<TreeTrace> {
        until_accepted(&mut || {
            let mut tracer = Tracer::new(None, Some(&mut rng));
            tracer.on_impossible = OnImpossible::Reject;
            tracer.draws_data = true;
            Ok(self.trace(&mut tracer)?.0)
        })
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
        tracer.old = Earlier::of(trace);
        let (new, _) = self.trace(&mut tracer)?;
        let discarded = std::mem::take(tracer.old.remainder())
            .into_iter()
            .map(|(address, choice)| (address, choice.value));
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
        tracer.old = Earlier::of(trace);
        tracer.selection = Some(selection);
        let (new, _) = self.trace(&mut tracer)?;
        Ok((new, tracer.regeneration_ratio(trace.score())))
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
        pull_back: PullBack<A, R>,
    ) -> Result<()> {
        let choices = trace.choices();
        let mut tracer = Tracer::new(Some(&choices), None);
        tracer.selection = Some(selection);
        let (_, result) = self.trace(&mut tracer)?;
        let mut flat = Vec::new();
        let mut sites = Vec::new();
        for (address, site) in &tracer.sampled {
            flat.extend(choices.0[address].numbers());
            sites.resize(flat.len(), *site);
        }
        let mut cursor = Cursor::new(&sites, Reading::Values);
        let (_, slopes, by_argument) =
            caught(|| pull_back(self.arguments.clone(), result, &flat, &mut cursor))?;
        if !cursor.is_at_end() {
            return Err(ModelError::new(
                ErrorKind::VaryingLayout,
                "the model made other choices on a second run",
            ));
        }

        let mut slopes = slopes.into_iter();
        let mut gradients = BTreeMap::new();
        for (address, _) in tracer.sampled {
            let gradient = shaped_like(&choices.0[&address], &mut slopes);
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

/// The next `slopes`, in the form of `value`. `None` if that is discrete.
fn shaped_like(value: &Value, slopes: &mut std::vec::IntoIter<f64>) -> Option<Value> {
    match value {
        Value::Vector(reals) => Some(Value::Vector(slopes.by_ref().take(reals.len()).collect())),
        Value::List(parts) => {
            let parts: Vec<_> = parts.iter().map(|part| shaped_like(part, slopes)).collect();
            parts.into_iter().collect::<Option<_>>().map(Value::List)
        }
        _ => slopes.next().filter(|_| matches!(value, Value::Real(_))).map(Value::Real),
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
