//! Tokens as `macro_rules!` sees them: an operator or a lifetime is one, and so is a fragment that it has parsed.

use crate::syntax::{identifier, is_among};
use proc_macro2::{Delimiter, Group, Ident, Literal, Punct, Spacing, Span, TokenStream, TokenTree};
use std::rc::Rc;

const LONG_OPERATORS: &str = "<<= >>= ..= ... += -= *= /= %= ^= &= |= << >> <= >= == != && || -> => <- :: ..";
/// No variable or label is called so.
const KEYWORDS: &str = "_ as async await break const continue crate dyn else enum extern false fn for if impl in let \
    loop match mod move mut pub raw ref return self Self static struct super trait true type unsafe use where while";
/// Stands between a name and the number of its mark.
const MARK: &str = "__of_macro_";

/// Says which expansion has written a name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mark(pub usize);

#[derive(Clone)]
pub enum Token {
    Name(Ident, Option<Mark>),
    Lifetime(Ident, Option<Mark>),
    Operator(String, Span),
    Literal(Literal),
    Group(Delimiter, Span, Rc<[Token]>),
    /// What a metavariable of this kind has matched. No later pattern can take it apart.
    Fragment(Rc<str>, Rc<[Token]>),
}

impl Token {
    pub fn operator(&self) -> Option<&str> {
        if let Self::Operator(text, _) = self { Some(text) } else { None }
    }

    pub fn name(&self) -> Option<String> {
        if let Self::Name(name, _) = self { Some(name.to_string()) } else { None }
    }

    /// Whether it is this operator or this name.
    pub fn is(&self, text: &str) -> bool {
        self.operator() == Some(text) || matches!(self, Self::Name(name, _) if name == text)
    }

    pub fn inside(&self) -> Option<&[Self]> {
        if let Self::Group(.., inside) = self { Some(inside) } else { None }
    }

    pub fn without_marks(&self) -> Self {
        let all = |tokens: &[Self]| tokens.iter().map(Self::without_marks).collect();
        match self {
            Self::Name(name, _) => Self::Name(name.clone(), None),
            Self::Lifetime(name, _) => Self::Lifetime(name.clone(), None),
            Self::Group(delimiter, span, inside) => Self::Group(*delimiter, *span, all(inside)),
            Self::Fragment(kind, inside) => Self::Fragment(kind.clone(), all(inside)),
            other => other.clone(),
        }
    }

    /// Whether it matches `other` in a pattern, where neither is a group.
    pub(super) fn is_spelled_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Name(a, _), Self::Name(b, _)) | (Self::Lifetime(a, _), Self::Lifetime(b, _)) => a == b,
            (Self::Operator(a, _), Self::Operator(b, _)) => a == b,
            (Self::Literal(a), Self::Literal(b)) => a.to_string() == b.to_string(),
            _ => false,
        }
    }

    /// How many trees it is in a stream.
    pub(super) fn width(&self) -> usize {
        match self {
            Self::Operator(text, _) => text.len(),
            Self::Lifetime(..) => 2,
            _ => 1,
        }
    }

    fn push_to(&self, trees: &mut Vec<TokenTree>) {
        let punct = |mark, spacing, span| {
            let mut punct = Punct::new(mark, spacing);
            punct.set_span(span);
            TokenTree::from(punct)
        };
        let group = |delimiter, span, inside: &[Token]| {
            let mut group = Group::new(delimiter, stream_of(inside));
            group.set_span(span);
            TokenTree::from(group)
        };
        match self {
            Self::Name(name, mark) => trees.push(marked(name, *mark).into()),
            Self::Lifetime(name, mark) => {
                trees.extend([punct('\'', Spacing::Joint, name.span()), marked(name, *mark).into()]);
            }
            Self::Operator(text, span) => {
                let spacing = |at| if at + 1 < text.len() { Spacing::Joint } else { Spacing::Alone };
                trees.extend(text.char_indices().map(|(at, mark)| punct(mark, spacing(at), *span)));
            }
            Self::Literal(literal) => trees.push(literal.clone().into()),
            Self::Group(delimiter, span, inside) => trees.push(group(*delimiter, *span, inside)),
            Self::Fragment(_, inside)
                if let [only] = &**inside
                    && only.width() == 1 =>
            {
                only.push_to(trees)
            }
            // rustc ignores invisible brackets in what an attribute gives back, so an operand gets real ones.
            Self::Fragment(kind, inside) => {
                let is_operand = is_among("expr expr_2021 literal", kind) && !is_path(inside);
                let delimiter = if is_operand { Delimiter::Parenthesis } else { Delimiter::None };
                let first = stream_of(&inside[..inside.len().min(1)]).into_iter().next();
                let span = first.map_or(Span::call_site(), |it| Span::call_site().located_at(it.span()));
                trees.push(group(delimiter, span, inside));
            }
        }
    }
}

fn is_path(tokens: &[Token]) -> bool {
    let is_part =
        |(at, token): (usize, &Token)| if at % 2 == 0 { token.name().is_some() } else { token.is("::") };
    tokens.iter().enumerate().all(is_part)
}

pub fn tokens_of(stream: TokenStream) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut is_joined = false;
    for tree in stream {
        let follows_joint = std::mem::replace(&mut is_joined, false);
        match tree {
            TokenTree::Ident(name) if tokens.pop_if(|last: &mut Token| last.is("'")).is_some() => {
                tokens.push(Token::Lifetime(name, None));
            }
            TokenTree::Ident(name) => tokens.push(Token::Name(name, None)),
            TokenTree::Literal(literal) => tokens.push(Token::Literal(literal)),
            TokenTree::Group(group) => {
                tokens.push(Token::Group(group.delimiter(), group.span(), tokens_of(group.stream()).into()));
            }
            TokenTree::Punct(punct) => {
                is_joined = punct.spacing() == Spacing::Joint;
                let mark = punct.as_char();
                match tokens.last_mut().filter(|_| follows_joint) {
                    Some(Token::Operator(text, _)) if is_among(LONG_OPERATORS, &format!("{text}{mark}")) => {
                        text.push(mark);
                    }
                    _ => tokens.push(Token::Operator(mark.into(), punct.span())),
                }
            }
        }
    }
    tokens
}

/// The tokens, with each mark spelled as a part of its name.
pub fn stream_of(tokens: &[Token]) -> TokenStream {
    let mut trees = Vec::new();
    tokens.iter().for_each(|token| token.push_to(&mut trees));
    trees.into_iter().collect()
}

fn marked(name: &Ident, mark: Option<Mark>) -> Ident {
    let text = name.to_string();
    match mark.filter(|_| !is_among(KEYWORDS, &text)) {
        Some(Mark(number)) => identifier(&format!("{text}{MARK}{number}"), name.span()),
        None => name.clone(),
    }
}

/// The name as it was written, if it has a mark.
pub fn unmarked(name: &Ident) -> Option<(Ident, Mark)> {
    let text = name.to_string();
    let (written, number) = text.rsplit_once(MARK)?;
    Some((identifier(written, name.span()), Mark(number.parse().ok()?)))
}
