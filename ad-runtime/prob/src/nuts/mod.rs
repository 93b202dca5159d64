//! The no-U-turn sampler of nuts-rs, with a thread for each chain.

mod adapter;
mod chain;
pub(crate) mod eigen;
mod fisher;
pub(crate) mod metric;
pub(crate) mod start;
mod warmup;

use super::choices::Choices;
use super::density::{LogDensity, Runnable, Target};
use super::draws::{Draws, Sampling};
use super::error::{Result, failure, panicked};
use super::layout::Layout;
use indicatif::{ProgressBar, ProgressStyle};
use std::hash::{BuildHasher, RandomState};

const MOST_CHAINS: usize = 1024;
const MOST_DOUBLINGS: usize = 30;

/// The no-U-turn sampler, with a metric that learns the posterior's scales and correlations during warm-up.
///
/// ```
/// # use pullback::{prob::*, probabilistic};
/// #[probabilistic]
/// fn noisy(y: f64) {
///     let x = sample!("x", Normal::new(0.0, 1.0));
///     observe!("y", Normal::new(x, 1.0), y);
/// }
///
/// let draws = Nuts::new().chains(2).seed(1).run(&noisy::log_density(3.0))?;
/// assert!((draws.mean("x") - 1.5).abs() < 0.15);
/// # Ok::<(), ModelError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Nuts {
    chains: usize,
    draws: usize,
    warmup: usize,
    seed: Option<u64>,
    target_accept: Option<f64>,
    max_depth: usize,
    start: Choices,
    uses_pathfinder: bool,
    is_diagonal: bool,
    is_walnuts: bool,
    is_quiet: bool,
}

impl Default for Nuts {
    fn default() -> Self {
        Self {
            chains: 4,
            draws: 1000,
            warmup: 1000,
            seed: None,
            target_accept: None,
            max_depth: 10,
            start: Choices::new(),
            uses_pathfinder: false,
            is_diagonal: false,
            is_walnuts: false,
            is_quiet: false,
        }
    }
}

impl Nuts {
    /// Four chains of 1000 draws, after 1000 of warm-up.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of chains, up to 1024. They run in parallel.
    pub fn chains(self, chains: usize) -> Self {
        Self { chains, ..self }
    }

    /// The number of draws that each chain keeps.
    pub fn draws(self, draws: usize) -> Self {
        Self { draws, ..self }
    }

    /// The number of draws that each chain adapts on and throws away.
    pub fn warmup(self, warmup: usize) -> Self {
        Self { warmup, ..self }
    }

    /// Makes the draws repeatable on one build and processor. A chain's do not depend on how many run.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// The acceptance rate that the step size is tuned for. A higher one can remove divergences. Without this it
    /// is 0.8, and a chain raises it to 0.95 and then 0.99 if its warm-up diverges.
    pub fn target_accept(self, target_accept: f64) -> Self {
        Self { target_accept: Some(target_accept), ..self }
    }

    /// How often a trajectory may double, up to 30: 10.
    pub fn max_depth(self, max_depth: usize) -> Self {
        Self { max_depth, ..self }
    }

    /// Values for every chain to start from. The other choices start at random.
    pub fn start(self, start: Choices) -> Self {
        Self { start, ..self }
    }

    /// Each chain climbs from its start, and begins at a draw of [Pathfinder](crate::public::Optimiser::pathfinder)'s.
    pub fn pathfinder(self) -> Self {
        Self { uses_pathfinder: true, ..self }
    }

    /// A metric that learns only the scales, with plain leapfrog steps.
    pub fn diagonal(self) -> Self {
        Self { is_diagonal: true, ..self }
    }

    /// WALNUTS: a step whose energy error is too large is split into shorter ones. That costs gradients, and follows
    /// a posterior whose scale varies, such as a funnel.
    pub fn walnuts(self) -> Self {
        Self { is_walnuts: true, ..self }
    }

    /// No progress bar, and no warnings on standard error. [`Draws::warnings`] still has them.
    pub fn quiet(self) -> Self {
        Self { is_quiet: true, ..self }
    }

    /// Samples. If a chain fails the others finish, and [`ModelError::draws`](crate::public::ModelError::draws) has their draws.
    pub fn run<A: Clone + Sync, R>(&self, density: &LogDensity<A, R>) -> Result<Draws> {
        let (program, layout) = density.shared(&self.start)?;
        self.run_chains(program, layout)
    }

    fn check(&self, layout: &Layout) -> Result<()> {
        let rules = [
            ((1..=MOST_CHAINS).contains(&self.chains), "`chains` has to be between 1 and 1024"),
            (self.draws > 0 && self.warmup > 0, "`draws` and `warmup` have to be at least 1"),
            (
                self.target_accept.is_none_or(|target| target > 0.0 && target < 1.0),
                "`target_accept` has to be between 0 and 1",
            ),
            ((1..=MOST_DOUBLINGS).contains(&self.max_depth), "`max_depth` has to be between 1 and 30"),
            (!layout.sites.is_empty(), "the model samples nothing"),
        ];
        rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(failure(rule)))
    }

    fn run_chains(&self, program: &(dyn Runnable + Sync), layout: &Layout) -> Result<Draws> {
        self.check(layout)?;
        let seed = self.seed.unwrap_or_else(random_seed);
        let steps = self.chains.saturating_mul(self.warmup.saturating_add(self.draws));
        let bar = if self.is_quiet { ProgressBar::hidden() } else { ProgressBar::new(steps as u64) };
        let style = ProgressStyle::with_template("sampling {wide_bar} {percent}%, {eta} left");
        bar.set_style(style.expect("the template is valid"));

        let outcomes: Vec<_> = std::thread::scope(|scope| {
            let bar = &bar;
            let start = |id| {
                scope.spawn(move || {
                    self.chain(Target { program, layout, counts_jacobians: true }, seed, id, bar)
                })
            };
            let threads: Vec<_> = (0..self.chains).map(start).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|payload| Err(panicked(&*payload))))
                .collect()
        });
        bar.finish_and_clear();

        let mut chains = Vec::new();
        let mut first_failure = None;
        for (id, outcome) in outcomes.into_iter().enumerate() {
            match outcome {
                Ok(chain) => chains.push(chain),
                Err(error) => _ = first_failure.get_or_insert((id, error)),
            }
        }
        let finished = chains.len();
        let sampling =
            Sampling { seed: Some(seed), warmup: self.warmup as u64, max_depth: self.max_depth as u64 };
        let draws = Draws::sampled(layout, chains, Some(sampling));
        if let Some((id, error)) = first_failure {
            let kind = error.kind();
            let all = self.chains;
            let error = error
                .reworded(kind, |why| format!("chain {id} failed, and {finished} of {all} finished: {why}"));
            return Err(error.with_draws((finished > 0).then_some(draws)));
        }
        if !self.is_quiet {
            draws.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
        }
        Ok(draws)
    }
}

pub(crate) fn random_seed() -> u64 {
    RandomState::new().hash_one(())
}
