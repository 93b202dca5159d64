//! The partials of sums and products, which are most terms.
//!
//! `#[autodiff]` would give the same numbers, but it takes longer to compile, and leaves an addition of
//! zero in the innermost loop: `x + 0.0` is not `x` to the compiler.

use crate::ir::{Expr, Kind};
use syn::{BinOp, UnOp, parse_quote};

impl Expr {
    /// Whether it only adds, subtracts and multiplies elements and constants.
    pub(super) fn is_polynomial(&self) -> bool {
        self.terms().into_iter().all(|term| {
            matches!(
                term.kind,
                Kind::Constant(..)
                    | Kind::Read(_)
                    | Kind::Current
                    | Kind::Unary(UnOp::Neg(_), _)
                    | Kind::Binary(BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_), _)
            )
        })
    }

    /// The partial of a polynomial by one of its elements, or `None` if it has no such element.
    pub(super) fn partial(&self, by: &Self, one: &Self) -> Option<Self> {
        let negated = |partial| Self::unary(parse_quote!(-), partial);
        let times = |partial: Self, factor: &Self| {
            if partial == *one {
                factor.clone()
            } else {
                Self::binary(parse_quote!(*), partial, factor.clone())
            }
        };
        let terms = match (&self.kind, self.operands()) {
            (Kind::Unary(..), [only]) => [only.partial(by, one).map(negated), None],
            (Kind::Binary(op, _), [left, right]) => {
                let by_left = left.partial(by, one);
                let by_right = right.partial(by, one);
                match op {
                    BinOp::Add(_) => [by_left, by_right],
                    BinOp::Sub(_) => [by_left, by_right.map(negated)],
                    _ => [by_left.map(|it| times(it, right)), by_right.map(|it| times(it, left))],
                }
            }
            _ => [(self == by).then(|| one.clone()), None],
        };
        terms.into_iter().flatten().reduce(Self::plus)
    }
}
