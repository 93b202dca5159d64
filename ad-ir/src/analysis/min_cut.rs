//! The cheapest way to have values again: store some, and recompute the rest from those.
//!
//! In `(a + b).sin()` the adjoint needs only the sum, so storing it beats storing `a` and `b`. In
//! general this is a minimum vertex cut, found by max-flow. Each value is split in two by an edge
//! that costs its storage, and an edge from the source costs its recomputation.

use petgraph::Direction::{Incoming, Outgoing};
use petgraph::algo::dinics;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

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
    let mut graph = DiGraph::<(), u128>::new();
    (0..2 * candidates.len() + 2).for_each(|_| _ = graph.add_node(()));
    let (source, sink) = (NodeIndex::new(0), NodeIndex::new(1));
    let (made, had) = (|at: usize| NodeIndex::new(2 * at + 2), |at: usize| NodeIndex::new(2 * at + 3));
    for (at, candidate) in candidates.iter().enumerate() {
        graph.add_edge(made(at), had(at), candidate.storing.unwrap_or(INFINITE));
        graph.add_edge(
            source,
            made(at),
            candidate.recomputing.as_ref().map_or(INFINITE, |(price, _)| *price),
        );
        for &operand in candidate.recomputing.iter().flat_map(|(_, operands)| operands) {
            graph.add_edge(had(operand), made(at), INFINITE);
        }
        if candidate.needed {
            graph.add_edge(had(at), sink, INFINITE);
        }
    }
    let (_, flows) = dinics(&graph, source, sink);
    // The source's side of the cut is what it still reaches, which favours recomputing in a tie.
    let (mut reached, mut pending) = (vec![false; graph.node_count()], vec![source]);
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut reached[node.index()], true) {
            let onward =
                graph.edges_directed(node, Outgoing).filter(|edge| flows[edge.id().index()] < *edge.weight());
            let back = graph.edges_directed(node, Incoming).filter(|edge| flows[edge.id().index()] > 0);
            pending.extend(onward.map(|edge| edge.target()).chain(back.map(|edge| edge.source())));
        }
    }
    (0..candidates.len()).map(|at| reached[made(at).index()]).collect()
}
