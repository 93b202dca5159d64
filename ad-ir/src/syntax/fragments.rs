//! Keeps the meaning of the expressions that a `macro_rules!` has put into an item.
//!
//! `$e * 2.0` reaches an attribute with invisible brackets around `$e`. rustc ignores those in what the
//! attribute gives back, so that `a + b` for `$e` would become `a + b * 2.0`.

use super::expressions::change_macro_arguments;
use super::visitors::visit_mut::{self, VisitMut};
use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use syn::Expr;

/// Puts real brackets around each fragment that is an operand, unless it binds tightly by itself.
pub fn bracket_fragments(item: &mut syn::Item) {
    Brackets.visit_item_mut(item);
}

struct Brackets;

impl VisitMut for Brackets {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        match expr {
            Expr::Binary(syn::ExprBinary { left, right, .. }) => {
                bracket(left);
                bracket(right);
            }
            Expr::Range(range) => range.start.iter_mut().chain(&mut range.end).for_each(|end| bracket(end)),
            Expr::Call(syn::ExprCall { func: operand, .. })
            | Expr::Cast(syn::ExprCast { expr: operand, .. })
            | Expr::Field(syn::ExprField { base: operand, .. })
            | Expr::Index(syn::ExprIndex { expr: operand, .. })
            | Expr::Let(syn::ExprLet { expr: operand, .. })
            | Expr::MethodCall(syn::ExprMethodCall { receiver: operand, .. })
            | Expr::Reference(syn::ExprReference { expr: operand, .. })
            | Expr::Try(syn::ExprTry { expr: operand, .. })
            | Expr::Unary(syn::ExprUnary { expr: operand, .. }) => bracket(operand),
            _ => {}
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if has_fragments(call.tokens.clone()) {
            change_macro_arguments(call, &mut |argument| {
                self.visit_expr_mut(argument);
                true
            });
        }
    }
}

fn bracket(operand: &mut Expr) {
    let Expr::Group(group) = operand else { return };
    if !binds_tightly(&group.expr) {
        // Lints pass over brackets that a macro made.
        let paren_token = syn::token::Paren(Span::call_site().located_at(group.group_token.span));
        let expr = std::mem::replace(&mut group.expr, Box::new(Expr::PLACEHOLDER));
        *operand = Expr::Paren(syn::ExprParen { attrs: std::mem::take(&mut group.attrs), paren_token, expr });
    }
}

fn binds_tightly(expr: &Expr) -> bool {
    match expr {
        Expr::Group(inner) => binds_tightly(&inner.expr),
        Expr::Lit(literal) => !quote::ToTokens::to_token_stream(literal).to_string().starts_with('-'),
        Expr::Call(_) | Expr::Index(_) | Expr::MethodCall(_) | Expr::Paren(_) | Expr::Path(_) => true,
        _ => false,
    }
}

fn has_fragments(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| {
        matches!(token, TokenTree::Group(group)
            if group.delimiter() == Delimiter::None || has_fragments(group.stream()))
    })
}
