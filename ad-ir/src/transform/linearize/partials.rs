//! Turns an expression of the rule table into operations.

use crate::analysis::Term;
use crate::ir::{Binary, Builder, Const, Prim, Ty, Value, last_name};
use crate::rules::Rule;
use std::collections::HashMap;
use syn::Expr;

pub(super) struct Partials<'a> {
    pub b: &'a mut Builder,
    names: HashMap<String, Value>,
    ty: Ty,
    is_again: bool,
}

fn literal(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Lit(syn::ExprLit { lit: syn::Lit::Float(number), .. }) => Some(number.base10_digits()),
        Expr::Block(block) if block.block.stmts.len() == 1 => literal(tail(&block.block)),
        _ => None,
    }
}

fn tail(block: &syn::Block) -> &Expr {
    match block.stmts.last() {
        Some(syn::Stmt::Expr(tail, None)) => tail,
        _ => unreachable!("a block in the rule table ends in an expression"),
    }
}

impl<'a> Partials<'a> {
    /// Those of `rule` at `operands`, where it gives `y`.
    pub fn at(b: &'a mut Builder, rule: &Rule, operands: &[Value], y: Value, is_again: bool) -> Self {
        let names = rule.operands.iter().chain(&["y"]).map(|&name| name.into());
        let names = names.zip(operands.iter().copied().chain([y])).collect();
        Self { ty: b.function.ty(y), b, names, is_again }
    }

    /// `term` with the factors that `partial` comes to, unless that is zero.
    pub fn term(&mut self, partial: &Expr, term: Term) -> Option<Term> {
        match (partial, literal(partial)) {
            (_, Some("0.0")) => None,
            (_, Some("1.0")) => Some(term),
            (Expr::Unary(negation), _) => self.term(&negation.expr, Term { negated: !term.negated, ..term }),
            (Expr::Call(steps), _) if steps.args.len() == 2 => {
                let factor = Some(self.value(&steps.args[0]));
                Some(Term { factor, second_factor: Some(self.value(&steps.args[1])), ..term })
            }
            (Expr::If(choice), _) if let Some((_, otherwise)) = &choice.else_branch => {
                let (partial, holds) = match (literal(tail(&choice.then_branch)), literal(otherwise)) {
                    (Some("0.0"), _) => (&**otherwise, false),
                    (_, Some("0.0")) => (tail(&choice.then_branch), true),
                    _ => return Some(Term { factor: Some(self.value(partial)), ..term }),
                };
                let when = Some((self.value(&choice.cond), holds));
                self.term(partial, Term { when, ..term })
            }
            _ => Some(Term { factor: Some(self.value(partial)), ..term }),
        }
    }

    fn block(&mut self, block: &syn::Block) -> Value {
        for statement in &block.stmts {
            if let syn::Stmt::Local(syn::Local { pat: syn::Pat::Ident(name), init: Some(init), .. }) =
                statement
            {
                let value = self.value(&init.expr);
                self.names.insert(name.ident.to_string(), value);
            }
        }
        self.value(tail(block))
    }

    pub fn value(&mut self, expr: &Expr) -> Value {
        let (prim, args) = match expr {
            _ if let Some(digits) = literal(expr) => {
                return self.b.constant(Const::Real(digits.into()), self.ty);
            }
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(number), .. }) => {
                return self.b.constant(
                    Const::Number(number.base10_digits().into()),
                    self.b.function.ty(self.names["n"]),
                );
            }
            Expr::Path(path) if path.path.is_ident("AGAIN") => return self.b.bool(self.is_again),
            Expr::Path(path) => return self.names[&last_name(&path.path)],
            Expr::Paren(inner) => return self.value(&inner.expr),
            Expr::Block(block) => return self.block(&block.block),
            Expr::Call(real) => {
                let count = self.value(&real.args[0]);
                return self.b.prim(Prim::Real, &[count], self.ty);
            }
            Expr::If(choice) if let Some((_, otherwise)) = &choice.else_branch => {
                let (condition, then, otherwise) =
                    (self.value(&choice.cond), self.block(&choice.then_branch), self.value(otherwise));
                return self.b.select(condition, then, otherwise);
            }
            Expr::Unary(negation) => (Prim::Neg, vec![self.value(&negation.expr)]),
            Expr::Binary(binary) if let Some((op, _)) = Binary::of(&binary.op) => {
                (Prim::Binary(op), vec![self.value(&binary.left), self.value(&binary.right)])
            }
            Expr::MethodCall(call) => {
                let args =
                    [&*call.receiver].into_iter().chain(&call.args).map(|arg| self.value(arg)).collect();
                (Prim::Method(call.method.to_string().into()), args)
            }
            _ => unreachable!("the rule table has only the forms above"),
        };
        let ty = if matches!(prim, Prim::Binary(op) if op.is_comparison()) {
            Ty::BOOL
        } else {
            self.b.function.ty(args[0])
        };
        self.b.prim(prim, &args, ty)
    }
}
