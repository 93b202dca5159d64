//! The draws of several chains, and what is made of them.

mod columns;
mod csv;
mod diagnostics;
#[cfg(feature = "nuts")]
mod figures;
mod plot;
mod read;
mod summary;

pub use summary::{Statistics, Summary};

use super::address::{Address, ToAddress};
use super::error::{ErrorKind, ModelError, Result};
use super::layout::element;
use super::trace::{Role, Trace, entries};
use diagnostics::is_constant;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

/// Chains of equal length, with a column for each number that was sampled or recorded.
///
/// An element of a vector at `"beta"` has the address `("beta", k)`.
///
/// ```
/// # use pullback::{prob::*, probabilistic};
/// # use pullback::rand::{SeedableRng, rngs::StdRng};
/// # let mut rng = StdRng::seed_from_u64(1);
/// #[probabilistic]
/// fn noisy(y: f64) {
///     let x = sample!("x", Normal::new(0.0, 1.0));
///     observe!("y", Normal::new(x, 1.0), y);
/// }
///
/// let prior: Vec<_> = (0..400).map(|_| noisy::simulate(3.0, &mut rng)).collect::<Result<_, _>>()?;
/// let draws = Draws::from_traces(&[&prior[..200], &prior[200..]])?;
/// assert!((draws.sd("x") - 1.0).abs() < 0.15);
/// assert!(draws.summary().get("x").is_some_and(|x| x.r_hat < 1.05));
/// assert!(draws.plot(&Selection::all())?.contains("<svg"));
/// # Ok::<(), ModelError>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct Draws {
    addresses: Vec<Address>,
    columns: HashMap<Address, usize>,
    /// Whether each column is known to be sampled, and so should move.
    is_sampled: Vec<bool>,
    chains: Vec<Chain>,
    sampling: Option<Sampling>,
}

/// The settings of a run of NUTS.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Sampling {
    pub seed: Option<u64>,
    pub warmup: u64,
    pub max_depth: u64,
}

/// What the warm-up of a chain arrived at.
#[derive(Clone, PartialEq)]
pub(super) struct Adaptation {
    /// Each draw takes one within a tenth of this.
    pub step_size: f64,
    pub inverse_metric: Vec<f64>,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Chain {
    /// A row for each draw.
    pub values: Vec<f64>,
    /// The log density of each draw.
    pub scores: Vec<f64>,
    /// Empty unless the chain is from NUTS.
    pub transitions: Vec<Transition>,
    pub adaptation: Option<Adaptation>,
    pub gradients: u64,
}

/// How NUTS came to a draw.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Transition {
    pub acceptance: f64,
    pub step_size: f64,
    pub depth: u64,
    pub steps: u64,
    pub energy: f64,
    pub diverged: bool,
    pub is_cut_short: bool,
}

impl Draws {
    fn of(
        addresses: Vec<Address>,
        is_sampled: Vec<bool>,
        chains: Vec<Chain>,
        sampling: Option<Sampling>,
    ) -> Self {
        Self {
            columns: addresses.iter().cloned().zip(0..).collect(),
            addresses,
            is_sampled,
            chains,
            sampling,
        }
    }

    /// The draws in chains of traces. It keeps the sampled and recorded numbers that every trace has.
    pub fn from_traces<T: Trace>(chains: &[impl AsRef<[T]>]) -> Result<Self> {
        let len = chains.first().map_or(0, |chain| chain.as_ref().len());
        if len == 0 || chains.iter().any(|chain| chain.as_ref().len() != len) {
            return Err(ModelError::new(
                ErrorKind::Inference,
                "draws need chains of one length, and not empty",
            ));
        }
        let mut columns = BTreeMap::<Address, Vec<f64>>::new();
        let mut recorded = HashSet::new();
        for trace in chains.iter().flat_map(AsRef::as_ref) {
            let mut row = HashMap::new();
            for (address, choice) in entries(trace).iter().filter(|(_, choice)| choice.role != Role::Observed)
            {
                let mut clash = None;
                choice.value.each_number(&mut Vec::new(), &mut |path, number| {
                    recorded.extend((choice.role == Role::Recorded).then(|| element(address, path)));
                    clash = clash
                        .take()
                        .or(row.insert(element(address, path), number).map(|_| element(address, path)));
                });
                clash.map_or(Ok(()), |address| Err(super::run::repeated(&address)))?;
            }
            row.into_iter().for_each(|(address, number)| columns.entry(address).or_default().push(number));
        }
        columns.retain(|_, column| column.len() == len * chains.len());
        let chain = |(id, traces): (usize, &[T])| Chain {
            values: (id * len..(id + 1) * len)
                .flat_map(|at| columns.values().map(move |column| column[at]))
                .collect(),
            scores: traces.iter().map(T::score).collect(),
            ..Chain::default()
        };
        let chains = chains.iter().map(AsRef::as_ref).enumerate().map(chain).collect();
        let is_sampled = columns.keys().map(|address| !recorded.contains(address)).collect();
        Ok(Self::of(columns.into_keys().collect(), is_sampled, chains, None))
    }

    /// The address of each column.
    pub fn addresses(&self) -> &[Address] {
        &self.addresses
    }

    /// The draws at `address`, chain by chain.
    pub fn get(&self, address: impl ToAddress) -> Result<Vec<Vec<f64>>> {
        let address = Address::new(address);
        let unknown = || ModelError::unknown(&address, "asked for", self.addresses.iter());
        self.columns.get(&address).map(|&at| self.column(at)).ok_or_else(unknown)
    }

    pub(super) fn column(&self, at: usize) -> Vec<Vec<f64>> {
        let of_chain =
            |chain: &Chain| chain.values[at..].iter().step_by(self.addresses.len()).copied().collect();
        self.chains.iter().map(of_chain).collect()
    }

    #[track_caller]
    fn pooled(&self, address: impl ToAddress) -> Vec<f64> {
        match self.get(address) {
            Ok(chains) => chains.concat(),
            Err(error) => panic!("{error}"),
        }
    }

    /// The mean at `address`.
    ///
    /// # Panics
    ///
    /// If there is no such column.
    #[track_caller]
    pub fn mean(&self, address: impl ToAddress) -> f64 {
        diagnostics::moments(&self.pooled(address)).0
    }

    /// The standard deviation at `address`.
    ///
    /// # Panics
    ///
    /// If there is no such column.
    #[track_caller]
    pub fn sd(&self, address: impl ToAddress) -> f64 {
        diagnostics::moments(&self.pooled(address)).1
    }

    /// The statistics of every column. It prints as a table.
    pub fn summary(&self) -> Summary {
        Summary(
            self.addresses.iter().cloned().zip((0..).map(|at| Statistics::of(&self.column(at)))).collect(),
        )
    }

    fn transitions(&self) -> impl Iterator<Item = &Transition> {
        self.chains.iter().flat_map(|chain| &chain.transitions)
    }

    /// The number of draws whose trajectories diverged.
    pub fn divergences(&self) -> usize {
        self.transitions().filter(|transition| transition.diverged).count()
    }

    /// The number of gradients that the sampler took, warm-up included.
    pub fn gradient_count(&self) -> u64 {
        self.chains.iter().map(|chain| chain.gradients).sum()
    }

    /// Reasons to distrust the draws, a sentence each: divergences, signs of poor mixing, and draws that
    /// never moved or are not finite.
    pub fn warnings(&self) -> Vec<String> {
        let total = self.transitions().count();
        let divergences = self.divergences();
        let cut_short = self.transitions().filter(|transition| transition.is_cut_short).count();
        let mut warnings = Vec::new();
        if divergences > 0 {
            warnings.push(format!(
                "{divergences} of {total} draws diverged, so estimates may be biased; raise \
                 `target_accept`, or \
                 reparametrise the model"
            ));
        }
        if cut_short > 0 {
            warnings.push(format!("{cut_short} of {total} trajectories were cut short; raise `max_depth`"));
        }
        warnings.extend(self.summary().warnings(self.chains.len()));
        let is_stuck =
            |at: usize, draws: &[f64]| self.is_sampled[at] && draws.len() > 1 && is_constant(draws);
        warnings.extend(self.flagged(is_stuck).map(|columns| {
            format!(
                "the draws never moved in {columns}; unless that choice is constrained, the chains are stuck"
            )
        }));
        warnings.extend(
            self.flagged(|_, draws| !draws.iter().all(|x| x.is_finite())).map(|columns| {
                format!("some draws are NaN or infinite in {columns}, which has no diagnostics")
            }),
        );
        warnings
    }

    /// How many columns are `bad`, and the first of them, as part of a sentence.
    fn flagged(&self, bad: impl Fn(usize, &[f64]) -> bool) -> Option<String> {
        let all = self.addresses.len();
        let mut found = (0..all).filter(|&at| bad(at, &self.column(at).concat()));
        let first = &self.addresses[found.next()?];
        Some(format!("{} of {all} columns, such as `{first}`", 1 + found.count()))
    }
}

#[cfg(feature = "nuts")]
impl Draws {
    pub(super) fn sampled(
        layout: &super::layout::Layout,
        chains: Vec<Chain>,
        sampling: Option<Sampling>,
    ) -> Self {
        Self::of(layout.columns.clone(), layout.is_sampled.clone(), chains, sampling)
    }

    /// Numbers that follow from other draws.
    pub(super) fn derived(addresses: Vec<Address>, chains: Vec<Chain>) -> Self {
        let is_sampled = vec![false; addresses.len()];
        Self::of(addresses, is_sampled, chains, None)
    }

    /// The number of draws in all chains.
    pub(super) fn count(&self) -> usize {
        self.chains.iter().map(|chain| chain.scores.len()).sum()
    }

    pub(super) fn position(&self, address: &Address) -> Option<usize> {
        self.columns.get(address).copied()
    }

    /// For each chain, the numbers and the score of each draw.
    pub(super) fn rows(&self) -> Vec<Vec<(&[f64], f64)>> {
        let width = self.addresses.len();
        let of_chain = |chain: usize| {
            let Chain { values, scores, .. } = &self.chains[chain];
            scores.iter().enumerate().map(|(at, &score)| (&values[at * width..][..width], score)).collect()
        };
        (0..self.chains.len()).map(of_chain).collect()
    }

    /// The mean share of the draws that is effective for a column's mean, or 1 for a single chain, as in ArviZ.
    pub(super) fn efficiency(&self) -> f64 {
        if self.chains.len() == 1 || self.chains[0].scores.len() < 4 {
            return 1.0;
        }
        let size = |at: usize| diagnostics::effective_size(&diagnostics::split(&self.column(at)));
        let sizes: Vec<_> = (0..self.addresses.len()).map(size).filter(|size| size.is_finite()).collect();
        if sizes.is_empty() { 1.0 } else { diagnostics::mean(&sizes) / self.count() as f64 }
    }
}

impl fmt::Debug for Draws {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let draws = self.chains.first().map_or(0, |chain| chain.scores.len());
        let mut fields = f.debug_struct("Draws");
        fields
            .field("chains", &self.chains.len())
            .field("draws", &draws)
            .field("addresses", &self.addresses)
            .finish()
    }
}
