//! Identities of pure operations. None changes a bit of a primal float.

use crate::ir::{Binary, Const, FloatFn, Function, IntFn, Op, OpKind, Prim, Table, Ty, Value};
use proc_macro2::TokenStream;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{LitInt, Token};

pub enum Folded {
    Value(Value),
    Const(Const),
    Prim(Prim, Vec<Value>),
}

/// How the values seen so far were made, where that was by a constant or a primitive.
#[derive(Default)]
pub struct Known {
    constants: Table<Value, Const>,
    prims: Table<Value, (Prim, Vec<Value>)>,
    /// The conditions of the `if`s around here.
    pub assumed: Vec<(Value, bool)>,
}

impl Known {
    /// Notes how the result of `op` was made.
    pub fn learn(&mut self, op: &Op) {
        match &op.kind {
            OpKind::Const(constant) => self.constants.insert(op.results[0], constant.clone()),
            OpKind::Prim(prim) => self.prims.insert(op.results[0], (prim.clone(), op.args.clone())),
            _ => {}
        }
    }

    pub fn constant(&self, value: Value) -> Option<&Const> {
        self.constants.get(value)
    }

    pub fn truth(&self, value: Value) -> Option<bool> {
        match (self.constants.get(value), self.prims.get(value)) {
            (Some(Const::Bool(holds)), _) => Some(*holds),
            _ if let Some(&(_, holds)) = self.assumed.iter().find(|(condition, _)| *condition == value) => {
                Some(holds)
            }
            (_, Some((Prim::Not, args))) => self.truth(args[0]).map(|holds| !holds),
            _ => None,
        }
    }

    pub fn is(&self, value: Value, constant: &Const) -> bool {
        self.constants.get(value) == Some(constant)
    }

    /// Whether it is a zero of either sign.
    fn is_signed_zero(&self, value: Value) -> bool {
        let size = if let Some((Prim::Neg, inner)) = self.prims.get(value) { inner[0] } else { value };
        self.number(size) == Some(0.0)
    }

    /// Whether it is a finite constant, or a choice between two.
    fn is_finite(&self, value: Value) -> bool {
        let is_finite = |&value: &Value| self.constant(value).is_some_and(Const::is_finite);
        match self.prims.get(value) {
            Some((Prim::Select, args)) => args[1..].iter().all(is_finite),
            _ => is_finite(&value),
        }
    }

    pub fn number<N: std::str::FromStr>(&self, value: Value) -> Option<N> {
        match self.constants.get(value)? {
            Const::Number(digits) | Const::Real(digits) => digits.parse().ok(),
            Const::One => "1".parse().ok(),
            _ => None,
        }
    }

    /// Whether the constant integer `value` matches `pattern`, if that is a list of literals.
    pub fn matches(&self, value: Value, pattern: &TokenStream) -> Option<bool> {
        let number = self.number::<u64>(value)?;
        let literals =
            Punctuated::<LitInt, Token![|]>::parse_separated_nonempty.parse2(pattern.clone()).ok()?;
        let listed: Vec<u64> = literals.iter().map(|it| it.base10_parse().ok()).collect::<Option<_>>()?;
        Some(listed.contains(&number))
    }

    pub fn fold(&self, function: &Function, prim: &Prim, args: &[Value], result: Ty) -> Option<Folded> {
        use Binary::{Add, And, Div, Eq, Ge, Gt, Le, Lt, Mul, Ne, Or, Rem, Sub, Xor};
        use Folded::Value as Same;
        let types = &function.types;
        let integer = |value: Value| self.number::<i128>(value).filter(|_| types.is_int(function.ty(value)));
        let is_usize = |value: Value| types.is_usize(function.ty(value));
        // It is asked only of derivatives, which may be the literals that seed a nested one.
        let is_zero =
            |value| self.is(value, &Const::Zero) || *prim != Prim::Neg && self.is_signed_zero(value);
        let count = |n: i128| {
            (0..=i128::from(i8::MAX)).contains(&n).then(|| Folded::Const(Const::Number(n.to_string().into())))
        };
        let truth = |holds| Folded::Const(Const::Bool(holds));
        Some(match (prim, args) {
            (Prim::Coerce, &[a])
                if function.is_scalar(a) && types.class(function.ty(a)) == types.class(result) =>
            {
                Same(a)
            }
            (Prim::Not, &[a]) => match self.prims.get(a) {
                Some((Prim::Not, inner)) => Same(inner[0]),
                _ => truth(!self.truth(a)?),
            },
            (Prim::Select, &[_, a, b]) if a == b || self.is(b, &Const::Undefined) => Same(a),
            (Prim::Select, &[_, a, b]) if self.is(a, &Const::Undefined) => Same(b),
            (Prim::Select, &[condition, a, b]) => match (self.truth(condition), self.truth(a), self.truth(b))
            {
                (Some(holds), ..) => Same(if holds { a } else { b }),
                (_, Some(true), Some(false)) => Same(condition),
                (_, Some(false), Some(true)) => Folded::Prim(Prim::Not, vec![condition]),
                _ => return None,
            },
            (Prim::Binary(And), &[a, b]) if types.is_int(result) => count(integer(a)? & integer(b)?)?,
            (Prim::Binary(Or), &[a, b]) if types.is_int(result) => count(integer(a)? | integer(b)?)?,
            (Prim::Binary(op @ (And | Or)), &[a, b]) => {
                let (known, other) =
                    self.truth(a).map(|known| (known, b)).or_else(|| Some((self.truth(b)?, a)))?;
                if known == (*op == Or) { truth(known) } else { Same(other) }
            }
            (Prim::Sum, &[a, b]) if is_zero(a) || is_zero(b) => Same(if is_zero(a) { b } else { a }),
            (
                Prim::Neg | Prim::Scale | Prim::Chain | Prim::Curve | Prim::Size | Prim::Report(_),
                &[a, ..],
            ) if is_zero(a) => Folded::Const(Const::Zero),
            (Prim::Size, &[a]) if matches!(self.prims.get(a), Some((Prim::Size, _))) => Same(a),
            (Prim::Common(_), &[a]) if is_zero(a) => Same(a),
            (Prim::Vanished, &[_, witness]) if is_zero(witness) => Same(witness),
            (Prim::Doubt(_), &[a, witness, _]) if is_zero(witness) || self.number(a) == Some(1.0) => Same(a),
            (Prim::Neg, &[a])
                if let Some((Prim::Neg, inner)) = self.prims.get(a)
                    && types.is_float(result) =>
            {
                Same(inner[0])
            }
            (Prim::Chain, &[_, b]) if is_zero(b) => Folded::Const(Const::Zero),
            (Prim::Chain, &[_, b]) if self.number(b).is_some_and(|factor: f32| factor.is_normal()) => {
                Folded::Prim(Prim::Scale, args.to_vec())
            }
            (Prim::Scale, &[a, b]) if self.number(b) == Some(1.0) => Same(a),
            (Prim::Scale | Prim::Chain | Prim::Curve, &[a, b]) if self.number(a) == Some(1.0) => Same(b),
            (Prim::Scale | Prim::Curve, &[a, _]) if function.units.contains(&a) => {
                Folded::Prim(Prim::Binary(Mul), args.to_vec())
            }
            // A finite factor needs no guard.
            (Prim::Scale, &[_, b]) if self.is_finite(b) => Folded::Prim(Prim::Binary(Mul), args.to_vec()),
            (Prim::Steps, &[start, end]) if integer(start) == Some(0) && is_usize(end) => Same(end),
            (Prim::Forward, &[start, _]) if is_usize(start) => {
                Folded::Prim(Prim::Wrapping(Add), args.to_vec())
            }
            (Prim::Int(IntFn::Min | IntFn::Max), &[a, b]) if a == b => Same(a),
            (Prim::Int(IntFn::Min), &[a, b]) => count(integer(a)?.min(integer(b)?))?,
            (Prim::Int(IntFn::Max), &[a, b]) => count(integer(a)?.max(integer(b)?))?,
            (Prim::Int(IntFn::SaturatingSub), &[a, b]) => count(integer(a)? - integer(b)?)?,
            (Prim::Float(FloatFn::Powi), &[a, b]) if integer(b) == Some(1) => Same(a),
            (Prim::Binary(op) | Prim::Wrapping(op), &[a, b]) if types.is_int(function.ty(a)) => {
                match (op, integer(a), integer(b)) {
                    (Add | Sub, _, Some(0)) | (Mul | Div, _, Some(1)) => Same(a),
                    (Add, Some(0), _) | (Mul, Some(1), _) => Same(b),
                    (Add, Some(x), Some(y)) => count(x + y)?,
                    (Mul, Some(x), Some(y)) => count(x.checked_mul(y)?)?,
                    (Sub, Some(x), Some(y)) => count(x - y)?,
                    (Div, Some(x), Some(y)) => count(x.checked_div(y)?)?,
                    (Rem, Some(x), Some(y)) => count(x.checked_rem(y)?)?,
                    (Xor, Some(x), Some(y)) => count(x ^ y)?,
                    (Sub, ..)
                        if let Some((Prim::Binary(Add) | Prim::Wrapping(Add), terms)) = self.prims.get(a) =>
                    {
                        Same(terms[1 - terms.iter().position(|&term| term == b)?])
                    }
                    (Eq | Ne, Some(x), Some(y)) => truth((x == y) == (*op == Eq)),
                    (Lt | Ge, Some(x), Some(y)) => truth((x < y) == (*op == Lt)),
                    (Gt | Le, Some(x), Some(y)) => truth((x > y) == (*op == Gt)),
                    _ => return None,
                }
            }
            _ => return None,
        })
    }
}
