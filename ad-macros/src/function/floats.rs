//! Second bodies for a generic function whose number type turns out to be a float.
//!
//! Note [Bodies for floats]. A parameter such as `T: Add + Mul` may be a matrix, so each of its operators is
//! a call, which tapes its partials. For a float that is several times as slow as arithmetic. So an optimised
//! build compiles the function again with `T` as a float, and each body first asks `T` for the other. Only a
//! float's `Differentiable` can prove the bound that this needs, and the question folds away.

use super::bodies::{Bodies, Fused, Variables, mode_of};
use super::generics::Split;
use super::types::directions;
use super::{Function, Home, Written};
use crate::options::Mode;
use proc_macro2::{Ident, TokenStream};
use pullback_ir::Derivative;
use quote::quote;

impl Function<'_> {
    /// The one type parameter that would be a float if nothing but floats had its bounds.
    fn number_parameter(&self) -> Option<&Ident> {
        let generics = [&self.generics, &self.owner.generics];
        let is_ordinary = matches!(self.owner.home, Home::Free | Home::Inherent)
            && !self.is_at_floats
            && !self.options.checkpoint
            && self.options.nest.is_none()
            && Mode::ALL.into_iter().all(|mode| self.options.custom_rule(mode).is_none())
            && generics.iter().all(|generics| generics.lifetimes().next().is_none());
        let parameters = generics.into_iter().flat_map(syn::Generics::type_params).map(|it| &it.ident);
        let mut numbers = parameters.filter(|name| self.signature.bounds.is_bare_number(name));
        let number = numbers.next()?;
        (is_ordinary && numbers.next().is_none()).then_some(number)
    }

    /// The same function, with that parameter as a float.
    fn at_floats(&self) -> Option<Self> {
        let number = self.number_parameter()?;
        let runtime = &self.runtime;
        let mut signature = self.signature.clone();
        signature.floats.push(number.clone());
        let mut generics = self.generics.clone();
        generics.make_where_clause().predicates.push(syn::parse_quote!(#number: #runtime::Real));
        Some(Self {
            written: Written { ..self.written },
            sig: self.sig.clone(),
            signature,
            generics,
            runtime: runtime.clone(),
            judging: self.judging.clone(),
            error: None,
            is_at_floats: true,
            has_float_bodies: Default::default(),
            fused: Default::default(),
            calls_by_name: Default::default(),
            ..*self
        })
    }

    /// Those bodies, if it can have them, with what entry points may count on.
    pub(super) fn float_bodies(&self) -> Option<(Vec<TokenStream>, Fused)> {
        let twin = self.at_floats()?;
        let Bodies { functions, error: None, deferred: None, .. } = twin.bodies() else { return None };
        self.has_float_bodies.set(true);
        Some((functions, twin.fused.get()))
    }

    /// The statement by which a body hands over to its twin.
    pub(super) fn hand_over(&self, derivative: Derivative) -> Option<TokenStream> {
        let number = self.number_parameter().filter(|_| self.has_float_bodies.get())?;
        let runtime = &self.runtime;
        let rule = self.rule_type();
        let which = derivative as usize;
        let (variables, _) = opaque_inputs(derivative);
        let passed = self.interface(derivative, &self.tuples(mode_of(derivative))).passed;
        let body = super::local("body__");
        Some(quote! {
            let #body = (#(#variables,)*);
            let #body = <#number as #runtime::Differentiable>::__at_floats::<#rule, #which, _>(#body);
            if let ::core::option::Option::Some(#body) = #body {
                return #body(#passed);
            }
        })
    }

    /// The impls on its rule that lead to the twins. In here `Self` is still the function's own.
    pub(super) fn ways_to_float_bodies(&self) -> Vec<TokenStream> {
        let Some(twin) = self.at_floats().filter(|_| self.has_float_bodies.get()) else { return Vec::new() };
        let runtime = &self.runtime;
        let number = self.number_parameter();
        let rule = self.rule_type();
        let mut generics = Split::default();
        generics.add(&self.owner.generics);
        generics.add(&self.generics);
        let Split { declared, bounds, .. } = &generics;
        let way = |derivative: Derivative| {
            let which = derivative as usize;
            let (_, opaque) = opaque_inputs(derivative);
            let (names, traits): (Vec<_>, Vec<_>) = opaque.into_iter().unzip();
            let interface = self.interface(derivative, &self.tuples(mode_of(derivative)));
            let rest = &interface.types[names.len()..];
            let result = &interface.result;
            let pointer = quote!(fn(#(#names,)* #(#rest),*) -> #result);
            let body = twin.body_path(derivative);
            quote! {
                impl<#(#declared,)* #(#names: #runtime::#traits),*>
                    #runtime::AtFloats<#number, #which, (#(#names,)*)> for #rule
                where #(#bounds,)*
                {
                    type Body = #pointer;

                    #[inline(always)]
                    fn body() -> #pointer where #number: #runtime::Real { #body }
                }
            }
        };
        Derivative::ALL.into_iter().filter(|&derivative| self.has_body(derivative)).map(way).collect()
    }
}

/// The first inputs of a body, whose types are generic: their variables, and a name and a trait for each
/// type.
fn opaque_inputs(derivative: Derivative) -> (Vec<Ident>, Vec<(TokenStream, TokenStream)>) {
    let Variables { mode, lanes, along, .. } = Variables::default();
    let directions = directions();
    let inputs = [
        derivative.is_split().then(|| (mode, (quote!(__Mode), quote!(Sweep)))),
        Some((lanes, (quote!(__Lanes), quote!(Lanes)))),
        derivative.has_directions().then(|| (along, (quote!(#directions), quote!(Directions)))),
    ];
    inputs.into_iter().flatten().unzip()
}
