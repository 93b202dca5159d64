//! Which modes a trait offers for a method, in a form that its impls can check.
//!
//! An impl's macro cannot see the trait. If it left out a derivative that the trait has, it would
//! inherit that of the default method.

use super::{Home, Owner, allow_lints, hidden, qualified_self};
use crate::options::Mode;
use proc_macro2::{Ident, TokenStream};
use pullback_ir::syntax::hygienic;
use quote::quote;
use syn::{Path, Signature};

fn name(sig: &Signature, mode: Mode) -> Ident {
    hidden(Home::Trait, &sig.ident, &format!("has_{}", mode.name()))
}

/// A provided method whose type says whether the trait offers `mode`.
pub fn declare(sig: &Signature, mode: Mode, is_offered: bool, runtime: &Path) -> TokenStream {
    let name = name(sig, mode);
    let allow = allow_lints();
    let flag = if is_offered { quote!(Yes) } else { quote!(No) };
    quote! {
        #[doc(hidden)]
        #allow
        fn #name() -> #runtime::Key<#runtime::#flag> where Self: ::core::marker::Sized { #runtime::key() }
    }
}

/// A block that compiles only if the trait does not offer `mode`. The error is on the method's name.
pub fn check(owner: &Owner, sig: &Signature, mode: Mode, runtime: &Path) -> TokenStream {
    let owner = qualified_self(owner.declared_in.as_ref());
    let name = name(sig, mode);
    let promise = hygienic("promise", sig.ident.span());
    quote!({
        let #promise = #owner::#name();
        #runtime::not_promised(#promise);
    })
}
