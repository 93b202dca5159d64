//! Deep recursion, on the small stack of a test's thread.

use crate::{floats, panic_message};
use approx::assert_relative_eq;
use pullback::autodiff;

#[autodiff(hessian)]
fn even(x: &[f64], len: usize) -> f64 {
    if len == 0 { 0.0 } else { odd(&x[1..], len - 1) + x[0].sin() }
}

#[autodiff(hessian)]
fn odd(x: &[f64], len: usize) -> f64 {
    if len == 0 { 0.0 } else { even(&x[1..], len - 1) + x[0].sin() }
}

#[test]
fn ten_thousand_calls_deep_in_every_mode() {
    let x = floats(10_000);
    // A panic at the bottom comes up through all of them.
    assert!(panic_message(|| even::grad(&x, x.len() + 1)).contains("out of"));

    let slopes: Vec<_> = x.iter().map(|x| x.cos()).collect();
    assert_eq!(even::grad(&x, x.len()), slopes);
    assert_relative_eq!(
        even::jvp(&x, x.len(), &vec![1.0; x.len()]).1,
        slopes.iter().sum(),
        max_relative = 1e-12
    );
    assert_eq!(even::hvp(&x, x.len(), &x), Vec::from_iter(x.iter().map(|x| -x.sin() * x)));
}
