//! When a function that cannot be differentiated is an error.
//!
//! One with an attribute of its own is refused at once. A helper, or a function under the attribute of a
//! block, is refused only where a derivative reaches it: its probes give a *reason* in place of a rule, which
//! rustc reports at a call that would lose a derivative, and its bodies fail to be built. A helper that its
//! first caller cannot do without is refused there, once for all its calls.
//!
//! An error that would repeat another is left to the bodies as well. Nothing is built until the first is
//! mended, and a derivative is never lost in silence.

use super::allow_lints;
use crate::options::Options;
use proc_macro2::{Ident, Span, TokenStream};
use pullback_ir::resolve::{Reach, Sight};
use pullback_ir::syntax::located;
use pullback_ir::{ByMode, blame_of};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Error, Path, Visibility};

#[derive(Clone)]
pub struct Judging {
    pub sight: Option<Sight>,
    pub reach: Reach,
    /// The modes in which a callee without a rule is an error only once the derivative is built.
    pub late: ByMode,
    /// Its tokens have been read from a file, and all have the span of a call.
    pub is_helper: bool,
    /// It is a helper, and the call that has asked for it is an error without its derivative.
    pub is_needed: bool,
    name: Ident,
}

impl Judging {
    pub fn of(name: &Ident, options: &Options) -> Self {
        let name = name.clone();
        if let Some(helper) = &options.helper {
            let is_late = helper.late.reverse && helper.late.forward;
            let reach = if is_late { Reach::Possible } else { Reach::Called };
            return Self {
                sight: Some(helper.sight.clone()),
                reach,
                late: helper.late,
                is_helper: true,
                is_needed: helper.is_needed,
                name,
            };
        }
        let sight = crate::sight::of(&name, &options.conditions);
        let reach = match options.is_inherited && !options.is_generated() {
            true => sight.as_ref().map_or(Reach::Possible, Sight::reach),
            false => Reach::Asked,
        };
        let reach =
            if options.tests.is_empty() { super::inseparable::reach(sight.as_ref(), reach) } else { reach };
        let is_late = reach <= Reach::Possible;
        let late = ByMode { reverse: is_late, forward: is_late, hessian: is_late };
        Self { sight, reach, late, is_helper: false, is_needed: false, name }
    }

    pub fn is_ever_late(&self) -> bool {
        self.late.reverse || self.late.forward
    }

    /// `error` as it is reported. A helper's is shown at its call, so it has to say which function it is
    /// about.
    pub fn reported(&self, error: Error) -> Error {
        if self.is_helper { Error::new(error.span(), self.explain(&error)) } else { error }
    }

    /// Why the function has no derivative, for a reader who is looking at a call of it.
    pub fn explain(&self, error: &Error) -> String {
        let name = &self.name;
        let at = error.span().unwrap();
        let subject = match &self.sight {
            Some(sight) if self.is_helper => sight.describe_own(),
            _ => format!("`{name}` ({}:{})", at.file(), at.line()),
        };
        format!("{subject} cannot be differentiated: {error}")
    }

    /// The reason for each callee of a helper, in case it has no rule.
    pub fn blames(&self, callees: &[Ident], runtime: &Path) -> TokenStream {
        let Some(sight) = self.sight.as_ref().filter(|_| self.is_helper) else { return TokenStream::new() };
        let blame = |callee: &Ident| {
            let line = sight.line_of(callee.to_token_stream()).map(|line| format!("at line {line}, "));
            let message = format!(
                "{} cannot be differentiated: {}a differentiated value reaches `{callee}`, which has no \
                 derivative; put `#[autodiff]` on it if it is yours, wrap it in a function with a custom \
                 rule, or pass `stop_gradient(..)`",
                sight.describe_own(),
                line.unwrap_or_default(),
            );
            reason(&blame_of(callee), &Visibility::Inherited, &message, Span::call_site(), runtime)
        };
        callees.iter().map(blame).collect()
    }
}

/// Declares the type `name` as a reason for `NoRule`. rustc shows the code at `cause` under the message.
pub fn reason(name: &Ident, vis: &Visibility, message: &str, cause: Span, runtime: &Path) -> TokenStream {
    let template = message.replace('{', "{{").replace('}', "}}");
    let allow = allow_lints();
    let cause = Span::call_site().located_at(cause);
    // rustc shows both names, and without their paths if they are unique.
    let bound = format_ident!("{name}_to_lose", span = cause);
    let evidence = located(runtime, cause);
    let method = quote_spanned! {cause=>
        pub fn differentiated_call<__Call: #bound>(self, _: impl #evidence::Evidence<Harmless = __Call>) {}
    };
    quote! {
        #[doc(hidden)]
        #[derive(::core::clone::Clone, ::core::marker::Copy)]
        #allow
        #vis struct #name {}
        #[doc(hidden)]
        #[diagnostic::on_unimplemented(
            message = #template,
            label = "the derivative would be lost in this call"
        )]
        #allow
        #vis trait #bound {}
        #[diagnostic::do_not_recommend]
        #allow
        impl #bound for #runtime::Yes {}
        #allow
        impl #name { #method }
        #allow
        impl #runtime::Reason for #name {
            const ITSELF: &'static Self = &Self {};
            const WHY: &'static ::core::primitive::str = #message;
            type Blaming<__Blame> = Self;
        }
    }
}
