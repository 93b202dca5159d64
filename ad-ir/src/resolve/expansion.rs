//! Expands the crate's own `macro_rules!` where they stand for items, so that the `impl`s which they make can
//! be inlined.
//!
//! It works on words, and gives up wherever rustc might match another rule or hygiene might matter.

use super::file::File;
use crate::hash::HashMap;
use std::ops::Range;

/// The operators of more than one character, which are several words.
const OPERATORS: &str = "<<= >>= ..= += -= *= /= %= ^= &= |= << >> <= >= == != && || -> => :: ..";

#[derive(Clone)]
enum Matched {
    Text(String),
    Repeated(Vec<Matched>),
}

type Bindings<'a> = HashMap<&'a str, Matched>;

/// A `$( .. ) separator operator`.
struct Repetition<'a> {
    inside: Range<usize>,
    separator: Option<&'a str>,
    operator: &'a str,
    end: usize,
}

impl<'a> Repetition<'a> {
    fn at(file: &'a File, at: usize) -> Option<Self> {
        if file.word(at) != "$" || file.word(at + 1) != "(" {
            return None;
        }
        let next = file.after(at + 1);
        let is_operator = |at| ["*", "+", "?"].contains(&file.word(at));
        let has_separator = !is_operator(next) || file.word(next + 1) == "*" && file.are_adjacent(next);
        let last = next + usize::from(has_separator);
        is_operator(last).then(|| Self {
            inside: file.inside(at + 1),
            separator: has_separator.then(|| file.word(next)),
            operator: file.word(last),
            end: last + 1,
        })
    }

    /// The metavariables in it.
    fn names(&self, file: &'a File) -> impl Iterator<Item = &'a str> {
        self.inside.clone().filter(|&at| file.word(at) == "$").filter_map(|at| file.name(at + 1))
    }
}

/// The text that the macro with these `rules` in `definition` makes of the `arguments` in `call`.
pub(super) fn expand(
    definition: &File,
    rules: Range<usize>,
    call: &File,
    arguments: Range<usize>,
) -> Option<String> {
    let groups: Vec<_> = definition.outermost(rules).filter(|&at| definition.is_group(at)).collect();
    for rule in groups.chunks_exact(2) {
        let mut matcher = Matcher { definition, call, is_in_doubt: false };
        let mut bindings = Bindings::default();
        let end = matcher.sequence(definition.inside(rule[0]), arguments.clone(), &mut bindings);
        if end == Some(arguments.end) {
            let body = definition.inside(rule[1]);
            let is_clear = !shares_a_variable(definition, body.clone(), call, arguments);
            return transcribe(definition, body, &bindings).filter(|_| is_clear);
        }
        if matcher.is_in_doubt {
            return None;
        }
    }
    None
}

/// Whether a name that may be a variable is both written in the macro and given to it.
fn shares_a_variable(definition: &File, body: Range<usize>, call: &File, arguments: Range<usize>) -> bool {
    let may_be_variable = |file: &'_ File, at: usize| {
        let is_member = ["$", ".", "fn"].contains(&file.word(at - 1)) && file.word(at - 2) != ".";
        let name = file.name(at).filter(|name| crate::ir::TypeName::primitive(name).is_none());
        name.filter(|name| !is_member && name.starts_with(char::is_lowercase)).map(String::from)
    };
    let given: Vec<_> = arguments.filter_map(|at| may_be_variable(call, at)).collect();
    body.filter_map(|at| may_be_variable(definition, at)).any(|name| given.contains(&name))
}

struct Matcher<'a> {
    definition: &'a File,
    call: &'a File,
    /// A fragment has been met whose end only a parser can be sure of.
    is_in_doubt: bool,
}

impl<'a> Matcher<'a> {
    /// Matches the start of `input`, and gives the position after that.
    fn sequence(
        &mut self,
        pattern: Range<usize>,
        input: Range<usize>,
        bindings: &mut Bindings<'a>,
    ) -> Option<usize> {
        let Self { definition, call, .. } = *self;
        let mut next = input.start;
        let mut at = pattern.start;
        while at < pattern.end {
            let rest = next..input.end;
            if let Some(repetition) = Repetition::at(definition, at) {
                next = self.repetition(&repetition, rest, bindings)?;
                at = repetition.end;
            } else if definition.word(at) == "$" {
                let kind = definition.word(at + 3);
                next = self.fragment(kind, rest.clone())?;
                let text = call.text(rest.start..next);
                let is_compound = kind == "expr" && call.after(rest.start) != next;
                let text = if is_compound { format!("({text})") } else { text.into() };
                bindings.insert(definition.name(at + 1)?, Matched::Text(text));
                at += 4;
            } else if rest.is_empty() || definition.word(at) != call.word(next) {
                return None;
            } else {
                if definition.is_group(at) {
                    let inside = call.inside(next);
                    self.sequence(definition.inside(at), inside.clone(), bindings)
                        .filter(|&end| end == inside.end)?;
                }
                next = call.after(next);
                at = definition.after(at);
            }
        }
        Some(next)
    }

    fn repetition(
        &mut self,
        repetition: &Repetition<'a>,
        input: Range<usize>,
        bindings: &mut Bindings<'a>,
    ) -> Option<usize> {
        let mut rounds = Vec::new();
        let mut next = input.start;
        while next < input.end && (repetition.operator != "?" || rounds.is_empty()) {
            let separator = repetition.separator.filter(|_| !rounds.is_empty());
            if separator.is_some_and(|separator| self.call.word(next) != separator) {
                break;
            }
            let start = next + usize::from(separator.is_some());
            let mut round = Bindings::default();
            match self.sequence(repetition.inside.clone(), start..input.end, &mut round) {
                Some(end) if end > next => next = end,
                _ => break,
            }
            rounds.push(round);
        }
        for name in repetition.names(self.definition) {
            let each = rounds.iter().map(|round| round.get(name).cloned()).collect::<Option<_>>()?;
            bindings.insert(name, Matched::Repeated(each));
        }
        (repetition.operator != "+" || !rounds.is_empty()).then_some(next)
    }

    /// The end of the fragment of this kind that `input` starts with.
    fn fragment(&mut self, kind: &str, input: Range<usize>) -> Option<usize> {
        let call = self.call;
        let first = input.clone().next()?;
        self.is_in_doubt |= !["ident", "tt"].contains(&kind);
        match kind {
            "ident" => call.name(first).map(|_| first + 1),
            "tt" => {
                let is_operator = |end: &usize| OPERATORS.split(' ').any(|it| it == call.text(first..*end));
                let ends = [first + 3, first + 2].into_iter().filter(|&end| end <= input.end);
                Some({ ends }.find(is_operator).unwrap_or(call.after(first)))
            }
            "block" | "lifetime" => Some(call.after(first)),
            "literal" => Some(first + 1 + usize::from(call.word(first) == "-")),
            "ty" | "path" | "expr" => {
                let mut depth = 0;
                let is_end = |&at: &usize| {
                    match call.word(at) {
                        "<" if kind != "expr" || call.word(at - 1) == ":" => depth += 1,
                        ">" if depth > 0 && call.word(at - 1) != "-" => depth -= 1,
                        _ => {}
                    }
                    let is_arrow = call.word(at) == "=" && call.word(at + 1) == ">";
                    depth == 0 && ([",", ";"].contains(&call.word(at)) || is_arrow)
                };
                let end = call.outermost(input.clone()).find(is_end).unwrap_or(input.end);
                // A closure's parameters have commas too.
                (end > first && call.outermost(first..end).all(|at| call.word(at) != "|")).then_some(end)
            }
            _ => None,
        }
    }
}

fn transcribe(definition: &File, body: Range<usize>, bindings: &Bindings) -> Option<String> {
    let mut text = String::new();
    let mut at = body.start;
    while at < body.end {
        if let Some(repetition) = Repetition::at(definition, at) {
            let repeated = repetition.names(definition).filter_map(|name| match bindings.get(name)? {
                Matched::Repeated(each) => Some((name, each)),
                Matched::Text(_) => None,
            });
            let repeated: Vec<_> = repeated.collect();
            for round in 0..repeated.first()?.1.len() {
                let mut inner = bindings.clone();
                for (name, each) in &repeated {
                    inner.insert(name, each.get(round)?.clone());
                }
                text += repetition.separator.filter(|_| round > 0).unwrap_or_default();
                text += &format!(" {} ", transcribe(definition, repetition.inside.clone(), &inner)?);
            }
            at = repetition.end;
        } else if definition.word(at) == "$" {
            let name = definition.name(at + 1)?;
            text += &match bindings.get(name) {
                Some(Matched::Text(matched)) => format!(" {matched} "),
                None if name == "crate" => " crate".into(),
                _ => return None,
            };
            at += 2;
        } else {
            text += definition.word(at);
            text += if definition.are_adjacent(at) { "" } else { " " };
            at += 1;
        }
    }
    Some(text)
}
