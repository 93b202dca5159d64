//! Nests that are not fused: the columns that they read, their blocks, and the slices that stand for `Vec`s.

use crate::{agree, floats, reports};
use pullback::autodiff;
use pullback_ir::Derivative;

fn report_on(name: &str) -> String {
    let mut reports = reports(include_str!("nests.rs"), Derivative::Fused).into_iter();
    reports.find(|(known, _)| known == name).unwrap().1
}

#[autodiff(hessian, wrt(x))]
fn recurrent(x: &[f64], n: usize) -> f64 {
    let mut state = vec![0.3; n];
    for step in 0..5 {
        let mut next = vec![0.0; n];
        for to in 0..n {
            let mut sum = x[to];
            for from in 0..n {
                sum += state[from] * x[from + to];
            }
            next[to] = sum / (2.0 + step as f64 + sum * sum);
        }
        state = next;
    }
    state.iter().sum()
}

agree!(a_state_that_is_replaced: recurrent(2 * n, |n| n));

#[test]
fn a_state_is_copied_once_for_its_nest_and_the_rows_run_in_packs() {
    let report = report_on("recurrent");
    assert!(!report.contains("taped at loop depth 3"), "{report}");
    assert!(report.contains("forward sweep in the outer packs"), "{report}");
}

#[test]
fn second_order_reads_columns_too() {
    let x = floats(22);
    let moved = |by: f64| recurrent::grad(&x.iter().map(|x| x + by * x).collect::<Vec<_>>(), 11);
    let differences: Vec<_> = moved(1e-6).iter().zip(moved(-1e-6)).map(|(a, b)| (a - b) / 2e-6).collect();
    approx::assert_relative_eq!(recurrent::hvp(&x, 11, &x)[..], differences[..], epsilon = 1e-6);
}

/// Each item is a position and a force.
#[autodiff]
fn swarm(x: &[f64]) -> f64 {
    let mut items: Vec<(f64, f64)> = x.iter().map(|&x| (x, 0.0)).collect();
    for _ in 0..5 {
        for i in 0..items.len() {
            for j in 0..items.len() {
                items[i].1 += 0.01 * items[j].0 / (2.0 + items[i].0 * items[j].0);
            }
        }
        for item in &mut items {
            item.0 = 0.9 * item.0 + 0.1 * item.1.sin();
        }
    }
    items.iter().map(|item| item.0 * item.1).sum()
}

agree!(a_field_that_is_overwritten_later: swarm(n, |n|));

#[test]
fn a_field_of_each_item_is_copied_once_for_its_nest() {
    let report = report_on("swarm");
    assert!(!report.contains("taped at loop depth 3: what it was read from"), "{report}");
}

/// A copy of the history for each step would take quadratic time.
#[autodiff(wrt(x))]
fn history(x: &[f64], steps: usize) -> f64 {
    let mut all = vec![0.5; (steps + 1) * x.len()];
    for step in 0..steps {
        let mut total = 0.0;
        for i in 0..x.len() {
            for j in 0..x.len() {
                total += all[step * x.len() + j] * x[i] * x[j];
            }
        }
        for j in 0..x.len() {
            all[(step + 1) * x.len() + j] = total.sin() + x[j];
        }
    }
    all.iter().sum()
}

agree!(a_long_sequence_of_which_each_nest_reads_little: history(3, |n| n));

#[test]
fn a_sequence_that_may_be_longer_than_its_nest_is_not_copied() {
    assert!(report_on("history").contains("`all` is taped at loop depth 3"));
}

/// It reads the rows that it has pushed, which stay as they are.
#[autodiff]
fn growing(x: &[f64]) -> f64 {
    let mut rows: Vec<[f64; 2]> = Vec::new();
    let mut total = 0.0;
    for &x in x {
        rows.push([x, x * total]);
        for row in &rows {
            total = (total + row[0] * row[1] + x).sin();
        }
    }
    total
}

agree!(a_vector_that_only_grows: growing(n, |n|));

/// The shadow has each length in turn.
#[autodiff]
fn shrinking(x: &[f64]) -> f64 {
    let mut left = x.to_vec();
    let mut total = 0.0;
    while let Some(last) = left.pop() {
        for i in 0..left.len() {
            left[i] = (left[i] * last).sin() + 0.5;
        }
        total += last;
    }
    total
}

agree!(a_vector_that_shrinks_between_loops: shrinking(n, |n|));
