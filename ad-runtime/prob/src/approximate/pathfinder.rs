//! The Pathfinder of Zhang, Carpenter, Gelman and Vehtari (2022): of the normals that L-BFGS has on its way to the
//! mode, the one with the best evidence bound.

use super::lbfgs::{Climber, Place};
use super::{Proposed, standard_normal};
use crate::density::Target;
use crate::error::Result;
use crate::linear::{add_scaled, dot};
use crate::nuts::eigen::{combination, eigen, orthonormal};
use crate::nuts::metric::Metric;
use rand::Rng;

const MOST_STEPS: usize = 1000;
/// The draws by which a normal is judged.
const PROBES: usize = 24;

/// The normal that the climber's quadratic stands for.
fn normal_of(climber: &Climber) -> Option<Metric> {
    let scales: Vec<_> = climber.variances.iter().map(|variance| variance.sqrt()).collect();
    let times = |x: &[f64]| x.iter().zip(&scales).map(|(x, scale)| x * scale).collect::<Vec<_>>();
    let over = |x: &[f64]| x.iter().zip(&scales).map(|(x, scale)| x / scale).collect::<Vec<_>>();
    let basis =
        orthonormal(climber.history.iter().flat_map(|(step, fall)| [over(step), times(fall)]), scales.len());
    let side = Some(basis.len()).filter(|&side| side > 0)?;
    let images: Vec<_> = basis.iter().map(|axis| over(&climber.times_covariance(&over(axis)))).collect();
    let entry = |i: usize, j: usize| 0.5 * (dot(&basis[i], &images[j]) + dot(&basis[j], &images[i]));
    let (values, vectors) = eigen((0..side * side).map(|at| entry(at / side, at % side)).collect(), side);
    let axes = vectors
        .chunks(side)
        .zip(&values)
        .map(|(weights, value)| (combination(weights, &basis), value.sqrt()));
    let mut centre = climber.place.q.clone();
    add_scaled(&mut centre, 1.0, &climber.times_covariance(&climber.place.g));
    Some(Metric { axes: axes.collect(), centre, scales })
        .filter(|metric| metric.log_determinant().is_finite())
}

/// The draw of `normal` that `z` stands for.
pub fn propose(target: Target, normal: &Metric, z: &[f64]) -> Result<Proposed> {
    let mut q = z.to_vec();
    normal.place(z, &mut q);
    Proposed::new(target, q, z, normal.log_determinant())
}

/// `None` if the way up from `start` shows no curvature.
pub fn best_normal(target: Target, start: Place, rng: &mut dyn Rng) -> Result<Option<Metric>> {
    // All are judged by the same draws, in mirrored pairs, so that luck decides less.
    let mut probes: Vec<_> = (0..PROBES / 2).map(|_| standard_normal(start.q.len(), rng)).collect();
    probes.extend(probes.clone().iter().map(|z| z.iter().map(|z| -z).collect()));
    let mut climber = Climber::new(target, start);
    let mut best: Option<(Metric, (usize, f64))> = None;
    for _ in 0..MOST_STEPS {
        if !climber.step()? {
            break;
        }
        let Some(normal) = normal_of(&climber) else { continue };
        // Where the model rejects some draws, the fewest rejections come first.
        let mut merit = (0, 0.0);
        for z in &probes {
            let log_weight = propose(target, &normal, z)?.log_weight;
            merit = if log_weight.is_finite() { (merit.0 + 1, merit.1 + log_weight) } else { merit };
        }
        if best.as_ref().is_none_or(|(_, best)| merit > *best) {
            best = Some((normal, merit));
        }
    }
    Ok(best.map(|(normal, _)| normal))
}

/// A draw from one path's normal, or `start` itself if there is none.
pub fn pathfinder_start(target: Target, start: Vec<f64>, rng: &mut dyn Rng) -> Result<Vec<f64>> {
    let Some(place) = Place::at(target, start.clone())? else { return Ok(start) };
    let Some(normal) = best_normal(target, place, rng)? else { return Ok(start) };
    for _ in 0..PROBES {
        if let Some(place) =
            Place::at(target, propose(target, &normal, &standard_normal(start.len(), rng))?.q)?
        {
            return Ok(place.q);
        }
    }
    Ok(start)
}
