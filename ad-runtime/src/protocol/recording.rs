//! A forward sweep that is kept, so that its reverse sweep can run later and more than once.

use super::spread_all;
use crate::simd::fresh_witness;
use crate::tangent::{Directions, One, Tangential, Wide, fitted_seeds};
use crate::tape::{Lease, Tape};

/// Not an `impl Fn`, which would capture the lifetimes of the function's arguments.
pub type Pullback<Seed, Gradients> = Box<dyn Fn(Seed) -> Gradients>;

type Replay<S, G, D> = fn(&mut Tape, Wide<S, D>, &mut Wide<G, D>);

pub struct Recording<S: Tangential, G: Tangential, D: Directions> {
    lease: Lease,
    pub zero_seed: S,
    pub zero_gradients: G,
    replay: Replay<S, G, D>,
}

impl<S: Tangential, G: Tangential, D: Directions> Recording<S, G, D> {
    /// `lease` has to hold all that `replay` reads, since no argument is passed again.
    pub fn new(_: D, lease: Lease, zero_seed: S, zero_gradients: G, replay: Replay<S, G, D>) -> Self {
        Self { lease, zero_seed, zero_gradients, replay }
    }

    /// The gradients for up to `D::WIDTH` seeds. A replay uses its tape up, so each gets a copy.
    pub fn pull_back(&self, seeds: &[S]) -> impl Iterator<Item = G> {
        let mut copy = Lease::default();
        let mut adjoints = spread_all::<_, D>([&self.zero_gradients]);
        self.lease.recorded().into_iter().for_each(|tape| copy.tape().copy_from(tape));
        let _scope = fresh_witness();
        (self.replay)(copy.tape(), spread_all::<_, D>(seeds), &mut adjoints);
        (0..seeds.len()).map(move |at| {
            let mut gradients = self.zero_gradients.clone();
            gradients.gather::<D>(&adjoints, at);
            gradients
        })
    }
}

impl<S: Tangential, G: Tangential> Recording<S, G, One> {
    /// `arrange` puts the gradients as the user expects them.
    pub fn into_pullback<Arranged: 'static>(self, arrange: fn(G) -> Arranged) -> Pullback<S, Arranged> {
        Box::new(move |seed| {
            let [seed] = fitted_seeds(&self.zero_seed, [seed]);
            arrange(self.pull_back(&[seed]).next().expect("each seed has its gradients"))
        })
    }
}
