//! The `checkpoint` option: a sweep keeps its arguments in place of its tape, and records again to replay.

use super::bodies::Variables;
use super::{Function, Home, local};
use crate::rewrite::has_lifetimes;
use proc_macro2::TokenStream;
use pullback_ir::Derivative;
use pullback_ir::ir::Passing;
use pullback_ir::signature::Parameter;
use quote::quote;

impl Function<'_> {
    /// Whether it can be run on copies of its arguments. Those of a closure cannot be made, and a copy
    /// would not last as long as a lifetime that is tied to other things.
    fn can_checkpoint(&self) -> bool {
        let is_free = |lifetime: &syn::Lifetime| {
            let is_unbounded = |own: &syn::LifetimeParam| own.lifetime == *lifetime && own.bounds.is_empty();
            let mentions = |tokens: &dyn quote::ToTokens| {
                pullback_ir::signature::mentions(&tokens, |name| *name == lifetime.ident)
            };
            lifetime.ident == "_"
                || self.generics.lifetimes().any(is_unbounded)
                    && !mentions(&self.generics.where_clause)
                    && !self
                        .parameters()
                        .iter()
                        .any(|other| has_lifetimes(&other.referent) && mentions(&other.referent))
        };
        self.owner.home != Home::Operator
            && !self.signature.has_callbacks()
            && self.parameters().iter().all(|parameter| parameter.lifetime.as_ref().is_none_or(is_free))
    }

    /// A statement for the start of its sweep, which calls the sweep again to do the work.
    pub(super) fn checkpoint(&self) -> TokenStream {
        if !self.options.checkpoint || !self.can_checkpoint() {
            return TokenStream::new();
        }
        let Variables { mode, lanes, along, tape, seed, args, loans, result } = Variables::default();
        let (runtime, itself, [plan, log]) =
            (&self.runtime, self.body_path(Derivative::Sweep), ["plan__", "log__"].map(local));
        let (mut saves, mut restores, mut copies) = (Vec::new(), Vec::new(), Vec::new());
        for (position, Parameter { name, referent, passing, .. }) in self.parameters().iter().enumerate() {
            let (index, position, ty) =
                (syn::Index::from(position), position as u32, quote!(#runtime::key::<#referent>()));
            let is_kept = if *passing == Passing::Shared {
                quote!(!#mode.comes_again(#position))
            } else {
                quote!(true)
            };
            let (borrow, restore, copy) = match passing {
                Passing::Owned => (quote!(as_ref), quote!(restore), quote!(#name)),
                Passing::Shared => {
                    (quote!(as_deref), quote!(restore_copy), quote!(#name.as_deref().or(#args.#index)))
                }
                Passing::Unique => (quote!(as_deref), quote!(restore_copy), quote!(#name.as_deref_mut())),
            };
            saves.push(quote!(if #is_kept { #ty.__keeper().save(#ty, #log, #runtime::held(#args.#index.#borrow())); }));
            restores.push(quote!(let mut #name = (#is_kept).then(|| #ty.__keeper().#restore(#ty, #log));));
            copies.push(copy);
        }
        let unlent = self.parameters().iter().map(|_| quote!(#runtime::Unlent::unlent()));
        quote! {
            if !#mode.is_inner() {
                use #runtime::prelude::*;
                if #mode.records() {
                    let mut #plan = #tape.checkpoints(1, ::core::option::Option::Some(1));
                    if let ::core::option::Option::Some(#log) = #plan.begin_step(#tape, 0) {
                        #(#saves)*
                    }
                    let #result = #itself(#mode.inner::<true>(), #lanes, #along, #tape, #args, #loans, #seed);
                    #plan.end_step(#tape, 0);
                    #tape.keep(#plan);
                    return #result;
                }
                let mut #plan = #tape.resume();
                if let ::core::option::Option::Some((_, #log)) = #plan.rewind(#tape, 0) {
                    #(#restores)*
                    #plan.begin_step(#tape, 0);
                    let #result = #itself(#mode.inner::<true>(), #lanes, #along, #tape, (#(#copies,)*), (#(#unlent,)*), #runtime::zero()).0;
                    #runtime::key_of(&#result).__retire(#result);
                    #plan.end_step(#tape, 0);
                }
                let #result = #itself(#mode.inner::<false>(), #lanes, #along, #tape, #args, #loans, #seed);
                #plan.finish(#tape);
                return #result;
            }
        }
    }
}
