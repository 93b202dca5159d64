//! What the attribute promises its users. It is one binary, since each costs link time.
#![forbid(unsafe_code)]
#![deny(warnings)]

mod batches;
mod checkpoints;
mod checkpoints_with_closures;
mod checkpoints_with_constants;
mod closures;
mod conversions;
mod cost;
mod custom_rules;
mod effects;
mod entry_points;
mod faults;
mod finite;
mod flatten;
mod hessians;
mod implicit;
mod indexing;
mod jacobians;
mod kinks;
mod limits;
mod names;
mod nested;
mod objects;
mod pointers;
mod pullbacks;
mod recursion;
mod strong_zero;
mod vanishing;
mod wrong_shapes;

use std::panic::{AssertUnwindSafe, catch_unwind};

#[track_caller]
fn panic_message<R>(call: impl FnOnce() -> R) -> String {
    let payload = catch_unwind(AssertUnwindSafe(call)).err().expect("the call should panic");
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast::<&str>().expect("panics carry text").to_string(),
    }
}

/// Distinct floats whose sums depend on their order.
fn floats(len: usize) -> Vec<f64> {
    (1..=len).map(|i| (i as f64).sin()).collect()
}

/// What `derivative` gives, and the bytes of tape that it takes.
fn with_tape_bytes<R>(derivative: impl FnOnce() -> R) -> (R, usize) {
    pullback::tape::release();
    (derivative(), pullback::tape::peak_bytes())
}

/// Checks that checkpoints change no bit of a derivative, and save most of its tape.
#[track_caller]
fn assert_spares<R: PartialEq + std::fmt::Debug>(
    checkpointed: impl FnOnce() -> R,
    taped: impl FnOnce() -> R,
) {
    let (found, bytes) = with_tape_bytes(checkpointed);
    let (expected, all_bytes) = with_tape_bytes(taped);
    assert_eq!(found, expected);
    assert!(4 * bytes < all_bytes, "{bytes} bytes, and {all_bytes} without");
}
