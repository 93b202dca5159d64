//! The `&mut` parameters of a function with a custom rule.
//!
//! A rule runs once for each direction, and in reverse mode after the function has written to them. So their
//! contents are copied before the call.

use super::bodies::Variables;
use super::{Function, is_output, label};
use proc_macro2::TokenStream;
use pullback_ir::ir::{Order, Passing};
use pullback_ir::syntax::Parameter;
use quote::quote;

/// What the bodies of a custom rule do for its outputs: before, in and after the loop over the directions.
#[derive(Default)]
pub(super) struct AroundRule {
    pub before: TokenStream,
    pub each: TokenStream,
    /// What follows the seed among the arguments of a `vjp`.
    pub arguments: TokenStream,
    /// Terms that say whether an output has a seed, each after a `||`.
    pub seeded: TokenStream,
    pub after_each: TokenStream,
}

/// What a replay in second order does for the outputs, in this order.
#[derive(Default)]
pub(super) struct InSecondOrder {
    pub unstash: TokenStream,
    /// Takes their seeds out of their shadows.
    pub take: TokenStream,
    pub seeded: TokenStream,
    pub arguments: TokenStream,
    pub loans: TokenStream,
    /// Statements that bind as their gradients the tangents of what the rule has left, and then its values.
    pub tangents: TokenStream,
    pub values: TokenStream,
}

impl Function<'_> {
    fn written_parameters(&self) -> impl DoubleEndedIterator<Item = &Parameter> {
        self.parameters().iter().filter(|parameter| parameter.passing == Passing::Unique)
    }

    fn copy_of(&self, Parameter { name, .. }: &Parameter) -> TokenStream {
        let runtime = &self.runtime;
        quote!(#runtime::std::borrow::ToOwned::to_owned(&*#name))
    }

    /// A statement that gives the parameter the contents of `copy`.
    fn overwrite(parameter: &Parameter, copy: &proc_macro2::Ident) -> TokenStream {
        let name = &parameter.name;
        match parameter.slice_element() {
            Some(_) => quote!(#name.clone_from_slice(&#copy);),
            None => quote!(::core::clone::Clone::clone_from(&mut *#name, &#copy);),
        }
    }

    /// Statements that bind the function from a direction to what `shadow` holds for `value`, and clear it.
    fn take_directions(&self, parameter: &Parameter, order: &str, value: TokenStream) -> TokenStream {
        let runtime = &self.runtime;
        let along = Variables::default().along;
        let shadow = parameter.shadow_name(order);
        let directions = parameter.shadow_name("directions__");
        quote! {
            let #directions = #runtime::directions_of(#along, #value, #runtime::copied(#shadow.as_deref()));
            #shadow.as_deref_mut().into_iter().for_each(#runtime::clear);
        }
    }

    /// For a `jvp`, which has been lent each shadow and runs for the direction `at`.
    pub(super) fn outputs_in_forward(&self, at: &proc_macro2::Ident) -> AroundRule {
        let runtime = &self.runtime;
        let along = Variables::default().along;
        let is_still = super::local("is_still__");
        let mut around = AroundRule::default();
        for parameter in self.written_parameters() {
            let name = &parameter.name;
            let [first, loan, directions, tangent] =
                ["first__", "loan__", "directions__", "tan"].map(|end| parameter.shadow_name(end));
            let copy = self.copy_of(parameter);
            let restore = Self::overwrite(parameter, &first);
            around.before.extend(quote!(let #first = #copy;));
            around.each.extend(quote!(if #at > 0 { #restore }));
            if !is_output(parameter) {
                continue;
            }
            let read = super::arguments::tangent_from_loan(parameter);
            let referent = &parameter.referent;
            let value = quote!(::core::borrow::Borrow::<#referent>::borrow(&#first));
            let take = self.take_directions(parameter, "loan__", value);
            let label = label(parameter);
            around.before.extend(quote!(#read let mut #loan = #tangent; #take));
            around.each.extend(quote!(let mut #tangent = #directions(#at);));
            around.after_each.extend(quote! {
                #runtime::check_shape(&*#name, &#tangent, "tangent from the custom rule", #label);
                if let ::core::option::Option::Some(#loan) = #loan.as_deref_mut().filter(|_| !#is_still) {
                    #runtime::add_direction(#along, #loan, #tangent, #at);
                }
            });
        }
        around
    }

    /// Statements that keep what the function has written. In a checkpoint's later run they write it instead.
    pub(super) fn keep_outputs(&self) -> TokenStream {
        let runtime = &self.runtime;
        let tape = Variables::default().tape;
        let cloner = quote!(#runtime::key::<#runtime::ByClone>());
        let keep = |parameter: &Parameter| {
            let name = &parameter.name;
            let last = parameter.shadow_name("last__");
            let copy = self.copy_of(parameter);
            let write = Self::overwrite(parameter, &last);
            let stash = is_output(parameter).then(|| quote!(#tape.stash(&*#name);));
            quote! {
                let #last = if #tape.runs_effects() { #copy } else { #tape.recall(#cloner) };
                if !#tape.runs_effects() { #write }
                #tape.note(#cloner, &#last);
                #stash
            }
        };
        self.written_parameters().map(keep).collect()
    }

    /// Statements that take back what [`Self::keep_outputs`] has kept.
    pub(super) fn restore_outputs(&self) -> TokenStream {
        let runtime = &self.runtime;
        let tape = Variables::default().tape;
        let restore = |parameter: &Parameter| {
            let referent = &parameter.referent;
            let last = parameter.shadow_name("last__");
            quote! {
                let #last = #tape.unstash::<<#referent as #runtime::std::borrow::ToOwned>::Owned>();
                let #last: &#referent = ::core::borrow::Borrow::borrow(&#last);
            }
        };
        self.written_parameters().rev().filter(|it| is_output(it)).map(restore).collect()
    }

    /// The same as [`Self::keep_outputs`] for their tangents: statements that find those, and that stash them.
    pub(super) fn keep_tangents_of_outputs(&self) -> (TokenStream, TokenStream) {
        let runtime = &self.runtime;
        let Variables { along, tape, .. } = Variables::default();
        let cloner = quote!(#runtime::key::<#runtime::ByClone>());
        let keep = |parameter: &Parameter| {
            let name = &parameter.name;
            let ty = self.types().owned_tangent(parameter);
            let [loan, last] = ["loan__", "last_tan__"].map(|end| parameter.shadow_name(end));
            let find = quote! {
                let #last: #ty = if #tape.runs_effects() {
                    #runtime::directions_of(#along, &*#name, #runtime::copied(#loan.as_deref()))(0)
                } else {
                    #tape.recall(#cloner)
                };
                if let ::core::option::Option::Some(#loan) = #loan.as_deref_mut().filter(|_| !#tape.runs_effects()) {
                    #runtime::add_direction(#along, #loan, ::core::clone::Clone::clone(&#last), 0);
                }
                #tape.note(#cloner, &#last);
            };
            (find, quote!(#tape.stash(&#last);))
        };
        self.written_parameters().filter(|it| is_output(it)).map(keep).unzip()
    }

    /// For a `vjp` that runs in forward mode, as `callee`.
    pub(super) fn outputs_in_second_order(&self, callee: &proc_macro2::Ident) -> InSecondOrder {
        let runtime = &self.runtime;
        let Variables { along, tape, .. } = Variables::default();
        let mut parts = InSecondOrder::default();
        for parameter in self.written_parameters().filter(|it| is_output(it)) {
            let ty = self.types().owned_tangent(parameter);
            let [last, last_tan, seed, seed_tan, directions, gradient] =
                ["last__", "last_tan__", "seed__", "seed_tan__", "directions__", "grad"]
                    .map(|end| parameter.shadow_name(end));
            let later = parts.unstash;
            parts.unstash =
                quote!(let #last_tan = #runtime::into_shadow(#along, &[#tape.unstash::<#ty>()]); #later);
            for (order, name) in [(Order::Adjoint, &seed), (Order::AdjointTangent, &seed_tan)] {
                let take = self.take_directions(parameter, order.suffix(), quote!(#last));
                parts.take.extend(quote!(#take let mut #name: #ty = #directions(0);));
            }
            parts.take.extend(quote!(let mut #seed_tan = #runtime::into_shadow(#along, &[#seed_tan]);));
            parts.seeded.extend(
                quote!(|| #runtime::is_used(&#seed, 0) || !#runtime::Shadow::is_zero_shadow(&#seed_tan)),
            );
            parts.arguments.extend(quote!(#last, &mut #seed,));
            parts.loans.extend(quote! {
                #callee.lend(::core::option::Option::Some(&#last_tan)),
                #callee.lend(::core::option::Option::Some(&mut #seed_tan)),
            });
            parts
                .tangents
                .extend(quote!(let [#gradient] = #runtime::tangents_of(#along, &#seed, #seed_tan);));
            parts.values.extend(quote!(let #gradient = #seed;));
        }
        parts
    }

    /// For a `vjp`, whose loans have been unwrapped and which runs for the direction `at`.
    pub(super) fn outputs_in_reverse(&self, at: &proc_macro2::Ident) -> AroundRule {
        let runtime = &self.runtime;
        let mut around = AroundRule::default();
        for parameter in self.written_parameters().filter(|it| is_output(it)) {
            let [last, directions, gradient] =
                ["last__", "directions__", "grad"].map(|end| parameter.shadow_name(end));
            around.before.extend(self.take_directions(parameter, "adj", quote!(#last)));
            around.each.extend(quote!(let mut #gradient = #directions(#at);));
            around.seeded.extend(quote!(|| #runtime::is_used(&#gradient, #at)));
            around.arguments.extend(quote!(#last, &mut #gradient,));
        }
        around
    }
}
