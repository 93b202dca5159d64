//! What each pass leaves, in the text form.

use crate::{after, derived, lowered, prepared};
use insta::assert_snapshot;
use pullback_ir::Derivative;
use pullback_ir::transform::Preparation;

#[test]
fn lowering_resolves_references_to_places() {
    let text = "fn f(x: &[f64]) -> f64 { let r = &x[1]; *r * 2.0 }";
    assert_snapshot!(lowered(text), @r"
    inbounds x[1]
    %1 = load x[1]
    %2 = mul %1, 2.0
    return %2
    ");
}

#[test]
fn lowering_keeps_constant_code_as_tokens() {
    let text = "fn f(x: f64, n: usize) -> f64 { let k: f64 = weight(n); k * x }";
    assert_snapshot!(lowered(text), @r"
    %1 = load x
    %2 = load n
    %3 = opaque `weight (n)` %2
    %4 = mul %3, %1
    return %4
    ");
}

#[test]
fn lowering_inlines_closures() {
    let text = "fn f(x: f64) -> f64 { let square = |v| v * v; square(x) }";
    assert_snapshot!(lowered(text), @r"
    %1 = load x
    %2 = mul %1, %1
    return %2
    ");
}

#[test]
fn an_early_return_becomes_an_else() {
    let text = "fn f(x: f64) -> f64 { if x < 0.0 { return x; } x.sqrt() }";
    assert_snapshot!(after(Preparation::Exits, text), @r"
    %1 = load x
    declare result
    declare left, false
    %2 = lt %1, 0.0
    if %2 {
      store result, %1
      store left, true
    } else {
      %3 = sqrt %1
      store result, %3
    }
    %4 = load result
    return %4
    ");
}

#[test]
fn an_operator_on_an_unseen_field_is_a_call_at_first() {
    let text = "fn f(p: &P, x: f64) -> f64 { p.a * x }";
    assert_snapshot!(lowered(text), @r"
    %1 = load x
    %2 = load p.a
    %3 = call `*` %2, %1
    return %3
    ");
}

#[test]
fn elaboration_finds_that_it_is_arithmetic() {
    let text = "fn f(p: &P, x: f64) -> f64 { p.a * x }";
    assert_snapshot!(after(Preparation::Elaborate, text), @r"
    %1 = load x
    %2 = load p.a
    %3 = coerce %2
    %4 = coerce %1
    %5 = mul %3, %4
    return %5
    ");
}

#[test]
fn promotion_makes_an_assigned_variable_the_result_of_an_if() {
    let text = "fn f(x: f64) -> f64 { let mut y = x; if x < 0.0 { y = x.exp(); } y }";
    assert_snapshot!(after(Preparation::Promote, text), @r"
    %1 = load x
    %2 = lt %1, 0.0
    %3 = if %2 {
      %4 = exp %1
      yield %4
    } else {
      yield %1
    }
    return %3
    ");
}

#[test]
fn a_common_subexpression_is_computed_once() {
    let text = "fn f(x: f64) -> f64 { x.sin() * x.sin() }";
    assert_snapshot!(prepared(text), @r"
    %1 = load x
    %2 = sin %1
    %3 = mul %2, %2
    return %3
    ");
}

#[test]
fn an_invariant_leaves_its_loop() {
    let text = "fn f(x: &[f64], a: f64) -> f64 { x.iter().map(|v| v * a.exp()).sum() }";
    assert_snapshot!(prepared(text), @r"
    %1 = load a
    %2 = len x
    %3 = exp %1
    %4, %5 = loop %2, emptysum { |%6, %7|
      %8 = load x[%6]
      %9 = mul %8, %3
      %10 = add %7, %9
      yield true, %10
    }
    return %5
    ");
}

#[test]
fn a_load_that_may_panic_stays_in_its_loop() {
    let text = "fn f(x: &[f64], n: usize) -> f64 { (0..n).map(|_| x[3]).sum() }";
    assert_snapshot!(prepared(text), @r"
    %1 = load n
    %2, %3 = loop %1, emptysum { |%4, %5|
      %6 = load x[3]
      %7 = add %5, %6
      yield true, %7
    }
    return %3
    ");
}

#[test]
fn a_dead_loop_is_removed() {
    let text = "fn f(x: f64) -> f64 { let mut y = x; for _ in 0..9 { y = y.sin(); } x }";
    assert_snapshot!(prepared(text), @r"
    %1 = load x
    return %1
    ");
}

#[test]
fn the_tangent_of_a_product_has_two_terms() {
    let text = "fn f(a: f64, b: f64) -> f64 { a * b }";
    assert_snapshot!(derived(Derivative::Tangent, text), @r"
    %1 = load a
    %2 = load a_tan
    %3 = load b
    %4 = load b_tan
    %5 = mul %1, %3
    %6 = scale %2, %3
    %7 = scale %4, %1
    %8 = sum %6, %7
    %9 = eq %5, 0.0
    if %9 {
      %10 = size %2
      %11 = size %4
      %12 = sum %10, %11
      %13 = vanished %8, %12
      %14 = report %13, %5
    } else {
    }
    return %5, %8
    ");
}

#[test]
fn the_adjoint_of_exp_reuses_its_result() {
    let text = "fn f(x: f64) -> f64 { x.exp() }";
    assert_snapshot!(derived(Derivative::Fused, text), @r"
    %1 = seed
    %2 = load x
    %3 = exp %2
    %4 = scale %1, %3
    accumulate x_adj, %4
    return %3
    ");
}

#[test]
fn a_split_adjoint_tapes_one_partial_for_two_operands() {
    let text = "fn f(a: f64, b: f64) -> f64 { (a + b).sin() }";
    assert_snapshot!(derived(Derivative::Sweep, text), @r"
    sweeps {
      %1 = load a
      %2 = load b
      %3 = add %1, %2
      %4 = sin %3
      %5 = cos %3
      push %5
      yield %4
    } else {
      %6 = pop
      %7 = seed
      %8 = marked %7
      %9 = size %7
      %10 = sum %8, %9
      %11 = curve %7, %6
      accumulate b_adj, %11
      mark b_adj, %10
      accumulate a_adj, %11
      mark a_adj, %10
    }
    ");
}

#[test]
fn a_sum_runs_in_one_loop_with_its_adjoint() {
    let text = "fn f(x: &[f64]) -> f64 { x.iter().map(|v| v.exp()).sum() }";
    assert_snapshot!(derived(Derivative::Fused, text), @r"
    %1 = seed
    %2 = len x
    %3, %4 = loop %2, emptysum { |%5, %6|
      %7 = load x[%5]
      %8 = exp %7
      %9 = add %6, %8
      %10 = scale %1, %8
      accumulate x_adj[%5], %10
      yield true, %9
    }
    return %4
    ");
}

#[test]
fn a_sum_whose_scratch_would_be_as_long_as_its_tape_is_not_fused() {
    let text = "fn f(x: &[f64]) -> f64 { x.iter().map(|v| v.exp2()).sum::<f64>().ln() + x[0] }";
    assert!(derived(Derivative::Fused, text).to_string().contains("pushblock"));
}

#[test]
fn a_gradient_that_gets_nothing_else_is_its_own_scratch() {
    let text = "fn f(x: &[f64]) -> f64 { x.iter().map(|v| v.exp()).sum::<f64>().ln() }";
    assert_snapshot!(derived(Derivative::Fused, text), @r"
    %1 = seed
    %2 = len x
    %3, %4, %5 = loop one, undefined { |%6, %7, %8|
      %9, %10 = loop %2, emptysum { |%11, %12|
        %13 = load x[%11]
        %14 = exp %13
        %15 = add %12, %14
        %16 = mul %7, %14
        accumulate x_adj[%11], %16
        yield true, %15
      }
      %17 = abs %10
      %18 = gt %17, 1e150
      %19 = eq %7, one
      %20 = and %18, %19
      if %20 {
        rescale x_adj, zero
      } else {
      }
      %21 = select %20, 1e-150, %7
      yield %20, %21, %10
    }
    %22 = ln %5
    %23 = div 1.0, %5
    %24 = scale %1, %23
    %25 = div %24, %4
    %26 = mark %25, zero
    rescale x_adj, %26
    return %22
    ");
}

#[test]
fn a_sum_whose_adjoint_is_not_known_yet_fuses_into_scratch() {
    let text = "fn f(a: f64) -> f64 { (0..9).map(|i| (a * i as f64).exp()).sum::<f64>().ln() }";
    assert_snapshot!(derived(Derivative::Fused, text), @r"
    %1 = seed
    %2 = load a
    %3 = steps 0, 9
    %4, %5, %6, %7 = loop one, undefined, zero { |%8, %9, %10, %11|
      %12, %13, %14 = loop %3, emptysum, %11 { |%15, %16, %17|
        %18 = forward 0, %15
        %19 = cast %18
        %20 = mul %2, %19
        %21 = exp %20
        %22 = add %16, %21
        %23 = mul %9, %21
        %24 = scale %23, %19
        %25 = sum %17, %24
        yield true, %22, %25
      }
      %26 = abs %13
      %27 = gt %26, 1e150
      %28 = eq %9, one
      %29 = and %27, %28
      %30 = select %29, zero, %14
      %31 = select %29, 1e-150, %9
      yield %29, %31, %13, %30
    }
    %32 = ln %6
    %33 = div 1.0, %6
    %34 = scale %1, %33
    %35 = div %34, %5
    %36 = mark %35, zero
    %37 = rescaled %7, %36
    accumulate a_adj, %37
    return %32
    ");
}

#[test]
fn an_iterator_chain_is_the_same_loop_as_its_indexed_spelling() {
    let chain = "fn f(x: &[f64]) -> f64 { x.iter().map(|v| v * v).sum() }";
    let indexed = "fn f(x: &[f64]) -> f64 { let mut s = 0.0; for i in 0..x.len() { s += x[i] * x[i]; } s }";
    for derivative in [Derivative::Tangent, Derivative::Sweep, Derivative::Fused] {
        // `sum` starts at -0.0.
        let chain = derived(derivative, chain).to_string().replace("emptysum", "0.0");
        assert_eq!(chain, derived(derivative, indexed).to_string());
    }
}
