//! The functions that fail once a derivative with a mistake in it is built.
//!
//! rustc's message shows the path of such a function, so they stand in a module beside the annotated item. The bodies
//! share them, which makes one error of a mistake that several have.

use super::{Function, allow_lints};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use std::collections::BTreeMap;
use syn::Error;

/// Those of one function's bodies.
#[derive(Default)]
pub struct Checks {
    module: Option<Ident>,
    functions: BTreeMap<String, TokenStream>,
}

impl Function<'_> {
    /// What a body that calls `functions` starts with.
    pub(super) fn import_checks(
        &self,
        checks: &mut Checks,
        functions: BTreeMap<String, TokenStream>,
    ) -> TokenStream {
        let additions = &self.options.additions;
        if functions.is_empty() {
            return TokenStream::new();
        }
        if !additions.has_room() {
            let module = self.module_of_checks(&format_ident!("autodiff_checks"), &functions);
            return quote!(#module use autodiff_checks::*;);
        }
        checks.functions.extend(functions);
        let module = checks.module.get_or_insert_with(|| additions.name_for_checks(&self.sig.ident));
        quote!(use #module::*;)
    }

    pub(super) fn declare_checks(&self, Checks { module, functions }: Checks) {
        if let Some(name) = module {
            self.options.additions.add_checks(self.module_of_checks(&name, &functions));
        }
    }

    fn module_of_checks(&self, name: &Ident, functions: &BTreeMap<String, TokenStream>) -> TokenStream {
        let runtime = &self.runtime;
        let alias = Ident::new(pullback_ir::RUNTIME_ALIAS, Span::call_site());
        let allow = allow_lints();
        let functions = functions.values();
        quote!(#allow mod #name { use super::*; use #runtime as #alias; #(#functions)* })
    }

    /// A body that is an error once a derivative that runs it is built.
    pub(super) fn unbuildable(&self, checks: &mut Checks, error: &Error) -> TokenStream {
        let message = self.judging.explain(error);
        let span = Span::call_site().located_at(error.span());
        let runtime = pullback_ir::syntax::located(&self.runtime, span);
        // It has one instance however many the body has, and is generic so that it has none without those.
        let check =
            quote_spanned!(span=> pub fn has_no_derivative<Built>() { const { #runtime::refuse(#message) } });
        let import = self.import_checks(checks, [(String::new(), check)].into());
        quote_spanned!(span=> #import has_no_derivative::<()>(); ::core::unreachable!())
    }
}
