//! Lets a function whose body is half typed keep its entry points, which an editor then goes on showing.
//!
//! Such a body is hidden in a macro call while the item is expanded, and is put back afterwards.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use pullback_ir::syntax::parse_any_edition;
use quote::{format_ident, quote};

const MARK: &str = "__unparsed";

/// Hides each body in `item` that cannot be parsed.
pub fn hide(item: TokenStream) -> TokenStream {
    let mut awaits_body = false;
    let hide_in = |token| match token {
        TokenTree::Group(body) if body.delimiter() == Delimiter::Brace => {
            let mark = format_ident!("{MARK}");
            let inside = match std::mem::take(&mut awaits_body) {
                true if parse_any_edition::<syn::Block>(quote!(#body)).is_ok() => body.stream(),
                true => quote!(#mark! #body),
                false => hide(body.stream()),
            };
            refilled(&body, inside)
        }
        other => {
            awaits_body = (awaits_body || other.to_string() == "fn") && other.to_string() != ";";
            other
        }
    };
    item.into_iter().map(hide_in).collect()
}

pub fn restore(expanded: TokenStream) -> TokenStream {
    match &expanded.clone().into_iter().take(4).collect::<Vec<_>>()[..] {
        [TokenTree::Ident(mark), _, TokenTree::Group(body)] if mark == MARK => body.stream(),
        _ => {
            let restore_in = |token| match token {
                TokenTree::Group(group) => refilled(&group, restore(group.stream())),
                other => other,
            };
            expanded.into_iter().map(restore_in).collect()
        }
    }
}

/// What is wrong with a body that has been hidden.
pub fn error_in(body: &syn::Block) -> Option<syn::Error> {
    let [
        syn::Stmt::Macro(syn::StmtMacro { mac, .. })
        | syn::Stmt::Expr(syn::Expr::Macro(syn::ExprMacro { mac, .. }), _),
    ] = &body.stmts[..]
    else {
        return None;
    };
    mac.path.is_ident(MARK).then(|| mac.parse_body_with(syn::Block::parse_within).err())?
}

fn refilled(group: &Group, inside: TokenStream) -> TokenTree {
    let mut refilled = Group::new(group.delimiter(), inside);
    refilled.set_span(group.span());
    refilled.into()
}
