//! A particle filter, with the resample-move steps of Gilks and Berzuini (2001).
//!
//! A particle is a list of one trace for each step, from the latest back. Copies share their past, so a step costs
//! the same however many came before it.

use super::choices::{Choices, Selection};
use super::earlier::Earlier;
use super::error::{ErrorKind, ModelError, Result, failure};
use super::inference::{possible, propose};
use super::model::Model;
use super::tracer::{OnImpossible, Tracer};
use super::tree::TreeTrace;
use pullback_special::functions::log_sum_exp;
use rand::{Rng, RngExt};
use std::rc::Rc;

/// Follows a state `S` through a sequence of models, each of which takes the state before it and returns the next.
///
/// ```
/// # use pullback::{prob::*, probabilistic};
/// # use pullback::rand::{SeedableRng, rngs::StdRng};
/// # let mut rng = StdRng::seed_from_u64(1);
/// #[probabilistic]
/// fn drift(before: f64, y: f64) -> f64 {
///     let x = sample!("x", Normal::new(before, 1.0));
///     observe!("y", Normal::new(x, 1.0), y);
///     x
/// }
///
/// let mut filter = ParticleFilter::new(500, 0.0);
/// for (t, y) in [1.0, 2.0].into_iter().enumerate() {
///     filter.step(move |&before| drift::bind(before, y), &mut rng)?;
///     filter.rejuvenate(t, &Selection::all(), &mut rng)?;
/// }
/// assert!((filter.mean(|&x| x) - 1.4).abs() < 0.15);
/// # Ok::<(), ModelError>(())
/// ```
pub struct ParticleFilter<'a, S> {
    count: usize,
    first_state: S,
    /// Those of non-zero weight, with weights that sum to 1. `None` has taken no step.
    particles: Vec<(Option<Rc<Node<S>>>, f64)>,
    steps: Vec<Step<'a, S>>,
    log_marginal_likelihood: f64,
}

type Step<'a, S> = Box<dyn Fn(&S, &mut Tracer) -> Result<(TreeTrace, S)> + 'a>;

/// Gives the choices that are proposed after a state, and the log density of that.
type Proposal<'a, S> = &'a dyn Fn(&S, &mut dyn Rng) -> Result<(Choices, f64)>;

struct Node<S> {
    trace: TreeTrace,
    state: S,
    before: Option<Rc<Node<S>>>,
}

/// A past may be longer than the stack is deep.
impl<S> Drop for Node<S> {
    fn drop(&mut self) {
        let mut next = self.before.take();
        while let Some(mut node) = next.and_then(Rc::into_inner) {
            next = node.before.take();
        }
    }
}

/// From the latest back.
fn past<S>(particle: &Option<Rc<Node<S>>>) -> impl Iterator<Item = &Node<S>> {
    std::iter::successors(particle.as_deref(), |node| node.before.as_deref())
}

fn in_step(step: usize) -> impl Fn(ModelError) -> ModelError {
    move |error| {
        let kind = error.kind();
        error.reworded(kind, |why| format!("in step {step}, {why}"))
    }
}

impl<'a, S> ParticleFilter<'a, S> {
    /// `count` particles in the state `first`.
    pub fn new(count: usize, first: S) -> Self {
        let particles = vec![(None, (count as f64).recip()); count];
        Self { count, first_state: first, particles, steps: Vec::new(), log_marginal_likelihood: 0.0 }
    }

    /// Runs the model that `bind` makes of each particle's state, and weighs the particle by what that observes.
    /// If they are then worth less than half their number, they are resampled.
    ///
    /// After an error the filter is as it was.
    pub fn step<A: Clone>(
        &mut self,
        bind: impl Fn(&S) -> Model<A, S> + 'a,
        mut rng: &mut (impl Rng + ?Sized),
    ) -> Result<()> {
        let step = Box::new(move |state: &S, tracer: &mut Tracer| bind(state).trace(tracer));
        self.advance(step, &|_, _| Ok((Choices::new(), 0.0)), &mut rng)
    }

    /// The same with a proposal: a model, made of the state too, that samples some of the same addresses.
    pub fn step_with<A: Clone, B: Clone, T>(
        &mut self,
        bind: impl Fn(&S) -> Model<A, S> + 'a,
        proposal: impl Fn(&S) -> Model<B, T>,
        mut rng: &mut (impl Rng + ?Sized),
    ) -> Result<()> {
        let step = Box::new(move |state: &S, tracer: &mut Tracer| bind(state).trace(tracer));
        self.advance(step, &|state, rng| propose(&proposal(state), rng), &mut rng)
    }

    fn state_of<'b>(&'b self, particle: &'b Option<Rc<Node<S>>>) -> &'b S {
        particle.as_ref().map_or(&self.first_state, |node| &node.state)
    }

    fn advance(&mut self, step: Step<'a, S>, proposal: Proposal<S>, rng: &mut dyn Rng) -> Result<()> {
        let in_step = in_step(self.steps.len());
        let mut particles = Vec::with_capacity(self.particles.len());
        let mut log_weights = Vec::with_capacity(self.particles.len());
        let mut cause = None;
        for (particle, weight) in &self.particles {
            let before = self.state_of(particle);
            let (proposed, score) = proposal(before, rng).map_err(&in_step)?;
            let mut tracer = Tracer::new(Some(&proposed), Some(&mut *rng));
            tracer.on_impossible = OnImpossible::Reject;
            match step(before, &mut tracer) {
                Ok((trace, state)) => {
                    particles.push(Some(Rc::new(Node { trace, state, before: particle.clone() })));
                    log_weights.push(weight.ln() + tracer.weight - score);
                }
                Err(error) if error.kind() == ErrorKind::Impossible => cause = Some(error),
                Err(error) => return Err(in_step(error)),
            }
        }
        let total = log_sum_exp(&log_weights);
        if !total.is_finite() {
            let verdict = format!("the weights of {} particles sum to {}", self.count, total.exp());
            return Err(in_step(match cause {
                Some(cause) => {
                    cause.reworded(ErrorKind::Impossible, |cause| format!("{verdict}: in one, {cause}"))
                }
                None => ModelError::new(ErrorKind::Impossible, verdict),
            }));
        }
        let weights = log_weights.iter().map(|weight| (weight - total).exp());
        self.particles = particles.into_iter().zip(weights).filter(|(_, weight)| *weight > 0.0).collect();
        self.log_marginal_likelihood += total;
        self.steps.push(step);
        if self.effective_size() < 0.5 * self.count as f64 {
            self.resample(rng);
        }
        Ok(())
    }

    /// Replaces the particles by equally weighted copies, systematically.
    pub fn resample(&mut self, rng: &mut (impl Rng + ?Sized)) {
        let share = (self.count as f64).recip();
        let mut copies = Vec::with_capacity(self.count);
        let mut credit: f64 = rng.random();
        for (at, (particle, weight)) in self.particles.iter().enumerate() {
            credit += weight * self.count as f64;
            // The last takes up any rounding.
            let wanted =
                if at + 1 == self.particles.len() { self.count } else { self.count.min(credit as usize) };
            copies.resize(wanted, (particle.clone(), share));
        }
        self.particles = copies;
    }

    /// For each particle, one Metropolis-Hastings move that draws the selected choices of the step with this number
    /// from the model. It runs that step and the later ones. Gives the share of the particles that moved.
    pub fn rejuvenate(
        &mut self,
        step: usize,
        selection: &Selection,
        mut rng: &mut (impl Rng + ?Sized),
    ) -> Result<f64> {
        if step >= self.steps.len() {
            return Err(failure(format_args!(
                "there is no step {step}, since {} were taken",
                self.steps.len()
            )));
        }
        let mut moves = 0;
        for at in 0..self.particles.len() {
            let moved = possible(self.regenerated(&self.particles[at].0, step, selection, &mut rng))?;
            if let Some((particle, _)) = moved.filter(|(_, ratio)| rng.random::<f64>().ln() < *ratio) {
                self.particles[at].0 = particle;
                moves += 1;
            }
        }
        Ok(f64::from(moves) / self.particles.len() as f64)
    }

    /// The proposed particle, and the log ratio.
    fn regenerated(
        &self,
        particle: &Option<Rc<Node<S>>>,
        first: usize,
        selection: &Selection,
        rng: &mut dyn Rng,
    ) -> Result<(Option<Rc<Node<S>>>, f64)> {
        let nodes: Vec<_> = past(particle).take(self.steps.len() - first).collect();
        let mut latest = nodes.last().and_then(|node| node.before.clone());
        let mut ratio = 0.0;
        for (node, step) in nodes.into_iter().rev().zip(first..) {
            let mut tracer = Tracer::new(None, Some(&mut *rng));
            tracer.on_impossible = OnImpossible::Reject;
            tracer.old = Earlier::of(&node.trace);
            tracer.selection = Some(selection).filter(|_| step == first);
            let (trace, state) =
                self.steps[step](self.state_of(&latest), &mut tracer).map_err(in_step(step))?;
            ratio += tracer.regeneration_ratio(node.trace.score);
            latest = Some(Rc::new(Node { trace, state, before: latest }));
        }
        Ok((latest, ratio))
    }

    /// The latest state of each particle of non-zero weight, with that weight. The weights sum to 1.
    pub fn iter(&self) -> impl Iterator<Item = (&S, f64)> {
        self.particles.iter().map(|(particle, weight)| (self.state_of(particle), *weight))
    }

    /// The traces of each such particle, from the first step on, with its weight.
    pub fn paths(&self) -> impl Iterator<Item = (Vec<&TreeTrace>, f64)> {
        self.particles.iter().map(|(particle, weight)| {
            let mut traces: Vec<_> = past(particle).map(|node| &node.trace).collect();
            traces.reverse();
            (traces, *weight)
        })
    }

    /// The weighted mean of a function of the latest state.
    pub fn mean(&self, function: impl Fn(&S) -> f64) -> f64 {
        self.iter().map(|(state, weight)| weight * function(state)).sum()
    }

    /// The estimate of the log density of all that was observed.
    pub fn log_marginal_likelihood(&self) -> f64 {
        self.log_marginal_likelihood
    }

    /// The number of equally weighted particles that they are worth.
    pub fn effective_size(&self) -> f64 {
        self.iter().map(|(_, weight)| weight * weight).sum::<f64>().recip()
    }
}
