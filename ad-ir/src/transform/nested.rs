//! Takes the derivatives that a function calls for, innermost first, and leaves ordinary operations.
//!
//! The region is differentiated as though it were the whole function. Its shadows and its residuals, which
//! go into local `Vec`s, are then primal values like any other.

use super::adjoint::Sweeps;
use super::linearize::Again;
use super::residuals::Store;
use super::simplify::{self, Motion};
use super::{Pipeline, Sizes, make_primal, promote};
use crate::analysis::Activity;
use crate::ir::{Builder, Function, Op, OpKind, Order, Origin, Region, Storage, Table};

pub fn run(function: &mut Function) -> syn::Result<()> {
    if !function.body.any(&mut |op| matches!(op.kind, OpKind::Derive(_))) {
        return Ok(());
    }
    let mut body = std::mem::take(&mut function.body);
    let inputs = std::mem::take(&mut function.inputs);
    expand_all(function, &mut body)?;
    function.body = body;
    function.inputs = inputs;
    promote::run(function);
    simplify::run(function, Motion::Free);
    super::split::run(function);
    Ok(())
}

fn expand_all(function: &mut Function, region: &mut Region) -> syn::Result<()> {
    let mut replaced = Table::default();
    for mut op in std::mem::take(&mut region.ops) {
        op.regions.iter_mut().try_for_each(|inner| expand_all(function, inner))?;
        let OpKind::Derive(order) = op.kind else {
            region.ops.push(op);
            continue;
        };
        let results = op.results.clone();
        let expanded = expand(function, op, order)?;
        replaced.extend(results.into_iter().zip(expanded.yields));
        region.ops.extend(expanded.ops);
    }
    if !replaced.is_empty() {
        region.substitute(&replaced);
    }
    Ok(())
}

/// A region that yields the results of `op`.
fn expand(function: &mut Function, mut op: Op, order: Order) -> syn::Result<Region> {
    function.body = op.regions.remove(0);
    if order != Order::Tangent {
        refuse_checkpoints(function)?;
    }
    function.inputs = op.places.iter().map(|place| place.root).collect();
    refuse_calls(function)?;
    let before = Sizes::of(function);
    let mut pipeline = Pipeline { is_nested: true, ..Pipeline::new(std::mem::take(function)) };
    if order == Order::Tangent {
        pipeline.tangent(Again::Anyhow);
    } else {
        pipeline.adjoint(Sweeps::Together, Again::Anyhow);
        pipeline.residuals(Store::Locals);
    }
    *function = pipeline.function;
    let mut body = std::mem::take(&mut function.body);
    let mut b = Builder::new(std::mem::take(function));
    b.span = op.span;
    b.open();
    let mut shadows = Vec::new();
    for (at, place) in op.places.iter().enumerate() {
        let shadow = b
            .function
            .vars
            .iter()
            .skip(before.vars)
            .find(|(_, data)| data.origin == Some(Origin::Var(place.root)))
            .map(|(var, _)| var);
        let shadow = shadow.unwrap_or_else(|| {
            b.function.new_shadow(Origin::Var(place.root), order, Storage::Local, op.span)
        });
        shadows.push(b.declare(shadow, (order == Order::Tangent).then(|| op.args[at])));
    }
    let mut seeds = Table::default();
    for seed in body.ops.extract_if(.., |op| matches!(op.kind, OpKind::Seed)) {
        seeds.insert(seed.results[0], op.args[0]);
    }
    body.substitute(&seeds);
    b.current().ops.extend(body.ops);
    for shadow in shadows.iter().filter(|_| order == Order::Adjoint) {
        let ty = b.function.types.shadow(shadow.ty);
        body.yields.push(b.compute(OpKind::Take, &[], &[shadow], ty));
    }
    b.current().yields = body.yields;
    *function = b.finish();
    promote::run(function);
    make_primal(function, before);
    Ok(std::mem::take(&mut function.body))
}

/// Residuals that are differentiated again have to stay in their `Vec`s.
fn refuse_checkpoints(function: &Function) -> syn::Result<()> {
    let advice = "this loop cannot be checkpointed inside a reverse-mode derivative that is differentiated \
                  again; take `#[checkpoint]` off it, or use `hessian`";
    let mut refusal = Ok(());
    function.body.walk(&mut |op| {
        if matches!(op.kind, OpKind::Checkpoint(_)) {
            refusal = Err(syn::Error::new(op.span, advice));
        }
    });
    refusal
}

/// A callee's rule gives a derivative, but no rule for that.
fn refuse_calls(function: &Function) -> syn::Result<()> {
    let activity = Activity::of(function);
    let mut refusal = Ok(());
    function.body.any(&mut |op| {
        if op.call().is_some_and(|call| activity.call(call)) {
            let advice = "this is inside a derivative that is differentiated again, so it has to be \
                          arithmetic on floats, or a call that can be inlined; write it out in a plain \
                          function of this `mod`, or use `hessian`";
            refusal = Err(syn::Error::new(op.span, advice));
        }
        refusal.is_err()
    });
    refusal
}
