//! Leave-one-out cross-validation by importance sampling (Vehtari, Gelman and Gabry, 2017).

use super::psis;
use crate::address::Address;
use crate::draws::Draws;
use crate::error::{ErrorKind, ModelError, Result, failure};
use pullback_special::functions::log_sum_exp;
use std::fmt;

/// How well a model predicts each observation from the others. It prints as a report.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Loo {
    /// The expected log predictive density, summed over the observations. Higher is better.
    pub elpd: f64,
    /// Its standard error.
    pub se: f64,
    /// The effective number of parameters.
    pub p_loo: f64,
    /// The address of each observation.
    pub addresses: Vec<Address>,
    /// What each adds to `elpd`.
    pub pointwise: Vec<f64>,
    /// The shape of the tail of each one's importance ratios. It is minus infinity where they are all alike.
    pub pareto_k: Vec<f64>,
    /// The shape above which an estimate is unreliable: 0.7, or less with under 2154 draws.
    pub most_k: f64,
}

/// The sum of `terms`, and its standard error.
fn total(terms: &[f64]) -> (f64, f64) {
    let sum: f64 = terms.iter().sum();
    let count = terms.len() as f64;
    let squares: f64 = terms.iter().map(|term| (term - sum / count).powi(2)).sum();
    (sum, (squares * count / (count - 1.0)).sqrt())
}

impl Loo {
    /// From a column of log likelihoods for each observation, and the `posterior` draws that they are of.
    pub fn new(log_likelihood: &Draws, posterior: &Draws) -> Result<Self> {
        let count = log_likelihood.count();
        if count < psis::LEAST_DRAWS || count != posterior.count() || log_likelihood.addresses().is_empty() {
            let least = psis::LEAST_DRAWS;
            return Err(failure(format_args!("LOO needs log likelihoods at each of {least} or more draws")));
        }
        let efficiency = posterior.efficiency();
        let mut pointwise = Vec::new();
        let mut pareto_k = Vec::new();
        let mut fitted = 0.0;
        for (at, address) in log_likelihood.addresses().iter().enumerate() {
            let scores = log_likelihood.column(at).concat();
            if let Some(score) = scores.iter().find(|score| !score.is_finite()) {
                let predicate =
                    format_args!("has the log likelihood {score} at a draw; are the draws of these data?");
                return Err(ModelError::at(ErrorKind::Impossible, address, predicate));
            }
            let mut log_weights: Vec<_> = scores.iter().map(|score| -score).collect();
            pareto_k.push(psis::smooth(&mut log_weights, efficiency));
            log_weights.iter_mut().zip(&scores).for_each(|(weight, score)| *weight += score);
            pointwise.push(log_sum_exp(&log_weights));
            fitted += log_sum_exp(&scores) - (count as f64).ln();
        }
        let (elpd, se) = total(&pointwise);
        let most_k = psis::MOST_K.min(1.0 - (count as f64).log10().recip());
        let addresses = log_likelihood.addresses().to_vec();
        Ok(Self { elpd, se, p_loo: fitted - elpd, addresses, pointwise, pareto_k, most_k })
    }

    /// Reasons to distrust it, a sentence each.
    pub fn warnings(&self) -> Vec<String> {
        let bad = || self.pareto_k.iter().zip(&self.addresses).filter(|(k, _)| **k > self.most_k);
        let warning = |(k, address): (&f64, &Address)| {
            format!(
                "LOO is unreliable: the Pareto k is above {:.2} for {} of {} observations, and {k:.2} for `{address}`",
                self.most_k,
                bad().count(),
                self.pareto_k.len()
            )
        };
        Vec::from_iter(bad().max_by(|a, b| a.0.total_cmp(b.0)).map(warning))
    }

    /// Ranks models of the same observations, which are paired by address.
    pub fn compare(models: &[(&str, &Self)]) -> Result<LooComparison> {
        let mut models = models.to_vec();
        models.sort_by(|a, b| b.1.elpd.total_cmp(&a.1.elpd));
        let &(best_name, best) = models.first().ok_or_else(|| failure("there are no models to compare"))?;
        let theirs: std::collections::HashMap<_, _> = best.addresses.iter().zip(&best.pointwise).collect();
        let rank = |&(name, loo): &(&str, &Self)| {
            let unpaired = |address| {
                let predicate = format_args!("is not observed in both `{best_name}` and `{name}`");
                ModelError::at(ErrorKind::UnknownAddress, address, predicate)
            };
            let difference =
                |(address, own): (_, &f64)| Ok(own - *theirs.get(address).ok_or_else(|| unpaired(address))?);
            let differences =
                loo.addresses.iter().zip(&loo.pointwise).map(difference).collect::<Result<Vec<_>>>()?;
            if differences.len() < best.addresses.len() {
                best.addresses
                    .iter()
                    .find(|address| !loo.addresses.contains(address))
                    .map_or(Ok(()), |missing| Err(unpaired(missing)))?;
            }
            let (elpd_diff, se_diff) = total(&differences);
            Ok(LooRank { name: name.into(), elpd_diff, se_diff, loo: loo.clone() })
        };
        Ok(LooComparison { ranks: models.iter().map(rank).collect::<Result<_>>()? })
    }
}

impl fmt::Display for Loo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { elpd, se, p_loo, .. } = self;
        write!(
            f,
            "elpd_loo {elpd:.1} ± {se:.1}, p_loo {p_loo:.1}, from {} observations",
            self.pointwise.len()
        )?;
        self.warnings().iter().try_for_each(|warning| write!(f, "\nwarning: {warning}"))
    }
}

/// Models by their [`Loo`]. It prints as a table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LooComparison {
    /// The best first.
    pub ranks: Vec<LooRank>,
}

/// One model in a comparison.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LooRank {
    /// As it was given.
    pub name: String,
    /// Its `elpd` less that of the best.
    pub elpd_diff: f64,
    /// The standard error of that.
    pub se_diff: f64,
    /// Its own estimate.
    pub loo: Loo,
}

impl fmt::Display for LooComparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.ranks.iter().map(|rank| rank.name.chars().count()).max().unwrap_or(0);
        write!(f, "{:width$}   elpd_loo        se     p_loo  elpd_diff   se_diff", "")?;
        for LooRank { name, elpd_diff, se_diff, loo: Loo { elpd, se, p_loo, .. } } in &self.ranks {
            write!(f, "\n{name:width$} {elpd:10.1} {se:9.1} {p_loo:9.1} {elpd_diff:10.1} {se_diff:9.1}")?;
        }
        for LooRank { name, loo, .. } in &self.ranks {
            loo.warnings().iter().try_for_each(|warning| write!(f, "\nwarning: for `{name}`, {warning}"))?;
        }
        Ok(())
    }
}
