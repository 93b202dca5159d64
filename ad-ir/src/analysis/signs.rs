//! Finds the literals, and the floats that cannot be negative, such as the denominator of a sigmoid.

use crate::hash::{HashMap, HashSet};
use crate::ir::{Binary, Const, FloatFn, Function, Op, OpKind, Prim, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    NotNegative,
    Positive,
}

/// A NaN is allowed under any sign.
#[derive(Default)]
pub struct Signs {
    literals: HashMap<Value, f64>,
    signs: HashMap<Value, Sign>,
    even: HashSet<Value>,
}

impl Signs {
    pub fn of(function: &Function) -> Self {
        let mut found = Self::default();
        function.body.walk(&mut |op| {
            if let OpKind::Const(Const::Number(digits) | Const::Real(digits)) = &op.kind
                && let Ok(number) = digits.parse()
            {
                found.literals.insert(op.results[0], number);
            }
            if found.makes_even(op) {
                found.even.insert(op.results[0]);
            }
            if let Some(sign) = found.sign_of(op) {
                found.signs.insert(op.results[0], sign);
            }
        });
        found
    }

    pub fn literal(&self, value: Value) -> Option<f64> {
        self.literals.get(&value).copied()
    }

    pub fn is_positive(&self, value: Value) -> bool {
        self.signs.get(&value) == Some(&Sign::Positive)
    }

    pub fn is_not_negative(&self, value: Value) -> bool {
        self.signs.contains_key(&value)
    }

    /// Whether it is made of squares by sums, products and roots, as a distance is. It is then the same on
    /// opposite sides of its zero, where any function of it has the slope 0, or a kink that is given that
    /// slope.
    pub fn is_even(&self, value: Value) -> bool {
        self.even.contains(&value)
    }

    fn makes_even(&self, op: &Op) -> bool {
        match op.kind {
            OpKind::Prim(Prim::Binary(Binary::Mul)) if op.args[0] == op.args[1] => true,
            OpKind::Prim(Prim::Float(FloatFn::Powi)) if self.literal(op.args[1]) == Some(2.0) => true,
            OpKind::Prim(Prim::Binary(Binary::Add | Binary::Mul) | Prim::Float(FloatFn::Sqrt)) => {
                op.args.iter().all(|&operand| self.is_even(operand))
            }
            _ => false,
        }
    }

    fn sign_of(&self, op: &Op) -> Option<Sign> {
        let operand = |at: usize| self.signs.get(&op.args[at]).copied();
        let prim = match &op.kind {
            OpKind::Const(Const::One) => return Some(Sign::Positive),
            // A smaller one would be zero as an `f32`.
            OpKind::Const(_) => return (self.literal(op.results[0])? as f32 > 0.0).then_some(Sign::Positive),
            OpKind::Prim(prim) => prim,
            _ => return None,
        };
        match prim {
            Prim::Binary(Binary::Add) => Some(operand(0)?.max(operand(1)?)),
            Prim::Binary(Binary::Mul) if op.args[0] == op.args[1] => Some(Sign::NotNegative),
            // A product may underflow.
            Prim::Binary(Binary::Mul) => operand(0).and(operand(1)).and(Some(Sign::NotNegative)),
            Prim::Float(FloatFn::Powi) if self.literal(op.args[1]) == Some(2.0) => Some(Sign::NotNegative),
            Prim::Float(FloatFn::Exp | FloatFn::Abs) => Some(Sign::NotNegative),
            Prim::Float(FloatFn::Sqrt) => operand(0).or(Some(Sign::NotNegative)),
            Prim::Float(FloatFn::Cosh) => Some(Sign::Positive),
            Prim::Float(FloatFn::Max) => operand(0).max(operand(1)),
            _ => None,
        }
    }
}
