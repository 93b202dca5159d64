//! Quick answers: the mode, Laplace's approximation and Pathfinder.

mod lbfgs;
mod mode;
mod pathfinder;

pub(crate) use pathfinder::pathfinder_start;

use super::checking::psis;
use super::choices::Choices;
use super::density::{LogDensity, Target};
use super::draws::{Chain, Draws};
use super::error::{ErrorKind, ModelError, Result, failure};
use super::linear::{add_scaled, dot, inverse, log_determinant, solve_upper};
use super::nuts::{random_seed, start};
use lbfgs::Place;
use pullback_special::functions::log_sum_exp;
use rand::distr::weighted::WeightedIndex;
use rand::rngs::ChaCha8Rng;
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::StandardNormal;

const HALF_LN_TAU: f64 = 0.918_938_533_204_672_8;
/// The most coordinates for which a Hessian is taken.
const MOST_DENSE: usize = 5000;
/// The fewest proposals from which a Pareto k is estimated.
const LEAST_PROPOSALS: usize = 1000;

/// Finds a mode, or approximates a posterior on the way to one.
///
/// ```
/// # use pullback::{prob::*, probabilistic};
/// #[probabilistic]
/// fn noisy(y: f64) {
///     let x = sample!("x", Normal::new(0.0, 1.0));
///     observe!("y", Normal::new(x, 1.0), y);
/// }
///
/// let density = noisy::log_density(3.0);
/// assert!((Optimiser::new().mode(&density)?.point[0] - 1.5).abs() < 1e-9);
/// assert!((Optimiser::new().seed(1).laplace(&density)?.draws.sd("x") - 0.707).abs() < 0.05);
/// # Ok::<(), ModelError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Optimiser {
    draws: usize,
    paths: usize,
    seed: Option<u64>,
    start: Choices,
    is_quiet: bool,
}

/// A local maximum of a log density.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mode {
    /// The values there.
    pub choices: Choices,
    /// Their unconstrained coordinates.
    pub point: Vec<f64>,
    /// The value of what was maximised.
    pub log_density: f64,
}

/// Draws that stand for a posterior, and how far they can be trusted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Approximation {
    /// As one chain.
    pub draws: Draws,
    /// The shape of the tail of the importance ratios. Above 0.7 the approximation has failed.
    pub pareto_k: f64,
    /// The estimate of the log density of the data, by those ratios.
    pub log_marginal_likelihood: f64,
    /// For Laplace's, the covariance of the unconstrained coordinates, as rows.
    pub covariance: Option<Vec<Vec<f64>>>,
}

impl Approximation {
    /// Reasons to distrust it, a sentence each.
    pub fn warnings(&self) -> Vec<String> {
        let k = self.pareto_k;
        let warning = format!(
            "the approximation is unreliable: its Pareto k is {k:.2}, which is above 0.7; use `Nuts`"
        );
        Vec::from_iter((k > psis::MOST_K).then_some(warning))
    }
}

/// A draw from a normal.
struct Proposed {
    q: Vec<f64>,
    score: f64,
    /// The score less the normal's log density.
    log_weight: f64,
}

impl Proposed {
    /// `q` is the image of the standard normal `z` under a map with this determinant.
    fn new(target: Target, q: Vec<f64>, z: &[f64], log_determinant: f64) -> Result<Self> {
        let score = Some(target.evaluate(&q, &mut q.clone())?).filter(|score| score.is_finite());
        let score = score.unwrap_or(f64::NEG_INFINITY);
        Ok(Self {
            q,
            score,
            log_weight: score + 0.5 * dot(z, z) + z.len() as f64 * HALF_LN_TAU + log_determinant,
        })
    }
}

fn standard_normal(dim: usize, rng: &mut dyn Rng) -> Vec<f64> {
    (0..dim).map(|_| rng.sample(StandardNormal)).collect()
}

impl Default for Optimiser {
    fn default() -> Self {
        Self { draws: 1000, paths: 4, seed: None, start: Choices::new(), is_quiet: false }
    }
}

impl Optimiser {
    /// 1000 draws, and four paths for Pathfinder.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of draws of an approximation.
    pub fn draws(self, draws: usize) -> Self {
        Self { draws, ..self }
    }

    /// The number of starts that Pathfinder climbs from.
    pub fn paths(self, paths: usize) -> Self {
        Self { paths, ..self }
    }

    /// Makes the starts and the draws repeatable on one build and processor.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Values to start from. The other choices start at random.
    pub fn start(self, start: Choices) -> Self {
        Self { start, ..self }
    }

    /// No warnings on standard error. [`Approximation::warnings`] still has them.
    pub fn quiet(self) -> Self {
        Self { is_quiet: true, ..self }
    }

    /// A mode of the joint density of the values themselves, without Jacobians. Under flat priors that is the
    /// maximum likelihood estimate.
    pub fn mode<A: Clone, R>(&self, density: &LogDensity<A, R>) -> Result<Mode> {
        self.mode_of(Target { counts_jacobians: false, ..density.target_near(&self.start)? })
    }

    /// A mode of the density of the unconstrained coordinates, with Jacobians.
    pub fn unconstrained_mode<A: Clone, R>(&self, density: &LogDensity<A, R>) -> Result<Mode> {
        self.mode_of(density.target_near(&self.start)?)
    }

    /// Draws from the normal that has the Hessian of the unconstrained density at its mode. It is an error if that
    /// is not negative definite.
    pub fn laplace<A: Clone, R>(&self, density: &LogDensity<A, R>) -> Result<Approximation> {
        self.laplace_of(density.target_near(&self.start)?)
    }

    /// Draws from the best normal on each of several paths uphill, resampled by their smoothed importance ratios.
    pub fn pathfinder<A: Clone, R>(&self, density: &LogDensity<A, R>) -> Result<Approximation> {
        self.pathfinder_of(density.target_near(&self.start)?)
    }

    fn rng(&self, target: Target) -> Result<ChaCha8Rng> {
        if self.draws == 0 || self.paths == 0 {
            return Err(failure("`draws` and `paths` have to be at least 1"));
        }
        if target.layout.sites.is_empty() {
            return Err(failure("the model samples nothing"));
        }
        Ok(ChaCha8Rng::seed_from_u64(self.seed.unwrap_or_else(random_seed)))
    }

    fn first_place(&self, target: Target, rng: &mut dyn Rng) -> Result<Place> {
        let q = start::climb(target, target.starting_point(&self.start, rng)?)?;
        start::check_effects(target, &q, rng)?;
        Place::at(target, q)?.ok_or_else(|| failure("the start is not finite"))
    }

    fn mode_of(&self, target: Target) -> Result<Mode> {
        let top = mode::summit(target, self.first_place(target, &mut self.rng(target)?)?)?;
        Ok(Mode { choices: target.constrain(&top.q)?, point: top.q, log_density: top.height })
    }

    fn laplace_of(&self, target: Target) -> Result<Approximation> {
        let rng = &mut self.rng(target)?;
        let dim = target.layout.sites.len();
        if dim > MOST_DENSE {
            return Err(failure(format_args!(
                "a Hessian has at most {MOST_DENSE} rows, not {dim}; use `pathfinder`"
            )));
        }
        let top = mode::summit(target, self.first_place(target, rng)?)?;
        let lower = mode::precision_factor(target, &top)?.map_err(|at| {
            let predicate = "is not pinned down at the mode, given the choices before it: the Hessian is not negative \
                             definite, so there is no Laplace approximation";
            ModelError::at(ErrorKind::Inference, target.layout.owner(at), predicate)
        })?;
        let log_volume = -log_determinant(&lower, dim);
        let mut propose = || {
            let z = standard_normal(dim, rng);
            let mut q = z.clone();
            solve_upper(&lower, &mut q);
            add_scaled(&mut q, 1.0, &top.q);
            Proposed::new(target, q, &z, log_volume)
        };
        let mut proposals: Vec<Proposed> = Vec::new();
        let mut possible = Vec::new();
        while proposals.len() < LEAST_PROPOSALS || possible.len() < self.draws {
            if proposals.len() > LEAST_PROPOSALS + 100 * possible.len() {
                return Err(failure("the model rejects nearly every draw of the Laplace approximation"));
            }
            let proposed = propose()?;
            possible.extend(proposed.score.is_finite().then_some(proposals.len()));
            proposals.push(proposed);
        }
        let covariance = inverse(&lower, dim).chunks(dim).map(<[f64]>::to_vec).collect();
        let approximation =
            self.judged(target, &proposals, rng, &mut |_, _| possible[..self.draws].to_vec())?;
        Ok(Approximation { covariance: Some(covariance), ..approximation })
    }

    fn pathfinder_of(&self, target: Target) -> Result<Approximation> {
        let rng = &mut self.rng(target)?;
        let mut proposals = Vec::new();
        for _ in 0..self.paths {
            let start = self.first_place(target, rng)?;
            let Some(normal) = pathfinder::best_normal(target, start, rng)? else { continue };
            for _ in 0..self.draws.max(LEAST_PROPOSALS) {
                proposals.push(pathfinder::propose(
                    target,
                    &normal,
                    &standard_normal(normal.centre.len(), rng),
                )?);
            }
        }
        if !proposals.iter().any(|proposed| proposed.score.is_finite()) {
            return Err(failure("no path found a normal whose draws are possible; give another start"));
        }
        self.judged(target, &proposals, rng, &mut |log_weights, rng| {
            let weights = WeightedIndex::new(log_weights.iter().map(|weight| weight.exp()));
            let weights = weights.expect("the weights sum to 1");
            (0..self.draws).map(|_| rng.sample(&weights)).collect()
        })
    }

    /// `pick` gives the positions of the draws, given the smoothed log weights.
    fn judged(
        &self,
        target: Target,
        proposals: &[Proposed],
        rng: &mut dyn Rng,
        pick: Pick,
    ) -> Result<Approximation> {
        let mut log_weights: Vec<_> = proposals.iter().map(|proposed| proposed.log_weight).collect();
        let log_marginal_likelihood = log_sum_exp(&log_weights) - (proposals.len() as f64).ln();
        let pareto_k = psis::smooth(&mut log_weights, 1.0);
        let mut chain = Chain::default();
        for at in pick(&log_weights, rng) {
            target.expand(&proposals[at].q, &mut chain.values, rng)?;
            chain.scores.push(proposals[at].score);
        }
        let draws = Draws::sampled(target.layout, vec![chain], None);
        let approximation = Approximation { draws, pareto_k, log_marginal_likelihood, covariance: None };
        if !self.is_quiet {
            approximation.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
        }
        Ok(approximation)
    }
}

type Pick<'a> = &'a mut dyn FnMut(&[f64], &mut dyn Rng) -> Vec<usize>;
