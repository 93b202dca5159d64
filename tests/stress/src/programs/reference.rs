//! What the oracle says at one point, along several directions.

use super::case::Point;
use super::observe::{Outcome, observe};
use super::tolerance::{Rounding, Tolerance};
use crate::dual::{Bounded, Dual, Run, Side};
use fastrand::Rng;

/// A point that takes more operations than this has few directions, and is the last.
pub const MOST_OPERATIONS: usize = 10_000;
/// A point that takes more than this, by a branch that the smaller ones missed, would pass for a hang.
const TOO_MANY_OPERATIONS: usize = 100 * MOST_OPERATIONS;
const MOST_UNIT_DIRECTIONS: usize = 24;

pub struct Answer {
    pub direction: Point,
    pub value: f64,
    /// The tangents of the result, and then of `out`.
    pub tangents: Vec<Bounded>,
    /// The result's second derivative, along the direction and that of `hvp`.
    pub mixed: Bounded,
}

pub struct Oracle<'a> {
    pub function: fn(&mut Point<Dual>) -> Dual,
    pub tolerance: Tolerance,
    pub point: &'a Point,
    /// The direction of `hvp`.
    pub second: &'a Point,
}

impl Oracle<'_> {
    /// There is no answer if the function panics.
    pub fn ask(&self, direction: &Point, side: Option<Side>) -> (Option<Answer>, Run) {
        let call = || observe(self.point.along(direction, self.second), self.function);
        let (Outcome { result, out, .. }, run) = Run::watch(self.tolerance.precision, side, call);
        let answer = result.ok().map(|result| Answer {
            direction: direction.clone(),
            value: result.value,
            tangents: [result].into_iter().chain(out).map(Dual::first).collect(),
            mixed: result.mixed(),
        });
        (answer, run)
    }

    /// Whether the program is sure to take the path that this run took, and soon.
    pub fn can_judge(&self, run: &Run) -> bool {
        let may_part = run.is_fragile && self.tolerance.rounding != Rounding::Exact;
        !run.is_unspecified && !may_part && run.operations <= TOO_MANY_OPERATIONS
    }

    /// Along more directions than the first, whose run took this many operations.
    pub fn further_answers(&self, operations: usize, rng: &mut Rng) -> Vec<Answer> {
        let point = self.point;
        let mut directions = vec![
            // Equal floats move alike, so a tie's shares count only by their sum.
            point.map(|float| f64::from(0.375 + 0.25 * float as f32)),
            // `hvp` gives nothing for `out`, so it is judged along the directions that leave that alone.
            Point { out: vec![0.0; point.x.len()], ..dense(point, rng) },
        ];
        let units = (MOST_OPERATIONS / (operations + 1)).clamp(2, MOST_UNIT_DIRECTIONS);
        let moved = rng.choose_multiple(0..point.inputs().count(), units);
        directions.extend(moved.into_iter().map(|at| point.unit(at)));
        directions.iter().filter_map(|direction| self.ask(direction, None).0).collect()
    }

    /// The second derivative along the answer's direction, if it is the same on all sides of the kinks.
    pub fn mixed_through_kinks(&self, conventional: &Answer) -> Option<Bounded> {
        let on = |side| {
            let (answer, run) = self.ask(&conventional.direction, Some(side));
            answer.filter(|_| !run.has_undecided_kink)
        };
        let sides = [on(Side::AlongSecond)?, on(Side::AgainstSecond)?, on(Side::AlongFirst)?];
        let is_same =
            |one: Bounded, other: Bounded| (one.exact - other.exact).abs() <= 1e-12 * (one.size + other.size);
        let mixed = sides[0].mixed;
        let agrees =
            |side: &Answer| is_same(side.tangents[0], conventional.tangents[0]) && is_same(side.mixed, mixed);
        sides.iter().all(agrees).then_some(mixed)
    }
}

/// A direction that moves every float of `point`.
pub fn dense(point: &Point, rng: &mut Rng) -> Point {
    Point::filled(point.x.len(), point.m, || rng.f32() * 2.0 - 1.0)
}
