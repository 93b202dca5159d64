//! Stands in for the attributes of features that are off, and gives one error that names the feature.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, ItemFn};

fn error(span: Span, attribute: &str, feature: &str) -> TokenStream {
    let message = format!(
        "`#[{attribute}]` needs the feature `{feature}` of `pullback`; add it to `features` in `Cargo.toml`"
    );
    Error::new(span, message).into_compile_error()
}

/// The error stands inside the model's type, so that rustc says nothing more about code that names it.
pub fn model(item: TokenStream) -> TokenStream {
    let error = error(Span::call_site(), "probabilistic", "prob");
    match syn::parse2(item) {
        Ok(ItemFn { vis, sig: syn::Signature { ident, .. }, .. }) => {
            quote!(#[allow(non_camel_case_types)] #vis type #ident = [(); #error];)
        }
        Err(_) => error,
    }
}

/// Hides the models in an `#[autodiff] mod` from that attribute, so that only their own gives an error.
#[cfg(not(feature = "prob"))]
pub fn models_among(items: &mut [syn::Item]) {
    for item in items {
        if let syn::Item::Fn(function) = item
            && function
                .attrs
                .iter()
                .any(|attr| pullback_ir::syntax::last_name(attr.path()) == "probabilistic")
        {
            *item = syn::Item::Verbatim(quote!(#function));
        }
    }
}

/// A kernel means the same without its attribute, so its callers still compile.
pub fn kernel(item: TokenStream) -> TokenStream {
    let error = error(Span::call_site(), "sparse_kernel", "sparse");
    quote!(#item #error)
}

/// Takes the attribute off each loop nest under `#[autodiff]`, where rustc would not expand it, and gives it
/// to an empty function.
#[cfg(not(feature = "sparse"))]
pub fn loop_nests(item: &mut syn::Item) -> TokenStream {
    use pullback_ir::syntax::last_name;
    use pullback_ir::syntax::visitors::visit_mut::{self, VisitMut};

    struct Marks(TokenStream);

    impl VisitMut for Marks {
        fn visit_expr_for_loop_mut(&mut self, each: &mut syn::ExprForLoop) {
            for mark in each.attrs.extract_if(.., |attr| last_name(attr.path()) == "sparse_kernel") {
                self.0.extend(quote!(const _: () = { #mark fn _used() {} };));
            }
            visit_mut::visit_expr_for_loop_mut(self, each);
        }
    }

    let mut marks = Marks(TokenStream::new());
    if pullback_ir::syntax::mentions(item, |name| name == "sparse_kernel") {
        marks.visit_item_mut(item);
    }
    marks.0
}
