//! Only what is both varied and useful gets a shadow.

use crate::after;
use pullback_ir::analysis::Activity;
use pullback_ir::transform::Preparation;

/// Whether a value or a variable called `name` is active. Dead code is still there to be asked about.
fn is_active(name: &str, text: &str) -> bool {
    let function = after(Preparation::Promote, text);
    let activity = Activity::of(&function);
    let values = function.values.iter().filter(|(_, data)| data.name.as_deref() == Some(name));
    let vars = function.vars.iter().filter(|(_, data)| &*data.name == name);
    let verdicts: Vec<_> = values
        .map(|(value, _)| activity.value(value))
        .chain(vars.map(|(var, _)| activity.var(var)))
        .collect();
    assert!(!verdicts.is_empty(), "nothing is called `{name}`");
    verdicts.contains(&true)
}

#[test]
fn what_no_input_reaches_is_inactive() {
    let text = "fn f(x: f64, n: usize) -> f64 { let k = n as f64; let y = k * x; y }";
    assert!(!is_active("k", text));
    assert!(is_active("y", text));
}

#[test]
fn what_only_steers_a_branch_is_inactive() {
    assert!(!is_active("t", "fn f(x: f64) -> f64 { let t = x.sin(); if t > 0.0 { x } else { -x } }"));
}

#[test]
fn rounding_ends_activity() {
    assert!(!is_active("t", "fn f(x: f64) -> f64 { let t = x.sin(); t.floor() * x }"));
}

#[test]
fn activity_goes_round_a_loop() {
    let text = "fn f(x: f64) -> f64 {
        let mut a = 0.0_f64;
        let mut b = 0.0_f64;
        for _ in 0..3 { let late = b.sin(); a += late; b = x; }
        a
    }";
    assert!(is_active("late", text));
}

#[test]
fn activity_goes_through_memory() {
    let text = "fn f(x: f64) -> f64 {
        let mut read = vec![0.0; 2];
        let mut unread = vec![0.0; 2];
        read[0] = x;
        unread[0] = x;
        read[1]
    }";
    assert!(is_active("read", text));
    assert!(!is_active("unread", text));
}

#[test]
fn what_reaches_a_mut_parameter_is_useful() {
    assert!(is_active("y", "fn f(x: f64, out: &mut [f64]) { let y = x.sin(); out[0] = y; }"));
}
