//! Tells the function around a body whom that calls. See Note [Calls that may recurse] in the runtime.

use super::journal::Run;
use super::{Emitter, code};
use crate::ir::{Call, Callee, Function, Pass, Phase};
use crate::signature::hygienic;
use crate::{Callees, Derivative};
use proc_macro2::{Ident, Span, TokenStream};

/// A body with more calls than this would not notice a look at the stack, and rustc would notice their keys.
const MOST_KEYED: usize = 16;

fn is_by_name(call: &Call) -> bool {
    matches!(call.phase, Phase::Tangent | Phase::Record)
        && matches!(call.callee, Callee::Function(_) | Callee::Associated { .. } | Callee::Method(..))
}

fn key_of(call: &Call) -> Ident {
    hygienic(&format!("callee{}__", call.site), Span::call_site())
}

pub(super) fn callees(function: &Function, derivative: Derivative) -> Callees {
    let mut keys = Vec::new();
    let mut passes_a_function = false;
    let mut has_operators = false;
    function.body.walk(&mut |op| {
        let Some(call) = op.call().filter(|call| call.phase != Phase::Plain) else { return };
        keys.extend(is_by_name(call).then(|| key_of(call)));
        passes_a_function |= call.arguments.iter().any(|argument| matches!(argument.pass, Pass::Function(_)));
        has_operators |= matches!(call.callee, Callee::Operator(_));
    });
    match derivative {
        // Only entry points call these.
        Derivative::Fused | Derivative::SecondFused => Callees::None,
        _ if passes_a_function || keys.len() > MOST_KEYED => Callees::Any,
        _ if !keys.is_empty() => Callees::Keyed(keys),
        _ if has_operators => Callees::Operators,
        _ => Callees::None,
    }
}

impl Emitter<'_> {
    /// A statement that gives the key of `call` the type of `rule`.
    pub(super) fn name_callee(&self, call: &Call) -> Option<TokenStream> {
        let is_keyed =
            matches!(self.callees, Callees::Keyed(_)) && is_by_name(call) && self.run != Run::Second;
        let key = key_of(call);
        let rt = &self.rt;
        is_keyed.then(|| self.dead(code!(self, #key.is(#rt::key_of(&rule));)))
    }
}
