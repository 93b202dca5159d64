//! The moves out of a deferred variable after which nothing reads it.
//!
//! Any other move has to leave a `Copy` value in place. rustc makes that choice by the type, which it may not
//! have inferred yet.

use crate::hash::{HashMap, HashSet};
use crate::ir::{Function, OpKind, Read, Region, Storage, Value, Var};

/// The results of those moves.
pub fn last_moves(function: &Function) -> HashSet<Value> {
    let mut search = Search { function, declared_at: HashMap::default(), latest: HashMap::default() };
    search.region(&function.body, 0);
    search.latest.into_values().collect()
}

struct Search<'a> {
    function: &'a Function,
    /// The number of regions around each declaration that may run again.
    declared_at: HashMap<Var, usize>,
    latest: HashMap<Var, Value>,
}

impl Search<'_> {
    fn region(&mut self, region: &Region, depth: usize) {
        // An empty variable can be retired too.
        for op in region.ops.iter().filter(|op| !matches!(op.kind, OpKind::Retire(_))) {
            for var in op.places.iter().map(|place| place.root) {
                self.latest.remove(&var);
                match op.kind {
                    OpKind::Declare if matches!(self.function.vars[var].storage, Storage::Deferred) => {
                        self.declared_at.insert(var, depth);
                    }
                    OpKind::Load(Read::Move) if self.declared_at.get(&var) == Some(&depth) => {
                        self.latest.insert(var, op.results[0]);
                    }
                    _ => {}
                }
            }
            let depth = depth + usize::from(!matches!(op.kind, OpKind::If));
            op.regions.iter().for_each(|inner| self.region(inner, depth));
        }
    }
}
