//! Finds the jumps of a rate. The derivative of a step holds its place fixed, and so misses all that moving a jump
//! would change.
//!
//! A solver crosses a jump in a very short step, over which the pace changes by little else. A smooth change halves
//! with the distance, and that of a jump does not.

use super::Limits;
use super::error::Error;
use super::field::Field;
use super::step::{Point, Step};

/// Rounding may make a jump of this share of the fastest pace, if the rate is computed in `f32`.
const SMALLEST_JUMP: f64 = 1e-6;

/// A change is smooth if it falls to this share within that many halvings.
const SMOOTH: f64 = 0.2;
const HALVINGS: usize = 40;

/// Follows the steps of one interval.
pub(super) struct Watch {
    state: Vec<f64>,
    pace: Vec<f64>,
    fastest: Vec<f64>,
}

impl Watch {
    pub fn new(state: &[f64], pace: Vec<f64>) -> Self {
        Self { state: state.to_vec(), fastest: pace.iter().map(|pace| pace.abs()).collect(), pace }
    }

    pub fn follow(&mut self, field: &dyn Field, limits: Limits, step: &Step) -> Result<(), Error> {
        let start = std::mem::replace(&mut self.state, step.end.clone());
        let share = |along: f64| step.start + along * step.length;
        let sample = |along: f64| {
            let state: Vec<_> =
                start.iter().zip(&step.end).map(|(start, end)| start + along * (end - start)).collect();
            (along, field.pace(Point { interval: step.interval, share: share(along), state: &state }))
        };
        let mut after = sample(1.0);
        let mut before = (0.0_f64, std::mem::replace(&mut self.pace, after.1.clone()));
        self.fastest.iter_mut().zip(&after.1).for_each(|(fastest, pace)| *fastest = fastest.max(pace.abs()));

        // One that the whole interval would not turn into a visible error does not count.
        let change = |from: &[f64], to: &[f64]| {
            let of = |at: usize| {
                let change = (to[at] - from[at]).abs();
                if change > limits.allowed_error(step.end[at]) { change / self.fastest[at] } else { 0.0 }
            };
            (0..from.len()).map(of).fold(0.0, f64::max)
        };
        let mut left = change(&before.1, &after.1);
        let smooth = (SMOOTH * left).max(SMALLEST_JUMP);
        for _ in 0..HALVINGS {
            if left <= smooth {
                return Ok(());
            }
            let middle = sample(before.0.midpoint(after.0));
            let first = change(&before.1, &middle.1);
            let second = change(&middle.1, &after.1);
            *(if first >= second { &mut after } else { &mut before }) = middle;
            left = first.max(second);
        }
        Err(Error::Jump { time: field.time(step.interval, share(after.0)) })
    }
}
