//! A function with its generic parameters open, and the same with each replaced by its argument.

use super::blurring::{Blur, Context, blurred};
use super::floats;
use crate::guesses::Copied;
use crate::hash::HashSet;
use crate::names::{MarkCapitals, mark_variables};
use crate::resolve::{Carriage, ItemId, Sight, Template, parameter_names};
use crate::syntax::ids::{self, BodyId};
use crate::syntax::visitors::visit_mut::{self, VisitMut};
use crate::syntax::words::{Word, rewrite};
use crate::syntax::{Abstraction, bare, bounds_of, is_array_name, last_name, mentions, single_name};
use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use std::rc::Rc;
use syn::{FnArg, Pat, Type, TypeParamBound, parse_quote};

/// What `self` is called in line.
pub(super) const RECEIVER: &str = "__self";

/// A function in which `Self` is written out, `self` is a parameter like the others, and a closure's type is
/// that of a function pointer.
pub(super) struct Generic {
    pub function: ItemId,
    pub parameters: Vec<(Pat, Type)>,
    pub result: Type,
    body: TokenStream,
    pub has_receiver: bool,
    pub self_ty: Option<Type>,
    pub of_trait: Option<syn::Path>,
    /// Those of its `impl` and its own.
    pub generics: [syn::Generics; 2],
    /// The type and const parameters that need an argument.
    pub open: Vec<Ident>,
    /// It has a type parameter without a name.
    pub has_unnamed_type: bool,
    /// For the type parameters that can do without an argument.
    pub blurs: Vec<Blur>,
    /// Its signature or its body names an iterator or a closure by its bounds.
    pub is_abstract: bool,
    pub lends: bool,
    pub members: HashSet<String>,
    pub private: HashSet<String>,
    pub words: usize,
}

pub struct Instance {
    pub(super) id: BodyId,
    pub(super) function: ItemId,
    pub copy: Rc<Copied>,
    pub(super) self_ty: Option<Type>,
    pub(super) of_trait: Option<syn::Path>,
    /// The function's own generic arguments.
    pub(super) turbofish: Option<syn::AngleBracketedGenericArguments>,
    /// It names a type whose values can be summed, and are no numbers.
    pub mentions_objects: bool,
    /// Floats may be written through its result.
    pub lends: bool,
    /// Some of its generic arguments are `_`.
    pub(super) is_blurred: bool,
    pub(super) private: HashSet<String>,
}

/// What stands for a generic parameter.
pub(super) struct Replacement {
    pub name: Ident,
    pub tokens: TokenStream,
    /// It is a primitive float, with the functions of `num_traits` as this crate has them.
    pub numeric_crate: Option<Ident>,
}

impl Generic {
    pub fn of(function: ItemId, template: Template, sight: &Sight) -> Option<Self> {
        let Template { function: written, header, members, private, words } = template;
        let syn::ItemFn { sig, block, .. } = written;
        let self_ty = header.as_ref().map(|header| (*header.self_ty).clone());
        let resolve = |tokens: TokenStream| without_self(tokens, header.as_ref());
        let mut parameters = Vec::new();
        for input in &sig.inputs {
            let (pattern, ty) = match input {
                FnArg::Typed(typed) => ((*typed.pat).clone(), typed.ty.to_token_stream()),
                FnArg::Receiver(receiver) => {
                    let name = Ident::new(RECEIVER, receiver.self_token.span);
                    let mutability = &receiver.mutability;
                    match &receiver.kind {
                        syn::ReceiverKind::Reference(_, _, unique) => {
                            (parse_quote!(#name), quote!(&#unique Self))
                        }
                        syn::ReceiverKind::Typed(..) => return None,
                        _ => (parse_quote!(#mutability #name), quote!(Self)),
                    }
                }
            };
            parameters.push((resolved_pattern(&pattern, resolve)?, syn::parse2(resolve(ty)?).ok()?));
        }
        let result = match &sig.output {
            syn::ReturnType::Type(_, ty) => syn::parse2(resolve(ty.to_token_stream())?).ok()?,
            syn::ReturnType::Default => parse_quote!(()),
        };
        let of_trait = header.as_ref().and_then(|header| Some(header.trait_.as_ref()?.0.to_token_stream()));
        let of_trait = of_trait.map_or(Some(None), |path| syn::parse2(resolve(path)?).ok().map(Some))?;
        let mut generics =
            [header.as_ref().map(|it| it.generics.clone()).unwrap_or_default(), sig.generics.clone()];
        let declared = generics[0].params.len();
        parameters.iter_mut().for_each(|(_, ty)| Naming(&mut generics[0]).visit_type_mut(ty));
        let has_unnamed_type = generics[0].params.len() > declared;
        let mut closures = Closures { generics: &generics, resolve: &resolve, has_unnamed_type };
        parameters.iter_mut().for_each(|(_, ty)| closures.visit_type_mut(ty));
        let has_unnamed_type = closures.has_unnamed_type;
        let names = generics.iter().flat_map(parameter_names).cloned();
        let (closures, open): (Vec<_>, Vec<_>) =
            names.partition(|name| closure_bound(name, &generics).is_some());
        let body = with_traits_of_constants(resolve(block.to_token_stream())?, &generics, sight)?;
        let is_unsaid = |name: &Ident| name == "impl" || name == "dyn";
        let mut types: Vec<_> = parameters.iter().map(|(_, ty)| ty).chain([&result]).cloned().collect();
        let is_abstract = mentions(&quote!(#(#types)*), |name| is_unsaid(name) || closures.contains(name))
            || mentions(&body, |name| closures.contains(name));
        types.iter_mut().for_each(|ty| WithoutAbstractions.visit_type_mut(ty));
        let is_readable =
            !mentions(&quote!(#(#types)*), |name| name == "impl") && !matches!(result, Type::Never(_));
        let blur = |parameter: &syn::TypeParam| {
            let blur = Blur::of(&parameter.ident, &[&generics[0], &generics[1]], sight)?;
            Some(Blur { shape: syn::parse2(resolve(blur.shape.to_token_stream())?).ok()?, ..blur })
        };
        let blurs: Vec<_> = generics.iter().flat_map(syn::Generics::type_params).filter_map(blur).collect();
        let is_blurred = |name: &Ident| blurs.iter().any(|it| it.name == *name);
        let is_readable = is_readable && (!is_abstract || closures.iter().all(is_blurred));
        is_readable.then(|| Self {
            function,
            has_receiver: sig.receiver().is_some(),
            parameters,
            result,
            body,
            self_ty,
            of_trait,
            generics,
            open,
            has_unnamed_type,
            blurs,
            is_abstract,
            lends: sight.ties(function).result == Carriage::Lending,
            members,
            private,
            words,
        })
    }

    pub fn instantiate(&self, id: BodyId, replacements: &[Replacement], blurs: &[&Blur]) -> Option<Instance> {
        let replaced_in = |code: &dyn ToTokens, context| {
            substituted(blurred(code.to_token_stream(), blurs, context)?, replacements)
        };
        let replaced = |code: &dyn ToTokens| replaced_in(code, Context::Elsewhere);
        let declared = |ty: &Type| syn::parse2(replaced_in(ty, Context::Signature)?).ok();
        let parameter = |(pattern, ty): &(Pat, Type)| {
            let mut pattern = resolved_pattern(pattern, |tokens| substituted(tokens, replacements))?;
            MarkCapitals { cannot_fail: true }.visit_pat_mut(&mut pattern);
            Some((pattern, declared(ty)?))
        };
        let parameters = self.parameters.iter().map(parameter).collect::<Option<Vec<_>>>()?;
        let mut body = self.body.clone();
        for float in replacements.iter().filter(|it| it.numeric_crate.is_some()) {
            body = floats::without_traits(body, float)?;
        }
        let mut body: syn::Block = syn::parse2(replaced(&body)?).ok()?;
        mark_variables(parameters.iter().map(|(pattern, _)| pattern), &mut body);
        let types = parameters.iter().map(|(_, ty)| ty);
        let mentions_objects = mentions(&quote!(#(#types)* #body), |name| {
            let name = name.to_string();
            name.starts_with("Complex") || is_array_name(&name)
        });
        ids::number(&mut body, id);
        let own = parameter_names(&self.generics[1]).map(|name| {
            replacements.iter().find(|it| it.name == *name).map_or(quote!(_), |it| it.tokens.clone())
        });
        let own: Vec<_> = own.collect();
        let parsed = |code: Option<&dyn ToTokens>| code.map_or(Some(None), |code| replaced(code).map(Some));
        Some(Instance {
            id,
            function: self.function,
            copy: Rc::new(Copied { parameters, result: declared(&self.result)?, body }),
            self_ty: parsed(self.self_ty.as_ref().map(|it| it as _))?.and_then(|it| syn::parse2(it).ok()),
            of_trait: parsed(self.of_trait.as_ref().map(|it| it as _))?.and_then(|it| syn::parse2(it).ok()),
            turbofish: (!own.is_empty()).then(|| parse_quote!(::<#(#own),*>)),
            mentions_objects,
            lends: self.lends,
            is_blurred: !blurs.is_empty(),
            private: self.private.clone(),
        })
    }
}

impl Instance {
    /// Whether the two differ only in what they borrow mutably.
    pub(super) fn is_twin_of(&self, other: &Self) -> bool {
        let shared = |instance: &Self| {
            let Copied { parameters, body, .. } = &*instance.copy;
            let patterns = parameters.iter().map(|(pattern, _)| pattern);
            let tokens = rewrite(quote!(#(#patterns)* #body), &mut |word| {
                Some(matches!(word, Word::Name(name, _) if name == "mut").then(TokenStream::new))
            });
            tokens.map(|tokens| tokens.to_string())
        };
        shared(self) == shared(other)
    }
}

fn resolved_pattern(pattern: &Pat, resolve: impl Fn(TokenStream) -> Option<TokenStream>) -> Option<Pat> {
    syn::parse::Parser::parse2(Pat::parse_single, resolve(pattern.to_token_stream())?).ok()
}

/// `ty` as it can start a path in an expression.
fn as_path_start(ty: &Type, is_continued: bool) -> TokenStream {
    match bare(ty) {
        Type::Path(path) if path.qself.is_none() => {
            let mut path = path.path.clone();
            for segment in &mut path.segments {
                if let syn::PathArguments::AngleBracketed(list) = &mut segment.arguments {
                    list.colon2_token.get_or_insert_default();
                }
            }
            path.into_token_stream()
        }
        other if is_continued => quote!(<#other>),
        other => other.to_token_stream(),
    }
}

/// Writes out `Self` and its associated types, and renames `self`.
fn without_self(tokens: TokenStream, header: Option<&syn::ItemImpl>) -> Option<TokenStream> {
    let Some(header) = header else { return Some(tokens) };
    let associated = |name: &str| {
        header.items.iter().find_map(|item| match item {
            syn::ImplItem::Type(alias) if alias.ident == name => Some(&alias.ty),
            _ => None,
        })
    };
    let is_parameter =
        header.generics.type_params().any(|it| single_name(&header.self_ty) == Some(&it.ident));
    let mut resolved = TokenStream::new();
    let mut tokens = tokens.into_iter().collect::<Vec<_>>().into_iter();
    while let Some(token) = tokens.next() {
        let next = match tokens.as_slice() {
            [a, b, next, ..] if [a, b].iter().all(|it| it.to_string() == ":") => Some(next.to_string()),
            _ => None,
        };
        match &token {
            TokenTree::Ident(name) if name == "self" && next.is_none() => {
                Ident::new(RECEIVER, name.span()).to_tokens(&mut resolved);
            }
            TokenTree::Ident(name) if name == "Self" => match next.as_deref().and_then(associated) {
                Some(ty) => {
                    tokens.nth(2);
                    let bare_header = syn::ItemImpl { items: Vec::new(), ..header.clone() };
                    let ty = syn::parse2(without_self(ty.to_token_stream(), Some(&bare_header))?).ok()?;
                    let is_continued = tokens.as_slice().first().is_some_and(|it| it.to_string() == ":");
                    resolved.extend(as_path_start(&ty, is_continued));
                }
                None if is_parameter && next.as_deref() == Some("Item") => {
                    header.self_ty.to_tokens(&mut resolved)
                }
                // The trait has that type, and another `impl` says what it is.
                None if next.as_deref().is_some_and(|it| ["Output", "Item", "Target"].contains(&it)) => {
                    return None;
                }
                None => resolved.extend(as_path_start(&header.self_ty, next.is_some())),
            },
            TokenTree::Group(group) => {
                let mut inner = Group::new(group.delimiter(), without_self(group.stream(), Some(header))?);
                inner.set_span(group.span());
                inner.to_tokens(&mut resolved);
            }
            _ => token.to_tokens(&mut resolved),
        }
    }
    Some(resolved)
}

/// Writes each `T::CONSTANT` with its trait, which `T`'s argument may hide, or may need to have in scope.
fn with_traits_of_constants(
    tokens: TokenStream,
    generics: &[syn::Generics; 2],
    sight: &Sight,
) -> Option<TokenStream> {
    let generics = [&generics[0], &generics[1]];
    rewrite(tokens, &mut |word| {
        let Word::Name(name, around) = word else { return Some(None) };
        let Some(member) = around.next_in_path().filter(|_| !around.is_member()) else { return Some(None) };
        let declares_it = |bound: &&TypeParamBound| matches!(bound, TypeParamBound::Trait(it) if sight.declares_constant(&it.path, &member));
        Some(bounds_of(name, &generics).find(declares_it).map(|bound| quote!(<#name as #bound>)))
    })
}

/// `tokens` with each generic parameter replaced, and with no named lifetime.
fn substituted(tokens: TokenStream, replacements: &[Replacement]) -> Option<TokenStream> {
    rewrite(tokens, &mut |word| {
        let Word::Name(name, around) = word else { return Some(None) };
        if around.is_lifetime() {
            return Some(around.is_in_type().then(|| Ident::new("_", name.span()).into_token_stream()));
        }
        let Some(found) = replacements.iter().find(|it| it.name == *name && !around.is_member()) else {
            return Some(None);
        };
        match around.next_in_path() {
            // Only a type parameter has an associated type without its trait's name.
            Some(next) if next.starts_with(char::is_uppercase) && next.contains(char::is_lowercase) => None,
            Some(_) => Some(Some(as_path_start(&syn::parse2(found.tokens.clone()).ok()?, true))),
            None => Some(Some(found.tokens.clone())),
        }
    })
}

fn is_closure_trait(bound: &TypeParamBound) -> Option<&syn::ParenthesizedGenericArguments> {
    let TypeParamBound::Trait(bound) = bound else { return None };
    let syn::PathArguments::Parenthesized(signature) = &bound.path.segments.last()?.arguments else {
        return None;
    };
    last_name(&bound.path).starts_with("Fn").then_some(signature)
}

fn closure_bound(name: &Ident, generics: &[syn::Generics; 2]) -> Option<syn::ParenthesizedGenericArguments> {
    bounds_of(name, &[&generics[0], &generics[1]]).find_map(is_closure_trait).cloned()
}

/// Takes out each iterator and closure that is named by its bounds.
struct WithoutAbstractions;

impl VisitMut for WithoutAbstractions {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        if Abstraction::of(ty).is_some()
            || matches!(ty, Type::ImplTrait(it) if it.bounds.iter().any(|it| is_closure_trait(it).is_some()))
        {
            *ty = parse_quote!(_)
        } else {
            visit_mut::visit_type_mut(self, ty)
        }
    }
}

/// Makes a type parameter of each `impl Trait` that is no closure.
struct Naming<'a>(&'a mut syn::Generics);

impl VisitMut for Naming<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match &*ty {
            Type::ImplTrait(syn::TypeImplTrait { bounds, .. })
                if bounds.iter().all(|it| is_closure_trait(it).is_none()) =>
            {
                let name = quote::format_ident!("__Unnamed{}", self.0.params.len());
                self.0.params.push(parse_quote!(#name: #bounds));
                *ty = parse_quote!(#name);
            }
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}

/// Writes the type of each closure as a function pointer.
struct Closures<'a> {
    generics: &'a [syn::Generics; 2],
    resolve: &'a dyn Fn(TokenStream) -> Option<TokenStream>,
    has_unnamed_type: bool,
}

impl VisitMut for Closures<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let signature = match bare(ty) {
            Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) => {
                self.has_unnamed_type = true;
                bounds.iter().find_map(is_closure_trait).cloned()
            }
            Type::TraitObject(object) => object.bounds.iter().find_map(is_closure_trait).cloned(),
            Type::Reference(_) => return visit_mut::visit_type_mut(self, ty),
            other => single_name(other).and_then(|name| closure_bound(name, self.generics)),
        };
        let pointer = signature.and_then(|it| syn::parse2((self.resolve)(quote!(fn #it))?).ok());
        *ty = pointer.unwrap_or_else(|| ty.clone());
    }
}
