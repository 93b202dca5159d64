//! Skips a loop of the reverse sweep if it would only add zeros.
//!
//! A minimum, a hinge or a branch gives most of its operands the adjoint zero. The loops that made those
//! operands then have nothing to do.

use super::adjoint::Mirrors;
use crate::ir::*;
use std::collections::{BTreeSet, HashSet};

pub fn run(function: &mut Function, mirrors: &Mirrors) {
    if !function.allows(Optimisation::Idle) {
        return;
    }
    let mirrors: HashSet<_> = mirrors.values().copied().collect();
    let (mut zeros, mut sparse, mut finite) = (HashSet::new(), HashSet::new(), HashSet::new());
    function.body.walk(&mut |op| match op.kind {
        OpKind::Const(Const::Number(ref digits) | Const::Real(ref digits))
            if digits.parse().is_ok_and(f32::is_finite) =>
        {
            finite.insert(op.results[0]);
        }
        OpKind::Prim(Prim::Select) if op.args[1..].iter().all(|arm| finite.contains(arm)) => {
            finite.insert(op.results[0]);
        }
        OpKind::Const(Const::Zero) => _ = zeros.insert(op.results[0]),
        OpKind::Prim(Prim::Select) if op.args[1..].iter().any(|arm| zeros.contains(arm)) => {
            sparse.insert(op.results[0]);
        }
        _ if keeps_zero(op, &sparse, &finite) => _ = sparse.insert(op.results[0]),
        _ => {}
    });
    function.rewrite(|b, op| match drivers(&b.function, &op, &mirrors, [&sparse, &zeros, &finite]) {
        Some(drivers) => guard(b, op, drivers),
        None => b.push(op),
    });
}

/// Whether its result is zero if all of `zeros` are.
fn keeps_zero(op: &Op, zeros: &HashSet<Value>, finite: &HashSet<Value>) -> bool {
    let is_zero = |at: usize| zeros.contains(&op.args[at]);
    match op.kind {
        OpKind::Prim(Prim::Neg | Prim::Scale | Prim::Curve | Prim::Size | Prim::Report(_)) => is_zero(0),
        OpKind::Prim(Prim::Vanished) => is_zero(1),
        OpKind::Prim(Prim::Binary(Binary::Mul)) => is_zero(0) && finite.contains(&op.args[1]),
        OpKind::Prim(Prim::Chain) => is_zero(0) || is_zero(1),
        OpKind::Prim(Prim::Sum | Prim::Doubt(_)) => is_zero(0) && is_zero(1),
        OpKind::Prim(Prim::Select) => is_zero(1) && is_zero(2),
        _ => false,
    }
}

/// The often-zero derivatives from around a loop, if it does nothing when they all are zero.
fn drivers(
    function: &Function,
    op: &Op,
    mirrors: &HashSet<RegionId>,
    [sparse, constants, finite]: [&HashSet<Value>; 3],
) -> Option<BTreeSet<Value>> {
    let body = op.regions.first().filter(|body| op.runs_to_its_limit() && mirrors.contains(&body.id))?;
    let inner: HashSet<_> = body.ops.iter().flat_map(|op| &op.results).collect();
    let operands = body.ops.iter().flat_map(|op| &op.args);
    let drivers: BTreeSet<_> =
        operands.filter(|arg| sparse.contains(arg) && !inner.contains(arg)).copied().collect();
    (!drivers.is_empty() && drivers.iter().all(|&driver| function.types.is_float(function.ty(driver))))
        .then_some(())?;
    let mut zeros: HashSet<_> = drivers.iter().chain(constants).copied().collect();
    // What each carried value has become by adding zeros.
    let mut carried = body.params[1..].to_vec();
    for op in &body.ops {
        match (&op.kind, &op.args[..]) {
            _ if keeps_zero(op, &zeros, finite) => _ = zeros.insert(op.results[0]),
            (OpKind::Prim(Prim::Sum), &[a, b]) if zeros.contains(&a) || zeros.contains(&b) => {
                let same = carried.iter_mut().filter(|value| op.args.contains(value));
                same.for_each(|value| *value = op.results[0]);
            }
            (OpKind::Accumulate, &[term]) if zeros.contains(&term) => {}
            (OpKind::Const(_) | OpKind::Prim(_) | OpKind::Load(_), _)
                if function.is_scalar(op.results[0]) => {}
            _ => return None,
        }
    }
    (carried == body.yields[1..]).then_some(drivers)
}

fn guard(b: &mut Builder, mut op: Op, drivers: BTreeSet<Value>) {
    let mut is_needed = b.bool(false);
    for driver in drivers {
        let zero = b.constant(Const::Zero, b.function.ty(driver));
        let differs = b.test(Binary::Ne, driver, zero);
        is_needed = b.test(Binary::Or, is_needed, differs);
    }
    let fresh = op.results.iter().map(|&result| b.function.copy_value(result)).collect();
    let results = std::mem::replace(&mut op.results, fresh);
    let (mut runs, mut skips) = (b.function.new_region(), b.function.new_region());
    (runs.yields, skips.yields) = (op.results.clone(), op.args.clone());
    runs.ops.push(op);
    b.nest(OpKind::If, &[is_needed], vec![runs, skips]);
    b.last().results = results;
}
