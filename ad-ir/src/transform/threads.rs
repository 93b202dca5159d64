//! Runs the loops of rayon's chains on its threads, in both sweeps.
//!
//! Such a loop becomes a loop over *parts* around a loop over one part, and is differentiated like any
//! other. Each part then gets shadows of its own, which are added up in order. Where that cannot be
//! arranged, the parts run in turn.

use super::Decisions;
use super::adjoint::Mirrors;
use crate::analysis::{CarriedSums, Polynomial, Polynomials, Reason, Verdict, carries_only_sums};
use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Binary, Branches, Builder, Callee, Container, Fork, Function, IntFn, Kind, Loop, Mutability, Op, OpKind,
    Pass, Phase, Place, Prim, Query, Region, Step, Storage, Ty, Var,
};
use std::collections::{BTreeMap, BTreeSet};

/// Puts a loop over parts around each parallel loop, and marks that one in its place.
pub fn divide(function: &mut Function) {
    let parallel = std::mem::take(&mut function.parallel);
    function.rewrite(|b, op| {
        let is_forward =
            matches!(op.kind, OpKind::Loop(Loop { reversed: false, .. })) && op.runs_to_its_limit();
        if is_forward
            && parallel.contains(&op.regions[0].id)
            && carries_only_sums(&b.function, &op.regions[0])
        {
            nest(b, op);
        } else {
            b.push(op);
        }
    });
}

fn nest(b: &mut Builder, mut op: Op) {
    let limit = op.args[0];
    let inits = op.inits().to_vec();
    let size = b.compute(OpKind::Query(Query::PartLength), &[limit], &[], Ty::USIZE);
    let parts = b.prim(Prim::Int(IntFn::DivCeil), &[limit, size], Ty::USIZE);
    let part = b.open_loop();
    let start = b.wrapping(Binary::Mul, part, size);
    let left = b.wrapping(Binary::Sub, limit, start);
    let carried: Vec<_> = op.results[1..].iter().map(|&result| b.function.copy_value(result)).collect();
    op.args = [&[b.prim(Prim::Int(IntFn::Min), &[size, left], Ty::USIZE)], &carried[..]].concat();

    let body = &mut op.regions[0];
    let index = body.params[0];
    let counter = b.function.copy_value(body.params[0]);
    body.params[0] = counter;
    let add = Op::new(OpKind::Prim(Prim::Wrapping(Binary::Add)), op.span);
    body.ops.insert(0, Op { args: vec![start, counter], results: vec![index], ..add });
    let inner: Vec<_> = op.results.iter().map(|&result| b.function.copy_value(result)).collect();
    let results = std::mem::replace(&mut op.results, inner.clone());
    b.push(op);
    b.close_loop(Some(parts), false);
    let outer = b.last();
    outer.args.extend(inits);
    outer.results.extend(&results[1..]);
    outer.regions[0].params.extend(carried);
    outer.regions[0].yields.extend(&inner[1..]);
    let id = outer.regions[0].id;
    b.function.parallel.insert(id);
}

/// Decides which loops over parts are forks, and makes their indices relative to their windows.
pub fn assign(function: &mut Function, mirrors: &Mirrors, decisions: &mut Decisions) {
    if function.parallel.is_empty() {
        return;
    }
    let polynomials = Polynomials::of(function);
    let mut loops = HashMap::default();
    outside_closures(&function.body, &mut |op| {
        loops.extend(op.runs_to_its_limit().then(|| (op.regions[0].id, op)))
    });
    let mut plans = HashMap::default();
    for id in BTreeSet::from_iter(&function.parallel) {
        let halves: Vec<_> =
            [Some(id), mirrors.get(id)].into_iter().filter_map(|id| loops.get(id?)).collect();
        let tapes =
            if halves.len() == 2 { vec![Branches::Left, Branches::Resumed] } else { vec![Branches::Scratch] };
        let planned: Verdict<Vec<_>> = halves
            .iter()
            .zip(tapes)
            .map(|(op, tapes)| Ok((op.regions[0].id, plan(function, &polynomials, op, tapes)?)))
            .collect();
        decisions.threads.insert(*id, planned.map(|planned| plans.extend(planned)));
    }
    function.rewrite(|b, mut op| {
        if let Some(plan) = op.regions.first().and_then(|body| plans.remove(&body.id)) {
            fork(b, &mut op.regions[0], plan);
        }
        b.push(op);
    });
}

fn outside_closures<'a>(region: &'a Region, visit: &mut impl FnMut(&'a Op)) {
    for op in region.ops.iter().filter(|op| op.call().is_none()) {
        visit(op);
        op.regions.iter().for_each(|inner| outside_closures(inner, visit));
    }
}

struct Sharing {
    tapes: Branches,
    summed: BTreeSet<Var>,
    /// Where the first part's window starts, and how long each is.
    windows: BTreeMap<Var, [Polynomial; 2]>,
}

fn plan(function: &Function, polynomials: &Polynomials, op: &Op, tapes: Branches) -> Verdict<Sharing> {
    let body = &op.regions[0];
    let mut ops = Vec::new();
    body.walk(&mut |op| ops.push(op));
    let declared: HashSet<_> =
        ops.iter().filter(|op| matches!(op.kind, OpKind::Declare)).map(|op| op.places[0].root).collect();
    let is_shared =
        |root: &Var| !declared.contains(root) && !matches!(function.vars[*root].storage, Storage::Tape);
    // A callee may tape what cannot be sent to another thread, and a caller's closure cannot be shared.
    let is_confined = |op: &&Op| match op.call() {
        Some(call) => {
            matches!(call.callee, Callee::Callback(_))
                || !op.regions.is_empty()
                || tapes != Branches::Scratch
                    && call.phase != Phase::Plain
                    && !matches!(call.callee, Callee::Operator(_))
        }
        None => matches!(op.kind, OpKind::Checkpoint(_)),
    };
    if let Some(confined) = ops.iter().copied().find(is_confined) {
        let reason = if confined.call().is_some() { Reason::Call } else { Reason::Checkpoint };
        return Err(reason.at(confined));
    }
    Reason::Aggregate.unless(body.params.iter().all(|&param| function.is_scalar(param)), op)?;
    CarriedSums::of(function, op)?;

    let mut plan = Sharing { tapes, summed: BTreeSet::new(), windows: BTreeMap::new() };
    let is_write = |op: &&&Op| !matches!(op.kind, OpKind::Load(_));
    let written = ops.iter().filter(is_write).flat_map(|op| op.written(function)).map(|place| place.root);
    let inner = body.definitions();
    for root in written.filter(is_shared).collect::<BTreeSet<_>>() {
        let data = &function.vars[root];
        let indivisible = Reason::NotDivisible(root);
        indivisible.unless(matches!(data.storage, Storage::Local | Storage::Param(..)), op)?;
        let accesses = || {
            ops.iter().flat_map(|&op| {
                op.places
                    .iter()
                    .enumerate()
                    .filter(move |(_, place)| place.root == root)
                    .map(move |(at, place)| (op, at, place))
            })
        };
        if data.shadow && accesses().all(|(op, at, _)| only_adds(op, at)) {
            plan.summed.insert(root);
            continue;
        }
        let kind = function.types.kind(data.ty);
        indivisible.unless(matches!(kind, Kind::Sequence(Container::Vec | Container::Slice, _)), op)?;
        let one_part = body.ops.iter().find(|op| matches!(op.kind, OpKind::Loop(_)));
        let counter = one_part.ok_or(indivisible.at(op))?.regions[0].params[0];
        let window = |place: &Place| {
            let Step::Index(index, _) = *place.path.first()? else { return None };
            let position = polynomials.inside(index, &inner).apply(Binary::Sub, &Polynomial::of(counter))?;
            let window =
                [position.part(|factors| !factors.contains(&body.params[0])), position.step(body.params[0])?];
            (window[1].as_constant().is_none()
                && window.iter().all(|part| part.has_only(|value| !inner.contains(&value))))
            .then_some(window)
        };
        let windows: Option<BTreeSet<_>> = accesses().map(|(.., place)| window(place)).collect();
        let only = windows.filter(|windows| windows.len() == 1).and_then(|mut windows| windows.pop_first());
        plan.windows.insert(root, only.ok_or(indivisible.at(op))?);
    }
    Ok(plan)
}

/// Whether `op` does nothing to the shadow among its places at `at` but add to it.
fn only_adds(op: &Op, at: usize) -> bool {
    let Some(call) = op.call() else { return matches!(op.kind, OpKind::Accumulate | OpKind::Reshape(_)) };
    // A replay no longer shows how an argument was passed, but a rayon closure can only read what it shares.
    call.phase == Phase::Replay
        && !op.places[at]
            .path
            .iter()
            .any(|step| matches!(step, Step::Index(..) | Step::Range(..) | Step::Located(..)))
        || call.arguments.iter().any(|argument| {
            argument.loans.contains(&Some(at)) && matches!(argument.pass, Pass::Borrow(_, Mutability::Shared))
        })
}

fn fork(b: &mut Builder, body: &mut Region, Sharing { tapes, summed, windows }: Sharing) {
    let windows: Vec<_> =
        windows.into_iter().map(|(var, window)| (var, window.map(|part| part.build(b)))).collect();
    b.open();
    let firsts = windows.iter().map(|&(var, [start, len])| {
        let before = b.wrapping(Binary::Mul, body.params[0], len);
        (var, b.wrapping(Binary::Add, start, before))
    });
    let firsts: HashMap<_, _> = firsts.collect();
    body.ops.splice(..0, b.close().ops);
    body.each_region_mut(&mut |region| {
        b.open();
        for mut op in std::mem::take(&mut region.ops) {
            for place in &mut op.places {
                if let (Some(&first), Some(Step::Index(index, _))) =
                    (firsts.get(&place.root), place.path.first_mut())
                {
                    *index = b.wrapping(Binary::Sub, *index, first);
                }
            }
            b.push(op);
        }
        region.ops = b.close().ops;
    });
    b.function.forks.insert(body.id, Fork { tapes, summed: summed.into_iter().collect(), windows });
}
