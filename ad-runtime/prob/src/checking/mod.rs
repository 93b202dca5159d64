//! Prediction, pointwise log likelihoods and cross-validation, all from the one model.

mod loo;
pub(crate) mod psis;
mod replay;

pub use loo::{Loo, LooComparison, LooRank};

use super::draws::Draws;
use super::error::{Result, failure};
use super::model::Model;
use rand::Rng;
use replay::replay;

impl<A: Clone, R> Model<A, R> {
    /// `count` draws of every choice, record and observation, with no regard to the observed values.
    ///
    /// A run that is rejected is made again. It fails at any other `factor!` than 0, unless that has an address.
    pub fn predict_prior(&self, count: usize, mut rng: &mut (impl Rng + ?Sized)) -> Result<Draws> {
        if count == 0 {
            return Err(failure("`count` has to be at least 1"));
        }
        replay(&|handler| self.run_under(handler).map(drop), None, count, Some(&mut rng))
    }

    /// For each of `draws`, a new value of every observation, and every record.
    ///
    /// The arguments may be new data, with anything for the observed values. A choice of a new group, which the draws
    /// have only at other indices, is drawn from its distribution and gets a column too.
    ///
    /// ```
    /// # use pullback::{prob::*, probabilistic};
    /// # use pullback::rand::{SeedableRng, rngs::StdRng};
    /// #[probabilistic]
    /// fn line(x: &[f64], y: &[f64]) {
    ///     let slope = sample!("slope", Normal::new(0.0, 10.0));
    ///     for i in 0..x.len() {
    ///         observe!(("y", i), Normal::new(slope * x[i], 0.1), y[i]);
    ///     }
    /// }
    ///
    /// let draws = Nuts::new().chains(1).seed(1).run(&line::log_density(&[1.0, 2.0], &[2.0, 4.0]))?;
    /// let predicted = line::bind(&[3.0], &[f64::NAN]).predict(&draws, &mut StdRng::seed_from_u64(1))?;
    /// assert!((predicted.mean(("y", 0)) - 6.0).abs() < 0.05);
    /// # Ok::<(), ModelError>(())
    /// ```
    pub fn predict(&self, draws: &Draws, mut rng: &mut (impl Rng + ?Sized)) -> Result<Draws> {
        replay(&|handler| self.run_under(handler).map(drop), Some(draws), 0, Some(&mut rng))
    }

    /// For each of `draws`, the log density of every observation. The elements of an `Iid` count separately.
    pub fn log_likelihood(&self, draws: &Draws) -> Result<Draws> {
        replay(&|handler| self.run_under(handler).map(drop), Some(draws), 0, None)
    }

    /// Leave-one-out cross-validation, given draws of this model's posterior. It prints its warnings on standard
    /// error, which [`Loo::new`] does not.
    pub fn loo(&self, draws: &Draws) -> Result<Loo> {
        let loo = Loo::new(&self.log_likelihood(draws)?, draws)?;
        loo.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
        Ok(loo)
    }
}
