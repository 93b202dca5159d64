//! `draw!` inside a recorded value.

use super::families::variable;
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::Expr;

/// `value` with each `draw!(distribution)` made a call on the variable `random`, if it has any.
///
/// It goes by tokens, since a draw may stand inside another macro.
pub fn with_draws(value: &Expr) -> Option<Expr> {
    let mut is_found = false;
    let replaced = replace(value.to_token_stream(), &mut is_found);
    syn::parse2(replaced).ok().filter(|_| is_found)
}

fn replace(tokens: TokenStream, is_found: &mut bool) -> TokenStream {
    let mut done: Vec<TokenTree> = Vec::new();
    for tree in tokens {
        let TokenTree::Group(group) = tree else {
            done.push(tree);
            continue;
        };
        let inside = replace(group.stream(), is_found);
        if !matches!(&done[..], [.., TokenTree::Ident(name), mark] if name == "draw" && is_mark(mark, '!')) {
            let mut rebuilt = Group::new(group.delimiter(), inside);
            rebuilt.set_span(group.span());
            done.push(rebuilt.into());
            continue;
        }
        *is_found = true;
        done.truncate(done.len() - 2);
        while matches!(&done[..], [.., TokenTree::Ident(_), a, b] if is_mark(a, ':') && is_mark(b, ':')) {
            done.truncate(done.len() - 3);
        }
        let random = variable("random");
        done.extend(quote!(#random.draw(#inside)));
    }
    done.into_iter().collect()
}

fn is_mark(tree: &TokenTree, mark: char) -> bool {
    matches!(tree, TokenTree::Punct(punct) if punct.as_char() == mark)
}
