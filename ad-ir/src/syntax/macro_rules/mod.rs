//! Expands a call of a `macro_rules!`, one step at a time.
//!
//! It does not know which definition a call means. Every name that a rule writes gets a [`Mark`], from which
//! `resolve/hygiene.rs` tells its variables from those of the caller.

mod matcher;
mod proof;
mod tokens;
mod transcriber;

use matcher::Bindings;
use proc_macro2::TokenStream;
pub use tokens::{Mark, Token, stream_of, tokens_of, unmarked};

pub struct Definition {
    rules: Vec<Rule>,
}

struct Rule {
    pattern: Vec<Token>,
    body: Vec<Token>,
}

pub struct Expansion {
    pub tokens: Vec<Token>,
    /// A statement that compiles only if rustc takes the same rule. A macro with one rule needs none.
    pub proof: Option<TokenStream>,
}

impl Definition {
    /// `rules` is what stands in the brackets after the macro's name.
    pub fn read(rules: TokenStream) -> Self {
        let groups: Vec<_> = tokens_of(rules).iter().filter_map(Token::inside).map(Vec::from).collect();
        let rule = |pair: &[Vec<Token>]| Rule { pattern: pair[0].clone(), body: pair[1].clone() };
        Self { rules: groups.chunks_exact(2).map(rule).collect() }
    }

    /// `None` if no rule matches.
    pub fn expand(&self, arguments: &[Token], mark: Mark) -> Option<Expansion> {
        let matches = |(at, rule): (usize, &Rule)| Some((at, Bindings::of(&rule.pattern, arguments)?));
        let (chosen, bindings) = self.rules.iter().enumerate().find_map(matches)?;
        Some(Expansion {
            tokens: transcriber::transcribe(&self.rules[chosen].body, &bindings, mark)?,
            proof: (self.rules.len() > 1).then(|| proof::of_choice(&self.rules, chosen, arguments)),
        })
    }
}

/// A `$( .. ) separator operator`, in a pattern or in a body.
struct Repetition<'a> {
    inside: &'a [Token],
    separator: Option<&'a Token>,
    operator: &'a str,
    rest: &'a [Token],
}

impl<'a> Repetition<'a> {
    fn starting(tokens: &'a [Token]) -> Option<Self> {
        let operator = |token: &'a Token| token.operator().filter(|it| ["*", "+", "?"].contains(it));
        let [dollar, group, after @ ..] = tokens else { return None };
        let inside = group.inside().filter(|_| dollar.is("$"))?;
        match after {
            [first, rest @ ..] if let Some(operator) = operator(first) => {
                Some(Self { inside, separator: None, operator, rest })
            }
            [separator, second, rest @ ..] => {
                Some(Self { inside, separator: Some(separator), operator: operator(second)?, rest })
            }
            _ => None,
        }
    }

    fn metavariables(&self) -> Vec<String> {
        fn search(tokens: &[Token], found: &mut Vec<String>) {
            for (at, token) in tokens.iter().enumerate() {
                found.extend(tokens.get(at + 1).and_then(Token::name).filter(|_| token.is("$")));
                search(token.inside().unwrap_or_default(), found);
            }
        }
        let mut found = Vec::new();
        search(self.inside, &mut found);
        found
    }
}
