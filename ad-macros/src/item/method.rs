//! `#[autodiff]` on one function of an `impl` that has no attribute.
//!
//! The macro is given only that function, and may put only members beside it. So it reads the `impl`'s header
//! from the file, and writes an `impl` of its own inside an associated constant.

use super::{Block, errors, operator};
use crate::function::{Function, Home, Owner, Written, allow_lints};
use crate::options::Options;
use proc_macro2::{Span, TokenStream};
use pullback_ir::Scope;
use pullback_ir::resolve::Sight;
use pullback_ir::syntax::{last_name, located};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Error, ItemFn, parse_quote};

/// `beside` are items that go with the function's derivatives.
pub fn expand(
    function: &ItemFn,
    sight: Option<&Sight>,
    options: &Options,
    beside: &TokenStream,
) -> TokenStream {
    let refuse = |span: Span, advice: &str| {
        let error = Error::new(span, advice).into_compile_error();
        quote!(#function #error)
    };
    let name = &function.sig.ident;
    let mut header = match sight.map(|sight| sight.impl_header(name.span())) {
        None if crate::sight::is_in_editor() => return without_header(function, options),
        Some(Some(header))
            if header.trait_.as_ref().is_none_or(|(path, _)| operator::is_operator(&last_name(path))) =>
        {
            header
        }

        None if function.vis == syn::Visibility::Inherited => {
            return in_impl_for_float(function, options, beside);
        }
        None => {
            let advice = "`#[autodiff]` cannot read the `impl` around this method, which a macro or a doctest has \
                          made; put the attribute on the `impl`";
            return refuse(Span::call_site(), advice);
        }
        Some(_) => {
            let advice = "a trait's method is differentiated with its block; put `#[autodiff]` on the `impl` or the \
                          trait, where it judges only the methods that are called";
            return refuse(Span::call_site(), advice);
        }
    };
    if let Some(&(span, _)) = options.tests.first() {
        return refuse(span, "`test(..)` on a method needs `#[autodiff]` on the `impl` too");
    }
    header.items.push(parse_quote!(#function));
    let scope = Scope::default();
    let mut block = Block::read(header, options, &scope);
    block.methods.iter_mut().for_each(|(_, inherited)| *inherited = options.clone());
    options.additions.are_enclosed.set(true);
    let derivatives = block.derivatives();
    let additions = options.additions.take(options);
    let holder = format_ident!("__{}_derivatives", name.unraw(), span = Span::call_site());
    let allow = allow_lints();
    let items = quote!({ #derivatives #additions #beside });
    if block.header.trait_.is_none() {
        return quote!(#function #allow const #holder: () = #items;);
    }
    // A trait's `impl` has no room for another member.
    let ItemFn { attrs, sig, block: body, .. } = function;
    // The body's own items stay out of the helpers' sight, and lints pass over these braces.
    let statements = &body.stmts;
    quote!(#(#attrs)* #sig { #allow const _: () = #items; { #(#statements)* } })
}

/// A method that a macro has made, which is taken to be in a trait's `impl` for a float. Such an `impl` is
/// often filled by macro calls, into which an attribute on the whole cannot see. rustc confirms both.
fn in_impl_for_float(function: &ItemFn, options: &Options, beside: &TokenStream) -> TokenStream {
    options.additions.are_left_out.set(true);
    let scope = Scope::default();
    let owner = Owner::bare(Home::TraitImpl, &scope);
    let written = Written { vis: &function.vis, sig: &function.sig, body: Some(&function.block) };
    let (members, error) = match Function::read(written, &owner, options) {
        Ok(Some(read)) => {
            let bodies = read.bodies();
            (bodies.functions, bodies.error)
        }
        other => (Vec::new(), other.err()),
    };
    // A trait's `impl` has no room for other items.
    let runtime = located(&options.runtime(), function.sig.ident.span());
    let errors = errors(error);
    let mut function = function.clone();
    let confirmation = quote_spanned!(function.sig.ident.span()=> #runtime::expect_impl_for_float::<Self>(););
    function.block.stmts.insert(0, parse_quote!({ #confirmation #beside #errors };));
    quote!(#function #(#members)*)
}

/// The entry points, with their types, which is all that an editor needs.
fn without_header(function: &ItemFn, options: &Options) -> TokenStream {
    let scope = Scope::default();
    let owner = Owner::bare(Home::Inherent, &scope);
    let written = Written { vis: &function.vis, sig: &function.sig, body: None };
    let members = Function::read(written, &owner, options)
        .ok()
        .flatten()
        .map(|function| [function.bodies().functions, function.entry_points()].concat());
    let members = members.into_iter().flatten();
    quote!(#function #(#members)*)
}
