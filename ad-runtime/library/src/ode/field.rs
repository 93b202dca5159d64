//! An equation's rate on intervals that are stretched to run from 0 to 1, which is its *pace*.

use super::Ode;
use super::step::Point;
use pullback_macros::autodiff;
use pullback_runtime::protocol::stop_gradient;
use pullback_runtime::tangent::{Differentiable, Flatten, Tan};

/// `span` has the times at the ends of an interval, and `share` is how far along it the state is.
#[autodiff(crate = crate, __only(jvp, vjp), hessian, wrt(equation, span, state))]
pub(super) fn pace<E: Ode>(equation: &E, span: [f64; 2], share: f64, state: &[f64]) -> Vec<f64> {
    let length = span[1] - span[0];
    let time = span[0] + share * length;
    let correction: f64 = inwards(stop_gradient(time), stop_gradient(span));
    let mut pace: Vec<f64> = equation.rate(time + correction, state);
    for rate in &mut pace {
        *rate *= length;
    }
    pace
}

/// What brings `time` strictly inside its interval, so that a rate may jump at either end.
fn inwards(time: f64, [start, end]: [f64; 2]) -> f64 {
    let low = start.min(end).next_up();
    let high = start.max(end).next_down();
    if low <= high { time.clamp(low, high) - time } else { 0.0 }
}

/// The pace as one float, whose second derivatives are those of its adjoint.
#[autodiff(crate = crate, __only(hvp), reverse, hessian, wrt(equation, span, state, weights))]
pub(super) fn weighted_pace<E: Ode>(
    equation: &E,
    span: [f64; 2],
    share: f64,
    state: &[f64],
    weights: &[f64],
) -> f64 {
    let pace: Vec<f64> = pace(equation, span, share, state);
    pace.iter().zip(weights).map(|(pace, weight)| pace * weight).sum()
}

/// What the solvers need of an equation, whatever its type.
pub(super) trait Field {
    fn span(&self, interval: usize) -> [f64; 2];

    fn pace(&self, point: Point) -> Vec<f64>;

    /// The product of the pace's Jacobian with a change of the state.
    fn times(&self, point: Point, change: &[f64]) -> Vec<f64>;

    /// The pace, and its tangent along the probe, whose part in the state is `change`.
    fn along_probe(&self, point: Point, change: &[f64]) -> (Vec<f64>, Vec<f64>);
}

impl dyn Field + '_ {
    pub fn time(&self, interval: usize, share: f64) -> f64 {
        let [start, end] = self.span(interval);
        start + share * (end - start)
    }

    /// The pace of a state that is followed by its probe. A slope that is not finite is left to the derivatives
    /// that really have it.
    pub fn probed_pace(&self, point: Point) -> Vec<f64> {
        let (state, probe) = point.state.split_at(point.state.len() / 2);
        let (mut pace, tangent) = self.along_probe(Point { state, ..point }, probe);
        assert!(
            pace.len() == state.len(),
            "the rate has length {}, and had {} before",
            pace.len(),
            state.len()
        );
        pace.extend(tangent.into_iter().map(finite_or_zero));
        pace
    }
}

pub(super) fn finite_or_zero(number: f64) -> f64 {
    if number.is_finite() { number } else { 0.0 }
}

pub(super) struct Equation<'a, E: Ode> {
    equation: &'a E,
    times: &'a [f64],
    still: Tan<E>,
    probe: Tan<E>,
}

impl<'a, E: Ode> Equation<'a, E> {
    /// `probe` has a tangent for each parameter.
    pub fn new(equation: &'a E, times: &'a [f64], probe: &[f64]) -> Self {
        Self { equation, times, still: equation.zero_tangent(), probe: tangent_of(equation, probe) }
    }
}

pub(super) fn tangent_of<T: Differentiable>(value: &T, flat: &[f64]) -> Tan<T> {
    let mut tangent = value.zero_tangent();
    tangent.copy_from_flat(flat);
    tangent
}

impl<E: Ode> Field for Equation<'_, E> {
    fn span(&self, interval: usize) -> [f64; 2] {
        [self.times[interval], self.times[interval + 1]]
    }

    fn pace(&self, Point { interval, share, state }: Point) -> Vec<f64> {
        pace(self.equation, self.span(interval), share, state)
    }

    fn times(&self, Point { interval, share, state }: Point, change: &[f64]) -> Vec<f64> {
        pace::jvp(self.equation, self.span(interval), share, state, &self.still, [0.0; 2], change).1
    }

    fn along_probe(&self, Point { interval, share, state }: Point, change: &[f64]) -> (Vec<f64>, Vec<f64>) {
        pace::jvp(self.equation, self.span(interval), share, state, &self.probe, [0.0; 2], change)
    }
}
