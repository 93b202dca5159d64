//! Collectives over MPI that `#[autodiff]` code can call.

// Note [Every rank takes part]
//
// A collective's derivative is a collective too, so no rank may skip it, or stand in for it, on the
// strength of what it alone knows. In `all_reduce(x) * weight`, a rank whose weight is zero has a zero
// seed, and yet needs the seeds of the others. So these rules run on zero seeds and tangents, which the
// option `__collective` asks for.
//
// Nor may a seed be provisional. A fused loop may run its calls with the seed 1 and scale what they give, but
// each rank would scale the others' seeds by its own factor. The compiler cannot see what a callee calls, so
// a body with such a loop asks when it starts: once the program has initialised MPI, it runs its two sweeps
// apart.

mod alone;
mod exchange;

pub use alone::Alone;
pub use mpi;

use exchange::{Collective, Phase, exchange};
use mpi::topology::{Communicator, SimpleCommunicator};
use pullback_macros::{Differentiable, autodiff};
use pullback_runtime::tangent::{Differentiable, Tan};
use std::rc::Rc;

/// The processes of an MPI communicator, with collectives that have derivatives in both modes.
///
/// The ranks together are one function, from all their arguments to all their results. So a gradient is that
/// of the *sum* of their results, by this rank's arguments. Every rank has to call the same entry point.
///
/// ```
/// use pullback::{Ranks, autodiff, mpi};
///
/// /// This rank's part of the loss, with the slope of rank 0.
/// #[autodiff(wrt(slope))]
/// fn part(ranks: &Ranks, slope: f64, shard: &[f64]) -> f64 {
///     let slope = ranks.broadcast(0, slope);
///     shard.iter().map(|y| (y - slope).powi(2)).sum()
/// }
///
/// let universe = mpi::initialize().unwrap();
/// let ranks = Ranks::new(universe.world());
/// let (own, gradient) = part::value_and_grad(&ranks, 0.0, &[1.0, 2.0]);
/// let (loss, size) = (ranks.all_reduce(own), ranks.size() as f64);
/// assert_eq!((loss, ranks.broadcast(0, gradient)), (5.0 * size, -6.0 * size));
/// ```
#[derive(Clone, Differentiable)]
#[autodiff(crate = crate)]
pub struct Ranks {
    /// Shared, since the tape keeps a copy.
    #[autodiff(skip)]
    communicator: Rc<SimpleCommunicator>,
}

impl Ranks {
    /// The ranks of `communicator`, such as `universe.world()`.
    pub fn new(communicator: SimpleCommunicator) -> Self {
        Self { communicator: Rc::new(communicator) }
    }

    /// The number of this process, from 0.
    pub fn rank(&self) -> usize {
        self.communicator.rank() as usize
    }

    /// The number of processes.
    pub fn size(&self) -> usize {
        self.communicator.size() as usize
    }
}

#[autodiff(crate = crate, __only(), wrt(value))]
impl Ranks {
    /// The sum over the ranks of each float in `value`. Its integers and skipped fields stay this rank's own.
    ///
    /// # Panics
    ///
    /// On every rank, if they differ in the collective, in the number of floats, or in whether `value` is
    /// differentiated.
    #[autodiff(vjp = all_reduce_vjp, jvp = all_reduce_jvp, __collective = all_reduce_record)]
    pub fn all_reduce<T: Differentiable + Clone + 'static>(&self, value: T) -> T {
        exchange(self, Collective::AllReduce, Phase::Plain, value)
    }

    /// `value` with the floats of the rank `root`. The other ranks give only its shape, and get no gradient.
    ///
    /// # Panics
    ///
    /// As [`all_reduce`](Self::all_reduce) does, and if there is no such rank.
    #[autodiff(vjp = broadcast_vjp, jvp = broadcast_jvp, __collective = broadcast_record)]
    pub fn broadcast<T: Differentiable + Clone + 'static>(&self, root: usize, value: T) -> T {
        exchange(self, Collective::Broadcast(root), Phase::Plain, value)
    }
}

fn all_reduce_record<T: Differentiable>(ranks: &Ranks, value: T) -> T {
    exchange(ranks, Collective::AllReduce, Phase::Record, value)
}

fn all_reduce_vjp<T: Differentiable>(ranks: &Ranks, _: T, _: &T, seed: Tan<T>) -> Tan<T> {
    exchange(ranks, Collective::AllReduce, Phase::Replay, seed)
}

fn all_reduce_jvp<T: Differentiable>(ranks: &Ranks, value: T, tangent: Tan<T>) -> (T, Tan<T>) {
    exchange(ranks, Collective::AllReduce, Phase::Tangent, (value, tangent))
}

fn broadcast_record<T: Differentiable>(ranks: &Ranks, root: usize, value: T) -> T {
    exchange(ranks, Collective::Broadcast(root), Phase::Record, value)
}

fn broadcast_vjp<T: Differentiable>(ranks: &Ranks, root: usize, _: T, _: &T, seed: Tan<T>) -> Tan<T> {
    exchange(ranks, Collective::Reduce(root), Phase::Replay, seed)
}

fn broadcast_jvp<T: Differentiable>(ranks: &Ranks, root: usize, value: T, tangent: Tan<T>) -> (T, Tan<T>) {
    exchange(ranks, Collective::Broadcast(root), Phase::Tangent, (value, tangent))
}
