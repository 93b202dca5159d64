//! Steers a charged particle to the origin by moving a charge, after Pearlmutter and Siskind. The force
//! is a derivative, so the search takes a derivative of derivatives.

use anyhow::Result;
use pullback::autodiff;
use serde::Deserialize;
use serde_json::Value;

use super::modes_named;
use super::saddle::argmin;
use crate::protocol::{Evaluation, Runs};
use crate::workload::{Mode, Modes, Task, Workload, flat_task};

pub use flight::miss;

#[autodiff]
mod flight {
    use crate::workload::Mode;

    const STEP: f64 = 0.1;

    /// The squared distance from the origin at which the particle lands, with a charge lowered by `w`.
    #[autodiff(wrt(w))]
    pub fn miss(w: f64, inner: Mode) -> f64 {
        let mut position = [0.0, 8.0];
        let mut velocity = [0.75, 0.0];
        loop {
            let slope = match inner {
                Mode::Forward => [
                    potential::jvp(position, w, [1.0, 0.0], 0.0).1,
                    potential::jvp(position, w, [0.0, 1.0], 0.0).1,
                ],
                Mode::Reverse => potential::grad(position, w).0,
            };
            position = [position[0] + STEP * velocity[0], position[1] + STEP * velocity[1]];
            if position[1] <= 0.0 {
                break;
            }
            velocity = [velocity[0] - STEP * slope[0], velocity[1] - STEP * slope[1]];
        }
        let landing = position[0] - position[1] * velocity[0] / velocity[1];
        landing * landing
    }

    fn potential(position: [f64; 2], w: f64) -> f64 {
        1.0 / distance(position, [10.0, 10.0 - w]) + 1.0 / distance(position, [10.0, 0.0])
    }

    fn distance(a: [f64; 2], b: [f64; 2]) -> f64 {
        let (dx, dy) = (a[0] - b[0], a[1] - b[1]);
        (dx * dx + dy * dy).sqrt()
    }
}

/// An input.
pub struct Particle {
    /// Where the search starts.
    pub w: f64,
    modes: Modes,
}

impl Particle {
    /// The benchmark input.
    pub fn generate(modes: Modes) -> Self {
        Self { w: 0.0, modes }
    }

    fn solve(&self) -> f64 {
        let Modes { outer, inner } = self.modes;
        // The search is in the plane, and stays on its first axis.
        let slope = |[w, _]: [f64; 2]| match outer {
            Mode::Forward => [miss::jvp(w, inner, 1.0).1, 0.0],
            Mode::Reverse => [miss::grad(w, inner), 0.0],
        };
        argmin(|[w, _]| miss(w, inner), slope, [self.w, 0.0])[0]
    }
}

impl Workload for Particle {
    fn plain(&self) -> Option<Box<dyn Task + '_>> {
        None
    }

    fn derivative(&self) -> Box<dyn Task + '_> {
        flat_task(1, |w| w[0] = self.solve())
    }
}

pub(super) fn evaluate(function: &str, input: &Value, runs: &Runs) -> Result<Evaluation> {
    #[derive(Deserialize)]
    struct Input {
        w: f64,
    }
    let particle = Particle { w: Input::deserialize(input)?.w, modes: modes_named(function)? };
    runs.measure(|| particle.solve())
}
