//! The methods of an inherent `impl` get siblings, each in an `impl` of its own.

use super::Block;
use crate::function::{Function, Home, Poison, Written, allow_lints};
use crate::lints::local_impl;
use proc_macro2::TokenStream;
use quote::quote;
use syn::ImplItemFn;

pub fn expand(block: &Block) -> TokenStream {
    let written = &block.written;
    let derivatives = derivatives(block);
    quote!(#written #derivatives)
}

pub(super) fn derivatives(block: &Block) -> TokenStream {
    let owner = block.owner(Home::Inherent, None);
    let generics = &block.header.generics;
    let self_ty = &block.header.self_ty;
    let bounds = &generics.where_clause;
    let mut expanded = TokenStream::new();
    for (method, options) in &block.methods {
        let fluent = super::fluent::without_result(method, options);
        let (method, options) =
            fluent.as_ref().map_or((method, options), |(method, options)| (method, options));
        let ImplItemFn { vis, sig, block: body, .. } = method;
        let written = Written { vis, sig, body: Some(body) };
        let ((members, rules), test) = match Function::read(written, &owner, options) {
            Ok(None) => continue,
            Err(error) => {
                let Poison { declaration, probes, .. } = Poison::new(&owner, vis, sig, options, error);
                ((probes, declaration), None)
            }
            Ok(Some(function)) => (function.standalone(self_ty), function.test()),
        };
        let allow = allow_lints();
        let siblings = local_impl(self_ty, |ty| quote!(impl #generics #ty #bounds { #(#members)* }));
        expanded.extend(quote! {
            #allow
            const _: () = {
                #rules
                #siblings
            };
            #test
        });
    }
    expanded
}
