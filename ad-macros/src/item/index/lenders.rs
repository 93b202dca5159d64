//! Puts the bodies of the helpers that give references in the place of their calls, so that
//! `self.cell(i, j)` has a route.

use crate::rewrite::substitute;
use proc_macro2::Span;
use pullback_ir::resolve::Sight;
use pullback_ir::syntax::visitors::visit_mut::{self, VisitMut};
use pullback_ir::syntax::{is_floatless, mentions, plain};
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;
use syn::{Expr, FnArg, ReceiverKind, Stmt};

/// A helper may call itself.
const DEEPEST_CALL: usize = 8;

pub fn inline(body: &syn::Block, sight: &Sight) -> syn::Block {
    let mut body = body.clone();
    Inliner { sight, depth: 0 }.block(&mut body, true);
    body
}

struct Inliner<'a> {
    sight: &'a Sight,
    depth: usize,
}

impl Inliner<'_> {
    fn block(&mut self, block: &mut syn::Block, is_result: bool) {
        let count = block.stmts.len();
        for (at, statement) in block.stmts.iter_mut().enumerate() {
            match statement {
                Stmt::Expr(tail, None) if at + 1 == count => self.expr(tail, is_result),
                other => self.visit_stmt_mut(other),
            }
        }
    }

    fn expr(&mut self, expr: &mut Expr, is_result: bool) {
        visit_mut::visit_expr_mut(self, expr);
        if let Some(mut inlined) = self.inlined(expr, is_result).filter(|_| self.depth < DEEPEST_CALL) {
            self.depth += 1;
            self.block(&mut inlined, is_result);
            self.depth -= 1;
            *expr = syn::parse_quote!((#inlined));
        }
    }

    fn inlined(&self, call: &Expr, is_result: bool) -> Option<syn::Block> {
        let (receiver, arguments) = match call {
            Expr::MethodCall(call) => (Some(plain(&call.receiver)), &call.args),
            Expr::Call(call) => (None, &call.args),
            _ => return None,
        };
        // With this hygiene the helper's names are none of the caller's variables.
        let span = Span::mixed_site().located_at(call.span());
        let syn::ItemFn { sig, block, .. } = self.sight.lender(call, span)?;
        let mut body = block.to_token_stream();
        let may_leave = mentions(&body, |name| name == "return") || body.to_string().contains('?');
        if may_leave && !is_result || sig.receiver().is_some() != receiver.is_some() {
            return None;
        }
        if let Some((declared, receiver)) = sig.receiver().zip(receiver) {
            let this = match (&declared.kind, receiver) {
                (ReceiverKind::Reference(..), Expr::Path(_) | Expr::Reference(_)) => quote!((#receiver)),
                (ReceiverKind::Reference(_, _, mutability), _) => quote!((&#mutability #receiver)),
                _ => return None,
            };
            body = substitute(body, "self", &this);
        }
        let names: Vec<_> =
            (0..arguments.len()).map(|at| format_ident!("argument{at}__", span = span)).collect();
        let parameters = sig.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(typed) if is_floatless(&typed.ty) => Some(quote!(#typed)),
            FnArg::Typed(typed) => Some(typed.pat.to_token_stream()),
            FnArg::Receiver(_) => None,
        });
        let statements = syn::parse2::<syn::Block>(body).ok()?.stmts;
        let arguments = arguments.iter();
        syn::parse2(quote!({ #(let #names = #arguments;)* #(let #parameters = #names;)* #(#statements)* }))
            .ok()
    }
}

impl VisitMut for Inliner<'_> {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        self.expr(expr, false);
    }
}
