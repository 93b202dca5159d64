//! `check_finite` names the line of the first derivative that is infinite or NaN.

use crate::panic_message;
use pullback::autodiff;

const ROOT: u32 = line!() + 6;
const CALL: u32 = ROOT + 2;

#[autodiff(check_finite)]
fn length(x: &[f64]) -> f64 {
    let squares: f64 = x[1..].iter().map(|x| x * x).sum();
    let root = squares.sqrt();
    let twice = 2.0 * root;
    twice + unchecked(x[0])
}

#[autodiff]
fn unchecked(x: f64) -> f64 {
    x.cbrt()
}

#[track_caller]
fn assert_stops_at<R>(line: u32, call: impl FnOnce() -> R) {
    let message = panic_message(call);
    assert!(message.contains(&format!("infinite or NaN at {}:{line}:", file!())), "{message}");
}

#[test]
fn finite_derivatives_pass() {
    pullback::assert_gradient!(length(&[1.0, 3.0, 4.0]));
}

#[test]
fn the_operation_is_named_in_both_modes() {
    assert_stops_at(ROOT, || length::grad(&[1.0, 0.0, 0.0]));
    assert_stops_at(ROOT, || length::jvp(&[1.0, 1e-200, 0.0], &[0.0, 1.0, 0.0]));
}

#[test]
fn a_callee_without_the_option_is_named_by_its_call() {
    assert_stops_at(CALL, || length::grad(&[0.0, 3.0, 4.0]));
    assert_stops_at(CALL, || length::jvp(&[0.0, 3.0, 4.0], &[1.0, 0.0, 0.0]));
}

#[test]
fn a_slope_that_the_result_does_not_use_is_no_fault() {
    #[autodiff(reverse, check_finite)]
    fn guarded(x: &[f64]) -> f64 {
        let roots: f64 = x.iter().map(|x| x.sqrt()).sum();
        if roots > 10.0 { roots } else { x[0] }
    }
    assert_eq!(guarded::grad(&[0.0, 1.0]), [1.0, 0.0]);
}
