//! Moves the floats of a value between ranks, once they have shown that they are doing the same thing.

use super::Ranks;
use super::alone::Refusal;
use mpi::collective::{CommunicatorCollectives, Root, SystemOperation};
use mpi::topology::Communicator;
use pullback_runtime::tangent::Flatten;

#[derive(Clone, Copy)]
pub(super) enum Collective {
    AllReduce,
    Broadcast(usize),
    /// The transpose of a broadcast: the sum on this rank, and zero on the others.
    Reduce(usize),
}

/// The kind of code that a collective is called from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Plain,
    Tangent,
    Record,
    Replay,
}

/// Panics on every rank unless they agree. A mismatch would otherwise hang, or add values to derivatives.
fn agree(ranks: &Ranks, collective: Collective, phase: Phase, floats: usize) {
    let (kind, root) = match collective {
        Collective::AllReduce => (0, 0),
        Collective::Broadcast(root) => (1, root),
        Collective::Reduce(root) => (2, root),
    };
    let refusal = if phase == Phase::Plain { Refusal::None } else { Refusal::current() };
    // The greatest complement is the complement of the least, so one reduction gives both extremes.
    let own = [refusal as usize, phase as usize, kind, root, floats].map(|it| [it as u64, !(it as u64)]);
    let mut all = own;
    ranks.communicator.all_reduce_into(own.as_flattened(), all.as_flattened_mut(), SystemOperation::max());
    let [[_, refusal], phases, kinds, roots, [fewest, most]] = all.map(|[most, least]| [!least, most]);

    assert!(
        refusal != Refusal::Jacobian as u64,
        "a Jacobian cannot pass through a collective, since each rank would take other passes; \
         call `jvp` or `vjp` on every rank"
    );
    assert!(
        refusal != Refusal::Provisional as u64,
        "MPI was initialised inside a derivative; initialise it before you call the entry point"
    );
    assert!(
        phases[0] == phases[1],
        "the ranks differ in whether, or in which mode, they differentiate a collective; call the same entry \
         point on each, and choose between values before the collective and not between calls of it"
    );
    assert!(
        kinds[0] == kinds[1] && roots[0] == roots[1],
        "the ranks call different collectives, or name different roots"
    );
    assert!(
        fewest == most,
        "the ranks give a collective between {fewest} and {most} floats; give it one shape"
    );
    assert!(root < ranks.size(), "the root of a broadcast is {root}, but there are {} ranks", ranks.size());
}

pub(super) fn exchange<T: Flatten>(ranks: &Ranks, collective: Collective, phase: Phase, mut value: T) -> T {
    let own = value.to_flat();
    agree(ranks, collective, phase, own.len());
    value.copy_from_flat(&communicate(ranks, collective, own));
    value
}

fn communicate(ranks: &Ranks, collective: Collective, mut own: Vec<f64>) -> Vec<f64> {
    let process = |root: usize| ranks.communicator.process_at_rank(root as mpi::Rank);
    let mut total = vec![0.0; own.len()];
    let sum = SystemOperation::sum();
    match collective {
        // Empty vectors share an address, which MPI takes for aliasing.
        _ if own.is_empty() => {}
        Collective::AllReduce => ranks.communicator.all_reduce_into(&own[..], &mut total[..], sum),
        Collective::Reduce(root) if root == ranks.rank() => {
            process(root).reduce_into_root(&own[..], &mut total[..], sum);
        }
        Collective::Reduce(root) => process(root).reduce_into(&own[..], sum),
        Collective::Broadcast(root) => {
            process(root).broadcast_into(&mut own[..]);
            return own;
        }
    }
    total
}
