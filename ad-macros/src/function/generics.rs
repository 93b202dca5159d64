//! The generic parameters and bounds of generated functions and rules.

use super::types::{has_fixed_shape, is_object};
use super::{Function, Home, Owner, is_callback, twins};
use crate::options::{Mode, Options};
use crate::rewrite::{has_lifetimes, parameter_names};
use proc_macro2::{Ident, TokenStream};
use pullback_ir::resolve::Sight;
use pullback_ir::syntax::visitors::visit::{self, Visit};
use pullback_ir::syntax::{Bound, Bounds, Provenance, Role, Signature, mentions, single_name};
use quote::quote;
use syn::{GenericParam, Generics, Type, TypeParamBound, TypePath, WherePredicate, parse_quote};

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
    let needed = needed_bounds(&[&generics, &owner.generics], &signature.bounds, signature, owner, options);
    let written = generics.where_clause.take().into_iter().flat_map(|clause| clause.predicates);
    let mut predicates: Vec<_> = written.filter(|predicate| !mentions(predicate, is_closure)).collect();
    predicates.extend(needed);
    // Assumed here and checked once, by `Function::mention`, so that a missing derive is one error.
    // Under `for` rustc does not check a bound where it is declared.
    let runtime = options.runtime();
    for ty in concrete_types(sig, signature, owner) {
        predicates.push(parse_quote!(for<'__any> #ty: #runtime::Differentiable));
    }
    if owner.home == Home::Trait {
        predicates.push(parse_quote!(Self: ::core::marker::Sized));
    }
    if owner.implementor.is_differentiated {
        predicates.push(parse_quote!(Self: #runtime::Differentiable));
    }
    generics.make_where_clause().predicates.extend(predicates);
    crate::lints::with_bounds_in_one_place(generics)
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
    // The parameters of a closure may have lifetimes.
    let krate = crate::sight::whole_crate().filter(|it| it.has_closures());
    let may_be_closure =
        |name: &Ident| krate.as_ref().is_some_and(|it| it.has_compound_alias(&name.to_string()));
    let differentiated = signature.parameters.iter().filter(|parameter| parameter.is_differentiated());
    let mut types = Vec::new();
    for ty in differentiated.map(|p| p.slice_element().unwrap_or(&p.referent)).chain([&signature.result]) {
        if !(has_fixed_shape(ty)
            || pullback_ir::syntax::is_array_ref(ty)
            || is_object(ty)
            || has_lifetimes(ty)
            || mentions(ty, may_be_closure)
            || mentions(ty, is_generic)
            || types.contains(&ty))
        {
            types.push(ty);
        }
    }
    types
}

impl Owner<'_> {
    /// The bounds of a function in it that has these generics. Only a body needs those on a trait's `Self`.
    pub fn bounds(&self, own: &Generics, has_body: bool, sight: Option<&Sight>) -> Bounds {
        let mut bounds = Bounds::written(&[own, &self.generics]);
        if let Some(path) = self.declared_in.clone().filter(|_| self.home == Home::Trait && has_body) {
            let subject = parse_quote!(Self);
            bounds.add(None, &subject, &self.implementor.supertraits);
            bounds.0.push(Bound {
                lifetimes: None,
                subject,
                path,
                provenance: Provenance::Own { differentiates_self: true },
            });
        }
        sight.inspect(|sight| sight.elaborate(&mut bounds));
        bounds
    }
}

/// What derivatives need of the type parameters in `declared`, which have the bounds `written`.
fn needed_bounds(
    declared: &[&Generics],
    written: &Bounds,
    signature: &Signature,
    owner: &Owner,
    options: &Options,
) -> Vec<WherePredicate> {
    let runtime = options.runtime();
    let parameters: Vec<_> = declared.iter().flat_map(|it| it.type_params()).map(|it| &it.ident).collect();
    let takes_part = |ident: &Ident| {
        let is_in_self = mentions(&owner.self_ty, |used| used == ident);
        let is_carried = |ty: &Type| mentions(ty, |used| used == ident || is_in_self && used == "Self");
        let has_rules = |bound: &Bound| bound.provenance == Provenance::Own { differentiates_self: true };
        carries_derivatives(signature, &is_carried)
            || written.is_arithmetic(ident)
            || written.on(ident).any(has_rules)
    };
    let is_differentiated = |name: &Ident| match name == "Self" {
        true => owner.implementor.is_differentiated,
        false => parameters.contains(&name) && takes_part(name),
    };
    let mut twins = twins::of(written, &runtime);
    twins.retain(|twin| twin.types.iter().any(|ty| mentions(ty, is_differentiated)));

    let mut bounds: Vec<_> = twins.iter().map(|twin| twin.predicate.clone()).collect();
    let operands = twins.iter().flat_map(|twin| twin.types.iter().map(|ty| (twin.lifetimes.as_ref(), ty)));
    for (lifetimes, ty) in operands.clone().chain(carried_types(signature).into_iter().map(|ty| (None, ty))) {
        let projections = projections(ty, &parameters, written).into_iter();
        bounds.extend(
            projections
                .map(|it| -> WherePredicate { parse_quote!(#lifetimes #it: #runtime::Differentiable) }),
        );
    }
    for float in written.associated_floats().filter(|ty| mentions(ty, is_differentiated)) {
        bounds.push(parse_quote!(#float: #runtime::Real));
    }
    let mut split = Split::default();
    declared.iter().for_each(|generics| split.add(generics));
    for &ident in &parameters {
        let is_named = |ty: &Type| names_itself(ty, ident);
        let is_in_self = mentions(&owner.self_ty, |used| used == ident);
        let is_carried = |ty: &Type| is_named(ty) || is_in_self && mentions(ty, |used| used == "Self");
        let has_rules = |bound: &Bound| bound.provenance == Provenance::Own { differentiates_self: true };
        let has_shadow = carries_derivatives(signature, &is_carried)
            || operands.clone().any(|(_, ty)| is_named(ty))
            || written.on(ident).any(has_rules)
            || takes_part(ident) && written.may_have_rules(ident);
        if signature.floats.contains(ident)
            && written.has(ident, "RealField NdFloat LinalgScalar ScalarOperand")
        {
            bounds.push(parse_quote!(#ident: #runtime::dense::Float));
        } else if signature.floats.contains(ident) {
            bounds.push(parse_quote!(#ident: #runtime::Real));
        } else if has_shadow && written.has(ident, "Data DataMut DataOwned") {
            bounds.push(parse_quote!(#ident: #runtime::dense::Storage));
        } else if has_shadow && written.has(ident, "Dimension RemoveAxis") {
            bounds.push(parse_quote!(#ident: 'static));
        } else if has_shadow {
            bounds.push(parse_quote!(#ident: #runtime::Differentiable));
        }
        if has_shadow && written.has(ident, "Hash Ord") {
            let as_key = crate::sight::whole_crate().map(|it| it.bounds_as_key(&ident.to_string(), &runtime));
            bounds.extend(
                as_key.into_iter().flatten().map(|bound| -> WherePredicate { parse_quote!(#ident: #bound) }),
            );
        }
        if has_shadow && split.relaxed.contains(ident) {
            bounds.push(parse_quote!(#ident: ::core::marker::Sized));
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

/// The associated types of `parameters` in `ty`. One that a bound equates with another type is left out,
/// since a bound on that would hide its tangent's type.
fn projections(ty: &Type, parameters: &[&Ident], bounds: &Bounds) -> Vec<TypePath> {
    struct Search<'a>(&'a [&'a Ident], Vec<TypePath>);
    impl Visit<'_> for Search<'_> {
        fn visit_type(&mut self, whole: &Type) {
            let Type::Path(ty) = whole else { return visit::visit_type(self, whole) };
            let is_parameter = |name: &Ident| self.0.contains(&name);
            let is_projection = match &ty.qself {
                Some(qualified) => mentions(&qualified.ty, is_parameter),
                None => ty.path.segments.len() > 1 && is_parameter(&ty.path.segments[0].ident),
            };
            if is_projection { self.1.push(ty.clone()) } else { visit::visit_type(self, whole) }
        }
    }
    let mut search = Search(parameters, Vec::new());
    search.visit_type(ty);
    let is_equated = |projection: &TypePath| {
        let name = projection.path.segments.last().map(|last| &last.ident);
        bounds.0.iter().any(|bound| bound.operator().is_none() && name.is_some_and(|it| bound.equates(it)))
    };
    search.1.into_iter().filter(|projection| !is_equated(projection)).collect()
}

/// Whether `ty` has the type parameter `name` in it, and not just associated types of that.
fn names_itself(ty: &Type, name: &Ident) -> bool {
    struct Search<'a>(&'a Ident, bool);
    impl Visit<'_> for Search<'_> {
        fn visit_type(&mut self, ty: &Type) {
            self.1 |= single_name(ty) == Some(self.0);
            if !matches!(ty, Type::Path(path) if path.qself.is_some()) {
                visit::visit_type(self, ty);
            }
        }
    }
    let mut search = Search(name, false);
    search.visit_type(ty);
    search.1
}

/// The types that have shadows.
fn carried_types(signature: &Signature) -> Vec<&Type> {
    let of_parameters = signature.parameters.iter().flat_map(|parameter| match &parameter.role {
        Role::Constant => Vec::new(),
        Role::Input | Role::Output => vec![&parameter.referent],
        Role::Callback(inner) => carried_types(inner),
    });
    of_parameters.chain([&signature.result]).collect()
}

/// Whether some type that has a shadow passes `test`.
fn carries_derivatives(signature: &Signature, test: &dyn Fn(&Type) -> bool) -> bool {
    carried_types(signature).into_iter().any(test)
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
    /// The types that are `?Sized`.
    pub relaxed: Vec<Ident>,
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
                    self.relaxed.extend(relaxed.then(|| ident.clone()));
                    let relaxed = relaxed.then(|| quote!(: ?::core::marker::Sized));
                    self.declared.push(quote!(#ident #relaxed));
                    self.names.push(ident.clone());
                }
            }
        }
    }
}

impl Function<'_> {
    /// Those bounds of its derivatives which say that `Self` or a `?Sized` parameter is sized.
    pub(super) fn sized_bounds(&self) -> impl Iterator<Item = WherePredicate> {
        let written = self.written.sig.generics.type_params().chain(self.owner.generics.type_params());
        let this = Ident::new("Self", proc_macro2::Span::call_site());
        let names = written.map(|parameter| parameter.ident.clone()).chain([this]);
        let is_needed = |bound: &WherePredicate| {
            self.generics.where_clause.iter().flat_map(|clause| &clause.predicates).any(|it| it == bound)
        };
        names.map(|name| parse_quote!(#name: ::core::marker::Sized)).filter(is_needed)
    }

    /// The bounds that its derivatives need on the parameters of its `impl`.
    pub fn outer_bounds(&self) -> Vec<WherePredicate> {
        let written = self.owner.bounds(&Generics::default(), false, self.judging.sight.as_ref());
        needed_bounds(&[&self.owner.generics], &written, &self.signature, self.owner, self.options)
    }

    /// Whether some type that has a shadow passes `test`.
    pub fn differentiates(&self, test: &dyn Fn(&Type) -> bool) -> bool {
        carries_derivatives(&self.signature, test)
    }
}
