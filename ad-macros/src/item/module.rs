//! On an inline `mod`, the attribute covers every item inside.

use super::{annotated, attributes, unmatched_wrt};
use crate::options::Options;
use crate::rewrite::substitute;
use proc_macro2::TokenStream;
use pullback_ir::Scope;
use pullback_ir::syntax::{is_floatless, last_name, mentions};
use quote::{ToTokens, quote};
use syn::{Attribute, Field, Ident, Item, ItemMod, parse_quote};

pub fn expand(mut module: ItemMod, options: &Options) -> TokenStream {
    if let Some((_, items)) = &mut module.content {
        #[cfg(feature = "prob")]
        crate::probabilistic::expand_among(items, &options.conditions);
        #[cfg(not(feature = "prob"))]
        crate::absent::models_among(items);
        let mut scope = Scope::of_items(items);
        (scope.wrt, scope.is_checkpointed) =
            (options.wrt.clone().or_else(|| options.inherited_wrt.clone()), options.checkpoint);
        derive_for_floatless(items, options);
        for item in items {
            if let Item::Use(import) = item
                && mentions(&import.tree, |name| name == "autodiff")
            {
                // The attributes that it was imported for are taken off here.
                import.attrs.extend(crate::lints::allow("unused_imports"));
            }
            let Some(attrs) = attributes(item).filter(|attrs| !attrs.iter().any(marks_test)) else {
                continue;
            };
            let mut options = options.refined_by(attrs);
            unmatched_wrt(item, &options).into_iter().for_each(|error| options.fail(error));
            *item = Item::Verbatim(annotated(item.clone(), options, &scope));
        }
    }
    module.into_token_stream()
}

pub fn marks_test(attr: &Attribute) -> bool {
    last_name(attr.path()) == "test" || attr.meta == parse_quote!(cfg(test))
}

/// Nobody would think to derive `Differentiable` for a type without floats, but its methods need it.
fn derive_for_floatless(items: &mut [Item], options: &Options) {
    let krate = options.krate();
    let mut floatless = Vec::<Ident>::new();
    loop {
        let known = floatless.len();
        for item in &mut *items {
            let (name, attrs, fields): (_, _, Vec<&Field>) = match item {
                Item::Struct(item) => (&item.ident, &mut item.attrs, item.fields.iter().collect()),
                Item::Enum(item) => {
                    (&item.ident, &mut item.attrs, item.variants.iter().flat_map(|v| &v.fields).collect())
                }
                _ => continue,
            };
            if floatless.contains(name) || !fields.iter().all(|field| holds_only(field, &floatless)) {
                continue;
            }
            floatless.push(name.clone());
            if !attrs.iter().any(|attr| mentions(&attr.meta, |name| name == "Differentiable")) {
                attrs.push(parse_quote!(#[derive(#krate::Differentiable)]));
                attrs.extend(options.krate.is_some().then(|| parse_quote!(#[autodiff(crate = #krate)])));
            }
        }
        if floatless.len() == known {
            return;
        }
    }
}

/// Whether `field` has no float, given types that have none.
fn holds_only(field: &Field, floatless: &[Ident]) -> bool {
    let as_bool = |ty, name: &Ident| substitute(ty, &name.to_string(), &quote!(bool));
    syn::parse2(floatless.iter().fold(field.ty.to_token_stream(), as_bool)).is_ok_and(|ty| is_floatless(&ty))
}
