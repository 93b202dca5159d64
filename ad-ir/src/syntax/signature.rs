//! Reads a function's signature: which parameters are differentiated, and how each is passed.

use super::bounds::{Bound, Bounds, bounds_of};
use super::{NumericTrait, bare, hygienic, is_floatless, last_name, mentions, single_name};
use proc_macro2::Ident;
use quote::format_ident;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, Generics, Result, Type, TypeParamBound, parse_quote};

/// The reverse sweep's protocol has one bit for each parameter.
pub const MOST_PARAMETERS: usize = 64;

/// The type parameter of a batched body, which says how many directions it has.
pub const DIRECTIONS: &str = "AutodiffDirections";

#[derive(Clone)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    pub result: Type,
    /// The type parameters, of the function or its `impl`, that stand for `f32` or `f64`.
    pub floats: Vec<Ident>,
    pub bounds: Bounds,
    /// All its type and const parameters.
    pub generics: Vec<Ident>,
    /// The type parameters that are closures.
    pub closures: Vec<(Ident, super::ClosureType)>,
}

#[derive(Clone)]
pub struct Parameter {
    /// Its name in generated code.
    pub name: Ident,
    /// `None` for `self`.
    pub pattern: Option<syn::Pat>,
    /// The type without its outer reference.
    pub referent: Type,
    /// How generated code takes it. A `self` is always borrowed, since callers cannot tell.
    pub passing: Passing,
    /// It is `self` or `mut self`, and whether the latter.
    pub consumed_self: Option<bool>,
    /// It is a trait's `self: Box<Self>`, and its referent is what the box holds.
    pub is_boxed: bool,
    pub lifetime: Option<syn::Lifetime>,
    pub role: Role,
    /// Its type as written, if that is an `ArrayViewMut`. Generated code takes the `&mut ArrayRef` instead.
    pub view: Option<Type>,
    /// It is a constant object that is shown differentiated values, and gives none back.
    pub only_watches: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mutability {
    Shared,
    Unique,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Owned,
    Shared,
    Unique,
}

#[derive(Clone)]
pub enum Role {
    Constant,
    Input,
    /// Behind `&mut`, with floats in it.
    Output,
    /// A closure, with the signature that its bound gives it.
    Callback(Box<Signature>),
}

impl Signature {
    /// `wrt` lists the differentiated parameters, if the user did. `outer` is of the `impl`.
    pub fn read(sig: &syn::Signature, outer: &Generics, wrt: Option<&[Ident]>) -> Result<Self> {
        Self::read_bounded(sig, outer, wrt, &Bounds::written(&[&sig.generics, outer]))
    }

    /// The same, where more is known of the bounds than what is written.
    pub fn read_bounded(
        sig: &syn::Signature,
        outer: &Generics,
        wrt: Option<&[Ident]>,
        bounds: &Bounds,
    ) -> Result<Self> {
        if let Some(token) = &sig.asyncness {
            let advice = "an `async fn` cannot be differentiated; move the arithmetic into a plain `fn`";
            return Err(Error::new(token.span, advice));
        }
        if let Some(extra) = sig.inputs.iter().nth(MOST_PARAMETERS) {
            let advice =
                format!("`#[autodiff]` takes at most {MOST_PARAMETERS} parameters; group some in a struct");
            return Err(Error::new_spanned(extra, advice));
        }
        let generics = [&sig.generics, outer];
        let mut parameters = Vec::new();
        for (position, input) in sig.inputs.iter().enumerate() {
            let mut parameter = Parameter::read(input, position);
            let listed = wrt.map(|names| names.iter().any(|name| parameter.is_called(name)));
            parameter.role = parameter.decide_role(listed, &generics, bounds)?;
            parameters.push(parameter);
        }
        for name in wrt.unwrap_or_default() {
            if !parameters.iter().any(|parameter| parameter.is_called(name)) {
                let names: Vec<_> = parameters.iter().map(|p| format!("`{}`", p.label())).collect();
                let advice = format!("`wrt` names no parameter: choose from {}", names.join(", "));
                return Err(Error::new(name.span(), advice));
            }
        }
        let floats: Vec<_> = (generics.iter().flat_map(|generics| generics.type_params()))
            .map(|param| param.ident.clone())
            .filter(|name| bounds.is_float(name))
            .collect();
        let types = generics.iter().flat_map(|generics| generics.type_params()).map(|param| &param.ident);
        let constants =
            generics.iter().flat_map(|generics| generics.const_params()).map(|param| &param.ident);
        let closure =
            |name: &Ident| Some((name.clone(), super::ClosureType::of_bounds(bounds_of(name, &generics))?));
        Ok(Self {
            closures: generics
                .iter()
                .flat_map(|it| it.type_params())
                .filter_map(|it| closure(&it.ident))
                .collect(),
            parameters,
            result: result_of(&sig.output),
            bounds: bounds.clone(),
            floats,
            generics: types.chain(constants).cloned().collect(),
        })
    }

    pub(crate) fn of_closure<'a>(inputs: impl Iterator<Item = &'a Type>, output: &syn::ReturnType) -> Self {
        let parameter = |(position, ty): (usize, &Type)| {
            let mut parameter = Parameter::of_type(hygienic(&format!("arg{position}"), ty.span()), ty);
            parameter.role = parameter.default_role();
            parameter
        };
        let parameters = inputs.enumerate().map(parameter).collect();
        Self {
            parameters,
            result: result_of(output),
            floats: Vec::new(),
            bounds: Bounds::default(),
            generics: Vec::new(),
            closures: Vec::new(),
        }
    }

    /// Makes outputs of the parameters that are ndarray's mutable views, whatever `wrt` says.
    pub fn lend_views(&mut self, runtime: &syn::Path) {
        for parameter in &mut self.parameters {
            let Type::Path(written) = &parameter.referent else { continue };
            let Some(mut last) = written.path.segments.last().cloned() else { continue };
            let (name, syn::PathArguments::AngleBracketed(list)) =
                (last.ident.to_string(), &mut last.arguments)
            else {
                continue;
            };
            let is_output = parameter.passing != Passing::Shared && !is_floatless(&parameter.referent);
            let Some(rank) = name.strip_prefix("ArrayViewMut").filter(|_| is_output) else { continue };
            let arguments =
                list.args.iter().filter(|argument| !matches!(argument, syn::GenericArgument::Lifetime(_)));
            let name = format_ident!("ArrayRef{rank}", span = last.ident.span());
            parameter.view = Some(parameter.ty());
            parameter.referent = parse_quote!(#runtime::dense::functions::#name<#(#arguments),*>);
            (parameter.passing, parameter.role, parameter.lifetime) = (Passing::Unique, Role::Output, None);
        }
    }

    /// Whether the method of this name is the one that floats have, whichever generic float it is called on.
    pub fn all_floats_have(&self, method: &str) -> bool {
        self.floats.iter().all(|float| self.bounds.has_float_method(float, method))
            && (self.bounds.associated_floats().next().is_none() || NumericTrait::Float.has_method(method))
    }

    /// Whether `owner` is a type parameter or a trait in a bound, with another `method` than that of floats.
    pub fn may_declare(&self, owner: &str, method: &str) -> bool {
        let is_own = |bound: &Bound| bound.provenance.is_own() && last_name(&bound.path) == owner;
        match self.generics.iter().find(|name| *name == owner) {
            Some(parameter) => !self.bounds.has_float_method(parameter, method),
            None => self.bounds.0.iter().any(is_own),
        }
    }

    pub fn has_callbacks(&self) -> bool {
        self.parameters.iter().any(|parameter| matches!(parameter.role, Role::Callback(_)))
    }

    pub fn returns_unit(&self) -> bool {
        matches!(bare(&self.result), Type::Tuple(tuple) if tuple.elems.is_empty())
    }
}

fn result_of(output: &syn::ReturnType) -> Type {
    match output {
        syn::ReturnType::Default => parse_quote!(()),
        syn::ReturnType::Type(_, ty) => (**ty).clone(),
    }
}

impl Parameter {
    fn read(input: &syn::FnArg, position: usize) -> Self {
        match input {
            syn::FnArg::Typed(typed) => {
                let name = match &*typed.pat {
                    syn::Pat::Ident(plain) => plain.ident.to_string(),
                    _ => format!("arg{position}"),
                };
                let name = hygienic(&name, typed.pat.span());
                Self { pattern: Some((*typed.pat).clone()), ..Self::of_type(name, &typed.ty) }
            }
            syn::FnArg::Receiver(receiver) => {
                let span = receiver.self_token.span;
                let ty: Type = match &receiver.kind {
                    syn::ReceiverKind::Reference(_, life, unique) => {
                        syn::parse_quote_spanned!(span=> &#life #unique Self)
                    }
                    syn::ReceiverKind::Typed(_, ty) => (**ty).clone(),
                    _ => syn::parse_quote_spanned!(span=> Self),
                };
                let mut this = Self::of_type(hygienic("self_", span), &ty);
                if this.passing == Passing::Owned {
                    this.passing = Passing::Shared;
                    this.consumed_self = Some(receiver.mutability.is_some());
                }
                this
            }
        }
    }

    fn of_type(name: Ident, ty: &Type) -> Self {
        let (passing, lifetime, referent) = match bare(ty) {
            Type::Reference(reference) => {
                let passing = reference.mutability.map_or(Passing::Shared, |_| Passing::Unique);
                (passing, reference.lifetime.clone(), bare(&reference.elem))
            }
            other => (Passing::Owned, None, other),
        };
        let referent = referent.clone();
        let role = Role::Constant;
        Self {
            name,
            pattern: None,
            referent,
            passing,
            consumed_self: None,
            is_boxed: false,
            lifetime,
            role,
            view: None,
            only_watches: false,
        }
    }

    fn is_called(&self, name: &Ident) -> bool {
        name.unraw() == self.label()
    }

    fn default_role(&self) -> Role {
        match self.passing {
            _ if is_floatless(&self.referent) => Role::Constant,
            Passing::Unique => Role::Output,
            Passing::Owned | Passing::Shared => Role::Input,
        }
    }

    fn decide_role(&self, listed: Option<bool>, generics: &[&Generics], bounds: &Bounds) -> Result<Role> {
        let closure = closure_signature(&self.referent, generics);
        if listed == Some(true) && (closure.is_some() || is_floatless(&self.referent)) {
            let advice = format!("`{}` holds no float to differentiate; remove it from `wrt`", self.label());
            return Err(Error::new_spanned(&self.referent, advice));
        }
        let is_float = |name: &Ident| name == "f32" || name == "f64" || bounds.is_arithmetic(name);
        let is_output = self.passing == Passing::Unique && mentions(&self.referent, is_float);
        Ok(match closure {
            Some(signature) => Role::Callback(Box::new(signature)),
            None if listed == Some(false) && !is_output => Role::Constant,
            None if single_name(&self.referent).is_some_and(|name| bounds.is_only_for_constants(name)) => {
                Role::Constant
            }
            None => self.default_role(),
        })
    }

    /// What the user calls it.
    pub fn label(&self) -> String {
        if self.name == "self_" { "self".into() } else { self.name.unraw().to_string() }
    }

    pub fn shadow_name(&self, suffix: &str) -> Ident {
        format_ident!("{}_{suffix}", self.label(), span = self.name.span())
    }

    pub fn is_differentiated(&self) -> bool {
        matches!(self.role, Role::Input | Role::Output)
    }

    /// Whether its type stands for another of the user's. See `lower/dynamic/lodging.rs`.
    pub fn is_lodged(&self) -> bool {
        matches!(&self.referent, Type::Path(ty) if ty.path.segments.iter().any(|it| it.ident == "lodging"))
    }

    /// The element type, if it is a slice.
    pub fn slice_element(&self) -> Option<&Type> {
        if let Type::Slice(slice) = &self.referent { Some(&slice.elem) } else { None }
    }

    /// Its type in generated code.
    pub fn ty(&self) -> Type {
        let referent = &match &self.referent {
            Type::TraitObject(object) if object.bounds.len() > 1 => parse_quote!((#object)),
            other => other.clone(),
        };
        let lifetime = &self.lifetime;
        match self.passing {
            Passing::Owned => referent.clone(),
            Passing::Shared => parse_quote!(&#lifetime #referent),
            Passing::Unique => parse_quote!(&#lifetime mut #referent),
        }
    }
}

fn closure_signature(ty: &Type, generics: &[&Generics]) -> Option<Signature> {
    let of_bound = |bound: &TypeParamBound| {
        let TypeParamBound::Trait(bound) = bound else { return None };
        let syn::PathArguments::Parenthesized(call) = &bound.path.segments.last()?.arguments else {
            return None;
        };
        Some(Signature::of_closure(call.inputs.iter().map(|input| &input.ty), &call.output))
    };
    match bare(ty) {
        Type::ImplTrait(opaque) => opaque.bounds.iter().find_map(of_bound),
        Type::TraitObject(object) => object.bounds.iter().find_map(of_bound),
        Type::FnPtr(pointer) => {
            Some(Signature::of_closure(pointer.inputs.iter().map(|input| &input.ty), &pointer.output))
        }
        other => bounds_of(single_name(other)?, generics).find_map(of_bound),
    }
}
