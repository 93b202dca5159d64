//! Solves an equation on constants, in *runs* of steps that can be taken again from where they started.

use super::error::Error;
use super::field::{Equation, Field, finite_or_zero};
use super::jumps::Watch;
use super::step::{Point, Step};
use super::{Limits, Ode, explicit};
use crate::implicit::vectors::largest_magnitude;
use pullback_runtime::jacobian::agreement::weight;
use pullback_runtime::tangent::Flatten;
use std::borrow::Cow;
use std::sync::Arc;

/// A path keeps its steps if they take no more than about this many floats, and otherwise takes them again.
const MOST_KEPT: usize = 1 << 20;

/// What a stage takes beside its floats.
const OVERHEAD: usize = 8;

/// A probe's error is measured against at least this share of its size at the start.
const SMALLEST_PROBE: f64 = 1e-3;

/// A probe that grows past this is scaled down, since only its direction matters.
const LARGEST_PROBE: f64 = 1e100;

#[derive(Clone, Copy)]
pub(super) enum Method {
    Explicit,
    #[cfg(feature = "diffsol")]
    Stiff,
}

/// All that a run depends on.
#[derive(Clone)]
pub(super) struct Cursor {
    pub interval: usize,
    pub share: f64,
    /// The state, and then the probe.
    pub state: Vec<f64>,
    /// The pace of both, if it is known.
    pub pace: Option<Vec<f64>>,
    /// The time that the next step should span.
    pub next_step: Option<f64>,
}

impl Cursor {
    pub fn move_to(&mut self, share: f64, state: Vec<f64>, ends_interval: bool) {
        self.state = state;
        self.share = if ends_interval { 0.0 } else { share };
        self.interval += usize::from(ends_interval);
        let n = self.state.len() / 2;
        let is_large = largest_magnitude(self.state[n..].iter().copied()) > LARGEST_PROBE;
        if is_large {
            self.state[n..].iter_mut().for_each(|probe| *probe /= LARGEST_PROBE.sqrt());
        }
        if is_large || ends_interval {
            self.pace = None;
        }
    }
}

pub(super) struct Tolerances {
    pub limits: Limits,
    /// For each number of the state, the size of its probe at the start.
    units: Vec<f64>,
}

impl Tolerances {
    /// For a number of this size, which is at `at` in a state that is followed by its probe.
    pub fn allowed_error(&self, at: usize, size: f64) -> f64 {
        let floor = at.checked_sub(self.units.len()).map_or(0.0, |at| SMALLEST_PROBE * self.units[at]);
        self.limits.allowed_error(size + floor)
    }
}

#[derive(Clone)]
pub(super) struct Path(Arc<Found>);

crate::constant!(Path);

struct Found {
    method: Method,
    tolerances: Tolerances,
    /// The probe's part in the parameters.
    probe: Vec<f64>,
    start: Cursor,
    runs: usize,
    kept: Option<Vec<Vec<Step>>>,
    states: Vec<Vec<f64>>,
}

/// The start of a run.
#[derive(Clone)]
pub(super) enum Position {
    Kept(usize),
    Again(Cursor),
}

impl Path {
    pub fn find<E: Ode>(
        equation: &E,
        initial: &[f64],
        times: &[f64],
        limits: Limits,
        method: Method,
    ) -> Result<Self, Error> {
        admit(initial, times, limits)?;
        let usual = Some(largest_magnitude(initial.iter().copied())).filter(|&it| it > 0.0).unwrap_or(1.0);
        let units: Vec<_> = initial.iter().map(|&y| if y == 0.0 { usual } else { y.abs() }).collect();
        let size = |parameter: f64| if parameter == 0.0 { 1.0 } else { finite_or_zero(parameter) };
        let parameters = equation.to_flat().into_iter().zip(initial.len()..);
        let probe: Vec<_> = parameters.map(|(parameter, at)| size(parameter) * weight(at)).collect();
        let field = Equation::new(equation, times, &probe);

        let mut change: Vec<_> = units.iter().enumerate().map(|(at, unit)| unit * weight(at)).collect();
        let first = Point { interval: 0, share: 0.0, state: initial };
        // As where a tank starts empty, and drains by a square root: no step could follow that slope.
        if times.len() > 1 && field.times(first, &change).iter().any(|slope| !slope.is_finite()) {
            change.iter_mut().zip(initial).filter(|(_, y)| **y == 0.0).for_each(|(change, _)| *change = 0.0);
        }
        let start = Cursor {
            interval: 0,
            share: 0.0,
            state: [initial, &change].concat(),
            pace: None,
            next_step: None,
        };
        let mut found = Found {
            // diffsol takes no empty state.
            method: if initial.is_empty() { Method::Explicit } else { method },
            tolerances: Tolerances { limits, units },
            probe,
            start,
            runs: 0,
            kept: Some(Vec::new()),
            states: vec![initial.to_vec()],
        };
        found.integrate(&field, times.len() - 1)?;
        Ok(Self(Arc::new(found)))
    }

    pub fn states(&self) -> &[Vec<f64>] {
        &self.0.states
    }

    pub fn runs(&self) -> usize {
        self.0.runs
    }

    pub fn field<'a, E: Ode>(&self, equation: &'a E, times: &'a [f64]) -> Equation<'a, E> {
        Equation::new(equation, times, &self.0.probe)
    }

    pub fn start(&self) -> Position {
        if self.0.kept.is_some() { Position::Kept(0) } else { Position::Again(self.0.start.clone()) }
    }

    /// The steps of the run at `position`, which moves on to the next.
    pub fn run(&self, field: &dyn Field, position: &mut Position) -> Cow<'_, [Step]> {
        const CHANGED: &str =
            "the derivative of a long solution takes its steps again, but the rate has changed";
        match position {
            Position::Kept(run) => {
                *run += 1;
                Cow::Borrowed(&self.0.kept.as_ref().expect("it started among them")[*run - 1])
            }
            Position::Again(cursor) => {
                assert!(cursor.interval + 1 < self.0.states.len(), "{CHANGED}");
                let steps = self.0.advance(field, cursor).expect(CHANGED);
                let is_same =
                    |step: &Step| !step.ends_interval || step.end == self.0.states[step.interval + 1];
                assert!(steps.iter().all(is_same), "{CHANGED}");
                Cow::Owned(steps)
            }
        }
    }
}

fn admit(initial: &[f64], times: &[f64], limits: Limits) -> Result<(), Error> {
    check_finite("the initial state", initial)?;
    check_finite("a time", times)?;
    if times.is_empty() || !(times.is_sorted() || times.iter().rev().is_sorted()) {
        return Err(Error::WrongTimes);
    }
    let is_usable = |tolerance: f64| tolerance > 0.0 && tolerance.is_finite();
    if is_usable(limits.relative) && is_usable(limits.absolute) { Ok(()) } else { Err(Error::WrongTolerance) }
}

fn check_finite(what: &'static str, values: &[f64]) -> Result<(), Error> {
    if values.iter().all(|value| value.is_finite()) { Ok(()) } else { Err(Error::NotFinite { what }) }
}

impl Found {
    fn advance(&self, field: &dyn Field, cursor: &mut Cursor) -> Result<Vec<Step>, Error> {
        match self.method {
            Method::Explicit => Ok(vec![explicit::advance(field, &self.tolerances, cursor)?]),
            #[cfg(feature = "diffsol")]
            Method::Stiff => super::stiff::advance(field, &self.tolerances, cursor),
        }
    }

    fn integrate(&mut self, field: &dyn Field, intervals: usize) -> Result<(), Error> {
        let limits = self.tolerances.limits;
        let mut cursor = self.start.clone();
        let mut taken = 0;
        let mut floats = 0;
        for interval in 0..intervals {
            let state = &self.states[interval];
            let pace = field.pace(Point { interval, share: 0.0, state });
            if pace.len() != state.len() {
                return Err(Error::WrongShape { expected: state.len(), found: pace.len() });
            }
            check_finite("the rate", &pace)?;
            let mut watch = Watch::new(state, pace);
            while cursor.interval == interval {
                let steps = self.advance(field, &mut cursor)?;
                for step in &steps {
                    if taken == limits.steps {
                        return Err(Error::TooManySteps { time: field.time(interval, step.start) });
                    }
                    taken += 1;
                    floats += (step.stages.len() + 1) * (step.end.len() + OVERHEAD);
                    watch.follow(field, limits, step)?;
                    self.states.extend(step.ends_interval.then(|| step.end.clone()));
                }
                self.runs += 1;
                match &mut self.kept {
                    Some(kept) if floats <= MOST_KEPT => kept.push(steps),
                    kept => *kept = None,
                }
            }
        }
        Ok(())
    }
}
