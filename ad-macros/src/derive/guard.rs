//! Makes a field that is not `Differentiable` one error, rather than one for each use of it.
//!
//! A constant proves the bound once, and generated code names the field's type only by way of
//! that constant. If the proof fails, rustc takes the type for an error that it has reported.

use super::types::{detached, is_generic};
use proc_macro2::{Ident, TokenStream};
use pullback_ir::syntax::{INTEGERS, mentions};
use quote::{format_ident, quote};
use syn::{DeriveInput, Type, parse_quote};

pub struct Guard {
    constant: Ident,
    proven: Type,
}

impl Guard {
    /// `None` where the type is plainly differentiable, or where a constant could not name it.
    pub fn new(item: &DeriveInput, position: usize, ty: &Type) -> Option<Self> {
        let proven = detached(item, ty);

        let constant =
            format_ident!("__{}_field_{position}", item.ident, span = proc_macro2::Span::call_site());
        (!is_plain(&proven) && !is_generic(item, &proven)).then_some(Self { constant, proven })
    }

    pub fn proof(&self, runtime: &syn::Path) -> TokenStream {
        let Self { constant, proven } = self;
        let allow = crate::lints::allow_lints();
        quote! {
            #allow
            const #constant: ::core::primitive::usize = {
                const fn derived_field<__Field: #runtime::Differentiable>() -> ::core::primitive::usize {
                    1
                }
                derived_field::<#proven>()
            };
        }
    }
}

/// Whether it is made of primitives and standard containers.
pub fn is_plain(ty: &Type) -> bool {
    const PLAIN: [&str; 6] = ["f32", "f64", "bool", "Vec", "Option", "Box"];
    !mentions(ty, |name| !PLAIN.iter().chain(&INTEGERS).any(|plain| name == plain))
}

/// Another name for `ty`, which depends on the guard's proof.
pub fn guarded(guard: Option<&Guard>, ty: &Type) -> Type {
    match guard {
        Some(Guard { constant, .. }) => parse_quote!(<[#ty; #constant] as ::core::iter::IntoIterator>::Item),
        None => ty.clone(),
    }
}
