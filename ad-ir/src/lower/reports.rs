//! anyhow's macros and methods. An error that they make is a *report*, which holds no derivative.
//!
//! Each runs as it is written, on types that leave it nothing else to do, so none has to be identified.

use super::constant::{Licence, free_variables};
use super::val::{Family, UNIT, Val};
use super::{Flow, Lowerer};
use crate::ir::{Kind, Mutability};
use crate::names::{Usage, arguments_of};
use crate::syntax::{identifier, last_name, located, mentions};
use syn::{Expr, Ident, parse_quote, parse_quote_spanned};

impl Lowerer<'_> {
    /// A call of one of [`REPORTING_MACROS`](crate::names::REPORTING_MACROS).
    pub(super) fn reporting_macro(&mut self, call: &syn::Macro) -> Flow<Val> {
        let name = last_name(&call.path);
        let whole = Expr::Macro(syn::ExprMacro { attrs: Vec::new(), mac: call.clone() });
        let (free, _) = free_variables(&whole, &self.env);
        let is_involved = free.iter().any(|(_, val, _)| self.is_tainted(val));
        if !is_involved && self.returned_family() != Some(Family::Result) {
            return self.opaque(&whole, None, Licence::Anything).map(Val::Ssa);
        }
        let licence = if is_involved { Licence::Reading } else { Licence::Anything };
        if is_involved {
            self.refuse_hidden_changes(&name, call)?;
            // Anything but a format string is kept in the report as it is, floats and all.
            let is_kept = |message: &Expr| !matches!(message, Expr::Lit(_)) && !self.is_constant(message);
            self.refuse_downcast(arguments_of(call).get(usize::from(name == "ensure")).is_some_and(is_kept))?;
            self.expect_no_stores(&whole)?;
        }
        let span = self.b.span;
        let runtime = located(self.source.runtime, span);
        if name != "bail" && name != "ensure" {
            let report = parse_quote_spanned!(span=> #runtime::report(#whole));
            return self.opaque(&report, None, licence).map(Val::Ssa);
        }
        let result = self.returned_type().unwrap_or(parse_quote!(::core::result::Result<(), _>));
        let check = quote::format_ident!("{}", if is_involved { "reported_by" } else { "returned_by" });
        let ending =
            (name == "ensure").then(|| quote::quote!(; ::core::result::Result::Ok(#runtime::Passed)));
        // The message may quote the condition, so what can be copied keeps the user's name for it.
        let is_copied = |val: &Val| {
            matches!(val, Val::Ref(_, Mutability::Shared))
                || self.type_of(val).is_some_and(|ty| self.is_scalar(ty))
        };
        let copied = free
            .iter()
            .filter(|(name, val, usage)| name != "self" && *usage != Usage::Written && is_copied(val));
        let copied: Vec<_> = copied
            .filter(|_| arguments_of(call).len() == 1)
            .map(|(name, ..)| identifier(name, span))
            .collect();
        let run = quote::quote_spanned!(span=> || { #(let #copied = #copied;)* #whole #ending });
        let outcome = parse_quote_spanned!(span=> #runtime::#check::<#result, _>(#run));
        let outcome = self.opaque(&outcome, None, licence)?;
        let outcome = self.as_variant(Val::Ssa(outcome), Some(Family::Result))?;
        self.branch(outcome.tag.clone(), &mut |this, passes| match outcome.payloads[1].clone() {
            Some(error) if !passes => {
                let error = this.read(error)?;
                this.leave_function(Val::variant(Family::Result, false, error))
            }
            _ if name == "bail" => this.impossible(),
            _ => Ok(UNIT),
        })
    }

    /// `is_kept` says that a differentiated value goes into an error whose type may be erased.
    pub(super) fn refuse_downcast(&self, is_kept: bool) -> Flow<()> {
        let is_in_body = || mentions(self.source.body, |name| name.to_string().starts_with("downcast"));
        let may_come_back = || self.source.sight.map_or_else(is_in_body, |sight| sight.may_downcast());
        if is_kept && may_come_back() {
            return self.refuse(
                "a differentiated value in this error would lose its derivative, and a `downcast` may bring it \
                 back; put `stop_gradient(..)` in the error",
            );
        }
        Ok(())
    }

    /// `context` or one of its like, on an `Option` or a `Result`. It runs on the failure alone.
    pub(super) fn context(&mut self, method: &Ident, target: &Val, args: &[Val]) -> Flow<Option<Val>> {
        let name = method.to_string();
        let is_known = ["context", "with_context"].contains(&&*name)
            && self.source.sight.is_none_or(|sight| sight.methods_named(&name, 1, None).is_empty());
        let ([context], true) = (args, is_known) else { return Ok(None) };
        let has_payload = matches!(target, Val::Variant(_))
            || matches!(self.kind_of(target), Kind::Option(_) | Kind::Result(..) | Kind::Unknown);
        if !has_payload || !self.is_tainted(target) && !self.is_tainted(context) {
            return Ok(None);
        }
        let variant = self.as_variant(target.clone(), None)?;
        let runtime = located(self.source.runtime, method.span());
        let mut arm = |this: &mut Self, holds: bool| {
            let Some(payload) = variant.payloads[usize::from(!holds)].clone() else {
                return this.impossible();
            };
            if holds {
                return Ok(Val::variant(Family::Result, true, this.read(payload)?));
            }
            let failure = match variant.family {
                Some(family) => Val::variant(family, false, this.read(payload)?),
                None => {
                    this.failure_of_unknown(&variant)?.unwrap_or(Val::variant(Family::Option, false, UNIT))
                }
            };
            let mut failure = this.materialize(failure).map(Val::Ssa)?;
            let may_hold_floats = variant.family != Some(Family::Option) && this.is_tainted(&failure);
            let ty = this.types().unknown();
            failure =
                Val::Ssa(this.native(parse_quote!(#runtime::without_value(it)), &[("it", failure)], ty)?);
            let context = match context {
                Val::Closure(_) => this.apply(context.clone(), Vec::new())?,
                _ => context.clone(),
            };
            let context = Val::Ssa(this.materialize(context)?);
            this.refuse_downcast(may_hold_floats || this.is_tainted(&context))?;
            let given = if name == "context" { quote::quote!(context) } else { quote::quote!(|| context) };
            let call = parse_quote!(#runtime::report_in(failure.#method(#given)));
            let ty = this.types().unknown();
            let error = this.native(call, &[("failure", failure), ("context", context)], ty)?;
            Ok(Val::variant(Family::Result, false, Val::Ssa(error)))
        };
        self.branch(variant.tag.clone(), &mut arm).map(Some)
    }
}
