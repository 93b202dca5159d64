//! What vector loops, packs and the loops with a routine of their own have in common.

use super::Usage;
use crate::analysis::{Polynomials, Reason, exact_values, may_overlap};
use crate::hash::{HashMap, HashSet};
use crate::ir::{FloatFn, Function, Op, OpKind, Place, Prim, Region, TapeOp, Ty, Value, Var};
use std::cell::OnceCell;
use std::collections::BTreeSet;

/// What is known of a whole function.
pub struct Facts<'a> {
    pub function: &'a Function,
    pub usage: &'a Usage,
    pub polynomials: Polynomials,
    /// The lengths of the ranges that do not start at a constant.
    pub ranges_from_variables: HashSet<Value>,
    exact: OnceCell<HashSet<Value>>,
}

impl<'a> Facts<'a> {
    pub fn of(function: &'a Function, usage: &'a Usage) -> Self {
        let mut ranges_from_variables = HashSet::default();
        function.body.walk(&mut |op| {
            if matches!(op.kind, OpKind::Prim(Prim::Steps)) && !usage.constants.contains_key(&op.args[0]) {
                ranges_from_variables.insert(op.results[0]);
            }
        });
        let polynomials = Polynomials::of(function);
        Self { function, usage, polynomials, ranges_from_variables, exact: OnceCell::new() }
    }

    /// Whether `value` has to keep its bits.
    pub fn is_exact(&self, value: Value) -> bool {
        self.exact.get_or_init(|| exact_values(self.function)).contains(&value)
    }

    pub fn may_overlap(&self, a: &Place, b: &Place) -> bool {
        may_overlap(self.function, [a, b], &|value| self.polynomials.number(value))
    }

    /// The type of `value`, or of what it is the derivative of.
    fn float_of(&self, value: Value) -> Ty {
        let ty = self.function.ty(value);
        self.function.types.slope_of(ty).unwrap_or(ty)
    }

    /// The float that `body` mostly works on, which its lanes are to hold.
    pub fn element_of(&self, body: &Region) -> Ty {
        let mut counts = vec![(Ty::F64, 0)];
        body.walk(&mut |op| {
            let floats = op.args.iter().chain(&op.results).map(|&value| self.float_of(value));
            for float in floats.filter(|&float| self.function.types.is_named_float(float)) {
                match counts.iter_mut().find(|(known, _)| self.is_element(*known, float)) {
                    Some((_, count)) => *count += 1,
                    None => counts.push((float, 1)),
                }
            }
        });
        counts.into_iter().rev().max_by_key(|&(_, count)| count).map_or(Ty::F64, |(float, _)| float)
    }

    pub fn is_element(&self, element: Ty, ty: Ty) -> bool {
        self.function.types.kind(ty) == self.function.types.kind(element)
    }

    /// Whether `value` is an `element`, or the derivative of one.
    pub fn fits_a_lane(&self, element: Ty, value: Value) -> bool {
        self.is_element(element, self.float_of(value))
    }

    /// Whether `op` raises a float to a power that is written out.
    pub fn is_fixed_power(&self, op: &Op) -> bool {
        matches!(op.kind, OpKind::Prim(Prim::Float(FloatFn::Powi)))
            && self.polynomials.number(op.args[1]).is_some()
    }
}

/// How a value that differs between lanes is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneForm {
    /// An index that grows by the same step from each lane to the next.
    Ramp,
    /// A vector of floats.
    Floats,
    /// A mask.
    Flags,
    /// An array.
    Each,
    /// A carried sum on its way through the body.
    Summing,
}

/// The values that differ between lanes. Any other is the same in all, and is computed once.
#[derive(Default)]
pub struct LaneForms(HashMap<Value, LaneForm>);

impl LaneForms {
    pub fn of(&self, value: Value) -> Option<LaneForm> {
        self.0.get(&value).copied()
    }

    pub fn varies(&self, value: Value) -> bool {
        self.0.contains_key(&value)
    }

    /// Whether any of its operands varies.
    pub fn reach(&self, op: &Op) -> bool {
        op.operands().any(|operand| self.varies(operand))
    }

    pub(super) fn set(&mut self, value: Value, form: Option<LaneForm>) {
        match form {
            Some(form) => self.0.insert(value, form),
            None => self.0.remove(&value),
        };
    }
}

/// What `op` does if the parameter that it reads is passed again.
pub fn kind_of(op: &Op) -> &OpKind {
    if let OpKind::Tape(TapeOp::Reread(read)) = &op.kind { read } else { &op.kind }
}

/// The parameters that have to be passed again for `body` to leave its scalar form. Otherwise what it reads
/// of them is spilled, one float after another.
pub fn reread_parameters(body: &Region) -> BTreeSet<Var> {
    let mut parameters = BTreeSet::new();
    body.walk(&mut |op| match op.kind {
        OpKind::Tape(TapeOp::Reread(_)) => _ = parameters.insert(op.places[0].root),
        OpKind::Tape(TapeOp::Spill(var)) => _ = parameters.insert(var),
        _ => {}
    });
    parameters
}

/// What to say of an operation that lanes have no way to do.
pub fn unsupported(op: &Op) -> Reason {
    match kind_of(op) {
        OpKind::Call(_) => Reason::Call,
        OpKind::Opaque(_) => Reason::ConstantCode,
        OpKind::Loop(_) => Reason::InnerLoop,
        OpKind::If => Reason::Branch,
        OpKind::Tape(_) => Reason::Tape,
        OpKind::Checkpoint(_) => Reason::Checkpoint,
        OpKind::Prim(_) | OpKind::Query(_) => Reason::NoVectorInstruction,
        _ => Reason::Aggregate,
    }
}
