//! Gives the shadow of a `Vec` its whole length before a loop that reaches its elements.
//!
//! A lazy shadow grows where it is written. That is a call, however rare, which keeps the loop's floats out of
//! registers. Afterwards the loop can take the shadow for a slice.
//!
//! Needs the mirrors of `adjoint`. The length is read before the forward loop, and so becomes a residual.

use super::adjoint::Mirrors;
use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Container, Function, Kind, Op, OpKind, Optimisation, Origin, Query, Region, RegionId, Reshape, Storage,
    Ty, Value, Var,
};

pub fn run(function: &mut Function, mirrors: &Mirrors) {
    if !function.allows(Optimisation::Views) || !function.parallel.is_empty() || !function.has_loops() {
        return;
    }
    let mut loops = HashMap::default();
    function
        .body
        .walk(&mut |op| loops.extend(matches!(op.kind, OpKind::Loop(_)).then(|| (op.regions[0].id, op))));
    let forward_of = mirrors.iter().map(|(&forward, &mirror)| (mirror, forward)).collect();
    let mut finder = Finder { function, loops, forward_of, found: Vec::new() };
    finder.region(&function.body, &HashSet::default());
    let found = finder.found;
    if found.is_empty() {
        return;
    }
    let mut lengths = HashMap::<usize, Value>::default();
    function.rewrite(|b, op| {
        let body = op.regions.first().map(|body| body.id);
        for (at, it) in found.iter().enumerate() {
            if body == Some(it.forward) {
                let primal = b.function.place(it.primal);
                lengths.insert(at, b.compute(OpKind::Query(Query::Len), &[], &[&primal], Ty::USIZE));
            }
        }
        b.push(op);
    });
    function.rewrite(|b, op| {
        let body = op.regions.first().map(|body| body.id);
        for (at, it) in found.iter().enumerate().filter(|(_, it)| body == Some(it.body)) {
            let shadow = b.function.place(it.shadow);
            b.effect(OpKind::Reshape(Reshape::Lengthen(it.body)), &[lengths[&at]], &[&shadow]);
        }
        b.push(op);
    });
}

struct Lengthened {
    shadow: Var,
    primal: Var,
    /// The body of the loop that reaches the shadow.
    body: RegionId,
    /// That of the loop which reaches the primal. If the loop is fused they are one.
    forward: RegionId,
}

struct Finder<'a> {
    function: &'a Function,
    loops: HashMap<RegionId, &'a Op>,
    forward_of: HashMap<RegionId, RegionId>,
    found: Vec<Lengthened>,
}

impl Finder<'_> {
    /// The loops around `region` have seen to the shadows that are `done`.
    fn region(&mut self, region: &Region, done: &HashSet<Var>) {
        for op in region.ops.iter().filter(|op| !op.regions.is_empty() && op.call().is_none()) {
            let mut done = done.clone();
            if let OpKind::Loop(_) = op.kind {
                let body = &op.regions[0];
                for shadow in body.roots() {
                    if !done.contains(&shadow)
                        && let Some(lengthened) = self.lengthened(body, shadow)
                    {
                        done.insert(shadow);
                        self.found.push(lengthened);
                    }
                }
            }
            op.regions.iter().for_each(|inner| self.region(inner, &done));
        }
    }

    fn lengthened(&self, body: &Region, shadow: Var) -> Option<Lengthened> {
        let function = self.function;
        let Some(Origin::Var(primal)) = function.vars[shadow].origin else { return None };
        let is_local_vec = |var: Var| {
            let data = &function.vars[var];
            matches!(
                (&data.storage, function.types.kind(data.ty)),
                (Storage::Local, Kind::Sequence(Container::Vec, _))
            )
        };
        if !is_local_vec(shadow) || !is_local_vec(primal) || function.vars[primal].shadow {
            return None;
        }
        let forward = self.forward_of.get(&body.id).copied().unwrap_or(body.id);
        let forward_body = &self.loops.get(&forward)?.regions[0];
        let whole = function.place(primal);
        let is_resized = forward_body.any(&mut |op| op.written(function).any(|it| it.disturbs(&whole, true)));
        let suits =
            body.reaches_only_elements(function, shadow) && forward_body.touches(primal) && !is_resized;
        suits.then_some(Lengthened { shadow, primal, body: body.id, forward })
    }
}
