//! Finds the saddle point of a game, after Pearlmutter and Siskind: one player's search is differentiated
//! through the other's.

use anyhow::Result;
use pullback::autodiff;
use serde::Deserialize;
use serde_json::Value;

use super::modes_named;
use crate::protocol::{Evaluation, Runs};
use crate::workload::{Mode, Modes, Task, Workload, flat_task};

pub use game::{argmin, best_reply, worst_payoff};

#[autodiff]
mod game {
    use crate::workload::Mode;

    const TOLERANCE: f64 = 1e-5;

    /// The payoff of `x` against its best reply.
    #[autodiff(wrt(x))]
    pub fn worst_payoff(x: [f64; 2], start: [f64; 2], inner: Mode) -> f64 {
        payoff(x, best_reply(x, start, inner))
    }

    /// The `y` that makes the payoff of `x` greatest, by a search from `start`.
    #[autodiff(wrt(x))]
    pub fn best_reply(x: [f64; 2], start: [f64; 2], inner: Mode) -> [f64; 2] {
        argmin(
            |y: [f64; 2]| loss(x, y),
            |y: [f64; 2]| match inner {
                Mode::Forward => {
                    [loss::jvp(x, y, [0.0; 2], [1.0, 0.0]).1, loss::jvp(x, y, [0.0; 2], [0.0, 1.0]).1]
                }
                Mode::Reverse => loss::grad(x, y).1,
            },
            start,
        )
    }

    /// Gradient descent, at a rate that doubles after ten good steps and halves after a bad one.
    pub fn argmin(
        value: impl Fn([f64; 2]) -> f64,
        gradient: impl Fn([f64; 2]) -> [f64; 2],
        start: [f64; 2],
    ) -> [f64; 2] {
        let mut x = start;
        let (mut height, mut slope) = (value(x), gradient(x));
        let mut rate = 1e-5;
        let mut streak = 0;
        while norm(slope) > TOLERANCE {
            if streak == 10 {
                rate *= 2.0;
                streak = 0;
            }
            let next: [f64; 2] = std::array::from_fn(|i| x[i] - rate * slope[i]);
            let moved: [f64; 2] = std::array::from_fn(|i| x[i] - next[i]);
            if norm(moved) <= TOLERANCE {
                break;
            }
            let next_height = value(next);
            if next_height < height {
                (x, height, slope) = (next, next_height, gradient(next));
                streak += 1;
            } else {
                rate *= 0.5;
                streak = 0;
            }
        }
        x
    }

    fn norm(x: [f64; 2]) -> f64 {
        x.iter().map(|x| x * x).sum::<f64>().sqrt()
    }

    fn payoff(x: [f64; 2], y: [f64; 2]) -> f64 {
        (x[0] * x[0] + x[1] * x[1]) - (y[0] * y[0] + y[1] * y[1])
    }

    fn loss(x: [f64; 2], y: [f64; 2]) -> f64 {
        -payoff(x, y)
    }
}

/// An input.
pub struct Saddle {
    /// Where every search starts.
    pub start: [f64; 2],
    modes: Modes,
}

impl Saddle {
    /// The benchmark input.
    pub fn generate(modes: Modes) -> Self {
        Self { start: [1.0, 1.0], modes }
    }

    /// `x` and then `y`.
    fn solve(&self) -> [f64; 4] {
        let Self { start, modes: Modes { outer, inner } } = *self;
        let gradient = |x| match outer {
            Mode::Forward => worst_payoff::jvp_batch(x, start, inner, [[1.0, 0.0], [0.0, 1.0]]).1,
            Mode::Reverse => worst_payoff::grad(x, start, inner),
        };
        let x = argmin(|x| worst_payoff(x, start, inner), gradient, start);
        let y = best_reply(x, start, inner);
        [x[0], x[1], y[0], y[1]]
    }
}

impl Workload for Saddle {
    fn plain(&self) -> Option<Box<dyn Task + '_>> {
        None
    }

    fn derivative(&self) -> Box<dyn Task + '_> {
        flat_task(4, |point| point.copy_from_slice(&self.solve()))
    }
}

pub(super) fn evaluate(function: &str, input: &Value, runs: &Runs) -> Result<Evaluation> {
    #[derive(Deserialize)]
    struct Input {
        start: [f64; 2],
    }
    let saddle = Saddle { start: Input::deserialize(input)?.start, modes: modes_named(function)? };
    runs.measure(|| saddle.solve())
}
