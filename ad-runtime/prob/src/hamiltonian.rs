//! One step of Hamiltonian Monte Carlo on some of a trace's choices, to mix with Metropolis-Hastings.
//!
//! The selected choices move in unconstrained coordinates, and the others keep their values. A trajectory is
//! rejected if it meets probability zero or other choices anywhere, which is the same in both directions.

use super::address::Address;
use super::choices::{Choices, Selection};
use super::cursor::{Cursor, Reading};
use super::error::{ErrorKind, ModelError, Result, caught, failure};
use super::inference::possible;
use super::law::Law;
use super::layout::varying;
use super::model::{Model, PullBack};
use super::run::{Callee, Handler, Lazy, Locate, Origin, Prefix, finished, impossible, located};
use super::trace::{Trace, TraceExt};
use super::tracer::{OnImpossible, Tracer};
use super::value::Value;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

/// The trajectory of a model's `hamiltonian_monte_carlo`. Every unconstrained coordinate has unit mass.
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
/// let mut trace = noisy::simulate(1.0, &mut rng)?;
/// let leapfrog = Leapfrog { step_size: 0.01, steps: 10 };
/// assert!(noisy::hamiltonian_monte_carlo(1.0, &mut trace, &Selection::all(), leapfrog, &mut rng)?);
/// # Ok::<(), ModelError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Leapfrog {
    /// Each trajectory takes one within a fifth of this, so that it cannot keep coming back to its start.
    pub step_size: f64,
    /// How many steps it has.
    pub steps: usize,
}

/// The choices of a run, as compiled code reads them.
#[derive(Default)]
struct Point {
    flat: Vec<f64>,
    sites: Vec<u32>,
    /// Whether each number is a coordinate of a selected choice, and not a value.
    moves: Vec<bool>,
    moved: Choices,
    choices: usize,
}

/// A run that makes a [`Point`].
struct Placing<'a> {
    old: &'a Choices,
    selection: &'a Selection,
    /// Where the selected choices are, unless they have their old values.
    flat: Option<&'a [f64]>,
    point: Point,
    prefix: Prefix,
}

impl Placing<'_> {
    /// The coordinates of a selected choice.
    #[inline]
    fn coordinates(&self, law: &dyn Law, address: &Address, old: &Value) -> Result<Vec<f64>> {
        if law.is_discrete() {
            let advice = "is selected, but is a discrete choice; move it with `metropolis_hastings`";
            return Err(ModelError::at(ErrorKind::DiscreteChoice, address, advice));
        }
        let start = self.point.flat.len();
        match self.flat {
            Some(flat) => flat
                .get(start..start + law.shape().freedom())
                .map(<[f64]>::to_vec)
                .ok_or_else(|| varying(address)),
            None => law.unconstrain(old).ok_or_else(|| {
                let predicate = format_args!("has the value {old}, which is not strictly inside its support");
                ModelError::at(ErrorKind::Impossible, address, predicate)
            }),
        }
    }
}

impl Handler for Placing<'_> {
    #[inline]
    fn sample(&mut self, site: u32, law: &dyn Law, at: Locate) -> Result<Value> {
        let address = located(&self.prefix.address, at);
        let old = self.old.0.get(&address).and_then(|old| law.score(old).ok());
        let (mut value, score) = old.ok_or_else(|| varying(&address))?;
        let moves = self.selection.contains(&address) && law.shape().freedom() > 0;
        if moves {
            let coordinates = self.coordinates(law, &address, &value)?;
            value = law.constrain(&coordinates);
            // The way back could not start from a value that has rounded to an end of its support.
            law.unconstrain(&value).ok_or_else(|| impossible(&address, &value))?;
            self.point.flat.extend(coordinates);
            self.point.moved.0.insert(address, value.clone());
        } else if score > f64::NEG_INFINITY {
            self.point.flat.extend(value.numbers());
        } else {
            return Err(impossible(&address, &value));
        }
        self.point.sites.resize(self.point.flat.len(), site);
        self.point.moves.resize(self.point.flat.len(), moves);
        self.point.choices += 1;
        Ok(value)
    }

    fn observe(&mut self, _: &dyn Law, _: Lazy<Value>, _: Locate) -> Result<()> {
        Ok(())
    }

    fn factor(&mut self, _: f64, _: Origin) -> Result<()> {
        Ok(())
    }

    fn record(&mut self, _: Locate, _: Lazy<Value>) -> Result<()> {
        Ok(())
    }

    fn enter(&mut self, at: Locate, _: &Callee) -> Result<()> {
        self.prefix.enter(at);
        Ok(())
    }

    fn leave(&mut self, _: Lazy<Value>) {
        self.prefix.leave();
    }

    fn wants_scores(&self) -> bool {
        false
    }
}

/// A point, its score, and the gradient of that.
type Scored = (Point, f64, Vec<f64>);

/// The new values of the selected choices, if the trajectory from `start` is accepted.
#[inline]
fn travel(
    start: Scored,
    leapfrog: Leapfrog,
    rng: &mut dyn Rng,
    score_at: &dyn Fn(&[f64]) -> Result<Scored>,
) -> Option<Choices> {
    let (mut point, mut score, mut gradient) = start;
    let moving: Vec<_> = (0..point.moves.len()).filter(|&at| point.moves[at]).collect();
    let mut speeds: Vec<f64> = moving.iter().map(|_| rng.sample(StandardNormal)).collect();
    let energy = |speeds: &[f64], score: f64| 0.5 * super::linear::dot(speeds, speeds) - score;
    let first_energy = energy(&speeds, score);
    let step = leapfrog.step_size * rng.random_range(0.8..1.2);
    for _ in 0..leapfrog.steps {
        for (speed, &at) in speeds.iter_mut().zip(&moving) {
            *speed += 0.5 * step * gradient[at];
            point.flat[at] += step * *speed;
        }
        let is_alike = |next: &Point| next.moves == point.moves && next.choices == point.choices;
        (point, score, gradient) =
            score_at(&point.flat).ok().filter(|(next, score, _)| is_alike(next) && score.is_finite())?;
        speeds.iter_mut().zip(&moving).for_each(|(speed, &at)| *speed += 0.5 * step * gradient[at]);
    }
    (rng.random::<f64>().ln() < first_energy - energy(&speeds, score)).then_some(point.moved)
}

impl<A: Clone, R> Model<A, R> {
    #[doc(hidden)]
    pub fn hamiltonian_step(
        &self,
        trace: &mut dyn Trace,
        selection: &Selection,
        leapfrog: Leapfrog,
        mut rng: &mut (impl Rng + ?Sized),
        pull_back: PullBack<A, R>,
    ) -> Result<bool> {
        if !(leapfrog.step_size > 0.0 && leapfrog.step_size.is_finite() && leapfrog.steps > 0) {
            return Err(failure("`step_size` has to be positive and finite, and `steps` at least 1"));
        }
        let old = trace.choices();
        let mut check = Tracer::new(Some(&old), None);
        check.on_impossible = OnImpossible::Reject;
        check.selection = Some(selection);
        self.trace(&mut check)?;

        let score_at = |flat: Option<&[f64]>| {
            let mut placing =
                Placing { old: &old, selection, flat, point: Point::default(), prefix: Prefix::default() };
            let result = finished(self.run_under(&mut placing)?);
            let point = placing.point;
            let mut cursor = Cursor::new(&point.sites, Reading::Mixed(&point.moves));
            let (score, gradient, _) =
                caught(|| pull_back(self.arguments.clone(), result, &point.flat, &mut cursor))?;
            Ok((point, score, gradient))
        };
        let start = score_at(None)?;
        if start.0.moved.is_empty() {
            return Ok(false);
        }
        let Some(moved) = travel(start, leapfrog, &mut rng, &|flat| score_at(Some(flat))) else {
            return Ok(false);
        };
        let updated = possible(self.update_with(OnImpossible::Reject, trace, &moved, rng))?;
        Ok(updated.map(|(new, ..)| new.move_into(trace)).is_some())
    }
}
