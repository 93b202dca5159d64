//! The table that describes draws.

use super::diagnostics::*;
use crate::address::{Address, ToAddress};
use std::fmt;

const MOST_R_HAT: f64 = 1.01;
const LEAST_SIZE_PER_CHAIN: f64 = 100.0;

/// What is known of one column. Everything is NaN if a draw is. The diagnostics are also NaN for fewer than
/// 4 draws, for infinite ones, and for draws that are all the same.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Statistics {
    /// The mean.
    pub mean: f64,
    /// The standard deviation.
    pub sd: f64,
    /// The 5% quantile.
    pub q5: f64,
    /// The median.
    pub median: f64,
    /// The 95% quantile.
    pub q95: f64,
    /// The Monte Carlo standard error of the mean.
    pub mcse_mean: f64,
    /// That of the standard deviation.
    pub mcse_sd: f64,
    /// The effective sample size of the ranks.
    pub ess_bulk: f64,
    /// The smaller effective sample size of the two outer quantiles.
    pub ess_tail: f64,
    /// The larger rank-normalised split R-hat of the draws and of their distances from the median.
    pub r_hat: f64,
}

impl Statistics {
    pub(super) fn of(chains: &Chains) -> Self {
        let all = sorted(chains);
        let [q5, median, q95] = [0.05, 0.5, 0.95].map(|probability| quantile(&all, probability));
        let (centre, sd) = moments(&chains.concat());
        let mut diagnostics = [f64::NAN; 5];
        if chains[0].len() >= 4 && sd.is_finite() {
            let unit = unit(&all);
            let halves = split(chains);
            let ranks = rank_normalised(&halves);
            let squares = mapped(chains, |x| (x / unit - centre / unit).powi(2));
            let spread = mean(&squares.concat());
            let scatter = mean(&mapped(&squares, |square| (square - spread) * (square - spread)).concat());
            let below = |limit: f64| effective_size(&mapped(&halves, |x| f64::from(x <= limit)));
            diagnostics = [
                sd / effective_size(&mapped(&halves, |x| x / unit)).sqrt(),
                0.5 * unit * (scatter / effective_size(&split(&squares)) / spread).sqrt(),
                effective_size(&ranks),
                below(q5).min(below(q95)),
                r_hat(&ranks).max(r_hat(&rank_normalised(&mapped(&halves, |x| (x - median).abs())))),
            ];
        }
        let [mcse_mean, mcse_sd, ess_bulk, ess_tail, r_hat] = diagnostics;
        Self { mean: centre, sd, q5, median, q95, mcse_mean, mcse_sd, ess_bulk, ess_tail, r_hat }
    }
}

/// The statistics of every column of some draws.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary(pub(super) Vec<(Address, Statistics)>);

impl Summary {
    /// The statistics at `address`.
    pub fn get(&self, address: impl ToAddress) -> Option<&Statistics> {
        let address = Address::new(address);
        self.iter().find_map(|(own, statistics)| (*own == address).then_some(statistics))
    }

    /// Every row.
    pub fn iter(&self) -> impl Iterator<Item = (&Address, &Statistics)> {
        self.0.iter().map(|(address, statistics)| (address, statistics))
    }

    /// The worst column by each measure, if it is bad.
    pub(super) fn warnings(&self, chains: usize) -> impl Iterator<Item = String> {
        let worst = |badness: fn(&Statistics) -> f64, limit: f64| {
            let bad = self
                .iter()
                .map(|(address, row)| (badness(row), address))
                .filter(|(badness, _)| *badness > limit);
            let (count, worst) = bad.fold((0, None), |(count, worst): (_, Option<(f64, _)>), next| {
                (count + 1, worst.filter(|worst| worst.0 >= next.0).or(Some(next)))
            });
            worst.map(|(badness, address)| (count, badness.abs(), address))
        };
        let least = LEAST_SIZE_PER_CHAIN * chains as f64;
        let apart = worst(|row| row.r_hat, MOST_R_HAT).map(|(count, r_hat, address)| {
            format!(
                "the chains have not mixed: R-hat is above {MOST_R_HAT} in {count} of {} columns, and \
                 {r_hat:.3} for \
                 `{address}`",
                self.0.len()
            )
        });
        let few = worst(|row| -row.ess_bulk.min(row.ess_tail), -least).map(|(count, size, address)| {
            format!(
                "the effective sample size is below {least} in {count} of {} columns, and {size:.0} for \
                 `{address}`; \
                 take more draws",
                self.0.len()
            )
        });
        apart.into_iter().chain(few)
    }
}

/// `x` to the decimal place that gives `scale` three digits.
pub(super) fn rounded(x: f64, scale: f64) -> String {
    let scale = [scale, x.abs()].into_iter().find(|scale| scale.is_normal()).unwrap_or(1.0);
    let place = scale.log10().floor();
    if (-6.0..8.0).contains(&place) && x.abs() < 1e12 {
        return format!("{x:.*}", (2.0 - place).max(0.0) as usize);
    }
    if !x.is_finite() {
        return x.to_string();
    }
    format!("{x:.*e}", (x.abs().log10().floor() - place + 2.0).clamp(1.0, 16.0) as usize)
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heading =
            ["", "mean", "sd", "5%", "50%", "95%", "mcse_mean", "mcse_sd", "ess_bulk", "ess_tail", "r_hat"];
        let row = |(address, row): (&Address, &Statistics)| {
            let estimates = [row.mean, row.sd, row.q5, row.median, row.q95].map(|x| rounded(x, row.sd));
            let errors = [row.mcse_mean, row.mcse_sd].map(|x| rounded(x, 10.0 * x));
            let diagnostics =
                [format!("{:.0}", row.ess_bulk), format!("{:.0}", row.ess_tail), format!("{:.3}", row.r_hat)];
            [&[address.to_string()][..], &estimates, &errors, &diagnostics].concat()
        };
        let rows: Vec<_> =
            [heading.map(String::from).to_vec()].into_iter().chain(self.iter().map(row)).collect();
        let width = |at: usize| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0);
        let widths: Vec<_> = (0..heading.len()).map(width).collect();
        for (at, row) in rows.iter().enumerate() {
            write!(f, "{}{:<2$}", if at == 0 { "" } else { "\n" }, row[0], widths[0])?;
            row.iter().zip(&widths).skip(1).try_for_each(|(cell, width)| write!(f, "  {cell:>width$}"))?;
        }
        Ok(())
    }
}
