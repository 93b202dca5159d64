//! The derivatives that a derive or a trait writes for the functions of its module. See `resolve/hosts.rs`.
//!
//! A derive cannot be expanded again to learn what a `cfg` says, so it leaves this work to an attribute, on a
//! struct that is only the type's name.

use crate::additions::{Flavour, Request};
use crate::options::Options;
use proc_macro2::{Ident, Span, TokenStream};
use pullback_ir::resolve::Sight;
use quote::{format_ident, quote};

const MARK: &str = "__host";

/// The attribute, for the derive on the type called `name`.
pub fn invitation(name: &Ident, runtime: &syn::Path) -> TokenStream {
    let mut krate = runtime.clone();
    krate.segments = runtime.segments.iter().take(runtime.segments.len() - 1).cloned().collect();
    let mark = format_ident!("{MARK}");
    quote!(#[#krate::autodiff(crate = #krate)] struct #name(#mark);)
}

pub fn is_invitation(item: &syn::ItemStruct) -> bool {
    pullback_ir::syntax::mentions(&item.fields, |name| name == MARK)
}

pub fn expand(name: &Ident, options: &Options) -> TokenStream {
    let Some(sight) = crate::sight::of(name, &options.conditions) else { return TokenStream::new() };
    invite_guests(&sight, name.span(), options);
    let items = options.additions.take(options);
    if !options.conditions.has_open_questions() {
        options.additions.commit();
    }
    items
}

/// Asks for their derivatives, with their errors at `span`.
pub fn invite_guests(sight: &Sight, span: Span, options: &Options) {
    let flavour = Flavour::for_any_caller(sight);
    for helper in sight.guests(span) {
        let companion = (!sight.is_member(helper.item)).then(|| sight.hosted_name(helper.item));
        options.additions.request(Request {
            helper,
            caller: sight.clone(),
            flavour,
            companion,
            is_hosted: true,
        });
    }
}
