//! Turns a formula of the table of partials into operations.

use crate::analysis::Term;
use crate::ir::{Builder, Const, Kind, Prim, Ty, Value};
use pullback_rules::formula::Formula;

pub(super) struct Partials<'a> {
    pub b: &'a mut Builder,
    /// The value of each [`Formula::Variable`].
    variables: Vec<Value>,
    ty: Ty,
    is_again: bool,
}

impl<'a> Partials<'a> {
    /// Those of a function at `operands`, where it gives `y`.
    pub fn at(b: &'a mut Builder, operands: &[Value], y: Value, is_again: bool) -> Self {
        Self { ty: b.function.ty(y), b, variables: [operands, &[y]].concat(), is_again }
    }

    /// `term` with the factors that `partial` comes to, unless that is zero.
    pub fn term(&mut self, partial: &Formula, term: Term) -> Option<Term> {
        match partial {
            _ if partial.is_zero() => None,
            _ if partial.number() == Some(1.0) => Some(term),
            Formula::Neg(negated) => self.term(negated, Term { negated: !term.negated, ..term }),
            Formula::Steps(factors) => {
                let factor = Some(self.value(&factors[0]));
                Some(Term { factor, second_factor: Some(self.value(&factors[1])), ..term })
            }
            Formula::If(parts) if parts[1].is_zero() || parts[2].is_zero() => {
                let [condition, then, otherwise] = &**parts;
                let holds = !then.is_zero();
                let when = Some((self.value(condition), holds));
                self.term(if holds { then } else { otherwise }, Term { when, ..term })
            }
            _ => Some(Term { factor: Some(self.value(partial)), ..term }),
        }
    }

    pub fn value(&mut self, formula: &Formula) -> Value {
        match formula {
            // As the user's own literal, so that `1.0 / y` is one value in the function and in its partial.
            Formula::Float(digits)
                if [Kind::F32, Kind::F64].contains(self.b.function.types.kind(self.ty)) =>
            {
                self.b.constant(Const::Number((**digits).into()), self.ty)
            }
            Formula::Float(digits) => self.b.constant(Const::Real((**digits).into()), self.ty),
            Formula::Integer(digits) => {
                self.b.constant(Const::Number((**digits).into()), self.integer_type())
            }
            Formula::Variable(number) => self.variables[*number],
            Formula::Again => self.b.bool(self.is_again),
            Formula::Real(integer) => {
                let integer = self.value(integer);
                self.b.prim(Prim::Real, &[integer], self.ty)
            }
            Formula::Steps(_) => unreachable!("only a whole partial is taken in steps"),
            Formula::Neg(negated) => self.apply(Prim::Neg, std::slice::from_ref(negated)),
            Formula::Binary(operator, operands) => self.apply(Prim::Binary(*operator), &**operands),
            Formula::FloatFn(function, operands) => self.apply(Prim::Float(*function), operands),
            Formula::IntFn(function, operands) => self.apply(Prim::Int(*function), operands),
            Formula::If(parts) => {
                let [condition, then, otherwise] = parts.each_ref().map(|part| self.value(part));
                self.b.select(condition, then, otherwise)
            }
            Formula::Let(parts) => {
                let bound = self.value(&parts[0]);
                self.variables.push(bound);
                let value = self.value(&parts[1]);
                self.variables.pop();
                value
            }
        }
    }

    fn apply(&mut self, prim: Prim, operands: &[Formula]) -> Value {
        let args: Vec<_> = operands.iter().map(|operand| self.value(operand)).collect();
        let is_comparison = matches!(prim, Prim::Binary(operator) if operator.is_comparison());
        let ty = if is_comparison { Ty::BOOL } else { self.b.function.ty(args[0]) };
        self.b.prim(prim, &args, ty)
    }

    fn integer_type(&self) -> Ty {
        let function = &self.b.function;
        let mut types = self.variables.iter().map(|&variable| function.ty(variable));
        types
            .find(|&ty| function.types.is_int(ty))
            .expect("only a row with an integer operand has an integer")
    }
}
