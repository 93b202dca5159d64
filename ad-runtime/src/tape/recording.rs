//! A forward sweep that is kept, so that its reverse sweep can run later and more than once.

use super::{Lease, Tape};
use crate::tangent::{Shadow, check_shape};

/// Not an `impl Fn`, which would capture the lifetimes of the function's arguments.
pub type Pullback<Seed, Gradients> = Box<dyn Fn(Seed) -> Gradients>;

pub struct Recording<S, G> {
    lease: Lease,
    pub(crate) zero_seed: S,
    pub(crate) zero_gradients: G,
    replay: fn(&mut Tape, S, &mut G),
}

impl<S: Shadow, G: Clone + 'static> Recording<S, G> {
    /// `lease` has to hold all that `replay` reads, since no argument comes again.
    pub fn new(lease: Lease, zero_seed: S, zero_gradients: G, replay: fn(&mut Tape, S, &mut G)) -> Self {
        Self { lease, zero_seed, zero_gradients, replay }
    }

    /// A replay uses its tape up, so each gets a copy.
    pub(crate) fn pull_back(&self, seed: S) -> G {
        let (mut copy, mut gradients) = (Lease::default(), self.zero_gradients.clone());
        copy.0.copy_from(&self.lease.0);
        (self.replay)(&mut copy.0, seed, &mut gradients);
        gradients
    }

    pub fn into_pullback(self) -> Pullback<S, G> {
        Box::new(move |seed| {
            check_shape(&self.zero_seed, &seed, "seed", "result");
            self.pull_back(seed)
        })
    }
}
