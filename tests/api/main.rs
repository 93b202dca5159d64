//! What the attribute promises its users. It is one binary, since each costs link time.
#![forbid(unsafe_code)]
#![deny(warnings)]

mod batches;
mod checkpoints;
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
mod names;
mod nested;
mod pullbacks;
mod recursion;
mod strong_zero;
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
