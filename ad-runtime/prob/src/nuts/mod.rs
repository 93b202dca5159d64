//! The no-U-turn sampler of nuts-rs, with a thread for each chain.

mod math;
mod start;

use super::choices::Choices;
use super::density::{LogDensity, Runnable, Target};
use super::draws::{Adaptation, Chain, Draws, Sampling, Transition};
use super::error::{ErrorKind, ModelError, Result};
use super::layout::{Expansion, Layout};
use indicatif::{ProgressBar, ProgressStyle};
use math::AnyScale;
use nuts_rs::{
    Chain as _, CpuLogpFunc, CpuMath, CpuMathError, DiagNutsSettings, HasDims, LogpError, Settings,
};
use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};
use std::cell::Cell;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

/// How many draws a chain makes between two updates of the progress bar.
const DRAWS_PER_UPDATE: usize = 16;
const MOST_CHAINS: usize = 1024;
const MOST_DOUBLINGS: usize = 30;

/// The no-U-turn sampler, with a diagonal mass matrix that it adapts during warm-up.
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
    target_accept: f64,
    max_depth: usize,
    start: Choices,
    is_quiet: bool,
}

impl Default for Nuts {
    fn default() -> Self {
        Self {
            chains: 4,
            draws: 1000,
            warmup: 1000,
            seed: None,
            target_accept: 0.8,
            max_depth: 10,
            start: Choices::new(),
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

    /// The acceptance rate that the step size is tuned for: 0.8. A higher one can remove divergences.
    pub fn target_accept(self, target_accept: f64) -> Self {
        Self { target_accept, ..self }
    }

    /// How often a trajectory may double, up to 30: 10.
    pub fn max_depth(self, max_depth: usize) -> Self {
        Self { max_depth, ..self }
    }

    /// Values for every chain to start from. The other choices start at random.
    pub fn start(self, start: Choices) -> Self {
        Self { start, ..self }
    }

    /// No progress bar, and no warnings on standard error. [`Draws::warnings`] still has them.
    pub fn quiet(self) -> Self {
        Self { is_quiet: true, ..self }
    }

    /// Samples. If a chain fails the others finish, and [`ModelError::draws`] has their draws.
    pub fn run<A: Clone + Sync, R>(&self, density: &LogDensity<A, R>) -> Result<Draws> {
        let (program, layout) = density.shared()?;
        self.run_chains(program, layout)
    }

    fn check(&self, layout: &Layout) -> Result<()> {
        let rules = [
            ((1..=MOST_CHAINS).contains(&self.chains), "`chains` has to be between 1 and 1024"),
            (self.draws > 0 && self.warmup > 0, "`draws` and `warmup` have to be at least 1"),
            (
                self.target_accept > 0.0 && self.target_accept < 1.0,
                "`target_accept` has to be between 0 and 1",
            ),
            ((1..=MOST_DOUBLINGS).contains(&self.max_depth), "`max_depth` has to be between 1 and 30"),
            (!layout.sites.is_empty(), "the model samples nothing"),
        ];
        rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(failure(rule)))
    }

    fn run_chains(&self, program: &(dyn Runnable + Sync), layout: &Layout) -> Result<Draws> {
        self.check(layout)?;
        let seed = self.seed.unwrap_or_else(|| RandomState::new().hash_one(()));
        let steps = self.chains.saturating_mul(self.warmup.saturating_add(self.draws));
        let bar = if self.is_quiet { ProgressBar::hidden() } else { ProgressBar::new(steps as u64) };
        let style = ProgressStyle::with_template("sampling {wide_bar} {percent}%, {eta} left");
        bar.set_style(style.expect("the template is valid"));

        let outcomes: Vec<_> = std::thread::scope(|scope| {
            let bar = &bar;
            let start = |id| scope.spawn(move || self.chain(Target { program, layout }, seed, id, bar));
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
        let draws = Draws::sampled(layout, chains, sampling);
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

    fn chain(&self, target: Target, seed: u64, id: usize, bar: &ProgressBar) -> Result<Chain> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(id as u64);
        let mut settings = DiagNutsSettings {
            num_tune: self.warmup as u64,
            num_draws: self.draws as u64,
            maxdepth: self.max_depth as u64,
            // A clipped gradient is no longer that of the density, once a scale is small. `climb` does its
            // job.
            gradient_clipping: None,
            ..DiagNutsSettings::default()
        };
        settings.adapt_options.mass_matrix_options.store_mass_matrix = true;
        settings.adapt_options.step_size_settings.target_accept = self.target_accept;

        let gradients = Cell::new(0);
        let error = Cell::new(None);
        let gave_up =
            |why| error.take().unwrap_or_else(|| failure(format_args!("the sampler gave up: {why:#}")));
        let start = start::climb(target, target.starting_point(&self.start, &mut rng)?)?;
        start::check_effects(target, &start, &mut rng)?;
        let math = AnyScale(CpuMath::new(Adapter { target, gradients: &gradients, error: &error }));
        let mut sampler = settings.new_chain(id as u64, math, &mut rng).map_err(gave_up)?;
        sampler.set_position(&start).map_err(gave_up)?;

        let mut chain = Chain::default();
        // nuts-rs reports the step size of the next draw. There is at least one draw of warm-up.
        let mut step_size = f64::NAN;
        for draw in 0..self.warmup.saturating_add(self.draws) {
            if (draw + 1) % DRAWS_PER_UPDATE == 0 {
                bar.inc(DRAWS_PER_UPDATE as u64);
            }
            if draw < self.warmup {
                step_size = sampler.draw().map_err(gave_up)?.1.step_size;
                continue;
            }
            let (q, _, stats, progress) = sampler.expanded_draw().map_err(gave_up)?;
            let mut expansion = Expansion::new(target.layout, &q, &mut chain.values);
            target.program.run(&mut expansion)?;
            expansion.finish()?;
            // Despite their name, these are standard deviations. They come with the first draw.
            if let Some(scales) = stats.hamiltonian.transformation.mass_matrix_inv {
                chain.adaptation = Some(Adaptation {
                    step_size: stats.adapt.step_size.step_size_bar,
                    inverse_metric: scales.iter().map(|scale| scale * scale).collect(),
                });
            }
            chain.scores.push(stats.point.logp);
            chain.transitions.push(Transition {
                acceptance: stats.adapt.step_size.mean_tree_accept,
                step_size: std::mem::replace(&mut step_size, progress.step_size),
                depth: stats.depth,
                steps: progress.num_steps,
                // Its own `energy` also counts the determinant of the metric.
                energy: stats.point.kinetic_energy - stats.point.logp,
                diverged: progress.diverging,
                is_cut_short: stats.maxdepth_reached,
            });
        }
        Ok(Chain { gradients: gradients.get(), ..chain })
    }
}

fn failure(message: impl std::fmt::Display) -> ModelError {
    ModelError::new(ErrorKind::Inference, message)
}

fn panicked(payload: &(dyn std::any::Any + Send)) -> ModelError {
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
    failure(format_args!("the model panicked: {}", text.unwrap_or("(no message)")))
}

/// The density as nuts-rs takes it.
struct Adapter<'a> {
    target: Target<'a>,
    gradients: &'a Cell<u64>,
    /// nuts-rs would bury the error that ends a chain, so it is left here.
    error: &'a Cell<Option<ModelError>>,
}

#[derive(Debug)]
struct Stopped;

impl std::fmt::Display for Stopped {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the model failed")
    }
}

impl std::error::Error for Stopped {}

impl LogpError for Stopped {
    fn is_recoverable(&self) -> bool {
        false
    }
}

impl HasDims for Adapter<'_> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::from([("unconstrained_parameter".into(), self.dim() as u64)])
    }
}

impl CpuLogpFunc for Adapter<'_> {
    type LogpError = Stopped;
    type FlowParameters = ();
    type ExpandedVector = Vec<f64>;

    fn dim(&self) -> usize {
        self.target.layout.sites.len()
    }

    /// A value that is not finite ends the trajectory as a divergence.
    fn logp(&mut self, q: &[f64], g: &mut [f64]) -> std::result::Result<f64, Stopped> {
        self.gradients.set(self.gradients.get() + 1);
        self.target.evaluate(q, g).map_err(|error| {
            self.error.set(Some(error));
            Stopped
        })
    }

    fn expand_vector<R: Rng + ?Sized>(
        &mut self,
        _: &mut R,
        _: &[f64],
    ) -> std::result::Result<Vec<f64>, CpuMathError> {
        Ok(Vec::new())
    }
}
