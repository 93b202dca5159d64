//! Respells a loop in the few forms that the reader knows.
//!
//! `for (i, y) in ys.iter_mut().enumerate()`, which clippy asks for, becomes a loop over `0..ys.len()`.
//! `let (mut a, mut b) = (x, y)` becomes two `let`s, and `(0..n).map(|j| ..).sum()` a loop.

use crate::local;
use crate::read::scope::Scope;
use crate::read::syntax::{bound_in, name_of, names_in, ungrouped};
use proc_macro2::Ident;
use pullback_ir::syntax::mentions;
use pullback_ir::syntax::visitors::visit_mut::{self, VisitMut};
use syn::{BinOp, Block, Expr, ExprForLoop, Pat, Stmt, UnOp, parse_quote};

pub fn respelled(scope: &Scope, each: &ExprForLoop) -> ExprForLoop {
    let mut each = each.clone();
    Respell { scope, sums: 0 }.visit_expr_for_loop_mut(&mut each);
    each
}

struct Respell<'a> {
    scope: &'a Scope,
    sums: usize,
}

impl VisitMut for Respell<'_> {
    fn visit_expr_for_loop_mut(&mut self, each: &mut ExprForLoop) {
        if let Some(indexed) = self.indexed(each) {
            *each = indexed;
        }
        self.visit_block_mut(&mut each.body);
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        for statement in std::mem::take(&mut block.stmts) {
            for mut statement in separate_lets(&statement).unwrap_or_else(|| vec![statement]) {
                Sums { before: &mut block.stmts, count: &mut self.sums }.visit_stmt_mut(&mut statement);
                block.stmts.push(statement);
            }
        }
        visit_mut::visit_block_mut(self, block);
    }
}

impl Respell<'_> {
    /// The loop by index, if it enumerates a vector.
    fn indexed(&self, each: &ExprForLoop) -> Option<ExprForLoop> {
        let (Pat::Tuple(pair), Expr::MethodCall(enumerate)) = (&*each.pat, ungrouped(&each.expr)) else {
            return None;
        };
        let (Expr::MethodCall(iter), &[Pat::Ident(index), item]) =
            (&*enumerate.receiver, &Vec::from_iter(&pair.elems)[..])
        else {
            return None;
        };
        let vector = name_of(&iter.receiver)?;
        let index = &index.ident;
        let is_vector = self.scope.find(vector)?.sort.storage.as_ref()?.rank() == 1;
        let (item, is_reference) = match item {
            Pat::Reference(syn::PatReference { pat, .. }) if iter.method == "iter" => (&**pat, false),
            item => (item, true),
        };
        let Pat::Ident(syn::PatIdent { ident: item, mutability: None, .. }) = item else { return None };
        let is_shadowed = bound_in(&each.body).iter().any(|name| [vector, index, item].contains(&name));
        let is_enumeration =
            enumerate.method == "enumerate" && (iter.method == "iter" || iter.method == "iter_mut");
        if !is_vector || !is_enumeration || is_shadowed || vector == item || vector == index {
            return None;
        }
        let mut body = each.body.clone();
        let mut element = Element { item, place: parse_quote!(#vector[#index]), is_passed: false };
        element.visit_block_mut(&mut body);
        if is_reference && element.is_passed {
            return None;
        }
        Some(ExprForLoop {
            pat: parse_quote!(#index),
            expr: parse_quote!(0..#vector.len()),
            body,
            ..each.clone()
        })
    }
}

/// Replaces an item, with or without its `*`, by the element that it refers to.
struct Element<'a> {
    item: &'a Ident,
    place: Expr,
    /// Whether a function is given the item itself, and so may need a reference.
    is_passed: bool,
}

impl VisitMut for Element<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::Call(call) = expr {
            self.is_passed |= call.args.iter().any(|argument| name_of(argument) == Some(self.item));
        }
        let inner = match &*expr {
            Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. }) => expr,
            other => other,
        };
        if name_of(inner) == Some(self.item) {
            *expr = self.place.clone();
        } else {
            visit_mut::visit_expr_mut(self, expr);
        }
    }
}

/// Moves the sums that a statement always takes to loops before it.
struct Sums<'a> {
    before: &'a mut Vec<Stmt>,
    count: &'a mut usize,
}

impl VisitMut for Sums<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::MethodCall(sum)
                if let Expr::MethodCall(map) = &*sum.receiver
                    && (sum.method == "sum" && map.method == "map")
                    && let Some(Expr::Closure(syn::ExprClosure { inputs, body, .. })) = map.args.first() =>
            {
                *self.count += 1;
                let name = local(&format!("__sum{}", self.count));
                let range = &map.receiver;
                let ty = sum.turbofish.iter().flat_map(|list| &list.args);
                self.before.push(parse_quote!(let mut #name #(: #ty)* = 0.0;));
                self.before.push(parse_quote!(for #inputs in #range { #name += #body; }));
                *expr = parse_quote!(#name);
            }
            Expr::Binary(syn::ExprBinary { op: BinOp::And(_) | BinOp::Or(_), .. }) => {}
            Expr::Assign(_) | Expr::Binary(_) | Expr::MethodCall(_) | Expr::Paren(_) | Expr::Unary(_) => {
                visit_mut::visit_expr_mut(self, expr);
            }
            _ => {}
        }
    }
}

/// A `let` for each part of a tuple, unless a part reads a name that another binds.
fn separate_lets(statement: &Stmt) -> Option<Vec<Stmt>> {
    let Stmt::Local(syn::Local { pat: pattern @ Pat::Tuple(parts), init: Some(init), .. }) = statement else {
        return None;
    };
    let (Expr::Tuple(values), names) = (&*init.expr, names_in(pattern)) else { return None };
    let is_plain = parts.elems.iter().all(|part| matches!(part, Pat::Ident(_))) && init.diverge.is_none();
    let parts = parts.elems.iter().zip(&values.elems);
    (is_plain && !mentions(values, |name| names.contains(name)))
        .then(|| parts.map(|(part, value)| parse_quote!(let #part = #value;)).collect())
}
