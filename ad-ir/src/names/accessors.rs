//! What the derive calls the functions that stand in for private fields.

use crate::syntax::label_of;
use proc_macro2::Ident;
use quote::format_ident;

/// It takes all the fields, in their order.
pub fn constructor() -> Ident {
    format_ident!("__of_fields")
}

pub fn reader(member: &syn::Member) -> Ident {
    format_ident!("__read_{}", label_of(member))
}

pub fn writer(member: &syn::Member) -> Ident {
    format_ident!("__write_{}", label_of(member))
}
