//! Skips a loop of the reverse sweep if it would only add zeros.
//!
//! A minimum, a hinge or a branch gives most of its operands the adjoint zero. The loops that made those
//! operands then have nothing to do.
//!
//! Needs the residuals in place. Each such loop ends up in an `if` that tests those adjoints.

use super::adjoint::Mirrors;
use crate::ir::{Binary, Builder, Const, Function, Op, OpKind, Optimisation, Prim, Region, Set, Value};
use std::collections::BTreeSet;

pub fn run(function: &mut Function, mirrors: &Mirrors) {
    if !function.allows(Optimisation::Idle) {
        return;
    }
    let mut is_mirror = Set::default();
    is_mirror.extend(mirrors.values().copied());
    let facts = Facts::of(function);
    function.rewrite(|b, op| {
        if op.runs_to_its_limit()
            && is_mirror.contains(op.regions[0].id)
            && let Some(drivers) = facts.drivers(&b.function, &op.regions[0])
        {
            guard(b, op, drivers);
        } else {
            b.push(op);
        }
    });
}

#[derive(Default)]
struct Facts {
    zeros: Set<Value>,
    /// The derivatives that a choice makes zero.
    often_zero: Set<Value>,
    finite: Set<Value>,
}

impl Facts {
    fn of(function: &Function) -> Self {
        let mut facts = Self::default();
        function.body.walk(&mut |op| facts.add(op));
        facts
    }

    fn add(&mut self, op: &Op) {
        let set = match (&op.kind, &op.args[..]) {
            (OpKind::Const(constant), _) if constant.is_finite() => &mut self.finite,
            (OpKind::Const(Const::Zero), _) => &mut self.zeros,
            (OpKind::Prim(Prim::Select), &[_, a, b])
                if self.finite.contains(a) && self.finite.contains(b) =>
            {
                &mut self.finite
            }
            (OpKind::Prim(Prim::Select), &[_, a, b]) if self.zeros.contains(a) || self.zeros.contains(b) => {
                &mut self.often_zero
            }
            _ if self.keeps_zero(op, &self.often_zero) => &mut self.often_zero,
            _ => return,
        };
        set.insert(op.results[0]);
    }

    /// Whether the result of `op` is zero if all of `zeros` are.
    fn keeps_zero(&self, op: &Op, zeros: &Set<Value>) -> bool {
        let OpKind::Prim(prim) = &op.kind else { return false };
        let is_zero = |at: usize| zeros.contains(op.args[at]);
        match prim {
            Prim::Neg | Prim::Scale | Prim::Curve | Prim::Size | Prim::Report(_) => is_zero(0),
            Prim::Vanished => is_zero(1),
            Prim::Binary(Binary::Mul) => is_zero(0) && self.finite.contains(op.args[1]),
            Prim::Chain => is_zero(0) || is_zero(1),
            Prim::Sum | Prim::Doubt(_) => is_zero(0) && is_zero(1),
            Prim::Select => is_zero(1) && is_zero(2),
            _ => false,
        }
    }

    /// The often-zero derivatives from around a loop, if its `body` does nothing when they all are zero.
    fn drivers(&self, function: &Function, body: &Region) -> Option<BTreeSet<Value>> {
        let args = body.ops.iter().flat_map(|op| &op.args);
        let mut drivers: BTreeSet<_> = args.copied().filter(|&arg| self.often_zero.contains(arg)).collect();
        for result in body.ops.iter().flat_map(|op| &op.results) {
            drivers.remove(result);
        }
        if drivers.is_empty() || !drivers.iter().all(|&driver| function.types.is_float(function.ty(driver))) {
            return None;
        }
        let mut zeros = self.zeros.clone();
        zeros.extend(drivers.iter().copied());
        // What each carried value has become by adding zeros.
        let mut carried = body.params[1..].to_vec();
        for op in &body.ops {
            match (&op.kind, &op.args[..]) {
                _ if self.keeps_zero(op, &zeros) => _ = zeros.insert(op.results[0]),
                (OpKind::Prim(Prim::Sum), &[a, b]) if zeros.contains(a) || zeros.contains(b) => {
                    let same = carried.iter_mut().filter(|value| op.args.contains(value));
                    same.for_each(|value| *value = op.results[0]);
                }
                (OpKind::Accumulate, &[term]) if zeros.contains(term) => {}
                (OpKind::Const(_) | OpKind::Prim(_) | OpKind::Load(_), _)
                    if function.is_scalar(op.results[0]) => {}
                _ => return None,
            }
        }
        (carried == body.yields[1..]).then_some(drivers)
    }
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
    let mut runs = b.function.new_region();
    let mut skips = b.function.new_region();
    runs.yields = op.results.clone();
    skips.yields = op.args.clone();
    runs.ops.push(op);
    b.nest(OpKind::If, &[is_needed], vec![runs, skips]);
    b.last().results = results;
}
