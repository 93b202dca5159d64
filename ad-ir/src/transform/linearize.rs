//! Computes each active primitive's partial derivatives beside it, from the rule table.
//!
//! Both modes read the terms that this leaves. It also asks each container of unknown type where
//! an index leads, so that the shadow can follow.

use crate::analysis::{Activity, Term, Terms};
use crate::ir::*;
use crate::rules;
use std::collections::{HashMap, HashSet};
use syn::Expr;

pub fn run(function: &mut Function, activity: &Activity) -> Terms {
    let mut ones = HashSet::new();
    function.body.walk(&mut |op| {
        if matches!(&op.kind, OpKind::Const(Const::Number(digits) | Const::Real(digits)) if digits.parse() == Ok(1.0)) {
            ones.extend(&op.results);
        }
    });
    let mut terms = Terms::new();
    function.rewrite(|b, mut op| {
        if !matches!(op.kind, OpKind::Opaque(_) | OpKind::Query(_)) {
            for place in &mut op.places {
                if activity.place(&b.function, place) && !b.function.vars[place.root].shadow {
                    locate(b, place);
                }
            }
        }
        let is_active = matches!(op.kind, OpKind::Prim(_)) && activity.value(op.results[0]);
        let primal = is_active.then(|| op.clone());
        b.push(op);
        terms.extend(primal.and_then(|op| Some((op.results[0], derivative(b, &op, activity, &ones)?))));
    });
    terms
}

fn locate(b: &mut Builder, place: &mut Place) {
    for at in 0..place.path.len() {
        if let Step::Index(index, ty) = place.path[at]
            && (b.function.types.element(ty).is_none() || !b.function.types.is_int(b.function.ty(index)))
        {
            let (container, unknown) =
                (Place { root: place.root, path: place.path[..at].to_vec(), ty }, b.function.types.unknown());
            place.path[at] = Step::Located(
                index,
                b.compute(OpKind::Query(Query::Locate), &[index], &[&container], unknown),
            );
        }
    }
}

/// `None` for a conversion, whose derivative is no sum of terms.
fn derivative(b: &mut Builder, op: &Op, activity: &Activity, ones: &HashSet<Value>) -> Option<Vec<Term>> {
    let plain = |operand| Term { operand, factor: None, negated: false, is_chained: false, when: None };
    let name = match &op.kind {
        OpKind::Prim(Prim::Binary(op)) => op.name(),
        OpKind::Prim(Prim::Neg) => "neg".into(),
        OpKind::Prim(Prim::Method(name)) => name.to_string(),
        OpKind::Prim(Prim::Ascribe(_)) => return Some(vec![plain(op.args[0])]),
        OpKind::Prim(Prim::Alike) => return Some(vec![plain(op.args[1])]),
        OpKind::Prim(Prim::Sum) => "add".into(),
        OpKind::Prim(prim @ (Prim::Scale | Prim::Chain)) => {
            let term = |at: usize| Term {
                factor: Some(op.args[1 - at]),
                is_chained: at == 1 || *prim == Prim::Chain,
                ..plain(op.args[at])
            };
            return Some((0..2).map(term).filter(|term| activity.value(term.operand)).collect());
        }
        OpKind::Prim(Prim::Select) => {
            let arms =
                [(op.args[1], true), (op.args[2], false)].into_iter().filter(|&(arm, _)| activity.value(arm));
            return Some(
                arms.map(|(arm, holds)| Term { when: Some((op.args[0], holds)), ..plain(arm) }).collect(),
            );
        }
        _ => return None,
    };
    let is_reciprocal = name == "div" && ones.contains(&op.args[0]);
    let (rule, args) = if is_reciprocal {
        (rules::find("recip")?, &op.args[1..])
    } else {
        (rules::find(&name)?, &op.args[..])
    };
    let names = rule
        .operands
        .iter()
        .map(|&name| name.into())
        .zip(args.iter().copied())
        .chain([("y".into(), op.results[0])])
        .collect();
    let mut partials = Partials { ty: b.function.ty(op.results[0]), b, names };
    let active = args.iter().enumerate().filter(|&(_, &operand)| activity.value(operand));
    Some(active.filter_map(|(at, &operand)| partials.term(&rule.partial(at), plain(operand))).collect())
}

struct Partials<'a> {
    b: &'a mut Builder,
    names: HashMap<String, Value>,
    ty: Ty,
}

fn literal(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Lit(syn::ExprLit { lit: syn::Lit::Float(number), .. }) => Some(number.base10_digits()),
        Expr::Block(block) => literal(tail(&block.block)),
        _ => None,
    }
}

fn tail(block: &syn::Block) -> &Expr {
    match block.stmts.last() {
        Some(syn::Stmt::Expr(tail, None)) => tail,
        _ => unreachable!("a block in the rule table ends in an expression"),
    }
}

impl Partials<'_> {
    fn term(&mut self, partial: &Expr, term: Term) -> Option<Term> {
        match (partial, literal(partial)) {
            (_, Some("0.0")) => None,
            (_, Some("1.0")) => Some(term),
            (Expr::Unary(negation), _) => self.term(&negation.expr, Term { negated: !term.negated, ..term }),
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

    fn value(&mut self, expr: &Expr) -> Value {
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
