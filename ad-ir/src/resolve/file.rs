//! A source file as a list of words, with its brackets matched.

use rustc_lexer::TokenKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub(super) struct File {
    pub path: PathBuf,
    text: String,
    tokens: Vec<Token>,
    /// Where each line starts in the text.
    lines: Vec<usize>,
}

/// A name, a literal, a lifetime or one mark of punctuation. Comments are left out.
struct Token {
    bytes: Range<usize>,
    is_name: bool,
    /// The position of the next token that is not inside this one's brackets.
    next: usize,
}

impl File {
    /// `None` if it cannot be read, or if its brackets do not match.
    pub fn read(path: &Path) -> Option<Self> {
        let text = std::fs::read_to_string(path).ok()?;
        Self::of_text(path, text.trim_start_matches('\u{feff}').into())
    }

    pub fn of_text(path: &Path, text: String) -> Option<Self> {
        let mut tokens = Vec::<Token>::new();
        let mut open = Vec::new();
        let mut end = 0;
        for rustc_lexer::Token { kind, len } in rustc_lexer::tokenize(&text) {
            end += len;
            let next = tokens.len() + 1;
            match kind {
                TokenKind::Whitespace | TokenKind::LineComment | TokenKind::BlockComment { .. } => continue,
                TokenKind::OpenParen | TokenKind::OpenBrace | TokenKind::OpenBracket => {
                    open.push(tokens.len());
                }
                TokenKind::CloseParen | TokenKind::CloseBrace | TokenKind::CloseBracket => {
                    tokens[open.pop()?].next = next;
                }
                _ => {}
            }
            let is_name = matches!(kind, TokenKind::Ident | TokenKind::RawIdent);
            tokens.push(Token { bytes: end - len..end, is_name, next });
        }
        let lines = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        open.is_empty().then(|| Self { path: path.into(), text, tokens, lines })
    }

    pub fn whole(&self) -> Range<usize> {
        0..self.tokens.len()
    }

    /// Empty past the end.
    pub fn word(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| &self.text[token.bytes.clone()])
    }

    /// The word, without its `r#`, if it is a name or a keyword.
    pub fn name(&self, at: usize) -> Option<&str> {
        self.tokens.get(at).filter(|token| token.is_name).map(|_| self.word(at).trim_start_matches("r#"))
    }

    pub fn after(&self, at: usize) -> usize {
        self.tokens.get(at).map_or(at + 1, |token| token.next)
    }

    pub fn is_group(&self, at: usize) -> bool {
        self.after(at) > at + 1
    }

    /// What stands between the bracket at `open` and its partner.
    pub fn inside(&self, open: usize) -> Range<usize> {
        open + 1..self.after(open) - 1
    }

    /// The positions in `range` that are inside no bracket that opens there.
    pub fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |&at| Some(self.after(at)))
            .take_while(move |&at| at < range.end)
    }

    /// The parts of `range` between its outermost commas.
    pub fn parts(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let commas = self.outermost(range.clone()).filter(|&at| self.word(at) == ",");
        let mut start = range.start;
        let part = |end: usize| std::mem::replace(&mut start, end + 1)..end;
        commas.chain([range.end]).map(part).filter(|part| !part.is_empty()).collect()
    }

    pub fn has_separator(&self, at: usize) -> bool {
        self.word(at) == ":" && self.word(at + 1) == ":"
    }

    /// The names of the path that starts at `at`, and the position after it. A leading `::` is an empty name.
    pub fn path(&self, mut at: usize) -> (Vec<String>, usize) {
        let mut names = Vec::new();
        if self.has_separator(at) {
            names.push(String::new());
            at += 2;
        }
        while let Some(name) = self.name(at) {
            names.push(name.into());
            at += 1;
            if !self.has_separator(at) || self.name(at + 2).is_none() {
                break;
            }
            at += 2;
        }
        (names, at)
    }

    pub fn names(&self, range: Range<usize>) -> impl Iterator<Item = &str> {
        range.filter_map(|at| self.name(at))
    }

    /// The names of the macros that are called in `range`.
    pub fn macros(&self, range: Range<usize>) -> impl Iterator<Item = (&str, usize)> {
        let is_called = |&at: &usize| self.word(at + 1) == "!" && self.is_group(at + 2);
        let is_keyword = |name: &str| ["if", "while", "match", "return", "in", "break"].contains(&name);
        let named = range.filter(is_called).filter_map(|at| Some((self.name(at)?, at + 2)));
        named.filter(move |(name, _)| !is_keyword(name))
    }

    pub fn text(&self, range: Range<usize>) -> &str {
        if range.is_empty() {
            return "";
        }
        &self.text[self.tokens[range.start].bytes.start..self.tokens[range.end - 1].bytes.end]
    }

    pub fn line(&self, at: usize) -> usize {
        self.lines.partition_point(|&start| start <= self.tokens[at].bytes.start)
    }

    /// The token that starts there. Both are counted from 1, and columns are characters.
    pub fn token_at(&self, line: usize, column: usize) -> Option<usize> {
        let start = *self.lines.get(line.checked_sub(1)?)?;
        let (offset, _) = self.text[start..].char_indices().nth(column.checked_sub(1)?)?;
        self.tokens.binary_search_by_key(&(start + offset), |token| token.bytes.start).ok()
    }
}
