//! The `checkpoint` option: a sweep keeps its arguments in place of its tape, and records again to replay.

use super::bodies::Variables;
use super::{Function, Home, is_callback, local};
use crate::rewrite::has_lifetimes;
use proc_macro2::TokenStream;
use pullback_ir::Derivative;
use pullback_ir::ir::Passing;
use pullback_ir::syntax::Parameter;
use quote::{quote, quote_spanned};

impl Function<'_> {
    /// Whether it can be run on copies of its arguments. A copy would not last as long as a lifetime that
    /// is tied to other things.
    fn can_checkpoint(&self) -> bool {
        let is_free = |lifetime: &syn::Lifetime| {
            let is_unbounded = |own: &syn::LifetimeParam| own.lifetime == *lifetime && own.bounds.is_empty();
            let mentions = |tokens: &dyn quote::ToTokens| {
                pullback_ir::syntax::mentions(&tokens, |name| *name == lifetime.ident)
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
            && self.parameters().iter().all(|parameter| parameter.lifetime.as_ref().is_none_or(is_free))
    }

    /// A statement for the start of a sweep, which calls the sweep again to do the work.
    pub(super) fn checkpoint(&self, derivative: Derivative) -> TokenStream {
        if !self.options.checkpoint {
            return TokenStream::new();
        }
        let Variables { mode, lanes, along, tape, seed, args, loans, result } = Variables::default();
        let runtime = &self.runtime;
        let [plan, log] = ["plan__", "log__"].map(local);
        let itself = self.body_path(derivative);
        let along = derivative.has_directions().then(|| quote!(#along,));
        let half = |records: bool, rest: &TokenStream| {
            quote! {
                #itself(#mode.inner::<#records>(), #lanes, #along #tape, #rest)
            }
        };
        let given = quote!(#args, #loans, #seed);
        let record = half(true, &given);
        let replay = half(false, &given);
        let name = self.sig.ident.to_string();
        let end_step = quote_spanned!(self.sig.ident.span()=> end_step(#tape, 0));

        let mut saves = quote!(#log.refuse(#runtime::Obstacle::Signature););
        let mut rerun = None;
        if self.can_checkpoint() {
            let Copies { saves: saving, restores, passed } = self.copies(derivative);
            let record_again = half(true, &passed);
            saves = saving;
            rerun = Some(quote! {
                if let ::core::option::Option::Some((_, #log)) = #plan.rewind(#tape, 0) {
                    #restores
                    #plan.begin_step(#tape, 0);
                    let #result = #record_again.0;
                    #runtime::key_of(&#result).__retire(#result);
                    #plan.#end_step;
                }
            });
        }
        quote! {
            if !#mode.is_inner() {
                use #runtime::prelude::*;
                if #mode.records() {
                    let mut #plan = #tape.checkpoint(#name);
                    if let ::core::option::Option::Some(#log) = #plan.begin_step(#tape, 0) {
                        #saves
                    }
                    let #result = #record;
                    #plan.#end_step;
                    #tape.keep(#plan);
                    return #result;
                }
                let mut #plan = #tape.resume();
                let (mut #args, mut #loans) = (#args, #loans);
                #rerun
                let #result = #replay;
                #plan.finish(#tape);
                return #result;
            }
        }
    }

    fn copies(&self, derivative: Derivative) -> Copies {
        let Variables { mode, args, loans, .. } = Variables::default();
        let runtime = &self.runtime;
        let log = local("log__");
        let unlent = quote!(#runtime::Unlent::unlent());
        let mut copies = Copies::default();
        let mut arguments = Vec::new();
        let mut tangents = Vec::new();
        for (position, parameter) in self.parameters().iter().enumerate() {
            let Parameter { name, referent, passing, .. } = parameter;
            let index = syn::Index::from(position);
            let position = position as u32;
            tangents.push(unlent.clone());
            // The closure that the replay is given can record too.
            if is_callback(parameter) {
                copies.restores.extend(quote!(let #name = &mut **#runtime::held(#args.#index.as_mut());));
                arguments.push(quote!(::core::option::Option::Some(#name)));
                continue;
            }
            let ty = quote!(#runtime::key::<#referent>());
            let is_kept = match passing {
                Passing::Shared => quote!(!#mode.is_passed_again(#position)),
                Passing::Owned | Passing::Unique => quote!(true),
            };
            let (borrow, restore, copy) = match passing {
                Passing::Owned => (quote!(as_ref), quote!(restore), quote!(#name)),
                Passing::Shared => {
                    (quote!(as_deref), quote!(restore_copy), quote!(#name.as_deref().or(#args.#index)))
                }
                Passing::Unique => (quote!(as_deref), quote!(restore_copy), quote!(#name.as_deref_mut())),
            };
            copies.saves.extend(quote! {
                if #is_kept { #ty.__keeper().save(#ty, #log, #runtime::held(#args.#index.#borrow())); }
            });
            copies
                .restores
                .extend(quote!(let mut #name = (#is_kept).then(|| #ty.__keeper().#restore(#ty, #log));));
            arguments.push(copy);
            if derivative.is_second() && parameter.is_differentiated() {
                let tangent = parameter.shadow_name("tan");
                let loan = quote!((#loans.0).#index);
                copies.saves.extend(quote!(if #is_kept { #loan.save(#log); }));
                copies.restores.extend(quote!(let mut #tangent = (#is_kept).then(|| #loan.restore(#log));));
                tangents[position as usize] = quote!(#loan.again(#tangent.as_mut()));
            }
        }
        let adjoints = vec![unlent; arguments.len()];
        let adjoints = quote!((#(#adjoints,)*));
        let zero = quote!(#runtime::zero());
        copies.passed = match derivative.is_second() {
            true => quote!((#(#arguments,)*), ((#(#tangents,)*), #adjoints, #adjoints), (#zero, #zero)),
            false => quote!((#(#arguments,)*), #adjoints, #zero),
        };
        copies
    }
}

/// The code that runs a sweep on copies of its arguments, and in second order of their tangents.
#[derive(Default)]
struct Copies {
    saves: TokenStream,
    restores: TokenStream,
    /// The arguments, the loans and the seed.
    passed: TokenStream,
}
