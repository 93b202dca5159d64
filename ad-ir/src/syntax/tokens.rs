//! Searches and spans, for syntax of any kind.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};

/// Whether some identifier in `node` passes `test`.
pub fn mentions(node: &impl ToTokens, test: impl Fn(&Ident) -> bool) -> bool {
    fn search(tokens: TokenStream, test: &dyn Fn(&Ident) -> bool) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Ident(name) => test(&name),
            TokenTree::Group(group) => search(group.stream(), test),
            _ => false,
        })
    }
    search(node.to_token_stream(), &test)
}

/// An identifier that cannot clash with the user's variables, but points at `at` in errors.
pub fn hygienic(name: &str, at: Span) -> Ident {
    identifier(name, Span::mixed_site().located_at(at))
}

/// An identifier that may be raw, or have to be in the edition of `span`.
pub fn identifier(name: &str, span: Span) -> Ident {
    match name.strip_prefix("r#").or((name == "gen").then_some(name)) {
        Some(raw) => Ident::new_raw(raw, span),
        None => Ident::new(name, span),
    }
}

/// The same path, with errors about it pointing at `at`.
pub fn located(path: &impl ToTokens, at: Span) -> TokenStream {
    let relocate = |mut token: TokenTree| {
        token.set_span(token.span().located_at(at));
        token
    };
    path.to_token_stream().into_iter().map(relocate).collect()
}

/// Parameters that take these generic arguments, so that a missing rule is reported as that.
pub fn generics_like(
    turbofish: Option<&syn::AngleBracketedGenericArguments>,
    are_sizes: bool,
) -> TokenStream {
    let parameters = turbofish.into_iter().flat_map(|list| &list.args).enumerate().map(|(at, argument)| {
        let name = format_ident!("__G{at}");
        if are_sizes || matches!(argument, syn::GenericArgument::Const(_)) {
            quote!(const #name: usize)
        } else {
            quote!(#name)
        }
    });
    quote!(<#(#parameters),*>)
}

/// A statement that never ends, so that what follows is checked for types and not for borrows.
///
/// After a plain `loop {}`, rustc would report unreachable code even in a macro.
pub fn dead_end() -> TokenStream {
    quote!(let _ = (true || loop {}) && loop {};)
}

/// Whether `name` is one of the words in `names`.
pub fn is_among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

/// The same tokens, all at `span`.
pub fn respanned(tokens: TokenStream, span: Span) -> TokenStream {
    let respan = |token| {
        let mut token = match token {
            TokenTree::Group(group) => {
                proc_macro2::Group::new(group.delimiter(), respanned(group.stream(), span)).into()
            }
            other => other,
        };
        token.set_span(span);
        token
    };
    tokens.into_iter().map(respan).collect()
}

/// The names that a format string captures.
pub fn format_captures(literal: &str) -> impl Iterator<Item = String> {
    let unescaped = literal.replace("{{", "");
    let mut names = Vec::new();
    for field in unescaped.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)) {
        let (name, format) = field.split_once(':').unwrap_or((field, ""));
        let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
        let sizes = format.split_inclusive('$').filter_map(|part| part.strip_suffix('$'));
        let sizes = sizes.filter_map(|part| part.rsplit(is_separator).next());
        names.extend(sizes.chain([name]).map(|name| name.trim().trim_start_matches('0').to_string()));
    }
    names.sort();
    names.dedup();
    names.into_iter()
}
