//! A free function gets a companion type of the same name, which `use` brings along with it.

use crate::function::{Function, Home, Owner, Poison, Written, allow_lints};
use crate::options::Options;
use proc_macro2::{Span, TokenStream};
use pullback_ir::Scope;
use pullback_ir::syntax::identifier;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{ItemFn, Visibility};

pub fn expand(item: &ItemFn, options: &Options, scope: &Scope) -> TokenStream {
    let companion = companion(item, options, scope, &TokenStream::new());
    quote!(#item #companion)
}

/// `neighbours` are items that only the derivatives are to see.
pub(super) fn companion(
    item: &ItemFn,
    options: &Options,
    scope: &Scope,
    neighbours: &TokenStream,
) -> TokenStream {
    let owner = Owner::bare(Home::Free, scope);
    let ItemFn { attrs, vis, sig, block, .. } = item;
    // Lints pass over a name that a macro made.
    let mut options = options.clone();
    if options.name.is_none()
        && crate::sight::of(&sig.ident, &options.conditions).is_some_and(|it| it.has_crowded_name())
    {
        options.name = Some(format_ident!("__{}", sig.ident.unraw()));
    }
    let options = &options;
    let companion = identifier(&options.name.as_ref().unwrap_or(&sig.ident).to_string(), Span::call_site());

    let function = Function::read(Written { vis, sig, body: Some(block) }, &owner, options);
    let mistake = function.as_ref().ok().and_then(|function| function.as_ref()?.error().cloned());
    let refused = |error| poisoned(vis, options, Poison::new(&owner, vis, sig, options, error));
    let ((members, rules), test) = match mistake.map_or(function, Err) {
        // Its caller names the companion in any case.
        Ok(None) if options.helper.is_some() => {
            let advice = "none of the parameters that are given one can carry a derivative; put \
                          `#[derive(Differentiable)]` on their types";
            (refused(syn::Error::new(sig.ident.span(), advice)), None)
        }
        Ok(None) => return TokenStream::new(),
        Err(error) => (refused(error), None),
        Ok(Some(function)) => (function.standalone(&companion), function.test()),
    };
    let allow = allow_lints();
    let non_exhaustive = crate::lints::is_outline().then(|| quote!(#[non_exhaustive]));
    let summary = format!("The derivatives of [`{0}`](fn@{0}).", sig.ident.unraw());
    let hidden = attrs.iter().filter(|attr| attr.meta == syn::parse_quote!(doc(hidden)));
    let documentation = options.helper.is_none().then(|| quote!(#[doc = #summary] #(#hidden)*));
    quote! {
        #documentation
        #allow
        #non_exhaustive
        #vis enum #companion {}
        #allow
        const _: () = {
            #neighbours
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
    let Some(ty) = ty else { return (probes, declaration) };
    let names = "grad value_and_grad grad_into vjp vjp_batch pullback jvp jvp_batch jacobian \
                 jacobian_pattern sparse_jacobian hvp grad_and_hvp hessian eval_into problem __check";
    let names = names.split(' ').filter(|name| options.offers(name)).map(|name| format_ident!("{name}"));
    let constants = names.map(|name| quote!(#vis const #name: #ty = [];));
    (constants.chain(probes).collect(), declaration)
}
