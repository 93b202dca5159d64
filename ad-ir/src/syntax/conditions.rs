//! The values of `cfg` predicates, which a macro learns by asking rustc and being expanded again.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::quote;
use std::cell::RefCell;

/// What rustc has said about `cfg` predicates, and what it has yet to be asked.
///
/// Whatever is concluded while there are open questions has to be thrown away.
#[derive(Default)]
pub struct Conditions {
    answers: Vec<Answer>,
    questions: RefCell<Vec<Question>>,
}

#[derive(Clone)]
pub struct Answer {
    /// With its spacing normalised.
    pub predicate: String,
    pub holds: bool,
}

#[derive(Clone)]
pub struct Question {
    /// With its spacing normalised.
    pub predicate: String,
    /// The same as the user wrote it, so that rustc's warnings about it point there.
    pub tokens: TokenStream,
}

impl Conditions {
    pub fn new(answers: Vec<Answer>) -> Self {
        Self { answers, questions: RefCell::default() }
    }

    /// The value of a predicate such as `feature = "std"`. An unknown one becomes a question, and holds.
    pub fn holds(&self, predicate: &str) -> bool {
        predicate.parse().is_ok_and(|tokens| self.tokens_hold(tokens))
    }

    pub fn has_debug_assertions(&self) -> bool {
        self.tokens_hold(quote!(debug_assertions))
    }

    pub(super) fn tokens_hold(&self, tokens: TokenStream) -> bool {
        let mut tokens: Vec<_> = tokens.into_iter().collect();
        tokens.pop_if(|last| is_punct(last, ','));
        let tokens: TokenStream = tokens.into_iter().collect();
        let predicate = normalised(tokens.clone());
        if let Some(answer) = self.answers.iter().find(|answer| answer.predicate == predicate) {
            return answer.holds;
        }
        let mut questions = self.questions.borrow_mut();
        if questions.iter().all(|question| question.predicate != predicate) {
            questions.push(Question { predicate, tokens });
        }
        true
    }

    /// Asks about each `#[cfg]` and `#[cfg_attr]` in `code`, without parsing it.
    pub fn ask_about_attributes(&self, code: TokenStream) {
        let mut follows_mark = false;
        for token in code {
            match &token {
                TokenTree::Group(group) if follows_mark && group.delimiter() == Delimiter::Bracket => {
                    self.ask_about_attribute(group.stream());
                }
                TokenTree::Group(group) => self.ask_about_attributes(group.stream()),
                _ => {}
            }
            follows_mark = is_punct(&token, '#') || follows_mark && is_punct(&token, '!');
        }
    }

    fn ask_about_attribute(&self, attribute: TokenStream) {
        let tokens: Vec<_> = attribute.into_iter().collect();
        let predicate = match &tokens[..] {
            // The `$meta` of a `macro_rules!`.
            [TokenTree::Group(inner)] => return self.ask_about_attribute(inner.stream()),
            [TokenTree::Ident(name), TokenTree::Group(list)] if name == "cfg" || name == "cfg_attr" => {
                list.stream().into_iter().take_while(|token| !is_punct(token, ',')).collect::<TokenStream>()
            }
            _ => return,
        };
        // In the definition of a macro, a predicate may be incomplete.
        if !normalised(predicate.clone()).split(' ').any(|word| word == "$" || word == "#") {
            self.tokens_hold(predicate);
        }
    }

    pub fn has_open_questions(&self) -> bool {
        !self.questions.borrow().is_empty()
    }

    pub fn open_questions(&self) -> Vec<Question> {
        self.questions.borrow().clone()
    }

    pub fn answers(&self) -> &[Answer] {
        &self.answers
    }
}

fn is_punct(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

/// One space between tokens, whoever printed or wrote them.
fn normalised(predicate: TokenStream) -> String {
    let word = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => normalised(group.stream()),
        TokenTree::Group(group) => format!("( {} )", normalised(group.stream())),
        other => other.to_string(),
    };
    predicate.into_iter().map(word).collect::<Vec<_>>().join(" ")
}
