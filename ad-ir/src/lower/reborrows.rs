//! What has been borrowed through a shared reference stays where it is when that reference is assigned again.
//!
//! A borrow is a path from a variable, so it would move along. An attempt that finds a reference both followed and
//! changed is made again, and follows a copy. A copy's shadow is as long as its referent, so the copies that
//! nothing needs are then taken out.

use super::history::Site;
use super::val::Val;
use super::{Flow, Lowerer};
use crate::ir::{Function, Kind, Op, OpKind, Place, Region, Ty, Var};
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub(super) struct Reborrows {
    /// The references that have been followed, by their variables.
    followed: HashMap<Var, Vec<Place>>,
    /// Each with its original.
    copies: HashMap<Var, Place>,
    /// The variables whose types were not known when they were declared.
    untyped: HashSet<Var>,
}

/// The variables that hold references which are changed, and those of them that are references themselves.
#[derive(Default)]
pub(super) struct Repointed {
    holders: HashSet<Site>,
    references: HashSet<Site>,
}

/// Whether `op` may change or take away the reference at `reference`.
fn repoints(function: &Function, op: &Op, reference: &Place) -> bool {
    let is_copied = |place: &Place| {
        matches!(op.kind, OpKind::Load(_)) && matches!(function.types.kind(place.ty), Kind::Ref(_))
    };
    let holds_it =
        |place: &Place| !place.is_apart_from(reference) && place.path.len() <= reference.path.len();
    !matches!(op.kind, OpKind::Declare)
        && op.written(function).any(|place| holds_it(place) && !is_copied(place))
}

impl Lowerer<'_> {
    /// `val`, which is about to be followed, or a copy if it is a reference that is changed.
    pub(super) fn steady(&mut self, val: Val) -> Flow<Val> {
        let place = match &val {
            _ if !matches!(self.kind_of(&val), Kind::Ref(_)) => return Ok(val),
            Val::Place(place) => place.clone(),
            Val::Either(..) => return self.read(val),
            _ => return Ok(val),
        };
        if !self.demoted.repointed.holders.contains(&self.history.birth(place.root).site) {
            let followed = self.reborrows.followed.entry(place.root).or_default();
            if !followed.iter().any(|known| known.is_like(&place)) {
                followed.push(place);
            }
            return Ok(val);
        }
        let copy = self.variable("followed", val, false, None)?;
        self.reborrows.copies.insert(copy.root, place);
        Ok(Val::Place(copy))
    }

    /// `var` has just been declared. rustc follows a reference to its parts without a word.
    pub(super) fn foresee_reference(&mut self, var: Var, ty: Ty) {
        if self.kind(ty) != Kind::Unknown {
            return;
        }
        if self.demoted.repointed.references.contains(&self.history.birth(var).site) {
            let target = self.types().unknown();
            self.types().presume(ty, Kind::Ref(target));
        } else {
            self.reborrows.untyped.insert(var);
        }
    }

    /// Says whether there are any that this attempt has not known of.
    pub(super) fn find_repointed(&mut self) -> bool {
        let body = self.b.close();
        let function = &self.b.function;
        let Repointed { holders, references } = &mut self.demoted.repointed;
        let known = holders.len() + references.len();
        body.walk(&mut |op| {
            for place in &op.places {
                let site = || self.history.birth(place.root).site.clone();
                let mut followed = self.reborrows.followed.get(&place.root).into_iter().flatten();
                if followed.any(|reference| repoints(function, op, reference)) {
                    holders.insert(site());
                }
                if matches!((&op.kind, function.types.kind(place.ty)), (OpKind::Store, Kind::Ref(_)))
                    && place.path.is_empty()
                    && self.reborrows.untyped.contains(&place.root)
                {
                    references.insert(site());
                }
            }
        });
        let has_learnt = holders.len() + references.len() > known;
        self.b.reopen(body);
        has_learnt
    }

    pub(super) fn remove_needless_copies(&mut self) {
        if self.reborrows.copies.is_empty() {
            return;
        }
        let mut body = self.b.close();
        body.each_region_mut(&mut |region| {
            // The later ones first, since they may be copies of references behind the earlier ones.
            for at in (1..region.ops.len()).rev() {
                if let OpKind::Declare = region.ops[at].kind
                    && let Some(original) = self.reborrows.copies.get(&region.ops[at].places[0].root)
                    && region.ops[at - 1].places.first().is_some_and(|read| read.is_same(original))
                    && region.ops[at - 1].results == region.ops[at].args
                {
                    follow_original(&self.b.function, region, at, original);
                }
            }
        });
        self.b.reopen(body);
    }
}

/// Removes the copy that is declared at this position, unless it is used after the original has been changed.
fn follow_original(function: &Function, region: &mut Region, declared: usize, original: &Place) {
    let copy = region.ops[declared].places[0].root;
    let later = &mut region.ops[declared + 1..];
    let uses = |op: &Op| op.any(&mut |op| op.places.iter().any(|place| place.root == copy));
    let users = later.iter().rposition(uses).map_or(0, |last| last + 1);
    if later[..users].iter().any(|op| op.any(&mut |op| repoints(function, op, original))) {
        return;
    }
    let mut reroot = |op: &mut Op| {
        for place in op.places.iter_mut().filter(|place| place.root == copy) {
            place.root = original.root;
            place.path.splice(..0, original.path.iter().cloned());
        }
    };
    for op in &mut later[..users] {
        reroot(op);
        op.regions.iter_mut().for_each(|inner| inner.walk_mut(&mut reroot));
    }
    region.ops.drain(declared - 1..=declared);
}
