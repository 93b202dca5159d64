//! Lets a sum be fused if its scratch buffers are filled only as far as the macro cannot tell.
//!
//! `out.iter_mut().zip(rows)` fills `out` if there are rows enough. Such a loop is followed by a copy in
//! which it does, and only one of the two has any iterations.
//!
//! Runs before `adjoint`, which then fuses the copy.

use super::Decisions;
use crate::analysis::{exposes, first_fusable, fixed_length};
use crate::hash::{HashMap, HashSet};
use crate::ir::{Binary, Builder, Copies, Function, IntFn, Op, OpKind, Prim, Region, Ty, Value};
use std::collections::BTreeSet;

const LARGEST_COPIED: usize = 400;

pub fn run(function: &mut Function, decisions: &mut Decisions) {
    let whole = std::mem::take(&mut function.body);
    let mut b = Builder::new(std::mem::take(function));
    b.reopen(Region { id: whole.id, params: Vec::new(), ops: Vec::new(), yields: whole.yields.clone() });
    let first = first_fusable(&whole);
    for (at, op) in whole.ops.iter().enumerate() {
        let mark = b.mark();
        b.span = op.span;
        if at < first || version(&mut b, op, &whole.ops[at + 1..], &whole, decisions).is_none() {
            b.rewind(mark);
            b.push(op.clone());
        }
    }
    *function = b.finish();
}

fn version(b: &mut Builder, op: &Op, rest: &[Op], whole: &Region, decisions: &mut Decisions) -> Option<()> {
    let body = op.regions.first().filter(|_| op.runs_to_its_limit() && !op.inits().is_empty())?;
    let may_be_sum = |&param: &Value| {
        let mut uses = 0;
        body.each_use(&mut |value| uses += usize::from(value == param));
        uses == 1 && b.function.types.is_float(b.function.ty(param))
    };
    if !body.params[1..].iter().all(may_be_sum)
        || op.size() > LARGEST_COPIED
        || !op.can_be_copied(&b.function)
    {
        return None;
    }
    let mut written = BTreeSet::new();
    let mut declared = HashSet::default();
    let mut inner = HashSet::<Value>::from_iter(body.params.clone());
    body.walk(&mut |op| {
        written.extend(
            op.written(&b.function).filter(|_| !matches!(op.kind, OpKind::Load(_))).map(|place| place.root),
        );
        declared.extend(matches!(op.kind, OpKind::Declare).then(|| op.places[0].root));
        inner.extend(&op.results);
    });
    let mut copy = Copies::default().op(&mut b.function, op);
    let mut is_filled = b.bool(true);
    let mut is_needed = false;
    for &var in written.iter().filter(|var| !declared.contains(*var)) {
        let len = fixed_length(&b.function, var, whole);
        if !b.function.is_local(var) || exposes(rest, var, len) {
            return None;
        }
        if !exposes(&body.ops, var, len) {
            continue;
        }
        let first = body.ops.iter().position(|op| op.regions.iter().any(|region| region.touches(var)))?;
        let limit = ahead(b, body.ops[first].limit()?, body, &inner, &mut HashMap::default())?;
        let is_whole = b.test(Binary::Eq, limit, len?);
        is_filled = b.test(Binary::And, is_filled, is_whole);
        is_needed = true;
        copy.regions[0].ops[first].args[0] = len?;
        if exposes(&copy.regions[0].ops, var, len) {
            return None;
        }
    }
    if !is_needed {
        return None;
    }
    let none = b.usize(0);
    let mut general = op.clone();
    general.args[0] = b.select(is_filled, none, op.args[0]);
    copy.args[0] = b.select(is_filled, op.args[0], none);
    std::mem::swap(&mut general.results, &mut copy.results);
    copy.args[1..].copy_from_slice(&general.results[1..]);
    decisions.fallbacks.insert(copy.regions[0].id, body.id);
    b.push(general);
    b.push(copy);
    Some(())
}

/// Computes an invariant `value` of `body` before it, without panicking. Where `body` would, it is any
/// number.
fn ahead(
    b: &mut Builder,
    value: Value,
    body: &Region,
    inner: &HashSet<Value>,
    done: &mut HashMap<Value, Value>,
) -> Option<Value> {
    if let Some(&known) = done.get(&value).or((!inner.contains(&value)).then_some(&value)) {
        return Some(known);
    }
    let op = body.ops.iter().find(|op| op.results == [value])?;
    if !b.function.types.is_usize(b.function.ty(value)) {
        return None;
    }
    let mut args = op.args.iter().map(|&arg| ahead(b, arg, body, inner, done)).collect::<Option<Vec<_>>>()?;
    let kind = match &op.kind {
        OpKind::Prim(Prim::Binary(binary @ (Binary::Add | Binary::Sub | Binary::Mul))) => {
            OpKind::Prim(Prim::Wrapping(*binary))
        }
        OpKind::Prim(Prim::Binary(Binary::Div | Binary::Rem)) => {
            let one = b.usize(1);
            args[1] = b.prim(Prim::Int(IntFn::Max), &[args[1], one], Ty::USIZE);
            op.kind.clone()
        }
        OpKind::Const(_) | OpKind::Prim(_) if !op.traps => op.kind.clone(),
        _ => return None,
    };
    let known = b.compute(kind, &args, &[], Ty::USIZE);
    done.insert(value, known);
    Some(known)
}
