//! Has rustc match a call again, against the same patterns.

use super::Rule;
use super::tokens::{Token, stream_of};
use crate::syntax::respanned;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

/// A block that compiles only if `arguments` take the rule at `chosen`.
pub(super) fn of_choice(rules: &[Rule], chosen: usize, arguments: &[Token]) -> TokenStream {
    let advice = "`#[autodiff]` has expanded a macro here by another rule than the compiler's; write its \
                  expansion out";
    let rules = rules[..=chosen].iter().enumerate().map(|(at, rule)| {
        let pattern = stream_of(&rule.pattern);
        let body = (at != chosen).then(|| quote!(::core::compile_error!(#advice);));
        quote!((#pattern) => { #body };)
    });
    let mut fragments = Fragments::default();
    let arguments = stream_of(&fragments.taken_from(arguments));
    let Fragments { patterns, given } = fragments;
    let block = quote!({
        macro_rules! __choose { #(#rules)* }
        macro_rules! __forward {
            (#(#patterns)*) => {
                __choose! { #arguments }
            };
        }
        __forward! { #(#given)* }
    });
    respanned(block, Span::call_site())
}

/// The fragments among some arguments. Only a macro can make one, so they go through a second.
#[derive(Default)]
struct Fragments {
    patterns: Vec<TokenStream>,
    given: Vec<TokenStream>,
}

impl Fragments {
    /// `tokens`, with a metavariable in the place of each fragment.
    fn taken_from(&mut self, tokens: &[Token]) -> Vec<Token> {
        let span = Span::call_site();
        let mut rest = Vec::new();
        for token in tokens {
            match token {
                Token::Fragment(kind, inside) => {
                    let name = Ident::new(&format!("fragment{}", self.given.len()), span);
                    let kind = Ident::new(kind, span);
                    let inside = stream_of(inside);
                    self.patterns.push(quote!([$#name:#kind]));
                    self.given.push(quote!([#inside]));
                    rest.extend([Token::Operator("$".into(), span), Token::Name(name, None)]);
                }
                Token::Group(delimiter, _, inside) => {
                    rest.push(Token::Group(*delimiter, span, self.taken_from(inside).into()));
                }
                other => rest.push(other.without_marks()),
            }
        }
        rest
    }
}
