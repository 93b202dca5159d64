//! Finds the sequences that an inner loop of a pack can name before it starts.
//!
//! For all that LLVM knows, a store to a lane's buffer changes where a field's `Vec` is, so it would look that up,
//! and cut its windows, for every element.

use super::Planner;
use crate::ir::{Container, Kind, Op, OpKind, Place, Step, Storage};

impl Planner<'_> {
    /// Each is named by the outermost of the loops in `ops` that it is fixed in, unless it is `known`.
    pub(super) fn name_sequences(&mut self, ops: &[Op], known: &[Place]) {
        for op in ops.iter().filter(|op| !op.regions.is_empty()) {
            let mut all = known.to_vec();
            if let OpKind::Loop(_) = op.kind {
                let body = &op.regions[0];
                let inner = body.definitions();
                body.walk(&mut |read| {
                    if let Some(sequence) = self.sequence_to_name(read)
                        && sequence.values().all(|value| !inner.contains(&value))
                        && !all.iter().any(|other| other.is_same(&sequence))
                    {
                        all.push(sequence);
                    }
                });
                self.plan.named.insert(op.id(), all[known.len()..].to_vec());
            }
            op.regions.iter().for_each(|region| self.name_sequences(&region.ops, &all));
        }
    }

    /// The field or window that `op` reads an element of, if that is the same in all lanes and nothing writes to it.
    fn sequence_to_name(&self, op: &Op) -> Option<Place> {
        let function = self.facts.function;
        let place = op.places.first()?;
        let is_direct = |step: &&Step| matches!(step, Step::Field(_) | Step::Deref);
        let whole = place.path.iter().take_while(is_direct).count();
        let windows = place.path[whole..].iter().take_while(|step| matches!(step, Step::Range(..))).count();
        let (path, [Step::Index(index, ty), ..]) = place.path.split_at(whole + windows) else { return None };
        let sequence = Place { root: place.root, path: path.to_vec(), ty: *ty };
        let root = &function.vars[place.root];
        let is_worth_it = !path.is_empty()
            && function.types.is_usize(function.ty(*index))
            && matches!(function.types.kind(*ty), Kind::Sequence(Container::Vec | Container::Slice, _))
            && matches!(root.storage, Storage::Local | Storage::Param(..))
            && !root.shadow
            && !self.plan.private.contains_key(&place.root)
            && sequence.values().all(|value| self.form(value).is_none());
        let is_written = || self.body.any(&mut |op| op.written(function).any(|it| it.root == place.root));
        (is_worth_it && !is_written()).then_some(sequence)
    }
}
