//! Turns the table of array operations into the lookup of their rules.

use proc_macro2::TokenStream;
use pullback_rules::dense::{Use, entries};
use quote::{format_ident, quote};

/// An impl of `Has` for each operation of these families. The rules have to be in scope.
pub fn lookup(families: &[&str]) -> Vec<TokenStream> {
    let mut impls = Vec::new();
    for entry in entries().filter(|entry| families.contains(&entry.family)) {
        let family = format_ident!("{}", entry.family);
        let key = entry.key();
        let rule: TokenStream = entry.rule().parse().expect("the table's macro has parsed it as a type");
        let consumes = if entry.usage == Use::Consumes { quote!(Yes) } else { quote!(No) };
        impls.push(quote! {
            impl Has<{ crate::tangent::name(#key) }> for family::#family {
                type Rule = #rule;
                type Consumes = crate::tangent::#consumes;
            }
        });
    }
    impls
}
