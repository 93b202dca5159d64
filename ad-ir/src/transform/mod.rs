//! The passes, and the order that they run in. Each takes the IR and leaves the IR.

mod adjoint;
mod blocks;
mod checkpoints;
mod dead_code;
mod elaborate;
mod exits;
mod extremum;
mod fold;
mod fuse;
mod idle;
mod kinks;
mod linearize;
mod nested;
mod promote;
mod residuals;
mod retire;
mod shadows;
mod simplify;
mod split;
mod tangent;
mod threads;
mod versions;
mod walks;
mod witness;

use crate::Derivative;
use crate::analysis::Activity;
use crate::ir::{Function, Op, OpKind, Optimisation, Prim, Storage, verify};
use adjoint::Sweeps;
use linearize::Again;
use simplify::Motion;
use std::collections::HashMap;

/// What lowering leaves, as simplified SSA.
pub fn prepare(function: &mut Function) -> syn::Result<()> {
    for (name, pass) in PREPARATION {
        pass(function);
        if name == "elaborate" {
            crate::analysis::refuse_laundering(function)?;
        }
    }
    nested::run(function)?;
    debug_assert_eq!(verify(function), Ok(()), "in\n{function}");
    Ok(())
}

/// A pass, and its name.
pub type NamedPass = (&'static str, fn(&mut Function));

pub const PREPARATION: [NamedPass; 7] = [
    ("exits", exits::run),
    ("elaborate", elaborate::run),
    ("promote", |function| {
        promote::skip_waypoints(function);
        promote::run(function);
    }),
    ("simplify", |function| simplify::run(function, Motion::Free)),
    ("split", split::run),
    ("extremum", extremum::run),
    ("kinks", kinks::run),
];

/// The derivative of a prepared function, and a sentence on each thing that it tapes.
pub fn differentiate(primal: &Function, derivative: Derivative) -> (Function, Vec<String>) {
    let (mut function, mut report) = (primal.clone(), Vec::new());
    function.is_wide = derivative.has_directions();
    if derivative.is_batched() || derivative == Derivative::Fused && !primal.has_loops() {
        function.types.batch();
    }
    if derivative == Derivative::Tangent {
        function.body.retain(|op| !matches!(op.kind, OpKind::Checkpoint(_)));
    }
    let mut mirrors = adjoint::Mirrors::new();
    if derivative == Derivative::Tangent {
        function.parallel.clear();
        function = forward(function, Again::Never);
        drop_carriers(&mut function);
    } else {
        let sweeps = if derivative.is_split() {
            Sweeps::Apart
        } else if function.checks_finite || !function.allows(Optimisation::Fuse) {
            // A fused loop runs before its adjoint is known, which may then be zero.
            Sweeps::Together
        } else {
            Sweeps::Fused { is_last: !derivative.is_second() }
        };
        threads::divide(&mut function);
        if !derivative.is_split() && function.allows(Optimisation::Versions) {
            versions::run(&mut function);
        }
        let again = if derivative.is_second() { Again::Forward } else { Again::Never };
        (function, mirrors) = reverse(function, sweeps, again, &mut report);
        if derivative.is_second() {
            make_primal(&mut function, Sizes::of(primal));
            function = forward(function, Again::Never);
            function.body.yields.truncate(1);
        }
        drop_carriers(&mut function);
        simplify::run(&mut function, Motion::Frozen);
        residuals::run(&mut function, &mirrors, residuals::Store::Tape, &mut report);
        checkpoints::prune(&mut function, &mut report);
        idle::run(&mut function, &mirrors);
    }
    simplify::run(&mut function, Motion::Free);
    retire::run(&mut function);
    threads::assign(&mut function, &mirrors, &mut report);
    if derivative != Derivative::Tangent {
        walks::run(&mut function);
    }
    function.number_ops();
    debug_assert_eq!(verify(&function), Ok(()), "in\n{function}");
    (function, report)
}

fn forward(mut function: Function, again: Again) -> Function {
    let activity = Activity::of(&function);
    let terms = linearize::run(&mut function, &activity, again);
    function = tangent::run(function, &activity, &terms);
    promote::run(&mut function);
    function
}

fn reverse(
    mut function: Function,
    sweeps: Sweeps,
    again: Again,
    report: &mut Vec<String>,
) -> (Function, adjoint::Mirrors) {
    let activity = Activity::of(&function);
    let terms = linearize::run(&mut function, &activity, again);
    let (mut function, mirrors) = adjoint::run(function, &activity, &terms, sweeps, report);
    promote::run(&mut function);
    (function, mirrors)
}

/// After the last derivative, an operation that only gave a value another derivative is that value.
fn drop_carriers(function: &mut Function) {
    let is_carrier = |op: &Op| matches!(op.kind, OpKind::Prim(Prim::Alike | Prim::WithTangent));
    let mut replaced = HashMap::new();
    function.body.walk(&mut |op| {
        if is_carrier(op) {
            let value = replaced.get(&op.args[0]).copied().unwrap_or(op.args[0]);
            replaced.insert(op.results[0], value);
        }
    });
    if !replaced.is_empty() {
        function.body.retain(|op| !is_carrier(op));
        function.body.substitute(&replaced);
    }
}

/// How many values and variables a function had at some point.
#[derive(Clone, Copy)]
struct Sizes {
    values: usize,
    vars: usize,
}

impl Sizes {
    fn of(function: &Function) -> Self {
        Self { values: function.values.len(), vars: function.vars.len() }
    }
}

/// Lets the derivatives that were added since `before` be differentiated in turn.
fn make_primal(function: &mut Function, before: Sizes) {
    function.values.values_mut().skip(before.values).for_each(|value| value.tainted = true);
    for (var, data) in function.vars.iter_mut().skip(before.vars) {
        data.tainted = true;
        function.inputs.extend(matches!(data.storage, Storage::Param(..)).then_some(var));
    }
}
