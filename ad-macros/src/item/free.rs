//! A free function gets a companion type of the same name, which `use` brings along with it.

use crate::function::{Function, Home, Owner, Poison, Written, allow_lints, conditions};
use crate::options::Options;
use proc_macro2::{Span, TokenStream};
use pullback_ir::Scope;
use pullback_ir::syntax::identifier;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{ItemFn, Visibility};

pub fn expand(item: &ItemFn, options: &Options, scope: &Scope) -> TokenStream {
    let owner = Owner {
        home: Home::Free,
        generics: syn::Generics::default(),
        self_ty: None,
        declared_in: None,
        bodies_in: None,
        scope,
    };
    let ItemFn { attrs, vis, sig, block, .. } = item;
    // Lints pass over a name that a macro made.
    let companion = identifier(&options.name.as_ref().unwrap_or(&sig.ident).to_string(), Span::call_site());

    let function = Function::read(Written { vis, sig, body: Some(block) }, &owner, options);
    let mistake = function.as_ref().ok().and_then(|function| function.as_ref()?.error().cloned());
    let ((members, rules), test) = match mistake.map_or(function, Err) {
        Ok(None) => return quote!(#item),
        Err(error) => (poisoned(vis, options, Poison::new(&owner, vis, sig, error)), None),
        Ok(Some(function)) => (function.standalone(&companion), function.test()),
    };
    let conditions = conditions(attrs);
    let allow = allow_lints();
    let summary = format!("The derivatives of [`{0}`](fn@{0}).", sig.ident.unraw());
    let hidden = attrs.iter().filter(|attr| attr.meta == syn::parse_quote!(doc(hidden)));
    let test = test.map(|test| quote!(#conditions #test));
    quote! {
        #item
        #conditions
        #[doc = #summary]
        #(#hidden)*
        #allow
        #vis enum #companion {}
        #conditions
        #allow
        const _: () = {
            #rules
            impl #companion { #(#members)* }
        };
        #test
    }
}

/// Entry points become constants of the poisoned type, so that any call of them passes in silence.
fn poisoned(
    vis: &Visibility,
    options: &Options,
    Poison { ty, declaration, probes }: Poison,
) -> (Vec<TokenStream>, TokenStream) {
    let names = "grad value_and_grad grad_into vjp vjp_batch pullback jvp jvp_batch jacobian \
                 jacobian_pattern sparse_jacobian hvp grad_and_hvp hessian eval_into problem __check";
    let names = names.split(' ').filter(|name| options.offers(name)).map(|name| format_ident!("{name}"));
    let constants = names.map(|name| quote!(#vis const #name: #ty = [];));
    (constants.chain(probes).collect(), declaration)
}
