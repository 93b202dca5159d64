//! Calls that may be of an array's operations, whose rule runs beside the plain call and not in its place.

mod elements;

use super::{Emitter, code};
use crate::ir::{Call, Callee, Mutability, Op, Pass, Phase};
use crate::syntax::last_name;
use proc_macro2::TokenStream;
use pullback_rules::dense::{self, Use};
use quote::{format_ident, quote};

/// The hash that the runtime looks the operation up by.
pub(super) fn name_of(rt: &proc_macro2::Ident, name: &str, is_constructor: bool) -> TokenStream {
    let key = dense::key(name, is_constructor);
    quote!({ #rt::name(#key) })
}

pub(super) fn may_be_dense(call: &Call) -> bool {
    let has_callbacks =
        call.arguments.iter().any(|argument| matches!(argument.pass, Pass::Closure(..) | Pass::Function(_)));
    !has_callbacks
        && match &call.callee {
            Callee::Dense(..) => true,
            Callee::Method(name, _) => dense::is_method(&name.to_string()),
            Callee::Associated { path, may_lack_rule } => {
                *may_lack_rule
                    && path.path.segments[0].ident != "Self"
                    && dense::has(&last_name(&path.path), Use::Makes)
            }
            Callee::Function(_) | Callee::Operator(_) | Callee::Conversion(..) | Callee::Callback(_) => false,
            Callee::Stored | Callee::Exchange => false,
        }
}

impl Emitter<'_> {
    /// Traits that answer for the methods that an array may have.
    pub(super) fn dense_probes(&self) -> TokenStream {
        let rt = self.rt();
        let methods = self.calls.probes.iter().filter(|(name, _)| dense::is_method(name));
        let probes = methods.map(|(name, generics)| {
            let owner = format_ident!("__AutodiffHasARuleFor_{name}");
            let probe = format_ident!("__{name}_{}", self.mode_name());
            let hash = name_of(&rt, name, false);
            code!(self,
                trait #owner: #rt::dense::Receiver {
                    fn #probe #generics(&self) -> #rt::dense::Found<Self::Kind, #hash> {
                        ::core::default::Default::default()
                    }
                }
                impl<__T: ?::core::marker::Sized + #rt::dense::Receiver<Kind: #rt::dense::Has<#hash>>>
                    #owner for __T {}
            )
        });
        probes.collect()
    }

    /// `plain`, between the steps in which a dense rule sees the arguments and the value.
    pub(super) fn beside_dense_rule(
        &mut self,
        op: &Op,
        call: &Call,
        operands: &[TokenStream],
        plain: TokenStream,
    ) -> TokenStream {
        let rt = self.rt();
        let shown = call.arguments.iter().zip(operands).map(|(argument, operand)| match argument.pass {
            Pass::Borrow(_, Mutability::Shared) => code!(self, #rt::dense::Stays(&#operand)),
            _ => code!(self, &#operand),
        });
        let shown = shown.collect::<Vec<_>>();
        let notes = self.fresh("notes");
        let half = self.half(op, call, call.phase == Phase::Record && !call.is_second);
        let made =
            matches!(call.callee, Callee::Associated { .. }).then(|| code!(self, rule.made(maker, &it);));
        let finish = if op.results.len() == 1 {
            code!(self, rule.record(#half, &mut *tape, #notes, &it); it)
        } else {
            let (before, loans, after) = self.loans(op, call, true);
            let tangent = self.fresh("tangent");
            let found = match call.is_second {
                true => code!(self, rule.record_second(#half, &mut *tape, #notes, &it, #loans)),
                false => code!(self, rule.push_forward(along, #notes, &it, #loans)),
            };
            code!(self, #before let #tangent = #found; #after (it, #tangent))
        };
        code!(self, { let #notes = rule.note(#half, (#(#shown,)*)); let it = #plain; #made #finish })
    }
}
