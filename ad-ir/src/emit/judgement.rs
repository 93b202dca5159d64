//! The statement that refuses a call whose callee has no rule, unless it loses no derivative.

use super::{Emitter, code};
use crate::ir::Call;
use crate::{Derivative, blame_of};
use proc_macro2::TokenStream;
use quote::format_ident;

impl Emitter<'_> {
    /// `evidence` is what shows that the call is harmless. One that is handed a closure has none.
    pub(super) fn judgement(&self, call: &Call, evidence: Option<TokenStream>) -> TokenStream {
        let rt = self.rt();
        let options = &self.function.options;
        let is_late = match self.derivative {
            Derivative::Tangent => options.is_judged_late.forward,
            Derivative::Sweep | Derivative::Fused => options.is_judged_late.reverse,
            Derivative::SecondSweep | Derivative::SecondFused => {
                options.is_judged_late.hessian || options.is_second_implied
            }
        };
        let name = call.doubtful_name();
        let evidence = code!(self, (#evidence));
        if is_late || options.is_judged_as_it_runs || options.late_calls.contains(&call.site) {
            let callee = name.map_or("this function".into(), |name| format!("`{name}`"));
            let message = format!(
                "a differentiated value reaches {callee}, which has no derivative; put `#[autodiff]` on it, wrap it \
                 in a function with a custom rule, or pass `stop_gradient(..)`"
            );
            if options.is_judged_as_it_runs {
                return code!(self, #rt::closures::expect_rule(rule.verdict(#evidence), is_answering__, #message););
            }
            let check = format_ident!("call_{}_needs_a_derivative", call.site);
            let item = code!(self,
                #[inline(always)]
                pub fn #check<__Verdict: #rt::Verdict>(_: #rt::Key<__Verdict>) {
                    const { #rt::refuse_unless::<__Verdict>(#message) }
                }
            );
            self.checks.borrow_mut().insert(check.to_string(), item);
            return code!(self, #check(rule.verdict(#evidence)););
        }
        let blame = name.filter(|_| options.is_read).map(blame_of).into_iter();
        code!(self, rule #(.blaming::<#blame>())*.differentiated_call(#evidence);)
    }
}
