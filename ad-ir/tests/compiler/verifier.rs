//! Each invariant is checked, and each pass keeps them all.

use crate::{lowered, prepared};
use pullback_ir::Derivative;
use pullback_ir::ir::{Function, Op, OpKind, Optimisation, verify};
use pullback_ir::transform::{PREPARATION, differentiate};

const BRANCH: &str = "fn f(x: f64) -> f64 { if x > 0.0 { x.exp() } else { x.sin() } }";
const BUFFER: &str = "fn f(x: f64) -> f64 { let mut v = vec![0.0; 2]; v[0] = x; v[1] }";
const SUM: &str = "fn f(x: &[f64]) -> f64 { x.iter().sum() }";

#[track_caller]
fn assert_fault(text: &str, damage: impl FnOnce(&mut Function), expected: &str) {
    let mut function = prepared(text);
    assert_eq!(verify(&function), Ok(()));
    damage(&mut function);
    let fault = verify(&function).unwrap_err();
    assert!(fault.contains(expected), "{fault}");
}

fn first(function: &mut Function, test: fn(&OpKind) -> bool) -> &mut Op {
    function.body.ops.iter_mut().find(|op| test(&op.kind)).unwrap()
}

#[test]
fn a_value_is_defined_once() {
    assert_fault(BRANCH, |f| f.body.ops.push(f.body.ops[0].clone()), "defined twice");
}

#[test]
fn an_id_names_one_operation() {
    let mut stranger = prepared(SUM);
    stranger.number_ops();
    let damage = |f: &mut Function| {
        f.number_ops();
        f.body.ops[1].identity = stranger.body.ops.remove(0).identity;
    };
    assert_fault(BRANCH, damage, "has the id of another operation");
}

#[test]
#[should_panic(expected = "has no id yet")]
fn a_clone_does_not_inherit_the_id() {
    let mut function = prepared(SUM);
    function.number_ops();
    function.body.ops[0].clone().id();
}

#[test]
fn an_id_is_kept_and_never_given_again() {
    let mut function = prepared(SUM);
    function.number_ops();
    let removed = function.body.ops.remove(0);
    let kept = function.body.ops[0].id();
    function.body.ops.insert(0, removed.clone());
    function.number_ops();
    assert_ne!(function.body.ops[0].id(), removed.id());
    assert_eq!(function.body.ops[1].id(), kept);
}

#[test]
fn a_value_is_used_after_its_definition() {
    assert_fault(BRANCH, |f| f.body.ops.reverse(), "uses a value that is out of scope");
}

#[test]
fn a_value_does_not_leave_its_region() {
    let damage = |f: &mut Function| {
        f.body.yields = first(f, |kind| matches!(kind, OpKind::If)).regions[0].yields.clone()
    };
    assert_fault(BRANCH, damage, "yields a value that is out of scope");
}

#[test]
fn a_variable_is_declared() {
    assert_fault(BUFFER, |f| f.body.ops.retain(|op| !matches!(op.kind, OpKind::Declare)), "uses `v`");
}

#[test]
fn the_arms_of_an_if_yield_its_results() {
    let damage = |f: &mut Function| first(f, |kind| matches!(kind, OpKind::If)).regions[1].yields.clear();
    assert_fault(BRANCH, damage, "another number of values");
}

#[test]
fn a_loop_carries_as_many_values_as_it_starts_with() {
    let damage = |f: &mut Function| _ = first(f, |kind| matches!(kind, OpKind::Loop(_))).args.pop();
    assert_fault(SUM, damage, "unequal numbers");
}

#[test]
fn no_exit_is_left() {
    let function = lowered("fn f(x: f64) -> f64 { if x > 0.0 { return x; } -x }");
    assert!(verify(&function).unwrap_err().contains("is left"));
}

#[test]
fn only_shadows_are_accumulated_into() {
    let damage = |f: &mut Function| first(f, |kind| matches!(kind, OpKind::Store)).kind = OpKind::Accumulate;
    assert_fault(BUFFER, damage, "applied to a primal");
}

const PROGRAMS: [&str; 5] = [
    "fn layer(w: &[f64], x: &[f64]) -> f64 {
        let h: Vec<f64> = w.chunks(x.len()).map(|r| r.iter().zip(x).map(|(a, b)| a * b).sum()).collect();
        let top = h.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        top + h.iter().map(|v| (v - top).exp()).sum::<f64>().ln()
    }",
    "fn cholesky(a: &mut [f64], n: usize) -> Option<f64> {
        for j in 0..n {
            for i in j..n {
                let s = a[i * n + j] - (0..j).map(|k| a[i * n + k] * a[j * n + k]).sum::<f64>();
                if i == j && s <= 0.0 { return None; }
                a[i * n + j] = if i == j { s.sqrt() } else { s / a[j * n + j] };
            }
        }
        Some(*a.last()?)
    }",
    "fn search(x: &[f64]) -> f64 {
        let mut total = 0.0;
        'outer: for &start in x {
            let mut y = start;
            while y.abs() > 0.1 {
                y = y.sin() * 0.5;
                if y < 0.0 { continue 'outer; }
                if total > 9.0 { break 'outer; }
            }
            total += y;
        }
        total
    }",
    "fn median(x: &[f64]) -> f64 {
        let mut v: Vec<f64> = x.iter().copied().filter(|v| v.is_finite()).collect();
        v.sort_by(|a, b| a.total_cmp(b));
        match v.len() { 0 => 0.0, n if n % 2 == 1 => v[n / 2], n => v[n / 2 - 1].midpoint(v[n / 2]) }
    }",
    "fn simulate(model: &Model, x: &[f64], steps: usize) -> f64 {
        let mut state = x.to_vec();
        for _ in 0..steps { advance(model, &mut state); }
        integrate(|t: f64| t * model.energy(&state), 0.0, model.end)
    }",
];

#[test]
fn every_pass_leaves_valid_ir() {
    for text in PROGRAMS {
        let mut function = lowered(text);
        for (name, pass) in PREPARATION {
            pass(&mut function);
            assert_eq!(verify(&function), Ok(()), "after {name} of {text}");
        }
        for derivative in [Derivative::Tangent, Derivative::Sweep, Derivative::Fused] {
            for without in [vec![], vec![Optimisation::Recomputing], vec![Optimisation::Storing]] {
                function.without = without;
                let (derived, _) = differentiate(&function, derivative);
                assert_eq!(verify(&derived), Ok(()), "in {derivative:?} of {text}");
            }
        }
    }
}
