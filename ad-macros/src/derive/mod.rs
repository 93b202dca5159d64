//! `#[derive(Differentiable)]`: declares a type's tangent, and implements the runtime's traits.

mod audit;
mod clone;
mod declare;
mod guard;
mod impls;
mod inert;
mod input;
mod shadow;
mod types;

use input::Input;
use proc_macro2::TokenStream;
use quote::quote;

pub fn expand(input: syn::DeriveInput) -> syn::Result<TokenStream> {
    let input = Input::read(&input)?;
    let declaration = declare::tangent_type(&input);
    let conveniences = declare::conveniences(&input);
    let impls = [impls::differentiable, impls::discrete, shadow::tangential, shadow::shadow, shadow::parts]
        .map(|write| write(&input));
    let guards = input.differentiated_fields().flat_map(|field| &field.guard);
    let proofs = guards.map(|guard| guard.proof(&input.runtime));
    Ok(quote! {
        #(#proofs)*
        #declaration
        #[allow(deprecated, private_bounds, unreachable_patterns, unused)]
        const _: () = {
            #conveniences
            #(#impls)*
        };
    })
}
