//! The Pareto-smoothed importance sampling of Vehtari, Simpson, Gelman, Yao and Gabry (2024).

use pullback_special::functions::log_sum_exp;

/// Above this shape no practical number of draws gives a reliable estimate.
pub const MOST_K: f64 = 0.7;
/// The fewest draws that have a tail to fit.
pub const LEAST_DRAWS: usize = 25;

/// The shape and the scale of a generalised Pareto distribution for the increasing `excesses`, by Zhang and
/// Stephens's posterior mean over a grid. The shape is drawn towards 1/2, as by ten more draws.
fn pareto(excesses: &[f64]) -> Option<(f64, f64)> {
    let count = excesses.len() as f64;
    let quartile = Some(excesses[(count / 4.0 - 0.5) as usize]).filter(|&quartile| quartile > excesses[0])?;
    let shape_at = |rate: f64| excesses.iter().map(|excess| (-rate * excess).ln_1p()).sum::<f64>() / count;
    let points = 30 + excesses.len().isqrt();
    let rate_at = |at: usize| {
        (1.0 - (points as f64 / (at as f64 + 0.5)).sqrt()) / (3.0 * quartile)
            + excesses[excesses.len() - 1].recip()
    };
    let profile = |at: usize| {
        let shape = shape_at(rate_at(at));
        count * ((-rate_at(at) / shape).ln() - shape - 1.0)
    };
    let profiles: Vec<_> = (0..points).map(profile).collect();
    let total = log_sum_exp(&profiles);
    let rate: f64 = (0..points).map(|at| rate_at(at) * (profiles[at] - total).exp()).sum();
    let shape = shape_at(rate);
    shape.is_finite().then(|| ((count * shape + 5.0) / (count + 10.0), -shape / rate))
}

/// Replaces the largest `log_weights` by the quantiles of a fitted tail, and normalises them all. `efficiency` is the
/// effective share of the draws.
///
/// Gives the tail's shape. That is minus infinity if the largest weights are all alike, and infinity if they have no
/// fit.
pub fn smooth(log_weights: &mut [f64], efficiency: f64) -> f64 {
    let count = log_weights.len() as f64;
    let len =
        if count * efficiency > 225.0 { 3.0 * (count / efficiency).sqrt() } else { count / 5.0 } as usize;
    let mut order: Vec<_> = (0..log_weights.len()).collect();
    let by_weight = |a: &usize, b: &usize| log_weights[*a].total_cmp(&log_weights[*b]);
    let (_, &mut below, tail) = order.select_nth_unstable_by(log_weights.len() - len - 1, by_weight);
    tail.sort_unstable_by(by_weight);
    let top = log_weights[tail[len - 1]];
    let cutoff = (log_weights[below] - top).exp();
    let excesses: Vec<_> = tail.iter().map(|&at| (log_weights[at] - top).exp() - cutoff).collect();

    let mut k = f64::NEG_INFINITY;
    // What is left below this is rounding, or the error of a Hessian.
    if 1.0 - cutoff > 1e-6 {
        k = f64::INFINITY;
        if let Some((shape, scale)) = pareto(&excesses) {
            k = shape;
            for (rank, &at) in tail.iter().enumerate() {
                let hazard = -(-(rank as f64 + 0.5) / len as f64).ln_1p();
                let excess = scale * if shape == 0.0 { hazard } else { (shape * hazard).exp_m1() / shape };
                log_weights[at] = top + (cutoff + excess).ln().min(0.0);
            }
        }
    }
    let total = log_sum_exp(log_weights);
    log_weights.iter_mut().for_each(|weight| *weight -= total);
    k
}
