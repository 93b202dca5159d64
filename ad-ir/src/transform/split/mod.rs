//! Splits small arrays, tuples and structs into a variable for each part, and unrolls the loops over them.
//!
//! Their numbers then become SSA values, which need no copies on the tape and can run in lanes. A borrow that
//! one of them held becomes the place that it borrows.
//!
//! Needs simplified SSA, and leaves that.

mod aliases;
pub(super) mod enums;
mod parts;
mod sequences;
mod unroll;
mod variables;

use super::promote;
use super::simplify::{self, Motion};
use crate::hash::HashMap;
use crate::ir::{Const, Function, OpKind, Optimisation, Query, Value};

/// Splitting finds constants, with which more loops can be unrolled, and so more can be split.
const MOST_ROUNDS: usize = 3;
/// Each step takes one level off a type.
const MOST_STEPS: usize = 12;

pub fn run(function: &mut Function) {
    if !function.allows(Optimisation::Split) {
        return;
    }
    split_variables(function);
    if sequences::run(function) {
        split_variables(function);
        simplify::run(function, Motion::Free);
    }
}

fn split_variables(function: &mut Function) {
    for _ in 0..MOST_ROUNDS {
        if measure(function) {
            simplify::run(function, Motion::Free);
        }
        if unroll::run(function) {
            simplify::run(function, Motion::Free);
        }
        let step = |_: &usize| aliases::run(function) | variables::run(function);
        if (0..MOST_STEPS).take_while(step).count() == 0 {
            return;
        }
        promote::run(function);
        simplify::run(function, Motion::Free);
    }
}

/// The values that are small constant integers.
fn numbers(function: &Function) -> HashMap<Value, usize> {
    let mut numbers = HashMap::default();
    function.body.walk(&mut |op| {
        if let OpKind::Const(Const::Number(digits)) = &op.kind {
            numbers.extend(digits.parse().ok().map(|number: usize| (op.results[0], number)));
        }
    });
    numbers
}

/// Makes the known lengths constants. Says whether there were any.
fn measure(function: &mut Function) -> bool {
    let types = &function.types;
    let mut has_measured = false;
    function.body.walk_mut(&mut |op| {
        if let OpKind::Query(Query::Len) = op.kind
            && let Some(length) = types.length(op.places[0].ty)
        {
            op.kind = OpKind::Const(Const::Number(length.to_string().into()));
            op.places.clear();
            has_measured = true;
        }
    });
    has_measured
}
