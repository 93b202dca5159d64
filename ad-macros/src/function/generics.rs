//! The generic parameters and bounds of generated functions and rules.

use super::types::has_fixed_shape;
use super::{Function, Home, Owner, is_callback};
use crate::options::{Mode, Options};
use crate::rewrite::{has_lifetimes, parameter_names};
use proc_macro2::{Ident, TokenStream};
use pullback_ir::syntax::{Role, Signature, mentions, single_name};
use quote::quote;
use syn::{GenericParam, Generics, Type, TypeParamBound, WherePredicate, parse_quote};

/// The function's own generics without its closure types, and with bounds that derivatives need.
pub fn for_derivatives(
    sig: &syn::Signature,
    signature: &Signature,
    owner: &Owner,
    options: &Options,
) -> Generics {
    let callbacks = signature.parameters.iter().filter(|parameter| is_callback(parameter));
    let closures: Vec<_> = callbacks.filter_map(|parameter| single_name(&parameter.referent)).collect();
    let is_closure = |name: &Ident| closures.contains(&name);

    let mut generics = sig.generics.clone();
    generics.params = (generics.params.into_iter())
        .filter(|param| !matches!(param, GenericParam::Type(param) if is_closure(&param.ident)))
        .collect();
    let written = generics.where_clause.take().into_iter().flat_map(|clause| clause.predicates);
    let mut predicates: Vec<_> = written.filter(|predicate| !mentions(predicate, is_closure)).collect();
    predicates.extend(needed_bounds(&generics, signature, owner, options));
    predicates.extend(needed_bounds(&owner.generics, signature, owner, options));
    // Assumed here and checked once, by `Function::mention`, so that a missing derive is one error.
    // Under `for` rustc does not check a bound where it is declared.
    let runtime = options.runtime();
    for ty in concrete_types(sig, signature, owner) {
        predicates.push(parse_quote!(for<'__any> #ty: #runtime::Differentiable));
    }
    if owner.home == Home::Trait {
        predicates.push(parse_quote!(Self: ::core::marker::Sized));
    }
    generics.make_where_clause().predicates.extend(predicates);
    generics
}

/// The types that have to be `Differentiable`, might not be, and have no generic parameter in them.
/// A bound on any other would hide its tangent's type.
pub fn concrete_types<'a>(sig: &syn::Signature, signature: &'a Signature, owner: &Owner) -> Vec<&'a Type> {
    if !matches!(owner.home, Home::Free | Home::Inherent) {
        return Vec::new();
    }
    let is_generic = |name: &Ident| {
        parameter_names(&sig.generics).chain(parameter_names(&owner.generics)).any(|own| own == name)
            || name == "Self" && !owner.generics.params.is_empty()
    };
    let differentiated = signature.parameters.iter().filter(|parameter| parameter.is_differentiated());
    let mut types = Vec::new();
    for ty in differentiated.map(|p| p.slice_element().unwrap_or(&p.referent)).chain([&signature.result]) {
        if !(has_fixed_shape(ty)
            || pullback_ir::syntax::is_array_ref(ty)
            || has_lifetimes(ty)
            || mentions(ty, is_generic)
            || types.contains(&ty))
        {
            types.push(ty);
        }
    }
    types
}

fn needed_bounds(
    of: &Generics,
    signature: &Signature,
    owner: &Owner,
    options: &Options,
) -> Vec<WherePredicate> {
    let runtime = options.runtime();
    let mut bounds = Vec::new();
    for syn::TypeParam { ident, .. } in of.type_params() {
        let is_in_self = mentions(&owner.self_ty, |used| used == ident);
        if signature.floats.contains(ident) {
            bounds.push(parse_quote!(#ident: #runtime::Real));
        } else if carries_derivatives(signature, &|ty| {
            mentions(ty, |used| used == ident || is_in_self && used == "Self")
        }) {
            bounds.push(parse_quote!(#ident: #runtime::Differentiable));
        }
        if options.custom_rule(Mode::Forward).is_some() {
            bounds.push(parse_quote!(#ident: ::core::clone::Clone));
        }
        if options.custom_rule(Mode::Reverse).is_some() {
            bounds.push(parse_quote!(#ident: ::core::clone::Clone + 'static));
        }
    }
    bounds
}

/// Whether some type that has a shadow passes `test`.
fn carries_derivatives(signature: &Signature, test: &dyn Fn(&Type) -> bool) -> bool {
    test(&signature.result)
        || signature.parameters.iter().any(|parameter| match &parameter.role {
            Role::Constant => false,
            Role::Input | Role::Output => test(&parameter.referent),
            Role::Callback(inner) => carries_derivatives(inner, test),
        })
}

/// Generics taken apart: a rule declares the types, and its methods the lifetimes and all bounds.
#[derive(Default)]
pub struct Split {
    pub lifetimes: Vec<syn::LifetimeParam>,
    /// Type and const parameters, with no bound but `?Sized`.
    pub declared: Vec<TokenStream>,
    pub names: Vec<Ident>,
    pub types: Vec<Ident>,
    pub bounds: Vec<TokenStream>,
}

impl Split {
    pub fn add(&mut self, generics: &Generics) {
        let mut maybe_unsized = Vec::new();
        let mut bound = |bounded: TokenStream, bounds: Vec<&TypeParamBound>| {
            let is_relaxed = |bound: &&TypeParamBound| match bound {
                TypeParamBound::Trait(bound) => bound.maybe.is_some(),
                _ => false,
            };
            let (relaxed, bounds): (Vec<_>, Vec<_>) = bounds.into_iter().partition(is_relaxed);
            maybe_unsized.extend(relaxed.first().map(|_| bounded.to_string()));
            (!bounds.is_empty()).then(|| quote!(#bounded: #(#bounds)+*))
        };
        for syn::TypeParam { ident, bounds, .. } in generics.type_params() {
            self.bounds.extend(bound(quote!(#ident), bounds.iter().collect()));
            self.types.push(ident.clone());
        }
        for predicate in generics.where_clause.iter().flat_map(|clause| &clause.predicates) {
            self.bounds.extend(match predicate {
                WherePredicate::Type(syn::PredicateType { lifetimes, bounded_ty, bounds, .. }) => {
                    bound(quote!(#lifetimes #bounded_ty), bounds.iter().collect())
                }
                other => Some(quote!(#other)),
            });
        }
        for param in &generics.params {
            match param {
                GenericParam::Lifetime(param) => self.lifetimes.push(param.clone()),
                GenericParam::Const(syn::ConstParam { ident, ty, .. }) => {
                    self.declared.push(quote!(const #ident: #ty));
                    self.names.push(ident.clone());
                }
                GenericParam::Type(syn::TypeParam { ident, .. }) => {
                    let relaxed = maybe_unsized.contains(&ident.to_string());
                    let relaxed = relaxed.then(|| quote!(: ?::core::marker::Sized));
                    self.declared.push(quote!(#ident #relaxed));
                    self.names.push(ident.clone());
                }
            }
        }
    }
}

impl Function<'_> {
    /// The bounds that its derivatives need on the parameters of its `impl`.
    pub fn outer_bounds(&self) -> Vec<WherePredicate> {
        needed_bounds(&self.owner.generics, &self.signature, self.owner, self.options)
    }

    /// Whether some type that has a shadow passes `test`.
    pub fn differentiates(&self, test: &dyn Fn(&Type) -> bool) -> bool {
        carries_derivatives(&self.signature, test)
    }
}
