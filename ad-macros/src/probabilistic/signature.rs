//! The options and the signature of a model.

use crate::model::families::variable;
use proc_macro2::{Ident, Span, TokenStream};
use pullback_ir::syntax::visitors::visit::{self, Visit};
use pullback_ir::syntax::visitors::visit_mut::{self, VisitMut};
use pullback_ir::syntax::{INTEGERS, last_name, mentions};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Error, FnArg, Generics, Lifetime, Pat, Path, Result, Token, Type, parse_quote};

pub struct Options {
    pub has_gradients: bool,
    pub has_hessian: bool,
    wrt: Option<Vec<Ident>>,
    pub krate: Path,
}

impl Options {
    pub fn read(tokens: TokenStream) -> Result<Self> {
        let mut options =
            Self { has_gradients: true, has_hessian: false, wrt: None, krate: parse_quote!(::pullback) };
        let parser = syn::meta::parser(|option| {
            match &*last_name(&option.path) {
                "no_gradients" => options.has_gradients = false,
                "hessian" => options.has_hessian = true,
                "crate" => options.krate = option.value()?.call(Path::parse_mod_style)?,
                "wrt" => {
                    let list;
                    syn::parenthesized!(list in option.input);
                    options.wrt =
                        Some(list.parse_terminated(Ident::parse_any, Token![,])?.into_iter().collect());
                }
                _ => {
                    return Err(option.error(
                        "`#[probabilistic]` has no such option; choose from `no_gradients`, `hessian`, \
                         `wrt(..)` and `crate = ..`",
                    ));
                }
            }
            if options.has_hessian && !options.has_gradients {
                return Err(option.error("`hessian` needs gradients; remove it or `no_gradients`"));
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        Ok(options)
    }
}

pub struct Parameter {
    /// Its name where the body cannot see it.
    pub name: Ident,
    pub label: String,
    /// With every lifetime named, so that it can be stored.
    pub ty: Type,
    /// The name that the body has for it, if gradients are taken by it.
    pub differentiated: Option<Ident>,
}

pub struct Signature {
    pub parameters: Vec<Parameter>,
    pub result: Type,
    /// With the one lifetime that stands for all that were elided.
    pub generics: Generics,
}

impl Signature {
    pub fn read(sig: &syn::Signature, options: &Options) -> Result<Self> {
        if sig.asyncness.is_some() || sig.constness.is_some() || matches!(sig.safety, syn::Safety::Unsafe(_))
        {
            return Err(Error::new(sig.span(), "a model is a plain `fn`; remove what stands before that"));
        }
        let mut namer = Namer { is_used: false, error: None };
        let mut parameters = Vec::new();
        for (position, input) in sig.inputs.iter().enumerate() {
            let FnArg::Typed(typed) = input else {
                return Err(Error::new_spanned(
                    input,
                    "a model is a free function; pass this as an ordinary parameter",
                ));
            };
            let own = if let Pat::Ident(binding) = &*typed.pat { Some(&binding.ident) } else { None };
            let mut ty = (*typed.ty).clone();
            namer.visit_type_mut(&mut ty);
            let is_listed =
                |own: &&Ident| options.wrt.as_ref().map_or(is_numeric(&ty), |names| names.contains(own));
            let differentiated = own.filter(is_listed).cloned();
            let unnamed = variable(&format!("argument{position}"));
            let name = own.map_or(unnamed, |own| pullback_ir::syntax::hygienic(&own.to_string(), own.span()));
            parameters.push(Parameter { label: name.unraw().to_string(), name, ty, differentiated });
        }
        let is_known =
            |name: &&Ident| parameters.iter().any(|known| known.differentiated.as_ref() == Some(name));
        if let Some(name) = options.wrt.iter().flatten().find(|name| !is_known(name)) {
            return Err(Error::new(name.span(), "`wrt` names no parameter of this model; correct it"));
        }
        let mut result = match &sig.output {
            syn::ReturnType::Default => parse_quote!(()),
            syn::ReturnType::Type(_, ty) => (**ty).clone(),
        };
        namer.visit_type_mut(&mut result);
        let mut generics = sig.generics.clone();
        if namer.is_used {
            let lifetime = stored_lifetime();
            generics.params.insert(0, parse_quote!(#lifetime));
        }
        namer.error.map_or(Ok(Self { parameters, result, generics }), Err)
    }

    /// The type that holds all the arguments.
    pub fn tuple(&self) -> TokenStream {
        let types = self.parameters.iter().map(|parameter| &parameter.ty);
        quote!((#(#types,)*))
    }
}

fn stored_lifetime() -> Lifetime {
    Lifetime::new("'data", Span::mixed_site())
}

/// Names elided lifetimes, and refuses the types that a model cannot be run again with.
struct Namer {
    is_used: bool,
    error: Option<Error>,
}

impl VisitMut for Namer {
    fn visit_parenthesized_generic_arguments_mut(&mut self, _: &mut syn::ParenthesizedGenericArguments) {}

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident == "_" {
            (*lifetime, self.is_used) = (stored_lifetime(), true);
        }
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        let advice = match ty {
            Type::FnPtr(_) => return,
            Type::ImplTrait(_) => "a model's types need names; use a generic parameter, or a concrete type",
            Type::Reference(reference) if reference.mutability.is_some() => {
                "inference runs a model many times, so it cannot take a `&mut`; return the value, or \
                 `record!` it"
            }
            Type::Reference(reference) => {
                reference.lifetime.get_or_insert_with(|| parse_quote!('_));
                return visit_mut::visit_type_mut(self, ty);
            }
            _ => return visit_mut::visit_type_mut(self, ty),
        };
        self.error.get_or_insert(Error::new_spanned(ty.to_token_stream(), advice));
    }
}

/// Whether the type is written as floats in standard containers.
fn is_numeric(ty: &Type) -> bool {
    struct Standard(bool);
    impl Visit<'_> for Standard {
        fn visit_expr(&mut self, _length: &syn::Expr) {}
        fn visit_type(&mut self, ty: &Type) {
            self.0 &= match ty {
                Type::Path(path) => {
                    let name = last_name(&path.path);
                    INTEGERS.contains(&&*name) || ["f32", "f64", "bool", "Vec", "Option"].contains(&&*name)
                }
                Type::FnPtr(_) | Type::TraitObject(_) => false,
                _ => true,
            };
            visit::visit_type(self, ty);
        }
    }
    let mut verdict = Standard(true);
    verdict.visit_type(ty);
    verdict.0 && mentions(ty, |name| name == "f32" || name == "f64")
}
