//! The derivative of arithmetic, as `linearize` leaves it for both modes.

use crate::hash::HashMap;
use crate::ir::Steepness;
use crate::ir::{Op, Value};

/// One term of a derivative: that of `operand`, times its factors.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub operand: Value,
    pub factor: Option<Value>,
    /// It is applied after the first.
    pub second_factor: Option<Value>,
    pub product: Product,
    pub negated: bool,
    /// The term is there only if this condition has this value.
    pub when: Option<(Value, bool)>,
    /// How the first factor can be infinite, if a derivative of zero may not make up for that.
    pub steepness: Option<Steepness>,
    pub corner: Option<Corner>,
}

/// Which zeros win in a product. Each is the primitive of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    Scale,
    Curve,
    Chain,
}

/// A point where the slope is a convention, which will not do for a derivative that is differentiated again.
#[derive(Clone, Copy, Debug)]
pub enum Corner {
    Kink {
        is_there: Value,
        slope_beside: Value,
    },
    /// A length of zero that grows at some speed.
    Origin {
        is_there: Value,
        twice_speed: Value,
    },
}

/// The derivative of each active result of arithmetic.
pub type Terms = HashMap<Value, Vec<Term>>;

/// The arguments of `op`, and the operands of its terms, which at a corner are not among them.
pub fn sources<'a>(op: &'a Op, terms: &'a Terms) -> impl Iterator<Item = &'a Value> {
    let terms = op.results.first().and_then(|result| terms.get(result));
    op.args.iter().chain(terms.into_iter().flatten().map(|term| &term.operand))
}

impl Term {
    /// The derivative of `operand` itself.
    pub fn of(operand: Value) -> Self {
        Self {
            operand,
            factor: None,
            second_factor: None,
            product: Product::Scale,
            negated: false,
            when: None,
            steepness: None,
            corner: None,
        }
    }

    pub fn factors(&self) -> impl Iterator<Item = Value> {
        self.factor.into_iter().chain(self.second_factor)
    }
}
