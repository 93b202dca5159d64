//! What a user is told of each loop, and at which line.

use crate::with_source;
use insta::assert_snapshot;
use pullback_ir::Derivative;

/// The text on loops, without that on the tape. The first line of `text` is line 1.
fn explained(derivative: Derivative, text: &str) -> String {
    let mut explanation = with_source(text, pullback_ir::compile).unwrap().explain(derivative);
    explanation.taping.clear();
    explanation.text(|span| span.start().line)
}

#[track_caller]
fn assert_says(text: &str, words: &str) {
    let explanation = explained(Derivative::Fused, text);
    assert!(explanation.contains(words), "`{words}` is missing from\n{explanation}");
}

const RECURRENCE: &str = "fn f(x: &[f64]) -> f64 {
    let mut level = 0.0;
    for i in 0..x.len() {
        let step = x[i].sin();
        level = level * step + 1.0;
    }
    level
}";

#[test]
fn a_recurrence_is_named_with_its_line() {
    assert_snapshot!(explained(Derivative::Fused, RECURRENCE), @r"
    The loop at line 3:
      not fused
        because each iteration hands `level` to the next, and does more than add to it
      forward sweep in packs of 8
      reverse sweep scalar
        no vectors, because each iteration hands `level_adj` to the next, and does more than add to it (line 5)
        no packs, because that is not expected to be faster (line 4)
    ");
}

#[test]
fn an_inner_loop_is_listed_under_the_loop_that_packs_it() {
    let text = "fn f(x: &[f64], d: usize) -> f64 {
        let mut total = 0.0;
        for i in 0..x.len() / d {
            let mut row = 0.0;
            for j in 0..d {
                row += x[j] * (i as f64);
            }
            total += row.exp();
        }
        total
    }";
    assert_snapshot!(explained(Derivative::Fused, text), @r"
    The loop at line 3:
      fused
      both sweeps in packs of 16
        The loop at line 5:
          not fused
            because it needs no tape as it is
          forward sweep in the outer packs
          reverse sweep in the outer packs
    ");
}

#[test]
fn forward_mode_and_callers_fuse_nothing() {
    assert_snapshot!(explained(Derivative::Tangent, RECURRENCE), @r"
    The loop at line 3:
      value and tangent scalar
        no vectors, because it branches (line 5)
        no packs, because that is not expected to be faster
    ");
    assert!(!explained(Derivative::Sweep, RECURRENCE).contains("fused"));
}

#[test]
fn a_call_is_blamed_at_its_line() {
    let text = "fn f(x: &[f64]) -> f64 {
        let mut sum = 0.0;
        for i in 0..x.len() {
            let y: f64 = g(x[i]);
            sum += y;
        }
        sum
    }";
    assert_says(text, "because it makes a call that is not inlined (line 4)");
}

#[test]
fn a_write_that_outlives_its_iteration_is_blamed_at_its_line() {
    let text = "fn f(x: &[f64], kept: &mut [f64]) -> f64 {
        let mut sum = 0.0;
        for i in 0..x.len() {
            sum += x[i].exp();
            kept[i] = x[i];
        }
        sum
    }";
    assert_says(text, "because what it writes to `kept` may be read after the iteration (line 5)");
}

#[test]
fn what_hides_the_slopes_of_two_sums_is_blamed_at_its_line() {
    let text = "fn f(x: &[f64]) -> f64 {
        let (mut a, mut b) = (0.0, 0.0);
        for i in 0..x.len() {
            a += x[i].exp();
            b += x[i].sin();
        }
        a / b
    }";
    assert_says(text, "because it has several sums, whose slopes are not known before it runs (line 7)");
}

#[test]
fn each_kind_of_loop_has_its_words() {
    let sum = |loops: &str| {
        format!("fn f(x: &[f64], n: usize) -> f64 {{ let mut s = 0.0; let mut y = x.to_vec(); {loops} s }}")
    };
    let cases = [
        ("for i in 0..n { s += x[i] * x[i]; }", "because it needs no tape as it is"),
        ("for i in 0..n { s += x[i]; y[0] = s; }", "because the terms of `s` have to be added in order"),
        ("for i in 0..n { s += x[i] * x[i]; }", "reverse sweep in vectors"),
        ("while s < 9.0 { s += x[0].exp(); }", "because the number of its iterations is not known"),
        ("if n > 1 { for i in 0..n { s += x[i].exp(); } }", "because it is in a branch"),
        ("for i in 1..n { y[i] = y[i - 1].sin(); } s = y[n];", "because it adds up no differentiated sum"),
        ("for i in 1..n { y[i] = y[i - 1] * 2.0; } s = y[n];", "in vectors unless parts of `y` overlap"),
        (
            "for i in 1..n { for j in 0..n { y[j] += x[i]; } } s = y[n];",
            "may touch a part of `y` that another changes",
        ),
        ("for i in 0..n { for j in 0..i { s += x[j].exp(); } }", "both sweeps in the outer packs"),
        ("for i in 0..n { y.push(x[i]); } s = y[n];", "makes, moves or resizes something"),
        ("for i in 0..n { s += x[i].exp(); println!(); }", "runs code that the macro cannot see into"),
        ("for i in 0..n { s = f64::max(s, x[i]); }", "forward sweep as a search"),
    ];
    for (loops, words) in cases {
        assert_says(&sum(loops), words);
    }
}

#[test]
fn a_single_precision_loop_has_the_plan_of_its_twin() {
    let text = "fn f(x: &[f64]) -> f64 {
        let y: Vec<f64> = x.iter().map(|x| x * x).collect();
        let mut s = 0.0;
        for i in 0..x.len() {
            s += (y[i] + 1.0).sqrt() / (x[i] + 2.0);
        }
        s
    }";
    let plan = explained(Derivative::Fused, text);
    assert!(plan.contains("forward sweep in vectors") && plan.contains("both sweeps in packs"), "{plan}");
    assert_eq!(explained(Derivative::Fused, &text.replace("f64", "f32")), plan);
}

#[test]
fn a_matrix_product_asks_for_fast_math() {
    let text = "fn f(a: &[f64], b: &[f64], c: &mut [f64], n: usize) {
        for i in 0..n {
            for k in 0..n {
                for j in 0..n {
                    c[i * n + j] += a[i * n + k] * b[k * n + j];
                }
            }
        }
    }";
    assert_says(
        text,
        "no matrix product, because that would add in another order, which needs `fast_math` (line 5)",
    );
}
