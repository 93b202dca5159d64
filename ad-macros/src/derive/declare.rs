//! Declares the tangent type, with the standard traits that users expect of it.

use super::input::{Field, Input, Variant};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::Generics;
use syn::ext::IdentExt;

pub fn tangent_type(input: &Input) -> TokenStream {
    let Input { item, tangent, .. } = input;
    let vis = &item.vis;
    let declaration = alike(input, tangent, &input.generics.declared, |field| {
        let syn::Field { vis, ident, colon_token, .. } = field.written;
        let ty = &field.tangent;
        let doc = match field.is_skipped {
            true => format!(" Nothing: `{}` is a constant.", field.label()),
            false => format!(" The tangent of `{}`.", field.label()),
        };
        quote!(#[doc = #doc] #vis #ident #colon_token #ty)
    });
    let doc = format!(" The tangents and gradients of [`{}`].", item.ident.unraw());
    let allow = crate::lints::allow_lints();
    let debug = debug(input);
    quote! {
        #[doc = #doc]
        #[derive(::core::clone::Clone, ::core::cmp::PartialEq)]
        #allow
        #vis #declaration
        #debug
    }
}

/// What the derive would write, but that the keys of a map need not be `Debug`.
fn debug(input: &Input) -> TokenStream {
    let Input { tangent, runtime, variants, .. } = input;
    let tangent_type = input.tangent_type();
    let (generics, _, _) = input.generics.declared.split_for_impl();
    let parameters = input.generics.declared.type_params().map(|param| &param.ident);
    let arm = |variant: &Variant| {
        let pattern = variant.bound(tangent, "shown");
        let name = variant.name.unwrap_or(tangent).unraw().to_string();
        let is_named = matches!(variant.written, syn::Fields::Named(_));
        let start = if is_named { quote!(debug_struct) } else { quote!(debug_tuple) };
        let fields = variant.fields.iter().map(|field| {
            let label = is_named.then(|| field.label()).into_iter();
            let value = field.binding("shown");
            quote!(.field(#(#label,)* #runtime::key_of(#value).__shown(#value)))
        });
        quote!(#pattern => __formatter.#start(#name) #(#fields)* .finish(),)
    };
    let arms = variants.iter().map(arm);
    let allow = crate::lints::allow_lints();
    quote! {
        #[automatically_derived]
        #allow
        impl #generics ::core::fmt::Debug for #tangent_type where #(#parameters: ::core::fmt::Debug,)* {
            #[inline]
            fn fmt(&self, __formatter: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                use #runtime::NotDebug as _;
                match self { #(#arms)* }
            }
        }
    }
}

/// A type with the variants and fields of the one under the derive.
pub fn alike(
    input: &Input,
    name: &Ident,
    generics: &Generics,
    field: impl Fn(&Field) -> TokenStream,
) -> TokenStream {
    let fields = |variant: &Variant| {
        let fields = variant.fields.iter().map(&field);
        match variant.written {
            syn::Fields::Named(_) => quote!({ #(#fields),* }),
            syn::Fields::Unnamed(_) => quote!((#(#fields),*)),
            syn::Fields::Unit => TokenStream::new(),
        }
    };
    match &input.variants[..] {
        [only @ Variant { name: None, .. }] => {
            let fields = fields(only);
            let end = !matches!(only.written, syn::Fields::Named(_));
            let end = end.then(|| quote!(;));
            quote!(struct #name #generics #fields #end)
        }
        variants => {
            let variants = variants.iter().map(|variant| {
                let name = variant.name;
                let fields = fields(variant);
                quote!(#[doc = " The tangent of the variant of this name."] #name #fields)
            });
            quote!(enum #name #generics { #(#variants),* })
        }
    }
}

/// `Default` always, and `Copy` where the fields allow it.
pub fn conveniences(input: &Input) -> TokenStream {
    let runtime = &input.runtime;
    let tangent = input.tangent_type();
    let (generics, _, _) = input.generics.declared.split_for_impl();
    let parameters = input.generics.declared.type_params().map(|param| &param.ident);
    let fields = input.differentiated_fields().map(|field| &field.tangent);
    // Without `for`, a false bound on a concrete type would be an error.
    quote! {
        #[automatically_derived]
        impl #generics ::core::marker::Copy for #tangent
        where
            #(#parameters: ::core::marker::Copy,)*
            #(for<'__any> #fields: ::core::marker::Copy,)*
        {}

        #[automatically_derived]
        impl #generics ::core::default::Default for #tangent {
            #[inline]
            fn default() -> Self {
                #runtime::Tangential::blank()
            }
        }
    }
}
