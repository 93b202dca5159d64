//! What the reverse sweep stores, and what it recomputes.

use crate::{derived, prepared};
use pullback_ir::Derivative;
use pullback_ir::ir::{Function, Op, OpKind, Optimisation, Region, Storage, TapeOp, Value};
use pullback_ir::transform::differentiate;

/// The derivative by the cut, with everything stored, and with everything recomputed.
fn by_each_policy(primal: &Function, derivative: Derivative) -> [Function; 3] {
    [vec![], vec![Optimisation::Recomputing], vec![Optimisation::Storing]].map(|without| {
        let mut primal = primal.clone();
        primal.options.without = without;
        differentiate(&primal, derivative).0
    })
}

fn pushed(function: &Function, op: &Op) -> Option<Value> {
    match op.kind {
        OpKind::Tape(TapeOp::Push(_)) => Some(op.args[0]),
        OpKind::Store if matches!(function.vars[op.places[0].root].storage, Storage::Tape) => {
            Some(op.args[0])
        }
        _ => None,
    }
}

fn taped(function: &Function) -> Vec<Value> {
    let mut values = Vec::new();
    function.body.walk(&mut |op| values.extend(pushed(function, op)));
    values
}

fn tapes_a_load(function: &Function) -> bool {
    let taped = taped(function);
    function.body.any(&mut |op| matches!(op.kind, OpKind::Load(_)) && taped.contains(&op.results[0]))
}

/// In additions, if taping a value takes ten and each loop runs a hundred times.
fn cost(function: &Function, region: &Region) -> u64 {
    let of_op = |op: &Op| {
        let trips = if let OpKind::Loop(_) = op.kind { 100 } else { 1 };
        let inside: u64 = op.regions.iter().map(|inner| cost(function, inner)).sum();
        pushed(function, op).map_or(op.cost().additions(), |_| 10) + trips * inside
    };
    region.ops.iter().map(of_op).sum()
}

#[test]
fn the_cut_beats_storing_everything_and_recomputing_everything() {
    // The exponential is worth storing, and the sums that follow from it are not.
    let primal = prepared(
        "fn f(x: &[f64], out: &mut [f64]) {
            for i in 0..x.len() { let e = x[i].exp2(); out[i] = (e + 1.0) * (e + 2.0) * (e + 3.0); }
        }",
    );
    let [cut, stored, recomputed] =
        by_each_policy(&primal, Derivative::Fused).map(|function| cost(&function, &function.body));
    assert!(cut < stored && cut < recomputed, "cut {cut}, stored {stored}, recomputed {recomputed}");
}

#[test]
fn loads_from_shared_parameters_are_never_taped() {
    let primal = prepared(
        "fn f(x: &[f64], w: &[f64]) -> f64 {
            let mut h = 0.0_f64;
            for i in 0..x.len() { h = (h * w[i] + x[i] * x[i]).sin(); }
            h
        }",
    );
    for derivative in [Derivative::Sweep, Derivative::Fused] {
        for function in by_each_policy(&primal, derivative) {
            assert!(!taped(&function).is_empty() && !tapes_a_load(&function), "in\n{function}");
        }
    }
}

#[test]
fn a_load_that_is_overwritten_is_taped() {
    let text = "fn f(x: &mut [f64]) { for i in 0..x.len() { x[i] = x[i] * x[i]; } }";
    assert!(tapes_a_load(&derived(Derivative::Fused, text)));
}

#[test]
fn a_linear_loop_has_no_tape() {
    let text = "fn f(x: &[f64]) -> f64 { let mut s = 0.0; for i in 0..x.len() { s = 0.5 * s + x[i]; } s }";
    for derivative in [Derivative::Sweep, Derivative::Fused] {
        assert_eq!(taped(&derived(derivative, text)), []);
    }
}
