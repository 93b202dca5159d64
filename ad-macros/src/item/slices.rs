//! Each method of a trait's `impl` for a slice gets a free function as its double. See `resolve/slices.rs`.

use super::{Block, errors, free};
use crate::function::allow_lints;
use crate::options::Options;
use crate::rewrite::{ResolveAssociated, substitute};
use proc_macro2::{Ident, Span, TokenStream};
use pullback_ir::ir::Mutability;
use pullback_ir::syntax::bare;
use pullback_ir::syntax::visitors::visit_mut::VisitMut;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Error, FnArg, ImplItemFn, ItemFn, Type, parse_quote};

/// Any other type without a size is refused.
pub fn expand(block: &Block, options: &Options) -> TokenStream {
    let mut expanded = block.written.to_token_stream();
    if !matches!(bare(&block.header.self_ty), Type::Slice(_)) {
        let advice = "a trait's derivatives need a sized type or a slice; take `#[autodiff]` off this `impl`, and \
                      move the code that is differentiated to a function that takes a reference";
        expanded.extend(errors(
            (!options.is_inherited).then(|| Error::new_spanned(&block.header.self_ty, advice)),
        ));
        return expanded;
    }
    expanded.extend(block.methods.iter().filter_map(|(method, options)| double(block, method, options)));
    expanded
}

fn double(block: &Block, method: &ImplItemFn, options: &Options) -> Option<TokenStream> {
    let name = &method.sig.ident;
    let (double, access) = crate::sight::of(name, &options.conditions)?.double()?;
    let syn::ItemImpl { generics, self_ty, trait_, .. } = &block.header;
    let (of_trait, _) = trait_.as_ref()?;
    let receiver = method.sig.receiver()?;
    let syn::ReceiverKind::Reference(_, lifetime, mutability) = &receiver.kind else { return None };
    let this = Ident::new("slice__", receiver.self_token.span);

    let mut sig = syn::Signature { ident: Ident::new(&double, name.span()), ..method.sig.clone() };
    ResolveAssociated(&block.written.items).visit_signature_mut(&mut sig);
    sig.inputs[0] = parse_quote!(#this: &#lifetime #mutability #self_ty);
    sig.generics.params = generics.params.iter().chain(&method.sig.generics.params).cloned().collect();
    sig.generics
        .make_where_clause()
        .predicates
        .extend(generics.where_clause.iter().flat_map(|it| it.predicates.clone()));
    let body = &method.block;
    let function = substitute(substitute(quote!(pub(crate) #sig #body), "Self", self_ty), "self", &this);
    let function: ItemFn = syn::parse2(function).ok()?;

    let mut options = options.clone();
    for wrt in [&mut options.wrt, &mut options.inherited_wrt].into_iter().flatten().flatten() {
        if wrt == "self" {
            wrt.clone_from(&this);
        }
    }
    let companion = free::companion(&function, &options, block.scope, &TokenStream::new());

    let mut plain = function.sig;
    let names: Vec<_> = (0..plain.inputs.len()).map(|at| format_ident!("argument{at}")).collect();
    for (input, name) in plain.inputs.iter_mut().zip(&names) {
        if let FnArg::Typed(typed) = input {
            *typed.pat = parse_quote!(#name);
        }
    }
    let confirmation = confirmation(name, &double, access, &options.runtime());
    let allow = allow_lints();
    Some(quote! {
        #[doc(hidden)]
        #[inline]
        #allow
        pub(crate) #plain { <#self_ty as #of_trait>::#name(#(#names),*) }
        #confirmation
        #companion
    })
}

/// Has rustc confirm that neither a slice nor a `Vec` has such a method of its own, which a call would find first.
///
/// No other trait is in scope in the module. The name of the type is the advice.
fn confirmation(name: &Ident, double: &str, access: Mutability, runtime: &syn::Path) -> TokenStream {
    let span = Span::call_site().located_at(name.span());
    let mutability = (access == Mutability::Unique).then(|| quote!(mut));
    let [module, items] = ["confirmation", "Items"].map(|what| format_ident!("{double}_{what}"));
    let allow = allow_lints();
    quote_spanned! {span=>
        #allow
        type #items = #runtime::std::vec::Vec<f64>;
        #allow
        mod #module {
            #![no_implicit_prelude]
            struct RenameTheMethodSinceSlicesHaveOneOfItsName;
            trait Sentinel {
                fn #name(&#mutability self) -> RenameTheMethodSinceSlicesHaveOneOfItsName {
                    RenameTheMethodSinceSlicesHaveOneOfItsName
                }
            }
            impl Sentinel for [f64] {}
            const _: fn(&mut super::#items) -> RenameTheMethodSinceSlicesHaveOneOfItsName = |items| items.#name();
        }
    }
}
