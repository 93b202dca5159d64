//! The type parameters of an inseparable function that have no argument which could be written: iterators,
//! closures, and whatever lends a slice.
//!
//! Such a parameter is *blurred*. In the signature it becomes an `impl Trait`, and elsewhere `_`.

use super::floats;
use crate::resolve::Sight;
use crate::syntax::{Abstraction, bounds_of, is_among, last_name, mentions};
use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Type, TypeParamBound, parse_quote};

/// The item of one parameter may be another, but not without end.
const DEEPEST: usize = 4;
/// What may be asked of an item whose type is not stated. A float has all of them.
const BOUNDS_OF_ITEMS: [&str; 4] = ["Borrow", "Float", "Into", "Deref"];

#[derive(Clone)]
pub(super) struct Blur {
    pub name: Ident,
    /// An `impl Trait`.
    pub shape: Type,
    /// It is blurred even where its argument is known.
    pub is_certain: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Context {
    Signature,
    Elsewhere,
}

impl Blur {
    /// `None` if a bound could give the parameter a method that its argument has another of.
    pub fn of(name: &Ident, generics: &[&syn::Generics], sight: &Sight) -> Option<Self> {
        let mut bounds = Vec::new();
        for bound in bounds_of(name, generics) {
            let of_extension = path_of(bound).and_then(|path| sight.bounds_of_extension(path));
            bounds.extend(of_extension.map_or_else(|| vec![bound.clone()], without_foreign_names));
        }
        let is_harmless = |bound: &TypeParamBound| {
            Abstraction::is_made_by(bound) || is_closure(bound) || path_of(bound).is_none_or(is_plain)
        };
        if !bounds.iter().all(is_harmless) {
            return None;
        }
        let item = |stated: Option<&Type>| stated.cloned().or_else(|| unstated_item(name, generics));
        let shape = match Abstraction::of_bounds(&bounds) {
            Some(Abstraction::Iterator(stated)) => {
                item(stated).map(|it| parse_quote!(impl Iterator<Item = #it>))?
            }
            Some(Abstraction::Iterable(stated)) => {
                item(stated).map(|it| parse_quote!(impl IntoIterator<Item = #it>))?
            }
            Some(Abstraction::Lender { slice, is_unique: true }) => parse_quote!(impl AsMut<#slice>),
            Some(Abstraction::Lender { slice, is_unique: false }) => parse_quote!(impl AsRef<#slice>),
            None if let Some(call) = bounds.iter().find(|it| is_closure(it)) => parse_quote!(impl #call),
            None => {
                let is_key = bounds.iter().filter_map(path_of).any(is_of_keys);
                let shape = if is_key { parse_quote!(impl Eq) } else { parse_quote!(impl Sized) };
                return Some(Self { name: name.clone(), shape, is_certain: false });
            }
        };
        Some(Self { name: name.clone(), shape, is_certain: true })
    }
}

fn path_of(bound: &TypeParamBound) -> Option<&syn::Path> {
    if let TypeParamBound::Trait(bound) = bound { Some(&bound.path) } else { None }
}

fn is_closure(bound: &TypeParamBound) -> bool {
    path_of(bound).is_some_and(|path| last_name(path).starts_with("Fn"))
}

fn is_plain(path: &syn::Path) -> bool {
    floats::is_plain_bound(&[last_name(path)]) || is_of_keys(path)
}

fn is_of_keys(path: &syn::Path) -> bool {
    is_among("Eq Hash Ord", &last_name(path))
}

/// These bounds have been read in another scope, so an item that has a name with a capital is left unstated.
fn without_foreign_names(bounds: Vec<TypeParamBound>) -> Vec<TypeParamBound> {
    let is_foreign = |item: &Type| mentions(item, |name| name.to_string().starts_with(char::is_uppercase));
    let unstated = |bound: TypeParamBound| match Abstraction::of_bounds([&bound]).and_then(Abstraction::item)
    {
        Some(item) if is_foreign(item) => parse_quote!(Iterator),
        _ => bound,
    };
    bounds.into_iter().map(unstated).collect()
}

/// What the `where` clauses say of `name::Item`.
fn unstated_item(name: &Ident, generics: &[&syn::Generics]) -> Option<Type> {
    let item: Type = parse_quote!(#name::Item);
    let predicates = generics.iter().flat_map(|it| &it.where_clause).flat_map(|it| &it.predicates);
    let bounds = predicates.filter_map(|predicate| match predicate {
        syn::WherePredicate::Type(on) if on.bounded_ty == item => Some(&on.bounds),
        _ => None,
    });
    let (abstract_bounds, others): (Vec<_>, Vec<_>) =
        bounds.flatten().partition(|it| Abstraction::is_made_by(it));
    let is_harmless = |path: &syn::Path| is_plain(path) || BOUNDS_OF_ITEMS.contains(&&*last_name(path));
    (others.into_iter().filter_map(path_of).all(is_harmless))
        .then(|| parse_quote!(impl #(#abstract_bounds +)* Sized))
}

/// `tokens` without the parameters of `blurs`. `None` if one of those starts a path that has to stay.
pub(super) fn blurred(tokens: TokenStream, blurs: &[&Blur], context: Context) -> Option<TokenStream> {
    if blurs.is_empty() { Some(tokens) } else { blurred_within(tokens, blurs, context, DEEPEST) }
}

fn blurred_within(
    tokens: TokenStream,
    blurs: &[&Blur],
    context: Context,
    depth: usize,
) -> Option<TokenStream> {
    let is_mark =
        |token: &TokenTree, mark: char| matches!(token, TokenTree::Punct(it) if it.as_char() == mark);
    let tokens: Vec<_> = tokens.into_iter().collect();
    let mut rewritten = TokenStream::new();
    let mut rest = &tokens[..];
    while let [token, after @ ..] = rest {
        rest = after;
        match token {
            TokenTree::Ident(name) if let Some(blur) = blurs.iter().find(|it| it.name == *name) => {
                let ty = match after {
                    [a, b, member, after @ ..] if is_mark(a, ':') && is_mark(b, ':') => {
                        rest = after;
                        Abstraction::of(&blur.shape)?.item().filter(|_| member.to_string() == "Item")?
                    }
                    _ => &blur.shape,
                };
                let ty = blurred_within(ty.to_token_stream(), blurs, context, depth.checked_sub(1)?)?;
                rewritten.extend(match (context, mentions(&ty, |word| word == "impl")) {
                    (_, false) => ty,
                    (Context::Signature, true) => quote!((#ty)),
                    (Context::Elsewhere, true) => quote!(_),
                });
            }
            TokenTree::Group(group) => {
                let mut inner =
                    Group::new(group.delimiter(), blurred_within(group.stream(), blurs, context, depth)?);
                inner.set_span(group.span());
                inner.to_tokens(&mut rewritten);
            }
            _ => token.to_tokens(&mut rewritten),
        }
    }
    Some(rewritten)
}
