//! What fusion has to know of a loop: that its iterations meet only in sums.

use super::{Activity, Terms, sources};
use crate::hash::{HashMap, HashSet};
use crate::ir::{Constructor, Function, Op, OpKind, Prim, Region, Step, Value, Var};

/// The position in `region` from which loops are considered for fusion. Each takes a look at all that follows
/// it, so only the last ones are.
pub fn first_fusable(region: &Region) -> usize {
    const MOST_CONSIDERED: usize = 48;
    let loops = region.ops.iter().enumerate().filter(|(_, op)| matches!(op.kind, OpKind::Loop(_)));
    loops.rev().nth(MOST_CONSIDERED).map_or(0, |(at, _)| at + 1)
}

/// Whether the derivative of the loop's carried value `at` only passes through it, with slope 1.
pub fn is_sum(op: &Op, at: usize, activity: &Activity, terms: &Terms) -> bool {
    let body = &op.regions[0];
    let mut partial_sums = HashSet::from_iter([body.params[at + 1]]);
    follow(body, &mut partial_sums, activity, terms)
        && body.yields.iter().enumerate().all(|(position, value)| {
            partial_sums.contains(value) == (position == at + 1)
                || position != at + 1 && !activity.value(body.params[position])
        })
}

/// Adds to `sums` the values in `region` that pass one of them on. False if anything else is done with one.
fn follow(region: &Region, sums: &mut HashSet<Value>, activity: &Activity, terms: &Terms) -> bool {
    region.ops.iter().all(|op| match &op.kind {
        OpKind::Prim(prim)
            if activity.value(op.results[0]) && sources(op, terms).any(|arg| sums.contains(arg)) =>
        {
            let Some(terms) = terms.get(&op.results[0]) else { return false };
            let passed: Vec<_> = terms.iter().filter(|term| sums.contains(&term.operand)).collect();
            let is_unit = passed.iter().all(|term| term.factor.is_none() && !term.negated);
            let is_passed_once = match prim {
                Prim::Select => passed.len() == 2,
                _ => passed.len() == 1 && passed[0].when.is_none(),
            };
            sums.insert(op.results[0]);
            is_unit && is_passed_once
        }
        OpKind::Prim(_) | OpKind::Opaque(_) | OpKind::Query(_) => true,
        OpKind::If => follow_branch(op, sums, activity, terms),
        _ if op.regions.iter().any(|region| uses_any(region, sums)) => false,
        OpKind::Loop(_) => op.inits().iter().enumerate().all(|(at, init)| {
            !sums.contains(init) || sums.insert(op.results[at + 1]) && is_sum(op, at, activity, terms)
        }),
        _ => op.args.iter().all(|arg| !sums.contains(arg)),
    })
}

fn follow_branch(op: &Op, sums: &mut HashSet<Value>, activity: &Activity, terms: &Terms) -> bool {
    if !op.regions.iter().all(|arm| follow(arm, sums, activity, terms)) {
        return false;
    }
    let mut active = op.results.iter().enumerate().filter(|&(_, &result)| activity.value(result));
    active.all(|(at, &result)| {
        let [then, otherwise] = [0, 1].map(|arm| sums.contains(&op.regions[arm].yields[at]));
        if then {
            sums.insert(result);
        }
        then == otherwise
    })
}

pub(super) fn uses_any(region: &Region, values: &HashSet<Value>) -> bool {
    let mut is_used = false;
    region.each_use(&mut |value| is_used |= values.contains(&value));
    is_used
}

/// Whether `ops` may read floats that `var` held before them. `len` is its length, if that is fixed.
pub fn exposes(ops: &[Op], var: Var, len: Option<Value>) -> bool {
    let touches = |op: &Op| op.places.iter().any(|place| place.root == var);
    for op in ops {
        let is_overwrite = matches!(op.kind, OpKind::Store | OpKind::Query(_));
        if touches(op) && !is_overwrite || op.regions.iter().any(|region| exposes(&region.ops, var, len)) {
            return true;
        }
        let stores = |op: &Op, path: &dyn Fn(&[Step]) -> bool| {
            matches!(op.kind, OpKind::Store) && touches(op) && path(&op.places[0].path)
        };
        let fills = len.is_some() && op.limit() == len && op.runs_to_its_limit() && {
            let body = &op.regions[0];
            body.ops.iter().any(|op| {
                stores(op, &|path| matches!(path, [Step::Index(index, _)] if *index == body.params[0]))
            })
        };
        if fills || stores(op, &<[Step]>::is_empty) {
            return false;
        }
    }
    false
}

/// The length of `var`, if it is made with one and never resized.
pub fn fixed_length(function: &Function, var: Var, whole: &Region) -> Option<Value> {
    let mut lengths = HashMap::default();
    let mut len = None;
    let mut is_resized = false;
    let place = function.place(var);
    whole.walk(&mut |op| match op.kind {
        OpKind::Construct(Constructor::RepeatVec | Constructor::RepeatArray(_)) => {
            _ = lengths.insert(op.results[0], op.args[1])
        }
        OpKind::Declare if op.places[0].root == var => {
            len = op.args.first().and_then(|init| lengths.get(init).copied())
        }
        _ => is_resized |= op.written(function).any(|written| written.disturbs(&place, true)),
    });
    len.filter(|_| !is_resized)
}
