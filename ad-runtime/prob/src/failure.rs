//! How a traced run ends after it has failed, without unwinding.
//!
//! A site may be deep in the user's closures, so it cannot return from the model. The run goes on instead,
//! with nothing scored or stored, and each choice gets a *stand-in*: a value that its distribution could have
//! given.

use super::address::Address;
use super::error::{ErrorKind, ModelError, Result};
use super::law::Law;
use super::value::Value;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use std::collections::HashSet;

/// How far a run that might never end is followed, in sites and in calls.
const MOST_SITES: usize = 1 << 20;
const DEEPEST_CALLS: usize = 500;

/// The first error of a run that is still going.
pub(super) struct Failure {
    pub error: ModelError,
    /// Whether the rest is a run that the model could have made anyway, and so ends.
    is_ordinary: bool,
    sites: usize,
    /// How many calls were open when it failed.
    depth: usize,
    visited: HashSet<Address>,
    rng: StdRng,
}

impl Failure {
    pub fn new(error: ModelError, depth: usize) -> Self {
        let is_ordinary = error.kind() == ErrorKind::Impossible;
        Self { error, is_ordinary, sites: 0, depth, visited: HashSet::new(), rng: StdRng::seed_from_u64(0) }
    }

    /// Counts a site inside `depth` calls. An error gives the run up, by unwinding.
    pub fn pass(&mut self, depth: usize) -> Result<()> {
        self.sites += 1;
        let is_far = self.sites > MOST_SITES || depth > self.depth + DEEPEST_CALLS;
        if is_far && !self.is_ordinary { Err(self.error.clone()) } else { Ok(()) }
    }

    /// The first of the `known` values that is possible, since a draw from a vague prior may be wild; or else
    /// a draw; or else any point of the support.
    pub fn stand_in<'a>(
        &mut self,
        law: &dyn Law,
        address: Address,
        known: impl Iterator<Item = &'a Value>,
    ) -> Value {
        // A loop that repeats an address may be waiting for another value.
        let is_first = self.visited.insert(address);
        if law.check().is_ok() {
            let mut scored = known.filter(|_| is_first).filter_map(|value| law.score(value).ok());
            let possible = scored.find_map(|(value, score)| score.is_finite().then_some(value));
            if let Some(value) = possible.or_else(|| law.draw(&mut self.rng)) {
                return value;
            }
        } else {
            self.is_ordinary = false;
        }
        // A count comes out as 0, which is an index of anything, and a flag as either.
        let coordinates: Vec<_> =
            (0..law.shape().freedom()).map(|_| if self.rng.random() { 0.5 } else { 0.0 }).collect();
        law.constrain(&coordinates)
    }
}
