//! Closures that are given to entry points. One that takes no float is a constant.

use super::{Function, is_callback, local};
use proc_macro2::TokenStream;
use pullback_ir::Derivative;
use pullback_ir::ir::Passing;
use pullback_ir::syntax::{ClosureType, Parameter, Role, Signature, holds_closures, mentions, single_name};
use quote::quote;
use syn::{Generics, WherePredicate};

impl Function<'_> {
    /// A closure that takes floats cannot be differentiated from outside.
    pub(super) fn has_entry_points(&self) -> bool {
        let is_constant = |parameter: &Parameter| match &parameter.role {
            Role::Callback(inner) => {
                !inner.parameters.iter().any(Parameter::is_differentiated) && self.can_call(parameter)
            }
            _ if parameter.is_lodged() => false,
            Role::Constant => true,
            Role::Input | Role::Output => {
                ClosureType::of(&parameter.referent, &[&self.sig.generics, &self.owner.generics]).is_none()
            }
        };
        self.parameters().iter().all(is_constant)
            && self.differentiated().next().is_some()
            && !holds_closures(&self.signature.result)
            && pullback_ir::syntax::boxed_item(&self.signature.result).is_none()
    }

    fn can_call(&self, closure: &Parameter) -> bool {
        match closure.passing {
            _ if self.is_bound_by(closure, "unsafe") => false,
            Passing::Owned => true,
            Passing::Unique => !self.is_bound_by(closure, "FnOnce"),
            Passing::Shared => !self.is_bound_by(closure, "FnOnce") && !self.is_bound_by(closure, "FnMut"),
        }
    }

    /// Whether `word` is in the closure's type, or in the bounds of the type parameter that it has.
    pub(super) fn is_bound_by(&self, closure: &Parameter, word: &str) -> bool {
        let name = single_name(&closure.referent);
        let declares = |generics: &Generics| {
            let mut inline = generics.type_params().filter(|param| Some(&param.ident) == name);
            let mut later = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
            inline.any(|param| mentions(param, |used| used == word))
                || later.any(|predicate| {
                    matches!(predicate, WherePredicate::Type(bounded)
                        if name.is_some() && single_name(&bounded.bounded_ty) == name)
                        && mentions(predicate, |used| used == word)
                })
        };
        mentions(&closure.referent, |used| used == word)
            || declares(&self.sig.generics)
            || declares(&self.owner.generics)
    }

    /// Those of its bodies, with the closure types put back.
    pub(super) fn entry_generics(&self) -> Generics {
        let mut generics = self.sig.generics.clone();
        let predicates = &mut generics.make_where_clause().predicates;
        for needed in self.generics.where_clause.iter().flat_map(|clause| &clause.predicates) {
            if !predicates.iter().any(|written| written == needed) {
                predicates.push(needed.clone());
            }
        }
        // A tangent has copies of a map's keys.
        for ty in self.differentiated().map(|it| &it.referent).chain([&self.signature.result]) {
            let lifetimes = crate::rewrite::lifetimes_of_keys(ty).into_iter();
            predicates.extend(lifetimes.map(|it| -> WherePredicate { syn::parse_quote!(#it: 'static) }));
        }
        crate::lints::with_bounds_in_one_place(generics)
    }

    /// Makes each closure callable from inside an `FnMut`.
    pub(super) fn hold_closures(&self) -> TokenStream {
        let hold = |closure: &Parameter| {
            let name = &closure.name;
            match self.is_bound_by(closure, "FnOnce") {
                true => quote!(let mut #name = ::core::option::Option::Some(#name);),
                false => quote!(let mut #name = #name;),
            }
        };
        self.parameters().iter().filter(|parameter| is_callback(parameter)).map(hold).collect()
    }

    /// The closure as a tangent body whose tangent is zero.
    pub(super) fn constant_tangent(&self, closure: &Parameter, inner: &Signature) -> TokenStream {
        let runtime = &self.runtime;
        let callee = self.callee(closure);
        let names = argument_names(inner);
        quote!(&mut |(#(#names,)*), _| #runtime::Done((#callee(#(#names),*), #runtime::zero())))
    }

    /// The closure as a sweep that records nothing. A checkpoint keeps what it returns, and calls it only
    /// once.
    pub(super) fn constant_record(
        &self,
        closure: &Parameter,
        inner: &Signature,
        derivative: Derivative,
    ) -> TokenStream {
        let runtime = &self.runtime;
        let callee = self.callee(closure);
        let names = argument_names(inner);
        let [tape, answer] = ["tape__", "answer__"].map(local);
        let keeper = self.keeper_of(inner);
        let recorded = self.recorded_constant(&quote!(#answer), derivative);
        quote!(&mut |_, #tape, (#(#names,)*), _, _| {
            let #answer = if #tape.runs_effects() {
                #callee(#(#runtime::held(#names)),*)
            } else {
                #tape.recall(#keeper)
            };
            #tape.note(#keeper, &#answer);
            #runtime::Done(#recorded)
        })
    }

    pub(super) fn constant_replay(&self, inner: &Signature, derivative: Derivative) -> TokenStream {
        let runtime = &self.runtime;
        let [records, tape] = ["records__", "tape__"].map(local);
        let keeper = self.keeper_of(inner);
        let recorded = self.recorded_constant(&quote!(#tape.recall(#keeper)), derivative);
        quote! {
            &mut |#records, #tape, _, _, _| #runtime::Done(
                if #records { #recorded } else { ::core::option::Option::None }
            )
        }
    }

    fn keeper_of(&self, closure: &Signature) -> TokenStream {
        let runtime = &self.runtime;
        let result = &closure.result;
        quote!({ use #runtime::Unkeepable as _; #runtime::key::<#result>().__keeper() })
    }

    fn recorded_constant(&self, value: &TokenStream, derivative: Derivative) -> TokenStream {
        let runtime = &self.runtime;
        match derivative.is_second() {
            true => quote!(::core::option::Option::Some(#runtime::with_zero(#value))),
            false => quote!(::core::option::Option::Some(#value)),
        }
    }

    fn callee(&self, closure: &Parameter) -> TokenStream {
        let runtime = &self.runtime;
        let name = &closure.name;
        if self.is_bound_by(closure, "FnOnce") { quote!(#runtime::held(#name.take())) } else { quote!(#name) }
    }
}

fn argument_names(closure: &Signature) -> Vec<proc_macro2::Ident> {
    (0..closure.parameters.len()).map(|at| local(&format!("given{at}__"))).collect()
}
