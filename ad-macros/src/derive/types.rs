//! The types of a tangent's fields, and its generics.
//!
//! A shadow is `'static` even where its primal is not. So a tangent has no lifetimes, and its type
//! parameters stand for tangents: that of `Pair<A, B>` is `PairTangent<Tan<A>, Tan<B>>`, and that
//! of a field `Layer<A>` is found as `Tan<Layer<Tan<A>>>`.
//!
//! That fails under a bound such as `A: Kernel`, which `Tan<A>` does not meet. Then the tangent of
//! the whole `Layer<A>` becomes a parameter. A `Float` is its own tangent, and keeps its bounds.

use proc_macro2::Ident;
use pullback_ir::syntax::visitors::visit_mut::{self, VisitMut};
use pullback_ir::syntax::{bare, last_name, mentions, single_name};
use quote::format_ident;
use syn::{DeriveInput, GenericArgument, GenericParam, Generics, Type, TypeParamBound};
use syn::{WherePredicate, parse_quote};

pub struct TangentGenerics {
    pub declared: Generics,
    /// What the primal type passes for them.
    pub arguments: Vec<GenericArgument>,
    /// What the primal type's parameters must meet.
    pub requirements: Vec<WherePredicate>,
}

/// Translates the types of fields, and collects the parameters that those turn out to need.
pub struct TangentTypes<'a> {
    item: &'a DeriveInput,
    runtime: &'a syn::Path,
    /// The type parameters that some differentiated field uses.
    used: Vec<Ident>,
    /// The types whose tangents are parameters of their own.
    wholes: Vec<Type>,
}

/// A standard type that the macro sees through.
pub enum Container<'a> {
    /// Its tangent is a `Vec`.
    Sequence(&'a Type),
    Array(&'a Type, &'a syn::Expr),
    Tuple(Vec<&'a Type>),
    Reference(&'a Type),
    Boxed(&'a Type),
    Optional(&'a Type),
    Phantom,
}

impl<'a> Container<'a> {
    pub fn of(ty: &'a Type) -> Option<Self> {
        let is_slice = |ty| matches!(bare(ty), Type::Slice(_));
        let is_object = |ty| matches!(bare(ty), Type::TraitObject(_));
        Some(match bare(ty) {
            Type::Reference(reference) if is_object(&reference.elem) => return None,
            Type::Slice(slice) => Self::Sequence(&slice.elem),
            Type::Array(array) => Self::Array(&array.elem, &array.len),
            Type::Tuple(tuple) => Self::Tuple(tuple.elems.iter().collect()),
            Type::Reference(reference) if reference.mutability.is_none() => Self::Reference(&reference.elem),
            Type::Path(path) => match (&*last_name(&path.path), only_argument(&path.path)?) {
                ("Vec" | "VecDeque", item) => Self::Sequence(item),
                ("Box", held) if is_object(held) => return None,
                ("Box", slice) if is_slice(slice) => Self::Reference(slice),
                ("Box", item) => Self::Boxed(item),
                ("Option", item) => Self::Optional(item),
                ("PhantomData", _) => Self::Phantom,
                _ => return None,
            },
            _ => return None,
        })
    }
}

fn only_argument(path: &syn::Path) -> Option<&Type> {
    let syn::PathArguments::AngleBracketed(angled) = &path.segments.last()?.arguments else { return None };
    match angled.args.first()? {
        GenericArgument::Type(ty) if angled.args.len() == 1 => Some(ty),
        _ => None,
    }
}

/// `item` with its own parameters as arguments.
fn own_type(item: &DeriveInput) -> Type {
    let name = &item.ident;
    let (_, arguments, _) = item.generics.split_for_impl();
    parse_quote!(#name #arguments)
}

/// Whether `ty` is the type being derived.
pub fn is_itself(item: &DeriveInput, ty: &Type) -> bool {
    single_name(ty).is_some_and(|name| name == "Self") || *bare(ty) == own_type(item)
}

pub fn is_type_parameter(item: &DeriveInput, name: &Ident) -> bool {
    item.generics.type_params().any(|param| param.ident == *name)
}

/// Whether `ty` depends on a type or const parameter, as a constant may not.
pub fn is_generic(item: &DeriveInput, ty: &Type) -> bool {
    let is_const_parameter = |name: &Ident| item.generics.const_params().any(|param| param.ident == *name);
    mentions(ty, |name| is_type_parameter(item, name) || is_const_parameter(name))
}

/// `ty` as it can be written away from `item`: without `Self`, and with no lifetime but `'static`.
pub fn detached(item: &DeriveInput, ty: &Type) -> Type {
    struct Static;
    impl VisitMut for Static {
        fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
            *lifetime = syn::Lifetime::new("'static", lifetime.span());
        }
    }
    let mut ty = without_self(item, ty);
    Static.visit_type_mut(&mut ty);
    ty
}

fn without_self(item: &DeriveInput, ty: &Type) -> Type {
    struct Named(Type);
    impl VisitMut for Named {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match single_name(ty) {
                Some(name) if name == "Self" => *ty = self.0.clone(),
                _ => visit_mut::visit_type_mut(self, ty),
            }
        }
    }
    let mut ty = ty.clone();
    Named(own_type(item)).visit_type_mut(&mut ty);
    ty
}

impl<'a> TangentTypes<'a> {
    pub fn new(item: &'a DeriveInput, runtime: &'a syn::Path) -> Self {
        Self { item, runtime, used: Vec::new(), wholes: Vec::new() }
    }

    /// The tangent of `ty`, as the tangent type's declaration and impls name it.
    pub fn of(&mut self, ty: &Type) -> Type {
        let item = self.item;
        let runtime = self.runtime;
        let ty = &without_self(self.item, ty);
        let mentioned: Vec<_> =
            item.generics.type_params().filter(|param| mentions(ty, |name| *name == param.ident)).collect();
        if is_itself(item, ty) {
            return parse_quote!(Self);
        }
        if mentioned.is_empty() {
            return self.projected(&detached(item, ty));
        }
        match Container::of(ty) {
            Some(Container::Sequence(inner)) => {
                self.within(inner, |of| parse_quote!(#runtime::std::vec::Vec<#of>))
            }
            Some(Container::Boxed(inner)) => {
                self.within(inner, |of| parse_quote!(#runtime::std::boxed::Box<#of>))
            }
            Some(Container::Optional(inner)) => {
                self.within(inner, |of| parse_quote!(::core::option::Option<#of>))
            }
            Some(Container::Array(inner, len)) => self.within(inner, |of| parse_quote!([#of; #len])),
            Some(Container::Reference(inner)) => self.of(inner),
            Some(Container::Phantom) => parse_quote!(#runtime::Zero),
            Some(Container::Tuple(items)) => {
                let items = items.into_iter().map(|inner| self.of(inner));
                parse_quote!((#(#items,)*))
            }
            None if single_name(ty).is_some_and(|name| self.key_bounds(name).is_empty()) => {
                self.used.extend(single_name(ty).cloned());
                ty.clone()
            }
            None if mentioned.iter().all(|param| self.can_substitute(param)) => {
                self.used.extend(mentioned.iter().map(|param| param.ident.clone()));
                self.projected(&detached(item, ty))
            }
            None => {
                let known = self.wholes.iter().position(|whole| whole == ty);
                let name = whole_parameter(known.unwrap_or(self.wholes.len()));
                self.wholes.extend(known.is_none().then(|| ty.clone()));
                parse_quote!(#name)
            }
        }
    }

    pub fn into_generics(self) -> TangentGenerics {
        let runtime = self.runtime;
        let mut params: Vec<GenericParam> = Vec::new();
        let mut arguments = Vec::new();
        let mut requirements = Vec::new();
        for param in &self.item.generics.params {
            match param {
                GenericParam::Const(syn::ConstParam { ident, ty, .. }) => {
                    params.push(parse_quote!(const #ident: #ty));
                    arguments.push(parse_quote!(#ident));
                }
                GenericParam::Type(syn::TypeParam { ident, .. })
                    if self.used.contains(ident)
                        && let bounds @ [_, ..] = &self.key_bounds(ident)[..] =>
                {
                    params.push(parse_quote!(#ident: #runtime::Differentiable #(+ #bounds)*));
                    arguments.push(parse_quote!(#ident));
                    requirements.push(parse_quote!(#ident: #runtime::Differentiable #(+ #bounds)*));
                }
                GenericParam::Type(param) if self.used.contains(&param.ident) => {
                    let name = &param.ident;
                    let float_bounds = self.float_bounds(param).unwrap_or_default();
                    params.push(parse_quote!(#name: #runtime::Tangential #(+ #float_bounds)*));
                    arguments.push(parse_quote!(#runtime::Tan<#name>));
                    requirements.push(if float_bounds.is_empty() {
                        parse_quote!(#name: #runtime::Differentiable + ::core::marker::Sized)
                    } else {
                        parse_quote!(#name: #runtime::Tangential)
                    });
                }
                GenericParam::Type(_) | GenericParam::Lifetime(_) => {}
            }
        }
        for (position, whole) in self.wholes.iter().enumerate() {
            let name = whole_parameter(position);
            params.push(parse_quote!(#name: #runtime::Tangential));
            arguments.push(parse_quote!(#runtime::Tan<#whole>));
            requirements.push(parse_quote!(#whole: #runtime::Differentiable));
        }
        TangentGenerics { declared: parse_quote!(<#(#params),*>), arguments, requirements }
    }

    fn within(&mut self, inner: &Type, wrap: impl FnOnce(Type) -> Type) -> Type {
        wrap(self.of(inner))
    }

    fn projected(&self, ty: &Type) -> Type {
        let runtime = self.runtime;
        parse_quote!(<#ty as #runtime::Differentiable>::Tangent)
    }

    /// Whether the parameter's tangent can stand wherever the parameter does.
    fn can_substitute(&self, param: &syn::TypeParam) -> bool {
        let is_constrained = mentions(&self.item.generics.where_clause, |name| *name == param.ident);
        let is_key = !self.key_bounds(&param.ident).is_empty();
        param.bounds.is_empty() && !is_constrained || is_key || self.float_bounds(param).is_some()
    }

    /// Its bounds as the key of a map, if it is one in this type. A tangent then has the parameter itself.
    fn key_bounds(&self, name: &Ident) -> Vec<TypeParamBound> {
        let text = quote::ToTokens::to_token_stream(self.item).to_string().replace(' ', "");
        let krate = text.contains(&format!("Map<{name},")).then(crate::sight::whole_crate).flatten();
        krate.map_or(Vec::new(), |it| it.bounds_as_key(&name.to_string(), self.runtime))
    }

    /// All its bounds, if one is `Float` and none depends on another parameter.
    fn float_bounds(&self, param: &'a syn::TypeParam) -> Option<Vec<&'a TypeParamBound>> {
        let predicates = self.item.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let later = predicates.filter_map(|predicate| match predicate {
            WherePredicate::Type(on) if single_name(&on.bounded_ty) == Some(&param.ident) => Some(&on.bounds),
            _ => None,
        });
        let bounds: Vec<_> = (param.bounds.iter().chain(later.flatten()))
            .filter(|bound| matches!(bound, TypeParamBound::Trait(_)))
            .collect();
        let is_float = |name: &Ident| ["Float", "FloatCore", "NdFloat"].iter().any(|float| name == float);
        let is_other = |name: &Ident| {
            *name != param.ident && is_type_parameter(self.item, name)
                || self.item.generics.lifetimes().any(|param| param.lifetime.ident == *name)
        };
        let any_mentions = |test: &dyn Fn(&Ident) -> bool| bounds.iter().any(|bound| mentions(bound, test));
        (any_mentions(&is_float) && !any_mentions(&is_other)).then_some(bounds)
    }
}

fn whole_parameter(position: usize) -> Ident {
    format_ident!("FieldTangent{position}")
}
