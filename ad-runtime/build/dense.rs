//! Turns the table of array operations into the lookup of their rules.

use proc_macro2::TokenStream;
use pullback_rules::dense::{Use, entries};
use quote::{format_ident, quote};

pub const OF_NALGEBRA: &[&str] = &[
    "Matrix",
    "Rotation",
    "Quaternion",
    "Versor",
    "UnitComplex",
    "Translation",
    "Isometry",
    "Similarity",
    "Transform",
    "Perspective",
    "Orthographic",
    "Scale",
    "Dual",
    "UnitDual",
    "Lu",
    "Cholesky",
    "Qr",
    "Pivoted",
    "Eigen",
    "Svd",
];

/// The same as [`lookup`], if the crate has this feature.
pub fn lookup_if(feature: &str, families: &[&str]) -> Vec<TokenStream> {
    if std::env::var_os(format!("CARGO_FEATURE_{feature}")).is_some() { lookup(families) } else { Vec::new() }
}

/// An impl of `Has` for each operation of these families. The rules have to be in scope.
pub fn lookup(families: &[&str]) -> Vec<TokenStream> {
    let mut impls = Vec::new();
    for entry in entries().filter(|entry| families.contains(&entry.family)) {
        let family = format_ident!("{}", entry.family);
        let key = entry.key();
        let rule: TokenStream = entry.rule().parse().expect("the table's macro has parsed it as a type");
        let consumes = if entry.usage == Use::Consumes { quote!(Yes) } else { quote!(No) };
        let is_inherent = if entry.is_of_trait { quote!(No) } else { quote!(Yes) };
        impls.push(quote! {
            impl Has<{ crate::tangent::name(#key) }> for family::#family {
                type Rule = #rule;
                type Consumes = crate::tangent::#consumes;
                type IsInherent = crate::tangent::#is_inherent;
            }
        });
    }
    impls
}
