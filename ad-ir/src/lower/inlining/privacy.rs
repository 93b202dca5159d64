//! Inlines functions that use what is private to their module.
//!
//! A private function has to be inlined in turn, and a private field is reached through the derive's accessors.
//! Neither can be named in the user's own tokens, so a function that leaves one there stays a call.

use super::Instance;
use super::instance::RECEIVER;
use crate::hash::HashSet;
use crate::ir::Callee;
use crate::lower::val::Val;
use crate::lower::{Flow, Lowerer};
use crate::names::is_variable;
use crate::syntax::words::{Word, rewrite};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, format_ident};
use syn::Expr;

impl Lowerer<'_> {
    /// Whether one of the functions that are being inlined uses a private item or field with this name.
    pub(in crate::lower) fn is_private(&self, name: &str) -> bool {
        self.instances_around().any(|instance| instance.private.contains(name))
    }

    /// A closure in an iterator that an instance has returned runs after that instance.
    pub(super) fn instances_around(&self) -> impl Iterator<Item = &Instance> {
        self.enclosing
            .instances
            .iter()
            .chain(self.env.frame.as_ref().map(|frame| &frame.instance))
            .map(|it| &**it)
    }

    pub(super) fn is_in_private_code(&self) -> bool {
        self.instances_around().any(|instance| !instance.private.is_empty())
    }

    fn refuse_as_private<T>(&self) -> Flow<T> {
        self.refuse("this is private to its module")
    }

    /// Refuses `code`, which is to be emitted as it is, if it may name something private.
    pub(in crate::lower) fn keep_private(&self, code: &dyn ToTokens) -> Flow<()> {
        let mut is_public = |word: Word| {
            let is_private = match word {
                Word::Name(name, around) if self.is_private(&name.to_string()) => {
                    let is_struct =
                        self.source.sight.is_some_and(|sight| sight.type_named(&name.to_string()).is_some());
                    if is_struct || !is_variable(name) {
                        around.may_construct()
                    } else {
                        around.is_member() || around.is_key()
                    }
                }
                Word::Name(..) => false,
                Word::Literal(digits, around) => {
                    around.is_member() && digits.split('.').any(|it| self.is_private(it))
                }
            };
            (!is_private).then_some(None)
        };
        match self.is_in_private_code() && rewrite(code.to_token_stream(), &mut is_public).is_none() {
            true => self.refuse_as_private(),
            false => Ok(()),
        }
    }

    pub(in crate::lower) fn keep_callee_private(&self, callee: &Callee) -> Flow<()> {
        match callee {
            Callee::Function(path) | Callee::Associated { path, .. } => self.keep_private(path),
            Callee::Method(name, _) if self.is_private(&name.to_string()) => self.refuse_as_private(),
            Callee::Dense(_, expr) => self.keep_private(expr),
            _ => Ok(()),
        }
    }

    /// `expr` with a new variable for each private field or field of a bundle that it reads, as an assertion does.
    pub(in crate::lower) fn with_fields_named(&mut self, expr: &Expr) -> Flow<Option<Expr>> {
        if !(self.is_in_private_code() || self.variables.has_bundles) || self.env.in_library {
            return Ok(None);
        }
        let tokens = expr.to_token_stream();
        // Those may give a variable's name another meaning.
        let binds = tokens.to_string().split(' ').any(|word| ["let", "for", "match", "|"].contains(&word));
        let mut named = HashSet::default();
        let tokens = self.name_fields(tokens, binds, &mut named)?;
        Ok((!named.is_empty()).then(|| syn::parse2(tokens).ok()).flatten())
    }

    fn name_fields(
        &mut self,
        tokens: TokenStream,
        binds: bool,
        named: &mut HashSet<String>,
    ) -> Flow<TokenStream> {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let mut rewritten = Vec::new();
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            rest = after;
            let is_dot = |token: &TokenTree| matches!(token, TokenTree::Punct(it) if it.as_char() == '.');
            let is_member = matches!(&rewritten[..], [.., before, last] if is_dot(last) && !is_dot(before));
            rewritten.push(match (first, after) {
                (TokenTree::Ident(root), [dot, TokenTree::Ident(field), after @ ..])
                    if is_dot(dot)
                        && !is_member
                        && !starts_call(after)
                        && (!binds || root == RECEIVER || root == "self")
                        && let Some(base) = self.env.get(&root.to_string()).cloned()
                        && (self.is_private(&field.to_string())
                            || matches!(base.behind_references(), Val::Bundle(_))) =>
                {
                    let name = format_ident!("{root}__{field}");
                    let val: Val = self.field(base, &field.clone().into())?;
                    self.env.bind(&name, val);
                    named.insert(name.to_string());
                    rest = after;
                    name.into()
                }
                (TokenTree::Group(group), _) => {
                    let mut inner =
                        Group::new(group.delimiter(), self.name_fields(group.stream(), binds, named)?);
                    inner.set_span(group.span());
                    inner.into()
                }
                _ => first.clone(),
            });
        }
        Ok(rewritten.into_iter().collect())
    }
}

fn starts_call(tokens: &[TokenTree]) -> bool {
    match tokens.first() {
        Some(TokenTree::Group(group)) => group.delimiter() == Delimiter::Parenthesis,
        Some(TokenTree::Punct(mark)) => mark.as_char() == ':',
        _ => false,
    }
}
