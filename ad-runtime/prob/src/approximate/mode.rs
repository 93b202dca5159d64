//! The top of a log density, and its curvature there.

use super::lbfgs::{Climber, Place};
use crate::density::Target;
use crate::error::{ErrorKind, ModelError, Result};
use crate::linear::{add_scaled, cholesky, dot, solve_lower, solve_upper};

const MOST_STEPS: usize = 20_000;
/// Up to this dimension Newton's method has the last word.
const NEWTON: usize = 200;
/// How much higher, by its curvature, the density may still get along a coordinate.
const LEFT_OVER: f64 = 1e-8;

/// How much the gradient falls from `step` before `place` to `step` after it, over that distance.
fn fall(target: Target, place: &Place, at: usize, step: f64) -> Result<Option<Vec<f64>>> {
    let [before, after] = [-step, step].map(|step| {
        let mut q = place.q.clone();
        q[at] += step;
        Place::at(target, q)
    });
    Ok(before?.zip(after?).map(|(before, after)| {
        before.g.iter().zip(&after.g).map(|(high, low)| (high - low) / (after.q[at] - before.q[at])).collect()
    }))
}

/// A row of minus the Hessian, where that is finite.
fn curvature(target: Target, place: &Place, at: usize) -> Result<Option<Vec<f64>>> {
    let Some(row) = target.hessian_row(&place.q, at)? else { return by_differences(target, place, at) };
    Ok(row.iter().map(|entry| entry.is_finite().then_some(-entry)).collect())
}

/// The same from exact gradients a hundredth of a standard deviation apart. Richardson's extrapolation leaves an
/// error of the fourth order in that.
fn by_differences(target: Target, place: &Place, at: usize) -> Result<Option<Vec<f64>>> {
    let least = 64.0 * f64::EPSILON * place.q[at].abs();
    let mut step = 1e-3 * place.q[at].abs().max(1.0);
    let mut may_grow = true;
    for _ in 0..60 {
        let far = fall(target, place, at, step)?;
        let wanted = far.as_ref().map_or(step / 16.0, |far| 0.01 / far[at].abs().sqrt()).max(least);
        let is_done = wanted > step / 3.0 && (wanted < 3.0 * step || !may_grow || step > 1e30);
        if let Some(far) = far.filter(|_| is_done) {
            let near = fall(target, place, at, 0.5 * step)?;
            return Ok(
                near.map(|near| near.iter().zip(far).map(|(near, far)| (4.0 * near - far) / 3.0).collect())
            );
        }
        may_grow &= wanted > step;
        step = wanted.clamp(step / 100.0, 100.0 * step);
    }
    Ok(None)
}

/// The lower Cholesky factor of minus the Hessian, or the coordinate at which that has none.
pub fn precision_factor(target: Target, place: &Place) -> Result<std::result::Result<Vec<f64>, usize>> {
    let dim = place.q.len();
    let mut lower = Vec::with_capacity(dim * dim);
    for at in 0..dim {
        let Some(row) = curvature(target, place, at)? else { return Ok(Err(at)) };
        lower.extend(row);
    }
    let diagonal: Vec<_> = (0..dim).map(|at| lower[at * dim + at]).collect();
    // A smaller pivot is within the error of the differences, or of the mode.
    let is_lost = |lower: &[f64], at: usize| lower[at * dim + at].powi(2) < 1e-10 * diagonal[at];
    Ok(cholesky(&mut lower, dim)
        .and_then(|()| (0..dim).find(|&at| is_lost(&lower, at)).map_or(Ok(lower), Err)))
}

/// A local maximum above `start`.
pub fn summit(target: Target, start: Place) -> Result<Place> {
    let mut climber = Climber::new(target, start);
    let mut steps = 0;
    while steps < MOST_STEPS && climber.step()? {
        steps += 1;
    }
    let mut place = climber.place;
    let dim = place.q.len();
    for _ in 0..if dim <= NEWTON { 20 } else { 0 } {
        let Ok(lower) = precision_factor(target, &place)? else { break };
        let mut direction = place.g.clone();
        solve_lower(&lower, &mut direction);
        let gain = dot(&direction, &direction);
        solve_upper(&lower, &mut direction);
        if gain < 1e-14 {
            add_scaled(&mut direction, 1.0, &place.q);
            let last = Place::at(target, direction)?;
            place = last.filter(|last| last.height > place.height - place.rounding()).unwrap_or(place);
            break;
        }
        let Some(next) = place.search(target, &direction)? else { break };
        place = next;
    }

    let mut steepest: Vec<_> = (0..dim).filter(|&at| place.g[at] != 0.0).collect();
    steepest.sort_by(|&a, &b| place.g[b].abs().total_cmp(&place.g[a].abs()));
    for &at in steepest.iter().take(NEWTON) {
        let slope = place.g[at];
        let bend = curvature(target, &place, at)?.map_or(0.0, |row| row[at]);
        if slope * slope > LEFT_OVER.max(place.rounding()) * bend
            && slope.abs() * place.q[at].abs().max(1.0) > 1e-12
        {
            let predicate = format_args!(
                "still has the slope {slope:.3e} where the search for a mode ended; the density may have no upper \
                 bound, as where a scale can shrink to zero, or its top may be a kink"
            );
            return Err(ModelError::at(ErrorKind::Inference, target.layout.owner(at), predicate));
        }
    }
    Ok(place)
}
