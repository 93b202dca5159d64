//! How large and how deep a function may be. `docs/refusals.md` states the same.
//!
//! A macro runs on rustc's stack, and both `syn` and the passes recurse, so depth is checked before they do.

use crate::syntax::visitors::visit::{self, Visit};
use proc_macro2::{Delimiter, Punct, Spacing, Span, TokenStream, TokenTree};

/// Of brackets and prefixes.
const DEEPEST_NESTING: usize = 100;
/// `a + b + c` is a tree as deep as it is long.
const MOST_OPERATORS: usize = 2000;
const MOST_STATEMENTS: usize = 10_000;
/// Of expressions with their inlined closures and iterator adaptors, and of regions once exits are gone.
pub(crate) const DEEPEST: usize = 400;
/// Counts what lowering makes and throws away too, so it bounds its time.
pub(crate) const MOST_VALUES: usize = 400_000;

pub(crate) fn refuse<T>(span: Span, advice: String) -> syn::Result<T> {
    Err(syn::Error::new(span, advice))
}

/// Refuses what would be too deep to parse.
pub fn check_tokens(tokens: &TokenStream) -> syn::Result<()> {
    operators_in(tokens.clone(), 0).map(drop)
}

/// The most operators that may stand above one another in `tokens`. It errs on the high side.
fn operators_in(tokens: TokenStream, outer_nesting: usize) -> syn::Result<usize> {
    let mut most = 0;
    let mut own = 0;
    let mut inner = 0;
    let mut nesting = outer_nesting;
    let mut previous: Option<TokenTree> = None;
    for token in tokens {
        if starts_anew(previous.as_ref(), &token) {
            (own, inner, nesting) = (0, 0, outer_nesting);
        }
        nesting = match &token {
            TokenTree::Punct(punct) if is_prefix(previous.as_ref(), punct) => nesting + 1,
            TokenTree::Ident(word) if word == "return" || word == "break" => nesting + 1,
            // What a prefix applies to ends at the next infix.
            TokenTree::Punct(punct) if "+-*/".contains(punct.as_char()) => outer_nesting,
            TokenTree::Ident(word) if word == "else" => outer_nesting,
            _ => nesting,
        };
        if nesting > DEEPEST_NESTING {
            let advice = "move the inner part to a function or a `let`";
            return refuse(
                token.span(),
                format!("this is nested more than {DEEPEST_NESTING} deep; {advice}"),
            );
        }
        own += usize::from(match &token {
            TokenTree::Punct(punct) => punct.spacing() == Spacing::Alone && punct.as_char() != ':',
            TokenTree::Ident(word) => word == "else" || word == "as",
            TokenTree::Group(group) => {
                inner = inner.max(operators_in(group.stream(), nesting + 1)?);
                group.delimiter() == Delimiter::Bracket || matches!(previous, Some(TokenTree::Group(_)))
            }
            TokenTree::Literal(_) => false,
        });
        most = most.max(own + inner);
        if most > MOST_OPERATORS {
            let advice = "name some of its parts with `let`";
            return refuse(
                token.span(),
                format!("this expression has more than {MOST_OPERATORS} operators; {advice}"),
            );
        }
        previous = Some(token);
    }
    Ok(most)
}

/// Whether another statement, item or argument starts here.
fn starts_anew(previous: Option<&TokenTree>, token: &TokenTree) -> bool {
    let follows_block =
        matches!(previous, Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace);
    match token {
        TokenTree::Punct(punct) => matches!(punct.as_char(), ';' | ',' | '#'),
        TokenTree::Ident(word) => follows_block && word != "else" && word != "as",
        TokenTree::Literal(_) | TokenTree::Group(_) => follows_block,
    }
}

/// Whether the parser recurses here, as for a bracket: at a sign, a borrow, a closure or an assignment.
fn is_prefix(previous: Option<&TokenTree>, punct: &Punct) -> bool {
    match previous {
        Some(TokenTree::Punct(before)) if before.spacing() == Spacing::Joint => {
            "-!*".contains(punct.as_char()) && before.as_char() == punct.as_char()
        }
        Some(TokenTree::Punct(_)) | None => "-!*&|".contains(punct.as_char()),
        _ => punct.as_char() == '=' && punct.spacing() == Spacing::Alone,
    }
}

pub(crate) fn check_length(body: &syn::Block) -> syn::Result<()> {
    struct Statements<'a>(Vec<&'a syn::Stmt>);
    impl<'a> Visit<'a> for Statements<'a> {
        fn visit_stmt(&mut self, statement: &'a syn::Stmt) {
            self.0.push(statement);
            visit::visit_stmt(self, statement);
        }
    }
    let mut statements = Statements(Vec::new());
    statements.visit_block(body);
    statements.0.get(MOST_STATEMENTS).map_or(Ok(()), |excess| {
        let advice = "split it into several `#[autodiff]` functions";
        refuse(
            syn::spanned::Spanned::span(excess),
            format!("this function has more than {MOST_STATEMENTS} statements; {advice}"),
        )
    })
}
