//! Fits a metric to draws and their gradients.
//!
//! Under the best affine map, in the sense of the Fisher divergence, the draws and the gradients have the same
//! covariance. That is exact for a normal from any few points, even ones that are far from typical, so it is found
//! long before the chain has mixed. Each coordinate is scaled first, and what is left is fitted in a subspace.

use super::eigen::{combination, eigen, orthonormal};
use super::metric::Metric;
use super::start::DEEPEST_START;
use crate::linear::{add_scaled, cholesky, dot, solve_upper, times_transpose};

/// Up to this dimension the subspace is the whole space. Above it, it has at most the second.
const DENSE: usize = 64;
const RANK: usize = 32;
/// The most draws from which a subspace is chosen.
const SCOUTS: usize = 128;

pub struct Sample {
    pub q: Vec<f64>,
    pub g: Vec<f64>,
}

/// The metric before any draw: each variance is the reciprocal of a slope, as in nuts-rs.
pub fn first(Sample { q, g }: Sample) -> Metric {
    let variance = |&slope: &f64| match slope {
        // A slope of zero says nothing of the scale.
        0.0 => 1.0,
        // A normal that is this steep, no deeper than a start can be, has at most the second variance.
        _ => slope.abs().recip().min(DEEPEST_START / slope / slope).clamp(f64::MIN_POSITIVE, 1e20),
    };
    Metric { centre: q, scales: g.iter().map(variance).map(f64::sqrt).collect(), axes: Vec::new() }
}

/// The next variance of a coordinate, given the sums of squared deviations of its `draws` and of its `slopes`.
fn next_variance(old: f64, draws: f64, slopes: f64) -> f64 {
    if draws == 0.0 {
        // Only draws that moved are counted, so its own steps are lost in rounding.
        return (100.0 * old).min(f64::MAX);
    }
    // Where the slope hardly varies, as in an exponential tail, the ratio knows no bounds. So it grows only
    // as far as the draws bear out.
    let estimate = draws.sqrt() / slopes.sqrt();
    if estimate.is_normal() || estimate == f64::INFINITY { estimate.min(old.max(draws)) } else { old }
}

/// Vectors less their mean.
struct Cloud {
    mean: Vec<f64>,
    rows: Vec<Vec<f64>>,
}

impl Cloud {
    fn of<'a>(vectors: impl Iterator<Item = &'a Vec<f64>>) -> Self {
        let mut rows: Vec<_> = vectors.cloned().collect();
        let mut mean = vec![0.0; rows[0].len()];
        // Measured from one of them, a constant has no deviations at all.
        for shift in [Some(rows[0].clone()), None] {
            let shift =
                shift.unwrap_or_else(|| combination(&vec![(rows.len() as f64).recip(); rows.len()], &rows));
            rows.iter_mut().for_each(|row| add_scaled(row, -1.0, &shift));
            add_scaled(&mut mean, 1.0, &shift);
        }
        Self { mean, rows }
    }

    fn squares(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.mean.len()];
        for row in &self.rows {
            sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += x * x);
        }
        sums
    }

    /// What is at right angles to the `axes`.
    fn across(&self, axes: &[(Vec<f64>, f64)]) -> Self {
        let mut rows = self.rows.clone();
        for row in &mut rows {
            for (direction, _) in axes {
                let share = dot(direction, row);
                add_scaled(row, -share, direction);
            }
        }
        Self { mean: self.mean.clone(), rows }
    }

    fn scale(&mut self, factors: &[f64]) {
        for row in &mut self.rows {
            row.iter_mut().zip(factors).for_each(|(x, factor)| *x *= factor);
        }
    }
}

/// A metric, and how its posterior looks under it.
pub struct Fit {
    pub metric: Metric,
    /// The centre of the nearest normal.
    pub centre: Vec<f64>,
    /// The largest variance of a coordinate of `z + z_adj`, which is 0 for a standard normal.
    pub misfit: f64,
}

/// Roughly the operations that the correlations of this many samples take.
pub fn cost(dim: usize, samples: usize) -> usize {
    let side = if dim <= DENSE { dim } else { RANK };
    let search = if dim <= DENSE { 0 } else { (8 * samples.min(SCOUTS) + 4 * samples) * side * dim };
    search + 2 * samples * side * side + 50 * side.pow(3)
}

/// `samples` are at least 3, in the order of the chain.
pub fn fit(samples: &[Sample], old: &Metric, correlates: bool) -> Fit {
    let mut draws = Cloud::of(samples.iter().map(|sample| &sample.q));
    let mut slopes = Cloud::of(samples.iter().map(|sample| &sample.g));
    let [old_variances, spreads, steepness] = [old.variances(), draws.squares(), slopes.squares()];
    let dim = old.scales.len();
    let mut scales: Vec<_> =
        (0..dim).map(|at| next_variance(old_variances[at], spreads[at], steepness[at]).sqrt()).collect();
    draws.scale(&scales.iter().map(|scale| scale.recip()).collect::<Vec<_>>());
    slopes.scale(&scales);

    let mut axes = if correlates && dim > 1 { axes(&draws.rows, &slopes.rows, old) } else { Vec::new() };
    // A long axis distorts the scale of every coordinate that it has a part in, and a subspace cannot undo that for
    // all the other directions. So the scales are fitted again to what the axes leave, and then the axes.
    if dim > DENSE && !axes.is_empty() {
        let [spreads, steepness] = [&draws, &slopes].map(|cloud| cloud.across(&axes).squares());
        let factors: Vec<_> =
            (0..dim).map(|at| next_variance(1.0, spreads[at], steepness[at]).sqrt()).collect();
        draws.scale(&factors.iter().map(|factor| factor.recip()).collect::<Vec<_>>());
        slopes.scale(&factors);
        scales.iter_mut().zip(factors).for_each(|(scale, factor)| *scale *= factor);
        axes = self::axes(&draws.rows, &slopes.rows, old);
    }
    // As for a coordinate, a variance grows only as far as the draws bear out.
    for (direction, factor) in axes.iter_mut().filter(|(_, factor)| *factor > 1.0) {
        let spread: f64 = draws.rows.iter().map(|row| dot(row, direction).powi(2)).sum();
        let mut before = vec![0.0; dim];
        old.pull_back(
            &direction.iter().zip(&scales).map(|(x, scale)| x / scale).collect::<Vec<_>>(),
            &mut before,
        );
        *factor = factor.min(spread.max(dot(&before, &before)).max(1.0).sqrt());
    }

    let unit = Metric { centre: vec![0.0; dim], scales: vec![1.0; dim], axes };
    let mut misfits = vec![0.0; dim];
    let [mut z, mut z_adj, mut centre] = [(); 3].map(|()| vec![0.0; dim]);
    let stride = samples.len().div_ceil(2 * SCOUTS);
    for (draw, slope) in draws.rows.iter().zip(&slopes.rows).step_by(stride) {
        unit.whiten(draw, &mut z);
        unit.pull_back(slope, &mut z_adj);
        (0..dim).for_each(|at| misfits[at] += (z[at] + z_adj[at]).powi(2));
    }
    let misfit = misfits.into_iter().fold(0.0, f64::max) / samples.len().div_ceil(stride) as f64;

    let mut metric = Metric { centre: draws.mean, scales, axes: unit.axes };
    metric.pull_back(&slopes.mean, &mut z_adj);
    metric.place(&z_adj, &mut centre);
    // Positions are measured from the centre, so one that is far away would round them.
    metric.centre.clone_from(&samples[samples.len() - 1].q);
    Fit { metric, centre, misfit }
}

/// The stretches that scaled draws and slopes call for.
fn axes(draws: &[Vec<f64>], slopes: &[Vec<f64>], old: &Metric) -> Vec<(Vec<f64>, f64)> {
    let dim = old.scales.len();
    if dim <= DENSE && draws.len() >= dim + 4 {
        return stretches(draws, slopes, 0.05).unwrap_or_default();
    }
    // Directions that were chosen for their noise would show it again, so the other half of the draws judges them.
    let half = draws.len() / 2;
    let scouts = half.saturating_sub(SCOUTS)..half;
    let basis = subspace(&draws[scouts.clone()], &slopes[scouts], old, RANK.min(half / 2));
    let projected = |rows: &[Vec<f64>]| {
        let rows: Vec<Vec<_>> =
            rows.iter().map(|row| basis.iter().map(|axis| dot(axis, row)).collect()).collect();
        Cloud::of(rows.iter()).rows
    };
    // Each axis costs as much as the rest of a leapfrog step, so it has to be worth a factor of 2 in variance.
    let found = stretches(&projected(&draws[half..]), &projected(&slopes[half..]), std::f64::consts::LN_2);
    found.into_iter().flatten().map(|(weights, factor)| (combination(&weights, &basis), factor)).collect()
}

/// Where the covariances of the draws and of the slopes differ most, by subspace iteration.
fn subspace(draws: &[Vec<f64>], slopes: &[Vec<f64>], old: &Metric, rank: usize) -> Vec<Vec<f64>> {
    let known = old.axes.iter().map(|(direction, _)| direction.clone());
    let misfits = draws.iter().zip(slopes).rev().map(|(x, g)| x.iter().zip(g).map(|(x, g)| x + g).collect());
    let mut basis = orthonormal(known.chain(misfits), rank);
    for _ in 0..2 {
        let image = |axis: &Vec<f64>| {
            let mut image = vec![0.0; axis.len()];
            for (draw, slope) in draws.iter().zip(slopes) {
                add_scaled(&mut image, dot(draw, axis), draw);
                add_scaled(&mut image, -dot(slope, axis), slope);
            }
            image
        };
        basis = orthonormal(basis.iter().map(image), rank);
    }
    basis
}

/// The sum of the outer products of `rows`, kept off singularity.
fn scatter(rows: &[Vec<f64>], side: usize) -> Vec<f64> {
    let mut sum = vec![0.0; side * side];
    for row in rows {
        sum.chunks_mut(side).zip(row).for_each(|(sum, &x)| add_scaled(sum, x, row));
    }
    let ridge = 1e-13 * (0..side).map(|i| sum[i * side + i]).sum::<f64>();
    (0..side).for_each(|i| sum[i * side + i] += ridge);
    sum
}

/// The eigenvectors of the covariance `Σ` with `Σ · Cov(slopes) · Σ = Cov(draws)`, with the roots of their
/// eigenvalues. Those whose logarithm is below `least`, or within the noise, are left out.
fn stretches(draws: &[Vec<f64>], slopes: &[Vec<f64>], least: f64) -> Option<Vec<(Vec<f64>, f64)>> {
    let side = Some(draws[0].len()).filter(|&side| side > 0)?;
    let mut lower = scatter(slopes, side);
    cholesky(&mut lower, side).ok()?;
    // With `L Lᵀ` for the slopes and `X` for the draws, `Σ = L⁻ᵀ (Lᵀ X L)^½ L⁻¹`.
    let upper: Vec<_> = (0..side * side).map(|at| lower[at % side * side + at / side]).collect();
    let between = times_transpose(&times_transpose(&upper, &scatter(draws, side), side), &upper, side);
    let (values, vectors) = eigen(between, side);
    let floor = 1e-15 * values.iter().copied().fold(0.0, f64::max);
    let roots: Vec<_> = values.iter().map(|value| value.max(floor).sqrt()).collect();
    let mut covariance = vec![0.0; side * side];
    for (vector, root) in vectors.chunks(side).zip(&roots) {
        let mut column = vector.to_vec();
        solve_upper(&lower, &mut column);
        covariance.chunks_mut(side).zip(&column).for_each(|(row, x)| add_scaled(row, root * x, &column));
    }
    // Where the slopes follow from the draws, as for a normal, the noise in their covariances cancels.
    let cross: f64 = draws.iter().zip(slopes).map(|(draw, slope)| dot(draw, slope)).sum();
    let unexplained = (2.0 + 2.0 * cross / roots.iter().sum::<f64>()).max(0.0);
    let noise = 2.0 * (unexplained * side as f64 / (draws.len() - side) as f64).sqrt();

    let (values, vectors) = eigen(covariance, side);
    let is_needed = |value: f64| value.ln().abs() > noise.max(least);
    let needed = vectors.chunks(side).zip(&values).filter(|(_, value)| is_needed(**value));
    let axes = needed.map(|(vector, value)| (vector.to_vec(), value.sqrt().clamp(1e-7, 1e7))).collect();
    values.iter().all(|value| value.is_finite()).then_some(axes)
}
