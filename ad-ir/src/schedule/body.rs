//! The choices that concern a body as a whole, most of which the function around it carries out.

use super::{Lanes, LoopPlan};
use crate::hash::HashMap;
use crate::ir::{Call, Callee, Function, OpId, OpKind, Optimisation, Pass, Phase, Region};
use crate::syntax::hygienic;
use crate::{Callees, Derivative};
use proc_macro2::{Ident, Span};

/// The most operations, in both sweeps together, of a body that is inlined into its callers.
const LARGEST_INLINED: usize = 200;

/// The most loops of a body in which they are `for` loops.
///
/// What a `for` loop's body assigns reaches its exit only by the way back. rustc's borrow checker carries
/// that through all the rest of the function in a pass of its own, which for many loops takes cubic time. A
/// loop that ends in `continue` or `break` assigns nothing on the way back.
const MOST_FOR_LOOPS: usize = 40;

/// A body with more calls than this would not notice a look at the stack, and rustc would notice their keys.
const MOST_KEYED: usize = 16;

pub struct BodyPlan {
    /// It is compiled for the widest lanes.
    pub wants_lanes: bool,
    /// It has vector loops, calls nothing, and is short enough to inline into every caller.
    pub is_small_kernel: bool,
    pub uses_tape: bool,
    /// Its loops are `loop`s that are left at the bottom. See [`MOST_FOR_LOOPS`].
    pub has_many_loops: bool,
    /// See Note [Calls that may recurse] in the runtime.
    pub callees: Callees,
}

impl BodyPlan {
    pub(super) fn of(function: &Function, derivative: Derivative, loops: &HashMap<OpId, LoopPlan>) -> Self {
        let mut size = 0;
        let mut has_residuals = false;
        let mut calls = Vec::new();
        function.body.walk(&mut |op| {
            size += 1;
            has_residuals |= matches!(op.kind, OpKind::Tape(_));
            calls.extend(op.call().filter(|call| call.phase != Phase::Plain));
        });
        let has_packs = loops.values().any(|plan| matches!(plan.lanes(), Lanes::Packs(_)));
        let has_vectors = loops.values().any(|plan| matches!(plan.lanes(), Lanes::Vectors(_)));
        let is_entry = derivative.is_fused();
        let is_small = calls.is_empty() && size <= LARGEST_INLINED;
        Self {
            wants_lanes: has_packs || has_vectors || is_entry && may_repeat_a_kernel(&function.body, false),
            is_small_kernel: derivative.is_split() && has_vectors && !has_packs && is_small,
            uses_tape: has_residuals || !calls.is_empty() || !loops.is_empty(),
            has_many_loops: loops.len() > MOST_FOR_LOOPS || !function.allows(Optimisation::ShortForms),
            // Nothing calls the body of an entry point, so it cannot recurse.
            callees: if is_entry { Callees::None } else { callees(&calls) },
        }
    }
}

/// Whether a loop calls a derivative that may be a small kernel, which runs in its caller's lanes.
fn may_repeat_a_kernel(region: &Region, is_in_loop: bool) -> bool {
    let may_be_kernel = |call: &Call| {
        call.phase != Phase::Plain && !matches!(call.callee, Callee::Operator(_) | Callee::Dense(..))
    };
    region.ops.iter().any(|op| {
        let repeats = is_in_loop || matches!(op.kind, OpKind::Loop(_));
        is_in_loop && op.call().is_some_and(may_be_kernel)
            || op.regions.iter().any(|inner| may_repeat_a_kernel(inner, repeats))
    })
}

pub fn is_by_name(call: &Call) -> bool {
    matches!(call.phase, Phase::Tangent | Phase::Record)
        && !matches!(call.callee, Callee::Operator(_) | Callee::Callback(_) | Callee::Dense(..))
        && !matches!(call.callee, Callee::Stored | Callee::Exchange)
}

/// The key that the function around the body declares for the rule of `call`.
pub fn callee_key(call: &Call) -> Ident {
    hygienic(&format!("callee{}__", call.site), Span::call_site())
}

fn callees(calls: &[&Call]) -> Callees {
    let keys: Vec<_> = calls.iter().filter(|call| is_by_name(call)).map(|call| callee_key(call)).collect();
    let mut arguments = calls.iter().flat_map(|call| &call.arguments);
    if keys.len() > MOST_KEYED
        || calls.iter().any(|call| matches!(call.callee, Callee::Stored))
        || arguments.any(|argument| matches!(argument.pass, Pass::Function(_)))
    {
        Callees::Any
    } else if !keys.is_empty() {
        Callees::Keyed(keys)
    } else if calls.iter().any(|call| matches!(call.callee, Callee::Operator(_))) {
        Callees::Operators
    } else {
        Callees::None
    }
}
