//! Writes out the body of a rule, with what its pattern has matched.

use super::Repetition;
use super::matcher::{Bindings, Matched};
use super::tokens::{Mark, Token};

pub(super) fn transcribe(mut body: &[Token], bindings: &Bindings, mark: Mark) -> Option<Vec<Token>> {
    let mut written = Vec::new();
    loop {
        body = match body {
            [] => return Some(written),
            _ if let Some(repetition) = Repetition::starting(body) => {
                written.extend(repeat(&repetition, bindings, mark)?);
                repetition.rest
            }
            [dollar, name, rest @ ..] if dollar.is("$") => {
                written.push(match bindings.0.get(&name.name()?) {
                    Some(Matched::One(token)) => token.clone(),
                    None if name.is("crate") => name.clone(),
                    _ => return None,
                });
                rest
            }
            [token, rest @ ..] => {
                written.push(match token.clone() {
                    Token::Name(name, _) => Token::Name(name, Some(mark)),
                    Token::Lifetime(name, _) => Token::Lifetime(name, Some(mark)),
                    Token::Group(delimiter, span, inside) => {
                        let mut tokens = transcribe(&inside, bindings, mark)?;
                        if is_formatting(&written) {
                            name_captures(&inside, mark, &mut tokens);
                        }
                        Token::Group(delimiter, span, tokens.into())
                    }
                    other => other,
                });
                rest
            }
        }
    }
}

fn repeat(repetition: &Repetition, bindings: &Bindings, mark: Mark) -> Option<Vec<Token>> {
    let rounds_of = |name: String| match bindings.0.get(&name)? {
        Matched::Repeated(each) => Some((name, each)),
        Matched::One(_) => None,
    };
    let repeated: Vec<_> = repetition.metavariables().into_iter().filter_map(rounds_of).collect();
    let mut written = Vec::new();
    let mut inner = bindings.clone();
    for round in 0..repeated.first()?.1.len() {
        for (name, each) in &repeated {
            inner.0.insert(name.clone(), each.get(round)?.clone());
        }
        written.extend(repetition.separator.filter(|_| round > 0).cloned());
        written.extend(transcribe(repetition.inside, &inner, mark)?);
    }
    Some(written)
}

/// Whether the brackets after these tokens are those of a macro that takes a format string.
fn is_formatting(before: &[Token]) -> bool {
    const NAMES: &str = "assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne print println \
        eprint eprintln write writeln format panic unreachable todo unimplemented anyhow bail ensure";
    let [.., name, bang] = before else { return false };
    bang.is("!") && name.name().is_some_and(|name| crate::syntax::is_among(NAMES, &name))
}

/// Adds `x = x` for each `{x}` in the rule's own format string, since a name in a string has no mark.
fn name_captures(own: &[Token], mark: Mark, arguments: &mut Vec<Token>) {
    for token in own {
        let Token::Literal(text) = token else { continue };
        let operator = |mark: &str| Token::Operator(mark.into(), text.span());
        for name in crate::syntax::format_captures(&text.to_string()) {
            let is_named = arguments.windows(2).any(|pair| pair[0].is(&name) && pair[1].is("="));
            let Some(mut name) = syn::parse_str::<syn::Ident>(&name).ok().filter(|_| !is_named) else {
                continue;
            };
            name.set_span(text.span());
            arguments.pop_if(|last| last.is(","));
            arguments.extend([operator(","), Token::Name(name.clone(), None), operator("=")]);
            arguments.push(Token::Name(name, Some(mark)));
        }
    }
}
