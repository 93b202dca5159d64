//! Finds a variable that is used after it has been moved.
//!
//! Only a move that is certain counts: one that every way to the use passes.

use super::mistake;
use crate::hash::HashSet;
use crate::ir::{Container, Function, Kind, Op, OpKind, Passing, Read, Region, Storage, Var};
use crate::{Refusal, Source};

struct Search<'a> {
    source: &'a Source<'a>,
    function: &'a Function,
}

pub(super) fn find(source: &Source, function: &Function) -> Result<(), Refusal> {
    Search { source, function }.region(&function.body).map(drop)
}

fn renews(op: &Op, var: Var) -> bool {
    let is_whole = op.places.first().is_some_and(|place| place.root == var && place.path.is_empty());
    is_whole && matches!(op.kind, OpKind::Declare | OpKind::Store)
}

impl Search<'_> {
    /// The variable that `op` moves out of as a whole, if its type is certain not to be `Copy`.
    fn moved_by(&self, op: &Op) -> Option<Var> {
        let (OpKind::Load(Read::Move), [place]) = (&op.kind, &op.places[..]) else { return None };
        let var = &self.function.vars[place.root];
        let is_owned = matches!(var.storage, Storage::Local | Storage::Param(_, Passing::Owned));
        (is_owned && var.tainted && place.path.is_empty()).then_some(place.root)
    }

    fn is_never_copied(&self, var: Var) -> bool {
        let kind = self.function.types.kind(self.function.vars[var].ty);
        let own = self.source.own_type(kind).zip(self.source.sight);
        matches!(kind, Kind::Sequence(Container::Vec, _)) || own.is_some_and(|(ty, sight)| sight.is_moved(ty))
    }

    fn refuse(&self, op: &Op, var: Var) -> Result<(), Refusal> {
        let name = &self.function.vars[var].name;
        let refusal = || mistake(op.span, format!("`{name}` is used after it has been moved"));
        if self.is_never_copied(var) { Err(refusal()) } else { Ok(()) }
    }

    /// Gives the variables that are gone at its end.
    fn region(&self, region: &Region) -> Result<HashSet<Var>, Refusal> {
        let mut gone = HashSet::default();
        for op in &region.ops {
            let mut used = None;
            if !gone.is_empty() {
                op.walk(&mut |inner| gone.retain(|&var| !renews(inner, var)));
                op.walk(&mut |inner| {
                    let var = inner.places.iter().map(|place| place.root).find(|var| gone.contains(var));
                    used = used.or(var.map(|var| (inner, var)));
                });
            }
            used.map_or(Ok(()), |(op, var)| self.refuse(op, var))?;
            for inner in &op.regions {
                let moved = self.region(inner)?.into_iter().filter(|_| op.runs_to_its_limit());
                for var in moved.filter(|&var| !inner.any(&mut |op| renews(op, var))) {
                    self.refuse(op, var)?;
                }
            }
            gone.extend(self.moved_by(op));
        }
        Ok(gone)
    }
}
