//! Replaces the calls of the crate's own macros in a body by what they stand for.
//!
//! A call stays as it is if its macro is not seen, or if a name in its expansion could come to mean something
//! else. Lowering refuses such a call where it meets a differentiated value.

use super::hygiene::{self, DEFINED, MADE};
use super::index::ItemId;
use super::names::names_of;
use super::sight::Sight;
use super::splitter::is_standard_macro;
use crate::syntax::macro_rules::{Definition, Mark, Token, stream_of, tokens_of};
use crate::syntax::visitors::visit_mut::{self, VisitMut};
use crate::syntax::{change_macro_arguments, is_among, last_name, limits, mentions};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use std::collections::BTreeMap;
use std::rc::Rc;
use syn::{Expr, Stmt};

/// rustc's own limit.
const DEEPEST_CALL: usize = 128;
/// In one body. A few rules can double their tokens at each step.
const MOST_CALLS: usize = 10_000;
/// Other crates' macros that take expressions.
const LISTS: &str = "anyhow array bail dmatrix dvector ensure izip matrix point vector";

/// What is learnt in expanding a body.
#[derive(Default)]
pub struct Expanded {
    /// Blocks in which rustc confirms each choice of a rule, by their text.
    pub proofs: BTreeMap<String, TokenStream>,
    /// The definitions that are outside the body.
    pub(super) definitions: Vec<ItemId>,
}

impl Sight {
    /// Expands the macros of a function that has been read from its file. Their proofs wait in the sight.
    pub(super) fn expand_macros_of(&self, function: &mut syn::ItemFn) -> Vec<ItemId> {
        let patterns = function.sig.inputs.iter().filter_map(|input| match input {
            syn::FnArg::Typed(typed) => Some(&*typed.pat),
            syn::FnArg::Receiver(_) => None,
        });
        let expanded = expand_macros(&mut function.block, patterns.collect(), Some(self));
        // The function is refused for the same reason where it is compiled.
        let expanded = expanded.ok().flatten().unwrap_or_default();
        self.memory.proofs.borrow_mut().extend(expanded.proofs);
        expanded.definitions
    }

    /// Those of the functions that have been read since this was last called.
    pub fn take_macro_proofs(&self) -> BTreeMap<String, TokenStream> {
        self.memory.proofs.take()
    }
}

/// `None` if `body` is left as it was. `parameters` are the patterns around it.
pub fn expand_macros(
    body: &mut syn::Block,
    parameters: Vec<&syn::Pat>,
    sight: Option<&Sight>,
) -> syn::Result<Option<Expanded>> {
    let mut expander = Expander { sight, ..Expander::default() };
    if !expander.may_have_calls(body) {
        return Ok(None);
    }
    let mut expanded = body.clone();
    expander.visit_block_mut(&mut expanded);
    let Expander { origins, found, .. } = expander;
    if origins.is_empty() {
        return Ok(None);
    }
    let Some(settled) = hygiene::settle(expanded, &origins, &parameters, sight)? else { return Ok(None) };
    *body = settled;
    Ok(Some(found))
}

#[derive(Default)]
struct Expander<'a> {
    sight: Option<&'a Sight>,
    /// The body's own macros that are in scope, each with its number.
    own: Vec<(String, usize, Rc<Definition>)>,
    own_count: usize,
    /// For each mark, the number of its macro if that is the body's own.
    origins: Vec<Option<usize>>,
    found: Expanded,
}

impl Expander<'_> {
    fn may_have_calls(&self, body: &syn::Block) -> bool {
        let is_known = |name: &Ident| {
            let krate = self.sight.map(|sight| &*sight.krate).filter(|krate| !krate.macros.is_empty());
            let name = name.to_string();
            let is_defined = |name: &str| krate.is_some_and(|krate| krate.macros.contains_key(name));
            is_defined(&name) || krate.is_some_and(|krate| krate.originals_of(&name).any(is_defined))
        };
        mentions(body, |name| name == "macro_rules" || is_known(name))
    }

    fn definition(&mut self, path: &[String], span: Span) -> Option<(Option<usize>, Rc<Definition>)> {
        if let Some((_, number, own)) = self.own.iter().rfind(|(name, ..)| path == std::slice::from_ref(name))
        {
            return Some((Some(*number), own.clone()));
        }
        let sight = self.sight?;
        let item = sight.macro_at(path).filter(|&item| !sight.has_foreign_attribute(item))?;
        // One in a function may name that function's variables.
        if sight.krate.scopes[sight.krate.items[item].scope].is_block {
            return None;
        }
        if !self.found.definitions.contains(&item) {
            self.found.definitions.push(item);
        }
        let file = sight.krate.file_of(item);
        let rules = file.text(file.inside(sight.krate.items[item].body?));
        Some((None, Rc::new(Definition::read(sight.moved(rules, span)))))
    }

    /// All that a call stands for. `None` if that is not known.
    fn call(&mut self, path: &[String], span: Span, arguments: &[Token], depth: usize) -> Option<Vec<Token>> {
        let (origin, definition) = self.definition(path, span)?;
        if depth >= DEEPEST_CALL || self.origins.len() >= MOST_CALLS {
            return None;
        }
        let expansion = definition.expand(arguments, Mark(self.origins.len()))?;
        self.origins.push(origin);
        self.found.proofs.extend(expansion.proof.map(|proof| (proof.to_string(), proof)));
        self.calls_in(&expansion.tokens, depth + 1)
    }

    /// `tokens`, with each call of a macro that is seen as a call of [`MADE`] on its expansion.
    fn calls_in(&mut self, mut tokens: &[Token], depth: usize) -> Option<Vec<Token>> {
        let mut done = Vec::new();
        loop {
            tokens = match tokens {
                [] => return Some(done),
                [keyword, ..] if keyword.is("macro_rules") => return None,
                [last @ Token::Name(name, _), bang, Token::Group(delimiter, span, given), rest @ ..]
                    if bang.is("!") && !is_among("if in match return while break", &name.to_string()) =>
                {
                    let start = path_start(&done);
                    let path = done[start..].iter().chain([last]).filter_map(Token::name);
                    let path: Vec<_> = path.collect();
                    let inside = if self.definition(&path, name.span()).is_some() {
                        done.truncate(start);
                        done.push(Token::Name(Ident::new(MADE, name.span()), None));
                        self.call(&path, name.span(), given, depth)?
                    } else {
                        done.push(Token::Name(name.clone(), None));
                        match name.to_string() {
                            name if takes_expressions(&name) => self.calls_in(given, depth)?,
                            name if name == "stringify" => without_brackets(given),
                            _ => given.to_vec(),
                        }
                    };
                    done.extend([bang.clone(), Token::Group(*delimiter, *span, inside.into())]);
                    rest
                }
                [hash, attribute @ Token::Group(..), rest @ ..] if hash.is("#") => {
                    done.extend([hash.clone(), attribute.without_marks()]);
                    rest
                }
                [first, rest @ ..] => {
                    done.push(match first {
                        Token::Group(delimiter, span, inside) => {
                            Token::Group(*delimiter, *span, self.calls_in(inside, depth)?.into())
                        }
                        Token::Fragment(kind, inside) => {
                            Token::Fragment(kind.clone(), self.calls_in(inside, depth)?.into())
                        }
                        other => other.clone(),
                    });
                    rest
                }
            }
        }
    }

    /// The tokens that `call` stands for, which may hold calls of [`MADE`].
    fn tokens_for(&mut self, call: &syn::Macro) -> Option<TokenStream> {
        if call.path.is_ident(MADE) {
            return Some(call.tokens.clone());
        }
        let span = call.path.segments.last()?.ident.span();
        let tokens =
            stream_of(&self.call(&names_of(&call.path), span, &tokens_of(call.tokens.clone()), 0)?);
        limits::check_tokens(&tokens).is_ok().then_some(tokens)
    }

    /// Adds `statement` to `block`, or else those that it stands for.
    fn statement(&mut self, mut statement: Stmt, block: &mut Vec<Stmt>) {
        let (call, semicolon) = match &statement {
            Stmt::Item(syn::Item::Macro(item)) if let Some(name) = &item.ident => {
                let definition = Definition::read(item.mac.tokens.clone());
                self.own.push((name.to_string(), self.own_count, Rc::new(definition)));
                let marker = format_ident!("{DEFINED}");
                let number = proc_macro2::Literal::usize_unsuffixed(self.own_count);
                self.own_count += 1;
                return block.extend([statement, syn::parse_quote!(#marker!(#number);)]);
            }
            Stmt::Macro(call) if call.attrs.is_empty() => (Some(&call.mac), call.semi_token),
            Stmt::Expr(Expr::Macro(call), semicolon) if call.attrs.is_empty() => {
                (Some(&call.mac), *semicolon)
            }
            _ => (None, None),
        };
        let tokens = call.and_then(|call| self.tokens_for(call));
        let Some(mut made) = tokens.and_then(|tokens| self.parse_statements(tokens)) else {
            self.visit_stmt_mut(&mut statement);
            return block.push(statement);
        };
        if let Some(Stmt::Expr(_, end) | Stmt::Macro(syn::StmtMacro { semi_token: end, .. })) =
            made.last_mut()
        {
            *end = end.or(semicolon);
        }
        made.into_iter().for_each(|statement| self.statement(statement, block));
    }

    /// As this build sees them.
    fn parse_statements(&self, tokens: TokenStream) -> Option<Vec<Stmt>> {
        let function = quote!(fn made() { #tokens });
        let item = match self.sight {
            Some(sight) => sight.parse(function)?,
            None => syn::parse2(function).ok()?,
        };
        if let syn::Item::Fn(function) = item { Some(function.block.stmts) } else { None }
    }
}

impl VisitMut for Expander<'_> {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        let outer = self.own.len();
        let statements = std::mem::take(&mut block.stmts);
        let count = statements.len();
        for (at, statement) in statements.into_iter().enumerate() {
            self.statement(statement, &mut block.stmts);
            // `name! { .. }` needs no `;`, but what it stands for may.
            if let Some(Stmt::Expr(_, end)) = block.stmts.last_mut().filter(|_| at + 1 < count) {
                end.get_or_insert_default();
            }
        }
        self.own.truncate(outer);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::Macro(call) = expr
            && let Some(tokens) = self.tokens_for(&call.mac)
            && let Some([Stmt::Expr(made, _)]) = self.parse_statements(quote!((#tokens))).as_deref()
        {
            *expr = made.clone();
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_type_mut(&mut self, ty: &mut syn::Type) {
        if let syn::Type::Macro(call) = ty
            && let Some(made) = self.tokens_for(&call.mac).and_then(|tokens| syn::parse2(tokens).ok())
        {
            *ty = made;
            return self.visit_type_mut(ty);
        }
        visit_mut::visit_type_mut(self, ty);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if takes_expressions(&last_name(&call.path)) && call.tokens.to_string().contains('!') {
            change_macro_arguments(call, &mut |argument| {
                self.visit_expr_mut(argument);
                true
            });
        }
    }
}

fn takes_expressions(name: &str) -> bool {
    is_standard_macro(name) || is_among(LISTS, name)
}

/// Where the `a::b::` that `tokens` end in starts.
fn path_start(tokens: &[Token]) -> usize {
    match tokens {
        [before @ .., Token::Name(..), separator] if separator.is("::") => path_start(before),
        _ => tokens.len(),
    }
}

/// The tokens of each fragment in its place, as `stringify!` shows them.
fn without_brackets(tokens: &[Token]) -> Vec<Token> {
    let spread = |token: &Token| match token {
        Token::Fragment(_, inside) => without_brackets(inside),
        Token::Group(delimiter, span, inside) => {
            vec![Token::Group(*delimiter, *span, without_brackets(inside).into())]
        }
        other => vec![other.without_marks()],
    };
    tokens.iter().flat_map(spread).collect()
}
