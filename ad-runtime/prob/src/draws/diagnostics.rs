//! The estimators of Vehtari, Gelman, Simpson, Carpenter and Bürkner, "Rank-normalization, folding, and
//! localization" (2021). Each takes chains of equal length.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

pub type Chains = [Vec<f64>];

pub fn is_constant(x: &[f64]) -> bool {
    x.iter().all(|&other| other == x[0])
}

/// A second pass takes out the rounding of the first, so that the mean of a constant is that constant.
pub fn mean(x: &[f64]) -> f64 {
    let around = |centre: f64| centre + x.iter().map(|x| x - centre).sum::<f64>() / x.len() as f64;
    let rough = around(0.0);
    if rough.is_finite() { around(rough) } else { rough }
}

/// A power of two near the largest of `x`. Dividing by it keeps their squares in range.
pub fn unit(x: &[f64]) -> f64 {
    const EXPONENT: u64 = 0x7ff << 52;
    let largest =
        x.iter().filter(|x| x.is_finite()).fold(f64::MIN_POSITIVE, |largest, x| largest.max(x.abs()));
    f64::from_bits(largest.to_bits() & EXPONENT)
}

/// The mean and the standard deviation, at any magnitude.
pub fn moments(x: &[f64]) -> (f64, f64) {
    let unit = unit(x);
    let scaled: Vec<_> = x.iter().map(|x| x / unit).collect();
    (unit * mean(&scaled), unit * variance(&scaled).sqrt())
}

/// The unbiased estimate.
pub fn variance(x: &[f64]) -> f64 {
    let centre = mean(x);
    x.iter().map(|x| (x - centre) * (x - centre)).sum::<f64>() / (x.len() as f64 - 1.0)
}

pub fn sorted(chains: &Chains) -> Vec<f64> {
    let mut all = chains.concat();
    all.sort_unstable_by(f64::total_cmp);
    all
}

/// Interpolates between order statistics. It is NaN if a draw is.
pub fn quantile(sorted: &[f64], probability: f64) -> f64 {
    // A NaN is sorted to one end or the other, by its sign.
    if sorted[0].is_nan() || sorted[sorted.len() - 1].is_nan() {
        return f64::NAN;
    }
    let position = probability * (sorted.len() - 1) as f64;
    let below = sorted[position.floor() as usize];
    let above = sorted[position.ceil() as usize];
    if below == above { below } else { (1.0 - position.fract()) * below + position.fract() * above }
}

pub fn mapped(chains: &Chains, map: impl Fn(f64) -> f64) -> Vec<Vec<f64>> {
    chains.iter().map(|chain| chain.iter().map(|&x| map(x)).collect()).collect()
}

/// Both halves of each chain, so that a trend shows as disagreement.
pub fn split(chains: &Chains) -> Vec<Vec<f64>> {
    let half = chains[0].len() / 2;
    chains.iter().flat_map(|chain| [chain[..half].to_vec(), chain[chain.len() - half..].to_vec()]).collect()
}

/// Newton's method on the logarithm of the tail, which is concave, so it converges from any start.
fn normal_quantile(probability: f64) -> f64 {
    let target = probability.min(1.0 - probability).ln();
    let mut z = (-2.0 * target - 4.0_f64.ln()).max(0.0).sqrt();
    loop {
        let tail = 0.5 * libm::erfc(z * FRAC_1_SQRT_2);
        let step = (tail.ln() - target) * tail * TAU.sqrt() * (0.5 * z * z).exp();
        z += step;
        if step.abs() < 1e-7 {
            return z.copysign(probability - 0.5);
        }
    }
}

/// Replaces each draw by what `score` makes of its rank from 1. Ties share their mean rank.
fn by_rank(chains: &Chains, score: &dyn Fn(f64) -> f64) -> Vec<Vec<f64>> {
    let mut order: Vec<_> = chains.iter().flatten().copied().zip(0..).collect::<Vec<(f64, usize)>>();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut scores = vec![0.0; order.len()];
    let mut below = 0.0;
    for ties in order.chunk_by(|a, b| a.0 == b.0) {
        let score = score(below + 0.5 * (ties.len() + 1) as f64);
        ties.iter().for_each(|&(_, at)| scores[at] = score);
        below += ties.len() as f64;
    }
    scores.chunks(chains[0].len()).map(<[f64]>::to_vec).collect()
}

#[cfg(feature = "nuts")]
pub fn ranks(chains: &Chains) -> Vec<Vec<f64>> {
    by_rank(chains, &|rank| rank)
}

/// Replaces each draw by the normal quantile of its rank.
pub fn rank_normalised(chains: &Chains) -> Vec<Vec<f64>> {
    let count = (chains.len() * chains[0].len()) as f64;
    by_rank(chains, &|rank| normal_quantile((rank - 0.375) / (count + 0.25)))
}

/// The mean variance within chains, and the estimate of the whole variance that adds their differences.
fn variances(chains: &Chains) -> (f64, f64) {
    let over_chains =
        |statistic: fn(&[f64]) -> f64| chains.iter().map(|chain| statistic(chain)).collect::<Vec<_>>();
    let within = mean(&over_chains(variance));
    let len = chains[0].len() as f64;
    (within, within * (len - 1.0) / len + variance(&over_chains(mean)))
}

pub fn r_hat(halves: &Chains) -> f64 {
    let (within, whole) = variances(halves);
    (whole / within).sqrt()
}

/// The discrete Fourier transform, in place, given the first half of the roots of unity of its order.
fn fourier(x: &mut [(f64, f64)], roots: &[(f64, f64)]) {
    let len = x.len();
    let bits = x.len().ilog2();
    for at in 0..len {
        let mirror = at.reverse_bits() >> (usize::BITS - bits);
        if at < mirror {
            x.swap(at, mirror);
        }
    }
    for half in (0..bits).map(|level| 1 << level) {
        for block in x.chunks_exact_mut(2 * half) {
            let (evens, odds) = block.split_at_mut(half);
            for ((even, odd), (sin, cos)) in
                evens.iter_mut().zip(odds).zip(roots.iter().step_by(len / 2 / half))
            {
                let turned = (odd.0 * cos + odd.1 * sin, odd.1 * cos - odd.0 * sin);
                (*even, *odd) =
                    ((even.0 + turned.0, even.1 + turned.1), (even.0 - turned.0, even.1 - turned.1));
            }
        }
    }
}

/// The autocovariance at each lag, averaged over chains: the transform of their mean power spectrum.
fn autocovariance(chains: &Chains) -> Vec<f64> {
    let len = chains[0].len();
    let size = (2 * chains[0].len()).next_power_of_two();
    let roots: Vec<_> = (0..size / 2).map(|at| (TAU * at as f64 / size as f64).sin_cos()).collect();
    let mut power = vec![(0.0, 0.0); size];
    for chain in chains {
        let centre = mean(chain);
        let mut spectrum: Vec<_> = chain.iter().map(|x| (x - centre, 0.0)).collect();
        spectrum.resize(size, (0.0, 0.0));
        fourier(&mut spectrum, &roots);
        power.iter_mut().zip(spectrum).for_each(|(sum, (re, im))| sum.0 += re * re + im * im);
    }
    fourier(&mut power, &roots);
    power[..len].iter().map(|(sum, _)| sum / size as f64 / (len * chains.len()) as f64).collect()
}

/// Sums autocorrelations in pairs while those stay positive, and lets no pair exceed the one before (Geyer).
///
/// It is NaN for a constant, which may as well be a stuck chain as a certainty.
pub fn effective_size(halves: &Chains) -> f64 {
    let len = halves[0].len();
    let (within, whole) = variances(halves);
    let total = (len * halves.len()) as f64;
    if is_constant(&halves.concat()) {
        return f64::NAN;
    }
    let covariances = autocovariance(halves);
    let correlation = |lag: usize| if lag == 0 { 1.0 } else { 1.0 - (within - covariances[lag]) / whole };
    let pair = |lag: usize| correlation(lag) + correlation(lag + 1);
    let mut lag = 0;
    let mut sum = 0.0;
    let mut ceiling = f64::INFINITY;
    while lag + 4 < len && pair(lag) > 0.0 {
        ceiling = ceiling.min(pair(lag));
        sum += ceiling;
        lag += 2;
    }
    // The next even lag counts once, which steadies the estimate for antithetic chains.
    let last = if pair(lag) >= 0.0 { correlation(lag) } else { correlation(lag).max(0.0) };
    total / (2.0 * sum - 1.0 + last).max(total.log10().recip())
}
