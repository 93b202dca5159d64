//! Finds the buffers of which each lane has its own: those that the body makes, and those that each iteration
//! of a fused loop fills before reading them.

use super::Planner;
use crate::analysis::{Reason, Verdict};
use crate::hash::{HashMap, HashSet};
use crate::ir::{Constructor, Container, Kind, OpKind, Origin, Storage, Var};
use std::collections::BTreeMap;

impl Planner<'_> {
    pub(super) fn find_private_buffers(&mut self) -> Verdict<()> {
        let function = self.facts.function;
        let mut primals: HashSet<_> =
            function.scratch.get(&self.body.id).into_iter().flatten().copied().collect();
        // The region and the declaration of each variable of the body's own.
        let mut homes = HashMap::default();
        // What makes each repetition that no variable has been declared with yet.
        let mut repetitions = BTreeMap::new();
        let mut regions = vec![self.body];
        while let Some(region) = regions.pop() {
            for op in &region.ops {
                regions.extend(&op.regions);
                match op.kind {
                    OpKind::Construct(Constructor::RepeatVec | Constructor::RepeatArray(_)) => {
                        repetitions.insert(op.results[0], op);
                    }
                    OpKind::Construct(_) => return Err(Reason::Aggregate.at(op)),
                    OpKind::Declare => {
                        let var = op.places[0].root;
                        homes.insert(var, (region.id, op));
                        if function.vars[var].shadow {
                            Reason::Aggregate.unless(op.args.is_empty(), op)?;
                            continue;
                        }
                        let made = op.args.first().and_then(|init| repetitions.remove(init));
                        let made = made.ok_or(Reason::Aggregate.at(op))?;
                        self.plan.declared.insert(var, (made.args[0], made.args[1]));
                        primals.insert(var);
                    }
                    _ => {}
                }
            }
        }
        if let Some(unnamed) = repetitions.values().next() {
            return Err(Reason::Aggregate.at(unnamed));
        }

        let home = |var: Var| homes.get(&var).map(|&(region, _)| region);
        let mut roots = Vec::from_iter(self.body.roots());
        roots.sort();
        for root in roots {
            let primal = self.primal_of(root);
            if primals.contains(&primal) && self.is_buffer(primal) && home(root) == home(primal) {
                self.plan.private.insert(root, primal);
            } else if let Some((_, declaration)) = homes.get(&root) {
                return Err(Reason::Aggregate.at(declaration));
            }
        }
        Ok(())
    }

    /// `var`, or what it is a shadow of, to any order.
    pub(super) fn primal_of(&self, var: Var) -> Var {
        match self.facts.function.vars[var].origin {
            Some(Origin::Var(of)) => self.primal_of(of),
            _ => var,
        }
    }

    fn is_buffer(&self, var: Var) -> bool {
        let function = self.facts.function;
        let data = &function.vars[var];
        match (&data.storage, function.types.kind(data.ty)) {
            (Storage::Local, Kind::Sequence(Container::Vec | Container::Array, item)) => {
                self.facts.is_element(self.plan.element, *item)
            }
            _ => false,
        }
    }
}
