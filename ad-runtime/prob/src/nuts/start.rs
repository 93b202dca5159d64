//! Makes a starting point fit for the sampler.

use crate::density::Target;
use crate::error::{ErrorKind, ModelError, Result};
use rand::{Rng, RngExt};

const NUDGES: i32 = 30;
/// The power of ten up to which the end of a flat stretch is looked for.
const FARTHEST: i32 = 30;

/// How far below zero the log density may be at a start. Much further, the rounding of an energy passes for a
/// divergence, and a chain may never leave.
pub(super) const DEEPEST_START: f64 = 1e10;
const MOST_STRIDES: usize = 2000;

/// Goes uphill while the start is too deep. Each coordinate has a stride of its own, which grows while its
/// slope keeps its sign, so that no scale has to be known (Riedmiller and Braun's Rprop).
pub fn climb(target: Target, mut q: Vec<f64>) -> Result<Vec<f64>> {
    let mut g = vec![0.0; q.len()];
    let mut height = target.evaluate(&q, &mut g)?;
    let mut next_g = g.clone();
    let mut strides = vec![0.1_f64; q.len()];
    for _ in 0..MOST_STRIDES {
        if height > -DEEPEST_START {
            break;
        }
        let next: Vec<_> = (0..q.len()).map(|at| q[at] + strides[at].copysign(g[at])).collect();
        let next_height = target.evaluate(&next, &mut next_g)?;
        if next_height > height && next_height.is_finite() && next_g.iter().all(|slope| slope.is_finite()) {
            for (at, stride) in strides.iter_mut().enumerate() {
                *stride *= if (next_g[at] > 0.0) == (g[at] > 0.0) { 1.2 } else { 0.5 };
            }
            q = next;
            height = next_height;
            g.copy_from_slice(&next_g);
        } else {
            strides.iter_mut().for_each(|stride| *stride *= 0.5);
        }
    }
    Ok(q)
}

/// Fails if some coordinate has no effect on the density, near `start` or far from it. A flat stretch is no
/// fault.
pub fn check_effects(target: Target, start: &[f64], rng: &mut dyn Rng) -> Result<()> {
    let mut g = vec![0.0; start.len()];
    let height = target.evaluate(start, &mut g)?;
    let mut level: Vec<_> = (0..g.len()).filter(|&at| g[at] == 0.0).collect();

    // Moving them all at once clears most at the price of a few gradients.
    for attempt in 0..NUDGES {
        if level.is_empty() {
            return Ok(());
        }
        let reach = 1e-4 * 1.5_f64.powi(attempt);
        let q: Vec<_> = start.iter().map(|u| u + rng.random_range(-reach..reach)).collect();
        target.evaluate(&q, &mut g)?;
        level.retain(|&at| g[at] == 0.0);
    }

    let mut q = start.to_vec();
    'coordinates: for at in level {
        for step in (0..=FARTHEST).flat_map(|power| [1.0, -1.0].map(|sign| sign * 10.0_f64.powi(power))) {
            q[at] = start[at] + step;
            if target.evaluate(&q, &mut g)? != height {
                q[at] = start[at];
                continue 'coordinates;
            }
        }
        let advice = "has no effect on the density; give it a proper prior";
        return Err(ModelError::at(ErrorKind::NoStartingPoint, target.layout.owner(at), advice));
    }
    Ok(())
}
