//! Each invariant is checked, and each pass keeps them all.

use crate::{after, lowered, prepared};
use pullback_ir::Derivative;
use pullback_ir::ir::{
    Binary, FloatFn, Function, Kind, Op, OpKind, Optimisation, Order, Pass, Prim, Stage, Step, Ty, verify,
};
use pullback_ir::transform::{Preparation, differentiate};
use std::rc::Rc;

const BRANCH: &str = "fn f(x: f64) -> f64 { if x > 0.0 { x.exp() } else { x.sin() } }";
const BUFFER: &str = "fn f(x: f64) -> f64 { let mut v = vec![0.0; 2]; v[0] = x; v[1] }";
const SUM: &str = "fn f(x: &[f64]) -> f64 { x.iter().sum() }";

#[track_caller]
fn assert_fault(text: &str, damage: impl FnOnce(&mut Function), expected: &str) {
    let mut function = prepared(text);
    assert_eq!(verify(&function, Stage::Plain), Ok(()));
    damage(&mut function);
    let fault = verify(&function, Stage::Plain).unwrap_err();
    assert!(fault.contains(expected), "{fault}");
}

fn first(function: &mut Function, test: fn(&OpKind) -> bool) -> &mut Op {
    function.body.ops.iter_mut().find(|op| test(&op.kind)).unwrap()
}

fn is_branch(kind: &OpKind) -> bool {
    matches!(kind, OpKind::If)
}

fn is_loop(kind: &OpKind) -> bool {
    matches!(kind, OpKind::Loop(_))
}

fn is_store(kind: &OpKind) -> bool {
    matches!(kind, OpKind::Store)
}

fn is_comparison(kind: &OpKind) -> bool {
    matches!(kind, OpKind::Prim(Prim::Binary(Binary::Gt)))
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
    let damage = |f: &mut Function| f.body.yields = first(f, is_branch).regions[0].yields.clone();
    assert_fault(BRANCH, damage, "yields a value that is out of scope");
}

#[test]
fn a_variable_is_declared() {
    assert_fault(BUFFER, |f| f.body.ops.retain(|op| !matches!(op.kind, OpKind::Declare)), "uses `v`");
}

#[test]
fn the_arms_of_an_if_yield_its_results() {
    let damage = |f: &mut Function| first(f, is_branch).regions[1].yields.clear();
    assert_fault(BRANCH, damage, "another number of values");
}

#[test]
fn a_loop_carries_as_many_values_as_it_starts_with() {
    let damage = |f: &mut Function| _ = first(f, is_loop).args.pop();
    assert_fault(SUM, damage, "unequal numbers");
}

#[test]
fn a_mirror_may_name_the_values_of_its_own_forward_region() {
    let mut function = prepared(BRANCH);
    let arms = &mut first(&mut function, is_branch).regions;
    arms[1].yields = arms[0].yields.clone();
    let mirrors = [(arms[0].id, arms[1].id)].into_iter().collect();
    assert_eq!(verify(&function, Stage::Mirrored(&mirrors)), Ok(()));
    assert!(verify(&function, Stage::Mirrored(&Default::default())).is_err());
}

#[test]
fn an_operation_has_the_operands_of_its_kind() {
    assert_fault(BRANCH, |f| _ = first(f, is_comparison).args.pop(), "cannot have 1 arguments");
    assert_fault(BRANCH, |f| first(f, is_comparison).results.clear(), "cannot have 0 results");
    assert_fault(BRANCH, |f| _ = first(f, is_branch).regions.pop(), "cannot have 1 regions");
    assert_fault(BUFFER, |f| first(f, is_store).places.clear(), "cannot have 0 places");
}

#[test]
fn an_operator_is_no_method() {
    let damage = |f: &mut Function| first(f, is_comparison).kind = OpKind::Prim(Prim::Float(FloatFn::Add));
    assert_fault(BRANCH, damage, "is an operator");
}

#[test]
fn an_operation_has_the_types_of_its_kind() {
    let branch_on_a_float = |f: &mut Function| first(f, is_branch).args[0] = first(f, is_comparison).args[0];
    assert_fault(BRANCH, branch_on_a_float, "in place of a Bool");
    let compare_two_widths = |f: &mut Function| {
        let zero = first(f, is_comparison).args[1];
        f.values[zero].ty = f.types.add(Kind::F32);
    };
    assert_fault(BRANCH, compare_two_widths, "mixes two types");
}

#[test]
fn an_if_and_a_loop_keep_the_types_that_they_hand_on() {
    for (text, is_damaged) in [(BRANCH, is_branch as fn(&OpKind) -> bool), (SUM, is_loop)] {
        let damage = |f: &mut Function| {
            let result = *first(f, is_damaged).results.last().unwrap();
            f.values[result].ty = Ty::BOOL;
        };
        assert_fault(text, damage, "hands on a value of another type");
    }
}

#[test]
fn a_place_has_the_type_of_its_content_and_ranges_of_positions() {
    assert_fault(BUFFER, |f| first(f, is_store).places[0].ty = Ty::USIZE, "another type than its place");
    let slice_by_floats = |f: &mut Function| {
        let store = first(f, is_store);
        store.places[0].path.insert(0, Step::Range(store.args[0], store.args[0]));
    };
    assert_fault(BUFFER, slice_by_floats, "has a range that is not");
}

#[test]
fn the_users_own_conflict_of_types_is_left_to_rustc() {
    let function = prepared("fn f(x: f64, n: usize) -> f64 { if x > 0.0 { x.exp() } else { n } }");
    assert!(function.types.has_conflict());
    assert_eq!(verify(&function, Stage::Plain), Ok(()));
}

#[test]
fn foreign_code_names_operands_that_are_there() {
    let damage = |f: &mut Function| {
        let OpKind::Call(call) = &mut first(f, |kind| matches!(kind, OpKind::Call(_))).kind else {
            unreachable!()
        };
        Rc::make_mut(call).arguments[0].pass = Pass::Value(1);
    };
    assert_fault("fn f(x: f64) -> f64 { g(x) }", damage, "names an operand that it lacks");
    let damage = |f: &mut Function| {
        let opaque = first(f, |kind| matches!(kind, OpKind::Opaque(_)));
        opaque.args.clear();
        opaque.places.clear();
    };
    assert_fault("fn f(x: f64, n: usize) -> f64 { x * g(n) }", damage, "names an operand that it lacks");
}

#[test]
fn an_exit_is_inside_its_block_until_both_are_gone() {
    let mut function = lowered("fn f(x: f64) -> f64 { if x > 0.0 { return x; } -x }");
    assert_eq!(verify(&function, Stage::Lowered), Ok(()));
    assert!(verify(&function, Stage::Structured).unwrap_err().contains("is left"));
    function.body.walk_mut(&mut |op| {
        if let OpKind::Exit(label) = &mut op.kind {
            label.0 += 1;
        }
    });
    assert!(verify(&function, Stage::Lowered).unwrap_err().contains("is outside its block"));
}

#[test]
fn no_anchor_or_nested_derivative_is_left() {
    let span = proc_macro2::Span::call_site();
    assert_fault(BRANCH, |f| f.body.ops.push(Op::new(OpKind::Anchor(0), span)), "is left");
    let mut function = after(Preparation::Kinks, BRANCH);
    let branch = first(&mut function, is_branch);
    branch.kind = OpKind::Derive(Order::Tangent);
    branch.regions.pop();
    assert_eq!(verify(&function, Stage::Structured), Ok(()));
    assert!(verify(&function, Stage::Plain).unwrap_err().contains("is left"));
}

#[test]
fn this_workspace_verifies_after_every_pass() {
    assert_eq!(std::env::var("PULLBACK_VERIFY").as_deref(), Ok("1"), "see .cargo/config.toml");
}

#[test]
fn only_shadows_are_accumulated_into() {
    let damage = |f: &mut Function| first(f, is_store).kind = OpKind::Accumulate;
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
        let mut function = prepared(text);
        for derivative in [Derivative::Tangent, Derivative::Sweep, Derivative::Fused] {
            for without in [vec![], vec![Optimisation::Recomputing], vec![Optimisation::Storing]] {
                function.options.without = without;
                let (derived, _) = differentiate(&function, derivative);
                assert_eq!(verify(&derived, Stage::Plain), Ok(()), "in {derivative:?} of {text}");
            }
        }
    }
}
