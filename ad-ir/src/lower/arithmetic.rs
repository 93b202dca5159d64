//! Operators and casts.
//!
//! An operator on a type that is not known becomes a call, which `transform::elaborate` turns into
//! arithmetic if the types turn out to be numbers.

use super::guess::Projection;
use super::val::{UNIT, Val};
use super::{Flow, Lowerer, constant};
use crate::ir::{Binary, Const, Kind, Mutability, OpKind, Operator, Prim, Ty, TypeName, Value};
use crate::syntax::{NodeId, bare, mentions, plain};
use syn::spanned::Spanned;
use syn::{Expr, parse_quote};

/// Whether `target` is a number bound without `mut`. Assigning to it is rustc's error to report.
pub(super) fn is_immutable(target: &Expr, val: &Val) -> bool {
    matches!((plain(target), val), (Expr::Path(_), Val::Ssa(_)))
}

impl Lowerer<'_> {
    /// The number that `val` is or refers to, if it is known to be one.
    pub(super) fn known_scalar(&mut self, val: &Val) -> Flow<Option<Value>> {
        if let Val::Ssa(value) = val
            && !matches!(self.kind_of(val), Kind::Ref(_))
        {
            return Ok(self.is_scalar(self.ty(*value)).then_some(*value));
        }
        let mut behind = self.type_of(val);
        while let Some(Kind::Ref(target)) = behind.map(|ty| self.kind(ty)) {
            behind = Some(target);
        }
        if behind.is_some_and(|ty| !self.is_scalar(ty)) {
            return Ok(None);
        }
        let (target, _) = self.referent(val.clone())?;
        let is_scalar = self.type_of(&target).is_some_and(|ty| self.is_scalar(ty));
        is_scalar.then(|| self.materialize(target)).transpose()
    }

    /// `val` as a `ty`, which is a primitive, through any references.
    pub(super) fn scalar(&mut self, val: Val, ty: Ty) -> Flow<Value> {
        let value = match self.known_scalar(&val)? {
            Some(value) => value,
            None => {
                let (target, _) = self.referent(val)?;
                self.materialize(target)?
            }
        };
        let found = self.ty(value);
        if self.kind(found) == Kind::Owned || self.is_scalar(found) {
            self.types().unify(ty, found);
            return Ok(value);
        }
        Ok(self.b.prim(Prim::Coerce, &[value], ty))
    }

    pub(super) fn condition(&mut self, expr: &Expr) -> Flow<Val> {
        match self.value(expr)? {
            flag @ Val::Flag(_) => Ok(flag),
            val => self.scalar(val, Ty::BOOL).map(Val::Ssa),
        }
    }

    pub(super) fn binary(&mut self, binary: &syn::ExprBinary, node: Option<NodeId>) -> Flow<Val> {
        let span = binary.op.span();
        let Some((op, assigns)) = Binary::of(&binary.op) else {
            let decisive = matches!(binary.op, syn::BinOp::Or(_));
            let left = self.condition(&binary.left)?;
            return self.branch(left, &mut |this, holds| {
                if holds == decisive { Ok(Val::Flag(holds)) } else { this.condition(&binary.right) }
            });
        };
        if assigns {
            let right = self.value(&binary.right)?;
            let target = self.expr(&binary.left, None)?;
            self.at(span);
            if is_immutable(&binary.left, &target) {
                return Ok(UNIT);
            }
            if op.is_arithmetic() && self.may_inline() {
                let operands = [self.for_writing(target.clone()).borrowed(Mutability::Unique), right.clone()];
                if let Some(done) = self.inline_operator(node, Operator::Assign(op), &operands)? {
                    return Ok(done);
                }
            }
            return self.compound_assign(op, target, right);
        }
        // A comparison borrows its operands, but a number has to be read before the right side runs.
        let operand = |this: &mut Self, expr| {
            let val = if op.is_comparison() { this.expr(expr, None)? } else { this.value(expr)? };
            Ok(this.known_scalar(&val)?.map_or(val, Val::Ssa))
        };
        let left = operand(self, &binary.left)?;
        let right = operand(self, &binary.right)?;
        self.at(span);
        if op.is_arithmetic()
            && let Some(val) =
                self.inline_operator(node, Operator::Binary(op), &[left.clone(), right.clone()])?
        {
            return Ok(val);
        }
        self.operate(op, left, right)
    }

    pub(super) fn operate(&mut self, op: Binary, left: Val, right: Val) -> Flow<Val> {
        // A comparison only reads through a `&mut`.
        let [left, right] = [left, right].map(|operand| match operand {
            Val::Ref(target, _) if op.is_comparison() => Val::Ref(target, Mutability::Shared),
            other => other,
        });
        let known = (self.known_scalar(&left)?, self.known_scalar(&right)?);
        let is_shift = matches!(op, Binary::Shl | Binary::Shr);
        let (a, b) = match known {
            (Some(a), Some(b))
                if !self.b.function.are_mixed(self.ty(a), self.ty(b)) || !op.is_arithmetic() =>
            {
                (a, b)
            }
            (Some(a), None) if op.is_comparison() => (a, self.scalar(right, self.ty(a))?),
            (None, Some(b)) if op.is_comparison() => (self.scalar(left, self.ty(b))?, b),
            (a, b) => {
                let left = a.map_or(left, Val::Ssa);
                let right = b.map_or(right, Val::Ssa);
                if op.is_arithmetic() {
                    return self.operator_call(Operator::Binary(op), vec![left, right]);
                }
                if !op.is_comparison() {
                    return self.bitwise(op, left, right);
                }
                let symbol: proc_macro2::TokenStream = op.symbol().parse().unwrap_or_default();
                let left = self.pin("left", left, false)?;
                let right = self.pin("right", right, false)?;
                let given =
                    [("a", left.borrowed(Mutability::Shared)), ("b", right.borrowed(Mutability::Shared))];
                return self.native(parse_quote!(*a #symbol *b), &given, Ty::BOOL).map(Val::Ssa);
            }
        };
        let ty = self.ty(a);
        let other = self.ty(b);
        if !is_shift {
            self.types().unify(ty, other);
        }
        let result = self.b.prim(Prim::Binary(op), &[a, b], if op.is_comparison() { Ty::BOOL } else { ty });
        self.b.last().traps = self.types().is_int(ty) && (op.is_arithmetic() || is_shift);
        Ok(Val::Ssa(result))
    }

    /// `&`, `|`, `^` or a shift, on a type that is not known.
    fn bitwise(&mut self, op: Binary, left: Val, right: Val) -> Flow<Val> {
        let symbol: proc_macro2::TokenStream = op.symbol().parse().unwrap_or_default();
        let mut result: Expr = parse_quote!(a #symbol b);
        if self.is_tainted(&left) || self.is_tainted(&right) {
            let runtime = self.source.runtime;
            result = parse_quote!(#runtime::discrete(#result));
        }
        let ty = self.types().add(Kind::Owned);
        self.native(result, &[("a", left), ("b", right)], ty).map(Val::Ssa)
    }

    /// `target op= right`.
    pub(super) fn compound_assign(&mut self, op: Binary, target: Val, right: Val) -> Flow<Val> {
        let right = self.pin("term", right, false)?;
        let target = self.resolve(target)?;
        let target = self.for_writing(target);
        self.on_each(target, &mut |this, target| this.update(op, target, right.clone()).map(|()| UNIT))
    }

    pub(super) fn negate(&mut self, operand: Val) -> Flow<Val> {
        match self.known_scalar(&operand)? {
            Some(value) => Ok(Val::Ssa(self.b.prim(Prim::Neg, &[value], self.ty(value)))),
            None => self.operator_call(Operator::Neg, vec![operand]),
        }
    }

    /// The same for one place.
    fn update(&mut self, op: Binary, target: Val, right: Val) -> Flow<()> {
        if let Val::View(view) = &target {
            return self
                .through_copy(view, |this, copy| this.update(op, copy, right).map(|()| UNIT))
                .map(drop);
        }
        let is_scalar = self.type_of(&target).is_some_and(|ty| self.is_scalar(ty));
        let may_differ = self.b.function.mixes_operands && self.is_tainted(&right);
        if (!is_scalar || may_differ) && op.is_arithmetic() {
            let operands = vec![target.borrowed(Mutability::Unique), right];
            return self.operator_call(Operator::Assign(op), operands).map(drop);
        }
        let right = match self.type_of(&target).filter(|_| op.is_arithmetic()) {
            Some(ty) => Val::Ssa(self.scalar(right, ty)?),
            None => right,
        };
        let old = self.read(target.clone())?;
        let new = self.operate(op, old, right)?;
        self.assign(target, new)
    }

    pub(super) fn unary(&mut self, unary: &syn::ExprUnary) -> Flow<Val> {
        let operand = self.expr(&unary.expr, None)?;
        self.at(unary.op.span());
        let prim = match (&unary.op, &operand) {
            (syn::UnOp::Deref(_), _) => {
                if let Some((target, _)) = self.behind_deref((&operand, None))? {
                    return Ok(target);
                }
                self.guess_read(&operand, Projection::Deref, &unary.attrs);
                return self.dereference(operand);
            }
            (syn::UnOp::Not(_), Val::Flag(holds)) => return Ok(Val::Flag(!holds)),
            (syn::UnOp::Not(_), _) => Prim::Not,
            _ => Prim::Neg,
        };
        let Some(value) = self.known_scalar(&operand)? else {
            if prim == Prim::Neg {
                let operands = std::slice::from_ref(&operand);
                if let Some(val) = self.inline_operator(NodeId::of(&unary.attrs), Operator::Neg, operands)? {
                    return Ok(val);
                }
                return self.operator_call(Operator::Neg, vec![operand]);
            }
            let runtime = self.source.runtime;
            let ty = self.types().add(Kind::Owned);
            let expr = if self.is_tainted(&operand) {
                parse_quote!(#runtime::discrete(!a))
            } else {
                parse_quote!(!a)
            };
            let operand = self.read(operand)?;
            return self.native(expr, &[("a", operand)], ty).map(Val::Ssa);
        };
        // `-128_i8` is one literal, whose digits alone are out of range.
        if let (Prim::Neg, Expr::Lit(_)) = (&prim, &*unary.expr)
            && let OpKind::Const(Const::Number(digits)) = &mut self.b.last().kind
        {
            *digits = format!("-{digits}").into();
            return Ok(Val::Ssa(value));
        }
        Ok(Val::Ssa(self.b.prim(prim, &[value], self.ty(value))))
    }

    pub(super) fn cast(&mut self, cast: &syn::ExprCast) -> Flow<Val> {
        let whole = Expr::Cast(cast.clone());
        let is_numeric = matches!(bare(&cast.ty), syn::Type::Path(_));
        // The cast gives a bare literal its type.
        let is_literal = !mentions(&cast.expr, |_| true);
        if (is_literal || !is_numeric) && self.is_constant(&whole) {
            return self.opaque(&whole, None, constant::Licence::Anything).map(Val::Ssa);
        }
        let operand = self.value(&cast.expr)?;
        self.at(cast.as_token.span);
        // Whatever takes it makes the coercion again.
        let is_pointer = matches!(plain(&cast.expr), Expr::Call(call) if crate::syntax::makes_pointer(call));
        if (is_pointer || operand.is_callable()) && matches!(bare(&cast.ty), syn::Type::Infer(_)) {
            return Ok(operand);
        }
        if !is_numeric {
            return self
                .refuse("only a cast to a number can be differentiated; state other types with a `let`");
        }
        let operand = self.materialize(operand)?;
        let ty = self.infer().written(&cast.ty);
        Ok(Val::Ssa(self.b.prim(Prim::Cast(TypeName::written(&cast.ty)), &[operand], ty)))
    }
}
