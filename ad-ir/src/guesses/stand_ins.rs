//! The signature of an inseparable function, as that of a closure, which can name no `impl Trait`.

use crate::syntax::visitors::visit_mut::{self, VisitMut};
use crate::syntax::{Abstraction, ClosureType, is_statable};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Type, parse_quote};

/// The type of a parameter, with a type that has the bounds in place of each `impl Trait`.
pub(super) fn parameter(written: &Type, runtime: &syn::Path) -> Type {
    let mut ty = written.clone();
    StandIns(runtime).visit_type_mut(&mut ty);
    ty
}

/// What follows the parameters. The items of a result may be all that says what a closure in `body` gives.
pub(super) fn result_and_body(result: &Type, body: TokenStream) -> TokenStream {
    match Abstraction::of(result).and_then(Abstraction::item) {
        _ if is_statable(result) => quote!(-> #result { #body }),
        None if let Some(closure) = ClosureType::of(result, &[]) => {
            let bounds = closure.bounds();
            quote!({ let _: &(dyn #bounds) = &{ #body }; })
        }
        Some(item) if is_statable(item) => quote!({
            fn __yielding<Item, Items: ::core::iter::IntoIterator<Item = Item>>(items: Items) -> Items { items }
            __yielding::<#item, _>({ #body })
        }),
        _ => quote!({ #body }),
    }
}

struct StandIns<'a>(&'a syn::Path);

impl VisitMut for StandIns<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        if let Type::Paren(inner) = ty
            && matches!(*inner.elem, Type::ImplTrait(_))
        {
            *ty = (*inner.elem).clone();
        }
        let runtime = self.0;
        if let Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) = &*ty {
            let call = bounds.iter().find_map(|bound| match bound {
                syn::TypeParamBound::Trait(bound) => match &bound.path.segments.last()?.arguments {
                    syn::PathArguments::Parenthesized(call) => Some(call),
                    _ => None,
                },
                _ => None,
            });
            *ty = match (Abstraction::of(ty), call) {
                (Some(Abstraction::Lender { slice, is_unique: true }), _) => parse_quote!(&mut #slice),
                (Some(Abstraction::Lender { slice, is_unique: false }), _) => parse_quote!(&#slice),
                (Some(items), _) => {
                    let item = items.item().cloned().unwrap_or(parse_quote!(f64));
                    parse_quote!(#runtime::std::vec::IntoIter<#item>)
                }
                (None, Some(call)) => parse_quote!(fn #call),
                (None, None) if crate::syntax::mentions(bounds, |name| name == "Eq") => parse_quote!(usize),
                (None, None) => parse_quote!(f64),
            };
        }
        visit_mut::visit_type_mut(self, ty);
    }
}
