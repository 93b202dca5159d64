//! Generic code with `f32` or `f64` in place of a type parameter.
//!
//! The parameter had its functions from its bounds, which need not be in scope, and which the float's own may
//! hide. So each is written as what it gives.

use super::instance::Replacement;
use crate::hash::HashSet;
use crate::ir::{Operator, TypeName};
use crate::lower::method::is_arithmetic;
use crate::syntax::is_among;
use crate::syntax::mentions;
use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};

/// The traits whose methods are a float's own, or do the same.
const TRAITS: &str = "Float FloatConst FloatCore FromPrimitive ToPrimitive NumCast Num NumOps NumAssign NumAssignOps \
    One Zero Signed";
/// Those whose methods only operators and standard functions call.
const PLAIN_TRAITS: &str = "Add AddAssign Sub SubAssign Mul MulAssign Div DivAssign Rem Neg Clone Copy Debug Default \
    Differentiable Display PartialEq PartialOrd Product Send Sized Sum Sync";
const ONLY_IN_TRAITS: &str =
    "abs_sub as_ integer_decode into inv is_negative is_one is_positive is_zero set_one set_zero";

const CONSTANTS: [(&str, &str); 7] = [
    ("epsilon", "EPSILON"),
    ("infinity", "INFINITY"),
    ("neg_infinity", "NEG_INFINITY"),
    ("nan", "NAN"),
    ("max_value", "MAX"),
    ("min_value", "MIN"),
    ("min_positive_value", "MIN_POSITIVE"),
];

pub(super) fn is_plain_bound(path: &[String]) -> bool {
    path.last().is_some_and(|name| is_among(PLAIN_TRAITS, name))
}

pub(super) fn is_numeric_bound(path: &[String]) -> bool {
    matches!(path, [krate, .., name] if ["num", "num_traits"].contains(&&**krate) && is_among(TRAITS, name))
}

/// Whether one of `members` may be a method that a float has only from a trait.
pub(super) fn needs_traits(members: &HashSet<String>) -> bool {
    members.iter().any(|name| {
        let is_cast = name.strip_prefix("to_").is_some_and(|to| TypeName::primitive(to).is_some());
        is_cast || is_among(ONLY_IN_TRAITS, name) || Operator::of_method(name).is_some()
    })
}

/// `tokens` without the calls of the functions that `float` has from its bounds. `None` if one is not known.
pub(super) fn without_traits(tokens: TokenStream, float: &Replacement) -> Option<TokenStream> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let mut rewritten = TokenStream::new();
    let mut rest = &tokens[..];
    while let [token, after @ ..] = rest {
        rest = after;
        match (token, after) {
            (
                TokenTree::Ident(name),
                [TokenTree::Punct(_), TokenTree::Punct(colon), TokenTree::Ident(function), after @ ..],
            ) if *name == float.name && colon.as_char() == ':' && !is_own(function) => {
                let (value, after) = call(float, function, after)?;
                rewritten.extend(crate::syntax::located(&value, function.span()));
                rest = after;
            }
            (TokenTree::Group(group), _) => {
                let mut inner = Group::new(group.delimiter(), without_traits(group.stream(), float)?);
                inner.set_span(group.span());
                inner.to_tokens(&mut rewritten);
            }
            _ => token.to_tokens(&mut rewritten),
        }
    }
    Some(rewritten)
}

fn is_own(function: &Ident) -> bool {
    is_arithmetic(&function.to_string()) || function == "default"
}

/// The value of the call of `function` that `tokens` go on with, and what is left of them.
fn call<'a>(
    float: &Replacement,
    function: &Ident,
    tokens: &'a [TokenTree],
) -> Option<(TokenStream, &'a [TokenTree])> {
    let [TokenTree::Group(arguments), after @ ..] = tokens else { return None };
    let name = function.to_string();
    let ty = &float.tokens;
    if arguments.delimiter() == Delimiter::Parenthesis && arguments.stream().is_empty() {
        let value = match &*name {
            "zero" => format!("0.0_{ty}"),
            "one" => format!("1.0_{ty}"),
            _ if let Some((_, constant)) = CONSTANTS.iter().find(|(it, _)| *it == name) => {
                format!("{ty}::{constant}")
            }
            _ if name == name.to_uppercase() => format!("::core::{ty}::consts::{name}"),
            _ => return None,
        };
        return Some((value.parse().ok()?, after));
    }
    let [TokenTree::Punct(_), TokenTree::Ident(method), TokenTree::Group(_), after @ ..] = after else {
        return None;
    };
    let source = name.strip_prefix("from_").and_then(TypeName::primitive);
    if name != "from" && source.is_none() || method != "unwrap" && method != "expect" {
        return None;
    }
    let argument = without_traits(arguments.stream(), float)?;
    let is_literal = !mentions(&argument, |_| true);
    let krate = float.numeric_crate.as_ref()?;
    let value = match source {
        Some(source) => {
            let source = Ident::new(source.text(), function.span());
            quote!(({ let number: #source = #argument; number as #ty }))
        }
        None if is_literal => quote!((((#argument) as f64) as #ty)),
        None => quote!((<#ty as ::#krate::NumCast>::from(#argument).unwrap() as #ty)),
    };
    Some((value, after))
}
