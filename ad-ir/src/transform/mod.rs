//! The passes, and the order that they run in. Each takes the IR and leaves the IR.

mod adjoint;
mod dead_code;
mod elaborate;
mod exits;
mod extremum;
mod fold;
mod fuse;
mod linearize;
mod promote;
mod residuals;
mod shadows;
mod simplify;
mod tangent;

pub use residuals::Caching;

use crate::Derivative;
use crate::analysis::Activity;
use crate::ir::{Function, verify};
use simplify::Motion;

/// What lowering leaves, as simplified SSA.
pub fn prepare(function: &mut Function) {
    for (_, pass) in PREPARATION {
        pass(function);
    }
    debug_assert_eq!(verify(function), Ok(()), "in\n{function}");
}

/// A pass, and its name.
pub type NamedPass = (&'static str, fn(&mut Function));

pub const PREPARATION: [NamedPass; 5] = [
    ("exits", exits::run),
    ("elaborate", elaborate::run),
    ("promote", promote::run),
    ("simplify", |function| simplify::run(function, Motion::Free)),
    ("extremum", extremum::run),
];

/// The derivative of a prepared function, and a sentence on each thing that it tapes.
pub fn differentiate(primal: &Function, derivative: Derivative, caching: Caching) -> (Function, Vec<String>) {
    let mut function = primal.clone();
    let activity = Activity::of(&function);
    let terms = linearize::run(&mut function, &activity);
    let mut report = Vec::new();
    if derivative == Derivative::Tangent {
        function = tangent::run(function, &activity, &terms);
        promote::run(&mut function);
    } else {
        let mirrors;
        (function, mirrors) =
            adjoint::run(function, &activity, &terms, derivative == Derivative::Fused, &mut report);
        promote::run(&mut function);
        simplify::run(&mut function, Motion::Frozen);
        residuals::run(&mut function, &mirrors, caching, &mut report);
    }
    simplify::run(&mut function, Motion::Free);
    debug_assert_eq!(verify(&function), Ok(()), "in\n{function}");
    (function, report)
}
