//! Inference on traces. It needs no gradients, so choices may be discrete, and may come and go.

use super::address::{Address, ToAddress};
use super::choices::{Choices, Selection};
use super::earlier::Earlier;
use super::error::{ErrorKind, ModelError, Result};
use super::model::{Model, sampled};
use super::trace::{Trace, TraceExt, wrong_type};
use super::tracer::{OnImpossible, Tracer};
use super::tree::TreeTrace;
use super::value::Value;
use pullback_special::functions::log_sum_exp;
use rand::distr::weighted::WeightedIndex;
use rand::{Rng, RngExt};

/// Weighted traces from a posterior.
#[derive(Clone, Debug)]
pub struct Particles {
    traces: Vec<TreeTrace>,
    weights: Vec<f64>,
    log_marginal_likelihood: f64,
}

impl Particles {
    /// Each trace of non-zero weight, with that weight. The weights sum to 1.
    pub fn iter(&self) -> impl Iterator<Item = (&TreeTrace, f64)> {
        self.traces.iter().zip(self.weights.iter().copied())
    }

    /// The estimate of the log density of what was constrained and observed.
    pub fn log_marginal_likelihood(&self) -> f64 {
        self.log_marginal_likelihood
    }

    /// The number of equally weighted draws that they are worth.
    pub fn effective_size(&self) -> f64 {
        self.weights.iter().map(|weight| weight * weight).sum::<f64>().recip()
    }

    /// The weighted mean of the number at `address`, which every trace has to have. A `bool` is 0 or 1.
    pub fn mean(&self, address: impl ToAddress) -> Result<f64> {
        let address = Address::new(address);
        let term = |(trace, weight): (&TreeTrace, f64)| match trace.find(&address).map(|choice| choice.value)
        {
            Some(Value::Bool(holds)) => Ok(weight * f64::from(holds)),
            Some(Value::Int(integer)) => Ok(weight * integer as f64),
            Some(Value::Real(real)) => Ok(weight * real),
            Some(other) => Err(wrong_type(&address, "a number", &other)),
            None => trace.get(&address),
        };
        self.iter().map(term).sum()
    }

    /// One trace, picked by weight.
    pub fn resample(&self, rng: &mut (impl Rng + ?Sized)) -> &TreeTrace {
        &self.traces[rng.sample(WeightedIndex::new(&self.weights).expect("the weights sum to 1"))]
    }
}

/// `None` for a run that could not go on from a value of probability zero.
pub(super) fn possible<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::Impossible => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn gather(count: usize, mut particle: impl FnMut() -> Result<(TreeTrace, f64)>) -> Result<Particles> {
    let mut traces = Vec::new();
    let mut log_weights = Vec::new();
    let mut cause = None;
    for _ in 0..count {
        match particle() {
            Ok((trace, weight)) if weight > f64::NEG_INFINITY => {
                traces.push(trace);
                log_weights.push(weight);
            }
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::Impossible => cause = Some(error),
            Err(error) => return Err(error),
        }
    }
    let total = log_sum_exp(&log_weights);
    if !total.is_finite() {
        let verdict = format!("the weights of {count} particles sum to {}", total.exp());
        return Err(match cause {
            Some(cause) => {
                cause.reworded(ErrorKind::Impossible, |cause| format!("{verdict}: in one, {cause}"))
            }
            None => ModelError::new(ErrorKind::Impossible, verdict),
        });
    }
    let weights = log_weights.iter().map(|weight| (weight - total).exp()).collect();
    Ok(Particles { traces, weights, log_marginal_likelihood: total - (count as f64).ln() })
}

/// Runs the model `count` times, drawing what is not constrained from its own distributions.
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
/// let particles = importance_sampling(&noisy::bind(1.0), &Choices::new(), 2000, &mut rng)?;
/// assert!((particles.mean("x")? - 0.5).abs() < 0.1);
/// # Ok::<(), ModelError>(())
/// ```
pub fn importance_sampling<A: Clone, R>(
    model: &Model<A, R>,
    constraints: &Choices,
    count: usize,
    rng: &mut (impl Rng + ?Sized),
) -> Result<Particles> {
    gather(count, || model.generate_with(OnImpossible::Reject, constraints, rng))
}

/// The choices of one run of a proposal, and the log density of having drawn them.
pub(super) fn propose<A: Clone, R>(
    proposal: &Model<A, R>,
    rng: &mut (impl Rng + ?Sized),
) -> Result<(Choices, f64)> {
    let choices = sampled(&proposal.simulate(rng)?);
    let score = choices.values().map(|choice| choice.score).sum();
    Ok((Choices(choices.into_iter().map(|(address, choice)| (address, choice.value)).collect()), score))
}

/// The same with a proposal: a model that samples some of the same addresses.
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
/// #[probabilistic]
/// fn around(centre: f64) {
///     sample!("x", Normal::new(centre, 1.0));
/// }
///
/// let particles =
///     importance_sampling_with(&noisy::bind(8.0), &Choices::new(), &around::bind(4.0), 2000, &mut rng)?;
/// assert!((particles.mean("x")? - 4.0).abs() < 0.1);
/// # Ok::<(), ModelError>(())
/// ```
pub fn importance_sampling_with<A: Clone, R, B: Clone, S>(
    model: &Model<A, R>,
    constraints: &Choices,
    proposal: &Model<B, S>,
    count: usize,
    rng: &mut (impl Rng + ?Sized),
) -> Result<Particles> {
    gather(count, || {
        let (mut choices, score) = propose(proposal, rng)?;
        if let Some((address, _)) =
            constraints.iter().find(|(address, value)| choices.insert(address, value).is_some())
        {
            return Err(ModelError::at(
                ErrorKind::RepeatedAddress,
                address,
                "is both constrained and proposed",
            ));
        }
        let (trace, weight) = model.generate_with(OnImpossible::Reject, &choices, rng)?;
        Ok((trace, weight - score))
    })
}

fn decide(trace: &mut dyn Trace, moved: Option<(TreeTrace, f64)>, rng: &mut (impl Rng + ?Sized)) -> bool {
    let accepted = moved.filter(|(_, ratio)| rng.random::<f64>().ln() < *ratio);
    accepted.map(|(new, _)| new.move_into(trace)).is_some()
}

/// One Metropolis-Hastings step that draws the selected choices from the model. Gives whether it moved.
///
/// A selection of choices that come and go may select none just now. The step then changes nothing.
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
/// let (model, mut sum) = (noisy::bind(1.0), 0.0);
/// let mut trace = model.simulate(&mut rng)?;
/// for _ in 0..2000 {
///     metropolis_hastings(&model, &mut trace, &Selection::new().with("x"), &mut rng)?;
///     sum += trace.get::<f64>("x")?;
/// }
/// assert!((sum / 2000.0 - 0.5).abs() < 0.15);
/// # Ok::<(), ModelError>(())
/// ```
pub fn metropolis_hastings<A: Clone, R>(
    model: &Model<A, R>,
    trace: &mut dyn Trace,
    selection: &Selection,
    rng: &mut (impl Rng + ?Sized),
) -> Result<bool> {
    let moved = possible(model.regenerate_with(OnImpossible::Reject, trace, selection, rng))?;
    Ok(decide(trace, moved, rng))
}

/// One step with a proposal: a model, made from the current trace, that samples some of its addresses.
///
/// Choices that the move brings about, and the proposal leaves out, are drawn from the model.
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
/// #[probabilistic]
/// fn around(centre: f64) {
///     sample!("x", Normal::new(centre, 1.0));
/// }
///
/// let (model, mut sum) = (noisy::bind(1.0), 0.0);
/// let mut trace = model.simulate(&mut rng)?;
/// for _ in 0..2000 {
///     metropolis_hastings_with(&model, &mut trace, |now| Ok(around::bind(now.get("x")?)), &mut rng)?;
///     sum += trace.get::<f64>("x")?;
/// }
/// assert!((sum / 2000.0 - 0.5).abs() < 0.15);
/// # Ok::<(), ModelError>(())
/// ```
pub fn metropolis_hastings_with<A: Clone, R, B: Clone, S>(
    model: &Model<A, R>,
    trace: &mut dyn Trace,
    proposal: impl Fn(&dyn Trace) -> Result<Model<B, S>>,
    rng: &mut (impl Rng + ?Sized),
) -> Result<bool> {
    let (proposed, forward) = propose(&proposal(trace)?, rng)?;
    let updated = possible(model.update_with(OnImpossible::Reject, trace, &proposed, rng))?;
    let Some((new, weight, discarded)) = updated.filter(|(_, weight, _)| *weight > f64::NEG_INFINITY) else {
        return Ok(false);
    };
    // The way back: the proposal has to choose old values, and the model draws the rest of what was lost.
    let mut back = Tracer::new(None, None);
    back.on_impossible = OnImpossible::Reject;
    back.old = Earlier::of(trace);
    let returned = match proposal(&new)?.trace(&mut back) {
        Err(error) if [ErrorKind::MissingChoice, ErrorKind::Impossible].contains(&error.kind()) => {
            return Ok(false);
        }
        outcome => outcome?.0,
    };
    let returned = sampled(&returned);
    let mut backward: f64 = returned.values().map(|choice| choice.score).sum();
    for (address, old) in discarded.iter().filter(|(address, _)| !returned.contains_key(*address)) {
        backward += match proposed.0.get(address) {
            Some(value) if value == old => 0.0,
            Some(_) => f64::NEG_INFINITY,
            None => trace.find(address).map_or(0.0, |choice| choice.score),
        };
    }
    Ok(decide(trace, Some((new, weight - forward + backward)), rng))
}
