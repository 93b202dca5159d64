//! The cheapest way to have values again: store some, and recompute the rest from those.
//!
//! In `(a + b).sin()` the adjoint needs only the sum, so storing it beats storing `a` and `b`. In
//! general this is a minimum vertex cut, found by max-flow. Each value is split in two by an edge
//! that costs its storage, and an edge from the source costs its recomputation.

use super::max_flow::Network;

const INFINITE: u128 = 1 << 100;

pub struct Candidate {
    /// `None` if it must not be stored.
    pub storing: Option<u128>,
    /// The price and the operands, if it can be recomputed.
    pub recomputing: Option<(u128, Vec<usize>)>,
    pub needed: bool,
}

/// For each candidate, whether it is to be stored in case it is wanted.
pub fn cheapest_cut(candidates: &[Candidate]) -> Vec<bool> {
    const SOURCE: usize = 0;
    const SINK: usize = 1;
    let made = |at: usize| 2 * at + 2;
    let had = |at: usize| 2 * at + 3;
    let mut network = Network::new(2 * candidates.len() + 2);
    for (at, candidate) in candidates.iter().enumerate() {
        network.connect(made(at), had(at), candidate.storing.unwrap_or(INFINITE));
        match &candidate.recomputing {
            Some((price, operands)) => {
                network.connect(SOURCE, made(at), *price);
                for &operand in operands {
                    network.connect(had(operand), made(at), INFINITE);
                }
            }
            None => network.connect(SOURCE, made(at), INFINITE),
        }
        if candidate.needed {
            network.connect(had(at), SINK, INFINITE);
        }
    }
    // The source's side of the cut is what it still reaches, which favours recomputing in a tie.
    let reached = network.saturate(SOURCE, SINK);
    (0..candidates.len()).map(|at| reached[made(at)]).collect()
}
