//! Lets a derivative in another module reach a struct's private fields, once it has inlined the struct's methods.

use super::input::Input;
use proc_macro2::TokenStream;
use pullback_ir::names::accessors;
use quote::quote;

pub fn accessors(input: &Input) -> TokenStream {
    let fields = &input.variants[0].fields;
    if input.is_enum() || fields.iter().all(|field| matches!(field.written.vis, syn::Visibility::Public(_))) {
        return TokenStream::new();
    }
    let name = &input.item.ident;
    let (generics, arguments, conditions) = input.item.generics.split_for_impl();
    let members: Vec<_> = fields.iter().map(|field| &field.member).collect();
    let types: Vec<_> = fields.iter().map(|field| &field.written.ty).collect();
    let values: Vec<_> = fields.iter().map(|field| field.binding("value")).collect();
    let readers = members.iter().map(|member| accessors::reader(member));
    let writers = members.iter().map(|member| accessors::writer(member));
    let constructor = accessors::constructor();

    quote! {
        #[doc(hidden)]
        impl #generics #name #arguments #conditions {
            #[inline(always)]
            pub(crate) fn #constructor(#(#values: #types),*) -> Self {
                Self { #(#members: #values),* }
            }

            #(
                #[inline(always)]
                pub(crate) fn #readers(&self) -> &#types {
                    &self.#members
                }

                #[inline(always)]
                pub(crate) fn #writers(&mut self) -> &mut #types {
                    &mut self.#members
                }
            )*
        }
    }
}
