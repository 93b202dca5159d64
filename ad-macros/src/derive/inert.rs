//! Decides whether a tangent has room for a derivative.
//!
//! Asking each field's `Tangential::Floatless` would never end on a recursive type, perhaps one hidden by an
//! alias, and could not name a private one. So what is written is read as far as it goes, and the
//! rest is judged by its alignment: a tangent less aligned than `f32` holds no float, and no pointer
//! to one. The answer errs only towards `No`, which can refuse a program but never lose a derivative.

use super::guard::guarded;
use super::input::Input;
use super::types::{Container, detached, is_generic, is_itself, is_type_parameter};
use proc_macro2::TokenStream;
use pullback_ir::syntax::{is_floatless, mentions, single_name};
use quote::quote;
use syn::Type;

/// The type `Tangential::Floatless`, and any items that it needs in scope.
pub fn flag(input: &Input) -> (TokenStream, TokenStream) {
    let item = input.item;
    let runtime = &input.runtime;
    let mut parameters = Vec::new();
    let mut named = Vec::new();
    for field in input.differentiated_fields() {
        let mut leaves = Vec::new();
        collect_leaves(item, &field.written.ty, &mut leaves);
        for leaf in leaves {
            match single_name(leaf) {
                Some(name) if is_type_parameter(item, name) => parameters.push(name),
                _ => named.push(guarded(field.guard.as_ref(), &detached(item, leaf))),
            }
        }
    }
    if named.iter().any(|ty| is_generic(item, ty) || mentions(ty, |name| name == "f32" || name == "f64")) {
        return (quote!(#runtime::No), TokenStream::new());
    }

    let mut flag = quote!(#runtime::Yes);
    let mut support = TokenStream::new();
    if !named.is_empty() {
        let align = quote!(::core::mem::align_of);
        let holds =
            quote!(#align::<(#(<#named as #runtime::Differentiable>::Tangent,)*)>() < #align::<f32>());
        flag = quote!(<__Holds<{ #holds }> as __AsFlag>::Flag);
        support = quote! {
            pub struct __Holds<const HOLDS: bool>;
            pub trait __AsFlag { type Flag: #runtime::Flag; }
            impl __AsFlag for __Holds<true> { type Flag = #runtime::Yes; }
            impl __AsFlag for __Holds<false> { type Flag = #runtime::No; }
        };
    }
    for parameter in parameters {
        flag = quote!(<#flag as #runtime::Flag>::And<<#parameter as #runtime::Tangential>::Floatless>);
    }
    (flag, support)
}

/// The types inside `ty` that may bring floats of their own.
fn collect_leaves<'a>(item: &syn::DeriveInput, ty: &'a Type, leaves: &mut Vec<&'a Type>) {
    use Container::{Array, Boxed, Optional, Phantom, Reference, Sequence, Tuple};
    match Container::of(ty) {
        Some(Sequence(inner) | Array(inner, _) | Reference(inner) | Boxed(inner) | Optional(inner)) => {
            collect_leaves(item, inner, leaves);
        }
        Some(Tuple(items)) => items.into_iter().for_each(|inner| collect_leaves(item, inner, leaves)),
        Some(Phantom) => {}
        None if is_floatless(ty) || is_itself(item, ty) => {}
        None => leaves.push(ty),
    }
}
