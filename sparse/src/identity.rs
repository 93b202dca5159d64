//! Reductions that ask whether their result has an entry yet.
//!
//! `c[ij] = match c.get(ij) { Some(old) => old.min(t), None => t }` is how a semiring is written into a
//! sparse tensor. It is the plain reduction `c[ij] = c[ij].min(t)`, with entries that start at infinity.

use crate::ir::{Expr, Kind, Nest, Statement, Ty};
use crate::normalize::{classify, folded_term, summand};
use syn::{BinOp, UnOp, parse_quote};

/// Puts an identity in the place of that question, in the first statement that writes an empty tensor.
pub fn find(nest: &Nest, statements: &mut [Statement]) {
    for at in 0..statements.len() {
        let earlier = &statements[..at];
        let statement = &statements[at];
        let target = statement.target.operand;
        let is_there = Expr::stored(statement.target.clone());
        let is_empty = nest[target].fill.is_some() && earlier.iter().all(|it| it.target.operand != target);
        if !is_empty || nest.is_injective(statement) || !statement.value.terms().contains(&&is_there) {
            continue;
        }
        if let Some(plain) = without_question(nest, statement, &is_there) {
            statements[at] = plain;
        }
    }
}

fn without_question(nest: &Nest, statement: &Statement, is_there: &Expr) -> Option<Statement> {
    let [mut first, later] = [false, true].map(|holds| statement.value.assuming(is_there, holds));
    let mut plain = Statement { value: later.clone(), ..statement.clone() };
    // In `if t < c.get(ij).unwrap_or(limit) { c[ij] = t }`, only a term below the limit makes an entry.
    if let (Kind::If(_), [test, then, Expr { kind: Kind::Current, .. }]) = (&first.kind, first.operands())
        && let Some(limit) = test.operands().iter().find(|side| matches!(side.kind, Kind::Constant(..)))
        && folded_term(&later) == Some(then)
        && later.operands()[0].with(&Kind::Current, limit) == *test
    {
        plain.guards.push(test.clone());
        first = then.clone();
    }
    let start = identity(&first, &later)?;
    // A step that is skipped would leave an entry absent, and not at its start.
    let mut classified = plain.clone();
    classify(&mut classified);
    let skips_none = nest.support(&classified) == nest.reach(&classified);
    (start.is_zero() || skips_none).then_some(Statement { fill: Some(start), ..plain })
}

/// What makes the update `later` give `first`.
fn identity(first: &Expr, later: &Expr) -> Option<Expr> {
    let mut constants = first.terms().into_iter().filter(|term| matches!(term.kind, Kind::Constant(..)));
    if let Some(written) = constants.find(|start| later.with(&Kind::Current, start) == *first) {
        return Some(written.clone());
    }
    if summand(later).as_ref() == Some(first) {
        return Some(Expr::zero(&first.ty));
    }
    let is_minimum = match (&later.kind, later.operands()) {
        _ if folded_term(later) != Some(first) || !first.ty.is_float() => return None,
        (Kind::Method(name, _), _) => name == "min",
        (Kind::If(_), [test, then, _]) => {
            matches!(test.kind, Kind::Binary(BinOp::Lt(_) | BinOp::Le(_), _)) == (test.operands()[0] == *then)
        }
        _ => return None,
    };
    let infinity = infinity(&first.ty);
    let (written, value) =
        if is_minimum { (infinity, f64::INFINITY) } else { (parse_quote!(-#infinity), f64::NEG_INFINITY) };
    Some(Expr { kind: Kind::Constant(Box::new(written), value), ty: first.ty.clone() })
}

fn infinity(ty: &Ty) -> syn::Expr {
    if ty.0 == "f32" || ty.0 == "f64" { parse_quote!(#ty::INFINITY) } else { parse_quote!(#ty::infinity()) }
}

impl Expr {
    /// Itself where `test` has this outcome, without the branches that are then decided.
    fn assuming(&self, test: &Self, holds: bool) -> Self {
        let truth = |holds: bool| Self::constant(parse_quote!(#holds), f64::from(holds), "bool");
        self.replaced(&|part| {
            let operands: Vec<_> = part.operands().iter().map(|it| it.assuming(test, holds)).collect();
            let known =
                operands.first().and_then(|first| [false, true].into_iter().find(|&it| *first == truth(it)));
            match (&part.kind, known, &operands[..]) {
                _ if part == test => Some(truth(holds)),
                (Kind::Unary(UnOp::Not(_), _), Some(known), _) => Some(truth(!known)),
                (Kind::If(_), Some(true), [_, taken, _])
                | (Kind::If(_), Some(false), [_, _, taken])
                | (Kind::Binary(BinOp::And(_), _), Some(true), [_, taken])
                | (Kind::Binary(BinOp::And(_), _), Some(false), [taken, _])
                | (Kind::Binary(BinOp::Or(_), _), Some(true), [taken, _])
                | (Kind::Binary(BinOp::Or(_), _), Some(false), [_, taken]) => Some(taken.clone()),
                (
                    Kind::If(_),
                    None,
                    [Self { kind: Kind::Unary(UnOp::Not(_), opposite), .. }, then, otherwise],
                ) => Some(Self::choice((**opposite).clone(), otherwise.clone(), then.clone())),
                _ => None,
            }
        })
    }
}
