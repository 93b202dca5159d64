//! Matches the arguments of a call against the pattern of one rule.

use super::Repetition;
use super::tokens::{Token, stream_of};
use crate::hash::HashMap;
use proc_macro2::{Delimiter, TokenStream};
use syn::parse::{ParseStream, Parser};

#[derive(Clone)]
pub(super) enum Matched {
    One(Token),
    Repeated(std::rc::Rc<[Matched]>),
}

#[derive(Clone, Default)]
pub(super) struct Bindings(pub HashMap<String, Matched>);

impl Bindings {
    pub fn of(pattern: &[Token], arguments: &[Token]) -> Option<Self> {
        let mut bindings = Self::default();
        bindings.sequence(pattern, arguments)?.is_empty().then_some(bindings)
    }

    /// Matches the start of `input`, and gives the rest.
    fn sequence<'a>(&mut self, mut pattern: &[Token], mut input: &'a [Token]) -> Option<&'a [Token]> {
        loop {
            match pattern {
                [] => return Some(input),
                _ if let Some(repetition) = Repetition::starting(pattern) => {
                    input = self.repetition(&repetition, input)?;
                    pattern = repetition.rest;
                }
                [dollar, name, colon, kind, rest @ ..] if dollar.is("$") && colon.is(":") => {
                    let (fragment, len) = fragment(&kind.name()?, input)?;
                    self.0.insert(name.name()?, Matched::One(fragment));
                    input = &input[len..];
                    pattern = rest;
                }
                [expected, rest @ ..] => {
                    self.token(expected, input.first()?)?;
                    input = &input[1..];
                    pattern = rest;
                }
            }
        }
    }

    fn token(&mut self, expected: &Token, found: &Token) -> Option<()> {
        let is_matched = match (expected, found) {
            (Token::Group(ours, _, pattern), Token::Group(theirs, _, input)) => {
                ours == theirs && self.sequence(pattern, input)?.is_empty()
            }
            _ => expected.is_spelled_as(found),
        };
        is_matched.then_some(())
    }

    fn repetition<'a>(&mut self, repetition: &Repetition, mut input: &'a [Token]) -> Option<&'a [Token]> {
        let mut rounds = Vec::new();
        while repetition.operator != "?" || rounds.is_empty() {
            let start = match (repetition.separator.filter(|_| !rounds.is_empty()), input) {
                (None, _) => input,
                (Some(separator), [first, rest @ ..]) if separator.is_spelled_as(first) => rest,
                _ => break,
            };
            let mut round = Self::default();
            match round.sequence(repetition.inside, start) {
                Some(rest) if rest.len() < input.len() => input = rest,
                _ => break,
            }
            rounds.push(round);
        }
        for name in repetition.metavariables() {
            let each = rounds.iter().map(|round| round.0.get(&name).cloned()).collect::<Option<_>>()?;
            self.0.insert(name, Matched::Repeated(each));
        }
        (repetition.operator != "+" || !rounds.is_empty()).then_some(input)
    }
}

/// The fragment of this kind that `input` starts with, and how many tokens it has.
fn fragment(kind: &str, input: &[Token]) -> Option<(Token, usize)> {
    let is_literal =
        |token: &Token| matches!(token, Token::Literal(_)) || token.is("true") || token.is("false");
    let len = match (kind, input) {
        ("tt", [first, ..]) | ("lifetime", [first @ Token::Lifetime(..), ..]) => {
            return Some((first.clone(), 1));
        }
        ("ident", [first @ Token::Name(..), ..]) if !first.is("_") => return Some((first.clone(), 1)),
        (_, [Token::Fragment(given, _), ..]) if !can_start_with(kind, given) => return None,
        ("literal", [Token::Fragment(_, inside), ..]) => {
            return fragment(kind, inside).filter(|(_, len)| *len == inside.len()).map(|(it, _)| (it, 1));
        }
        ("literal", [first, ..]) if is_literal(first) => 1,
        ("literal", [sign, Token::Literal(_), ..]) if sign.is("-") => 2,
        ("block", [Token::Group(Delimiter::Brace, ..) | Token::Fragment(..), ..]) => 1,
        ("tt" | "lifetime" | "ident" | "literal" | "block", _) => return None,
        ("expr" | "expr_2021", [first, ..]) if first.is("let") => return None,
        _ => {
            // Most fragments end at the first comma, and parsing all that follows each would be quadratic.
            let first_part = input.iter().position(|token| token.is(",") || token.is(";"));
            first_part.and_then(|end| parsed_len(kind, &input[..end])).or_else(|| parsed_len(kind, input))?
        }
    };
    let fragment = match &input[..len] {
        [same @ Token::Fragment(given, _)] if **given == *kind => same.clone(),
        tokens => Token::Fragment(kind.into(), tokens.into()),
    };
    Some((fragment, len))
}

/// Whether a fragment of one kind can start with one that was matched as another.
fn can_start_with(kind: &str, given: &str) -> bool {
    let others = match kind {
        "tt" | "stmt" | "vis" => return true,
        "expr" | "expr_2021" => "expr expr_2021 literal block path",
        "literal" => "expr expr_2021",
        "ty" => "path",
        "path" | "meta" => "path ty",
        "pat" | "pat_param" => "pat pat_param literal expr expr_2021 path ty",
        "item" => "vis",
        _ => "",
    };
    kind == given || crate::syntax::is_among(others, given)
}

/// How many of `tokens` the parser takes for a fragment of this kind.
fn parsed_len(kind: &str, tokens: &[Token]) -> Option<usize> {
    let parse = |input: ParseStream| {
        match kind {
            "expr" | "expr_2021" => drop(input.parse::<syn::Expr>()?),
            "ty" => drop(input.parse::<syn::Type>()?),
            "path" => drop(input.parse::<syn::Path>()?),
            "pat" => drop(syn::Pat::parse_multi_with_leading_vert(input)?),
            "pat_param" => drop(syn::Pat::parse_single(input)?),
            "item" => drop(input.parse::<syn::Item>()?),
            "meta" => drop(input.parse::<syn::Meta>()?),
            "vis" => drop(input.parse::<syn::Visibility>()?),
            _ => statement(input)?,
        }
        Ok(input.parse::<TokenStream>()?.into_iter().count())
    };
    let mut left = parse.parse2(stream_of(tokens)).ok()?;
    let mut len = tokens.len();
    while left > 0 {
        len = len.checked_sub(1)?;
        left = left.checked_sub(tokens[len].width())?;
    }
    Some(len)
}

/// A statement without its `;`.
fn statement(input: ParseStream) -> syn::Result<()> {
    if input.parse::<Option<syn::Token![let]>>()?.is_some() {
        syn::Pat::parse_single(input)?;
        if input.parse::<Option<syn::Token![:]>>()?.is_some() {
            input.parse::<syn::Type>()?;
        }
        if input.parse::<Option<syn::Token![=]>>()?.is_none() {
            return Ok(());
        }
    }
    input.parse::<syn::Expr>().map(drop)
}
