//! Finds the shadows that have their whole length before the packs start.
//!
//! A lazy shadow grows where it is written. That is a call, however rare, and in a long function LLVM then keeps
//! every vector that lives across it in memory throughout.

use super::memory::only_reads;
use super::{Planner, Way};
use crate::hash::HashSet;
use crate::ir::{Container, Kind, Op, Place, Step, Storage, Var};

pub struct Whole {
    pub shadow: Place,
    /// What it is made as long as. A slice is so already.
    pub primal: Option<Place>,
}

impl Planner<'_> {
    /// Threads share the `shared` shadows, which cannot be made longer.
    pub(super) fn find_wholes(&mut self, shared: &HashSet<Var>) {
        // Each thread has shadows of its own for the others, which start empty.
        if !self.facts.function.parallel.is_empty() {
            return;
        }
        let mut wholes = Vec::<Whole>::new();
        self.body.walk(&mut |op| {
            if let Some(shadow) = self.written_sequence(op)
                && !shared.contains(&shadow.root)
                && !wholes.iter().any(|known| known.shadow.is_same(shadow))
            {
                wholes.extend(self.whole(shadow));
            }
        });
        self.plan.wholes = wholes;
    }

    /// The run of floats that `op` writes to, if it looks that up itself.
    fn written_sequence(&self, op: &Op) -> Option<&Place> {
        match self.plan.way(op).filter(|_| !self.plan.is_serial(op) && !only_reads(op))? {
            Way::Run(address) | Way::Partial(address, _) => Some(&address.sequence),
            Way::Spread { at, .. } if !self.plan.sliced_spreads.contains_key(at) => {
                Some(&self.plan.spreads[*at].sequence)
            }
            _ => None,
        }
    }

    fn whole(&self, shadow: &Place) -> Option<Whole> {
        let function = self.facts.function;
        let root = &function.vars[shadow.root];
        let is_plain = root.shadow
            && matches!(root.storage, Storage::Local | Storage::Param(..))
            && !function.is_given_tangent(shadow.root)
            && shadow.path.iter().all(|step| matches!(step, Step::Field(_) | Step::Deref));
        if !is_plain {
            return None;
        }
        let is_lent_slice = shadow.path.is_empty()
            && matches!(root.storage, Storage::Param(..))
            && matches!(function.types.kind(root.ty), Kind::Sequence(Container::Slice, _));
        if is_lent_slice {
            return Some(Whole { shadow: shadow.clone(), primal: None });
        }
        // The primal is still there if the loop reads it.
        let primal = Place { root: self.primal_of(shadow.root), ..shadow.clone() };
        let is_in_it = |place: &Place| {
            let start = place.path.get(..primal.path.len());
            start.is_some_and(|path| primal.is_like(&Place { path: path.to_vec(), ..*place }))
        };
        let is_there = !function.vars[primal.root].shadow
            && self.is_at_hand(&primal)
            && self.body.any(&mut |op| op.places.iter().any(is_in_it));
        is_there.then(|| Whole { shadow: shadow.clone(), primal: Some(primal) })
    }
}
