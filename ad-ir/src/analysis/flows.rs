//! A graph of where floats go, and what can be reached in it.

use crate::hash::{HashMap, HashSet};
use crate::ir::{Op, OpKind, Origin, Place, Value};
use std::collections::hash_map::Entry;

type Edges = HashMap<Origin, Vec<Origin>>;

#[derive(Default)]
pub(super) struct Flows {
    pub forward: Edges,
    pub backward: Edges,
}

impl Flows {
    pub fn add(&mut self, from: Origin, to: Origin) {
        self.forward.entry(from).or_default().push(to);
        self.backward.entry(to).or_default().push(from);
    }

    /// `starts`, and all that they go into.
    pub fn after(&self, starts: impl IntoIterator<Item = Origin>) -> HashSet<Origin> {
        reach(&[&self.forward], &Vec::from_iter(starts)).into_keys().collect()
    }

    /// `ends`, and all that goes into them.
    pub fn before(&self, ends: impl IntoIterator<Item = Origin>) -> HashSet<Origin> {
        reach(&[&self.backward], &Vec::from_iter(ends)).into_keys().collect()
    }
}

/// Where `op` moves floats, into or out of memory or an aggregate.
pub fn moves(op: &Op) -> Vec<(Origin, Origin)> {
    let var = |place: &Place| Origin::Var(place.root);
    let (from, to) = match op.kind {
        OpKind::Declare | OpKind::Store | OpKind::Insert => (origins(&op.args), vec![var(&op.places[0])]),
        OpKind::Load(_) | OpKind::Remove | OpKind::Unpack(..) => {
            (vec![var(&op.places[0])], origins(&op.results))
        }
        OpKind::Construct(_) => (origins(&op.args), origins(&op.results)),
        _ => return Vec::new(),
    };
    from.iter().flat_map(|&from| to.iter().map(move |&to| (from, to))).collect()
}

/// Each value that `op`, a branch or a loop, passes on, and the value that it becomes.
pub(super) fn joins(op: &Op) -> Vec<(Value, Value)> {
    let mut joins = Vec::new();
    match op.kind {
        OpKind::If => {
            for arm in &op.regions {
                joins.extend(arm.yields.iter().copied().zip(op.results.iter().copied()));
            }
        }
        OpKind::Loop(_) => {
            let body = &op.regions[0];
            for (at, &init) in op.inits().iter().enumerate() {
                let carried = body.params[at + 1];
                joins.extend([
                    (init, carried),
                    (body.yields[at + 1], carried),
                    (carried, op.results[at + 1]),
                ]);
            }
        }
        _ => {}
    }
    joins
}

pub(super) fn origins(values: &[Value]) -> Vec<Origin> {
    values.iter().copied().map(Origin::Value).collect()
}

/// All that `sources` lead to along any of `edges`, each with the first source that does.
pub(super) fn reach(edges: &[&Edges], sources: &[Origin]) -> HashMap<Origin, Origin> {
    let mut reached = HashMap::default();
    let mut pending = Vec::new();
    for &source in sources {
        pending.push(source);
        while let Some(node) = pending.pop() {
            if let Entry::Vacant(entry) = reached.entry(node) {
                entry.insert(source);
                pending.extend(edges.iter().filter_map(|edges| edges.get(&node)).flatten());
            }
        }
    }
    reached
}
