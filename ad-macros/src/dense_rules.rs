//! Turns the compiler's table of array operations into the runtime's lookup of their rules.

use proc_macro2::TokenStream;
use pullback_ir::dense::{Use, entries};
use quote::quote;

/// Expands inside the runtime's `dense` module, whose names it uses.
pub fn expand(families: TokenStream) -> TokenStream {
    let impls = families.into_iter().flat_map(|family| {
        let name = family.to_string();
        entries().filter(move |entry| entry.family == name).map(move |entry| {
            let (key, rule) = (entry.key(), entry.rule());
            let consumes = if entry.usage == Use::Consumes { quote!(Yes) } else { quote!(No) };
            quote! {
                impl Has<{ crate::tangent::name(#key) }> for family::#family {
                    type Rule = #rule;
                    type Consumes = crate::tangent::#consumes;
                }
            }
        })
    });
    impls.collect()
}
