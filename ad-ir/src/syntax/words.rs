//! Rewrites the names and literals in tokens, by what stands beside each.

use proc_macro2::{Group, Ident, Spacing, TokenStream, TokenTree};

pub enum Word<'a> {
    Name(&'a Ident, Around<'a>),
    Literal(String, Around<'a>),
}

/// The tokens on both sides of a name, inside its brackets.
#[derive(Clone, Copy)]
pub struct Around<'a> {
    before: &'a [TokenTree],
    after: &'a [TokenTree],
}

fn is_mark(token: Option<&TokenTree>, mark: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == mark)
}

fn is_joint(token: Option<&TokenTree>, mark: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == mark && punct.spacing() == Spacing::Joint)
}

impl Around<'_> {
    fn back(&self, steps: usize) -> Option<&TokenTree> {
        self.before.iter().nth_back(steps)
    }

    /// Whether it follows a `.` or a `::`.
    pub fn is_member(self) -> bool {
        is_mark(self.back(0), '.') && !is_joint(self.back(1), '.') || self.ends_path()
    }

    /// Whether it follows a `::`.
    pub fn ends_path(self) -> bool {
        is_mark(self.back(0), ':') && is_joint(self.back(1), ':')
    }

    /// Whether it is that of a field, a parameter or a variable before a `:`.
    pub fn is_key(self) -> bool {
        let is_constant = matches!(self.back(0), Some(TokenTree::Ident(word)) if word == "const");
        is_mark(self.after.first(), ':') && !self.starts_path() && !is_constant
    }

    /// Whether it is a lifetime, a label, or the name that a function or an associated type is given.
    pub fn is_declared(self) -> bool {
        is_mark(self.back(0), '\'')
            || matches!(self.back(0), Some(TokenTree::Ident(word)) if word == "fn" || word == "type")
    }

    /// Of the name of a struct: whether it may be its constructor or its pattern.
    pub fn may_construct(self) -> bool {
        !is_mark(self.after.first(), '>') && self.next_in_path().is_none_or(|next| next == "<")
    }

    pub fn is_macro(self) -> bool {
        is_mark(self.after.first(), '!') && matches!(self.after.get(1), Some(TokenTree::Group(_)))
    }

    pub fn is_lifetime(self) -> bool {
        is_mark(self.back(0), '\'')
    }

    /// Of a lifetime: whether it stands in a type, and so is no label.
    pub fn is_in_type(self) -> bool {
        let is_jump =
            matches!(self.back(1), Some(TokenTree::Ident(word)) if word == "break" || word == "continue");
        !is_jump && !is_mark(self.after.first(), ':')
    }

    fn starts_path(self) -> bool {
        is_joint(self.after.first(), ':') && is_mark(self.after.get(1), ':')
    }

    /// What follows its `::`, if it has one.
    pub fn next_in_path(self) -> Option<String> {
        self.after.get(2).filter(|_| self.starts_path()).map(ToString::to_string)
    }
}

/// `tokens`, with what `replace` gives in place of each word. It gives `Some(None)` to keep one, and `None` to
/// give up. Attributes are kept as they are.
pub fn rewrite(
    tokens: TokenStream,
    replace: &mut dyn FnMut(Word) -> Option<Option<TokenStream>>,
) -> Option<TokenStream> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let mut rewritten = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let around = Around { before: &tokens[..at], after: &tokens[at + 1..] };
        let replacement = match token {
            TokenTree::Ident(name) if ["if", "while", "match", "return"].iter().any(|it| name == it) => None,
            TokenTree::Ident(name) => replace(Word::Name(name, around))?,
            TokenTree::Literal(literal) => replace(Word::Literal(literal.to_string(), around))?,
            TokenTree::Group(group) if !is_mark(around.back(0), '#') => {
                let mut inner = Group::new(group.delimiter(), rewrite(group.stream(), replace)?);
                inner.set_span(group.span());
                Some(TokenTree::from(inner).into())
            }
            _ => None,
        };
        match replacement {
            Some(replacement) => rewritten.extend(replacement),
            None => rewritten.push(token.clone()),
        }
    }
    Some(rewritten.into_iter().collect())
}
