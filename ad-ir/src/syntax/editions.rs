//! Spells what only old editions allow in a way that all do.
//!
//! Every other token keeps its span, and with that its edition.

use super::expressions::change_macro_arguments;
use super::visitors::visit_mut::{self, VisitMut};
use super::{located, mentions};
use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::Expr;
use syn::parse::Parse;

/// The name under which rustc compares a macro with a well-known one. See the runtime's `guess::macros`.
pub const KNOWN_MACRO: &str = "autodiff_takes_this_macro_for_the_well_known_one_so_rename_it";

/// Parses an item or a file of any edition.
pub fn parse_any_edition<T: Parse>(tokens: TokenStream) -> syn::Result<T> {
    syn::parse2(tokens.clone()).or_else(|error| syn::parse2(modernised(tokens)).map_err(|_| error))
}

fn modernised(tokens: TokenStream) -> TokenStream {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let mut modern = Vec::new();
    // Whether the next round brackets outside `<..>` are the parameters of a function.
    let mut awaits_parameters = false;
    let mut open_angles = 0;
    for (at, token) in tokens.iter().enumerate() {
        let before = &tokens[..at];
        let after = &tokens[at + 1..];
        match token {
            TokenTree::Group(group) => {
                let mut inner = modernised(group.stream());
                if awaits_parameters && open_angles == 0 && group.delimiter() == Delimiter::Parenthesis {
                    awaits_parameters = false;
                    inner = with_patterns(inner);
                }
                let mut changed = Group::new(group.delimiter(), inner);
                changed.set_span(group.span());
                modern.push(changed.into());
                continue;
            }
            TokenTree::Ident(word) if is_former_name(word, before, after) => {
                modern.push(Ident::new_raw(&word.to_string(), word.span()).into());
                continue;
            }
            TokenTree::Ident(word) if word == "fn" => {
                awaits_parameters = matches!(after.first(), Some(TokenTree::Ident(_)));
                open_angles = 0;
            }
            TokenTree::Ident(word) if ["Fn", "FnMut", "FnOnce"].iter().any(|name| word == name) => {
                let start = modern.len() - qualifiers(&modern);
                if after.first().is_some_and(|next| matches!(next, TokenTree::Group(_)))
                    && starts_type(&modern[..start])
                {
                    modern.insert(start, Ident::new("dyn", Span::call_site().located_at(word.span())).into());
                }
            }
            _ => open_angles += angles_opened(token, before),
        }
        modern.push(token.clone());
    }
    modern.into_iter().collect()
}

fn is_one_of(token: Option<&TokenTree>, words: &[&str]) -> bool {
    token.is_some_and(|token| !matches!(token, TokenTree::Group(_)) && words.contains(&&*token.to_string()))
}

fn angles_opened(token: &TokenTree, before: &[TokenTree]) -> i32 {
    let is_arrow = is_one_of(before.last(), &["-"]);
    i32::from(is_one_of(Some(token), &["<"])) - i32::from(is_one_of(Some(token), &[">"]) && !is_arrow)
}

/// Whether `word` became a keyword in 2018, and is not used as one here.
fn is_former_name(word: &Ident, before: &[TokenTree], after: &[TokenTree]) -> bool {
    let next = after.first();
    let is_before_word = matches!(next, Some(TokenTree::Ident(_))) && !is_one_of(next, &["as", "in"]);
    let is_before_block = matches!(next, Some(TokenTree::Group(it)) if it.delimiter() == Delimiter::Brace);
    match &*word.to_string() {
        "async" => !is_before_word && !is_before_block && !is_one_of(next, &["|"]),
        "await" => !is_one_of(before.last(), &["."]),
        "dyn" => !is_before_word && !is_one_of(next, &["'"]),
        "try" => true,
        _ => false,
    }
}

/// How many of the last tokens are the `std::ops::` or `::std::ops::` of a path.
fn qualifiers(tokens: &[TokenTree]) -> usize {
    let mut rest = tokens;
    while let [before @ .., first, second] = rest
        && [first, second].into_iter().all(|colon| is_one_of(Some(colon), &[":"]))
    {
        rest = match before {
            [before @ .., module] if is_one_of(Some(module), &["std", "core", "ops"]) => before,
            _ => before,
        };
    }
    tokens.len() - rest.len()
}

/// Whether a type can follow `before`, where a bound cannot.
fn starts_type(before: &[TokenTree]) -> bool {
    let is_after_lifetime = is_one_of(before.iter().nth_back(1), &["'"]);
    before.is_empty() || is_after_lifetime || is_one_of(before.last(), &["&", "mut", "const", "<", ",", "="])
}

/// Writes `_: f64` for the `f64` in a trait's `fn scale(&self, f64);`.
fn with_patterns(parameters: TokenStream) -> TokenStream {
    let tokens: Vec<_> = parameters.into_iter().collect();
    let mut open_angles = 0;
    let mut at = 0;
    let ends_parameter = |token: &TokenTree| {
        open_angles += angles_opened(token, &tokens[..at]);
        at += 1;
        open_angles == 0 && is_one_of(Some(token), &[","])
    };
    let mut named = TokenStream::new();
    for parameter in tokens.split_inclusive(ends_parameter) {
        let parameter: TokenStream = parameter.iter().cloned().collect();
        let types = syn::punctuated::Punctuated::<syn::Type, syn::Token![,]>::parse_terminated;
        let is_type = syn::parse::Parser::parse2(types, parameter.clone()).is_ok();
        if is_type && !mentions(&parameter, |name| name == "self") {
            named.extend(quote!(_:));
        }
        named.extend(parameter);
    }
    named
}

/// Writes `e?` for each `try!(e)`, and gives an item in which rustc confirms that it is the standard macro.
pub fn replace_try(item: &mut syn::Item, runtime: &syn::Path) -> Option<TokenStream> {
    let mut replace = ReplaceTry { first: None };
    replace.visit_item_mut(item);
    let span = Span::call_site().located_at(replace.first?);
    let runtime = located(runtime, span);
    let name = Ident::new_raw("try", span);
    let alias = Ident::new(KNOWN_MACRO, span);
    Some(quote_spanned! {span=>
        const _: () = {
            use #name as #alias;
            { use #runtime::guess::macros::#name::*; use #alias as _; }
        };
    })
}

struct ReplaceTry {
    first: Option<Span>,
}

impl ReplaceTry {
    fn replaced(&mut self, call: &syn::Macro) -> Option<Expr> {
        let name = call.path.get_ident().filter(|&name| is_try(name))?;
        let arguments =
            call.parse_body_with(syn::punctuated::Punctuated::<Expr, syn::Token![,]>::parse_terminated);
        let operand = arguments.ok().filter(|arguments| arguments.len() == 1)?.into_iter().next()?;
        self.first.get_or_insert(name.span());
        Some(syn::parse_quote_spanned!(Span::call_site().located_at(name.span())=> (#operand)?))
    }
}

fn is_try(name: &Ident) -> bool {
    name == "try" || name == "r#try"
}

impl VisitMut for ReplaceTry {
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        let defines_it = |statement: &syn::Stmt| match statement {
            syn::Stmt::Item(syn::Item::Macro(definition)) => definition.ident.as_ref().is_some_and(is_try),
            _ => false,
        };
        if !block.stmts.iter().any(defines_it) {
            visit_mut::visit_block_mut(self, block);
        }
    }

    fn visit_stmt_mut(&mut self, statement: &mut syn::Stmt) {
        if let syn::Stmt::Macro(call) = statement
            && let Some(replaced) = self.replaced(&call.mac)
        {
            *statement = syn::Stmt::Expr(replaced, call.semi_token);
        }
        visit_mut::visit_stmt_mut(self, statement);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::Macro(call) = expr
            && let Some(replaced) = self.replaced(&call.mac)
        {
            *expr = replaced;
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if mentions(&call.tokens, is_try) {
            change_macro_arguments(call, &mut |argument| {
                self.visit_expr_mut(argument);
                true
            });
        }
    }
}
