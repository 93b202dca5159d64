//! Finds the loops whose iterations can run side by side, as a *pack*, inner loops and all.
//!
//! Each lane does the scalar operations in the written order. What is the same in every lane is computed
//! once. The iterations may meet in sums, and in memory only where their order is kept or is no matter.

mod cost;
mod forms;
mod memory;
mod sums;
mod tables;

pub use cost::Packed;
pub use memory::{Address, Cache, Way};
pub use sums::{Addition, Summing, carries_only_sums};
use tables::Table;

use super::{Polynomial, Polynomials};
use crate::ir::*;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// The lanes in one vector.
pub const WIDTH: usize = 8;

/// How a value that differs between lanes is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A `usize` that grows by the same step from each lane to the next.
    Ramp,
    /// A vector of `f64`.
    Floats,
    /// A mask.
    Flags,
    /// An array.
    Each,
    /// A carried sum on its way through the body, which is not held at all.
    Summing,
}

/// How arithmetic is done on values that differ between lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    /// On the first lanes and the steps.
    Ramps,
    /// By a vector instruction.
    Vector,
    /// By the runtime's vector function, whose last bits are not libm's.
    Approximate,
    /// For one lane after another, live or not, which LLVM may make vector code of.
    AllLanes,
    LiveLanes,
}

/// What is known of a whole function.
struct Facts<'a> {
    function: &'a Function,
    polynomials: &'a Polynomials,
    exact: HashSet<Value>,
}

#[derive(Default)]
pub struct Plan {
    /// The vectors in a pack. Two share the overhead of inner loops, and hide their latency, or
    /// that of one vector function after another.
    pub vectors: usize,
    /// A value that is not here is the same in every lane.
    forms: HashMap<Value, Form>,
    polynomials: HashMap<Value, Polynomial>,
    /// The values that the body defines, but for constants.
    inner: HashSet<Value>,
    arithmetic: HashMap<OpId, Arithmetic>,
    ways: HashMap<OpId, Way>,
    additions: HashMap<Value, Vec<Addition>>,
    /// For each carried value.
    pub sums: Vec<Summing>,
    /// The buffers of which each lane has its own, each with the one that says how long it is.
    pub private: BTreeMap<Var, Var>,
    /// The item and the length of those that the body declares.
    pub declared: HashMap<Var, (Value, Value)>,
    /// Each has to be zero, or keep two accesses out of each other's packs.
    pub distances: BTreeSet<Polynomial>,
    /// Some iteration touches what another writes, so packs have to keep the loop's order.
    pub is_ordered: bool,
    /// Runs of a shadow that neighbouring iterations add to, and that are summed in registers first.
    pub spreads: Vec<Cache>,
    /// Rows of a sequence that are read a column at a time.
    pub rows: Vec<Cache>,
    /// The same where each row is a sequence of its own.
    pub tables: Vec<Table>,
    /// Runs of a shadow that each lane adds to by itself.
    pub partials: Vec<Cache>,
    /// The same for single floats, with the indices in each place.
    pub registers: Vec<(Place, Vec<Polynomial>)>,
    /// The branches that pop what an earlier one pushed.
    mirrors: HashSet<OpId>,
    /// The parameters that have to have come again.
    pub reread: BTreeSet<Var>,
}

impl Plan {
    fn of(facts: &Facts, op: &Op) -> Option<Self> {
        let (body, mut plan) = (&op.regions[0], Self::default());
        let is_series = |op: &&Op| matches!(&op.kind, OpKind::Prim(Prim::Float(method)) if forms::APPROXIMATED.contains(method));
        let is_slow = facts.function.options.is_fast_math && body.ops.iter().filter(is_series).count() > 1;
        plan.vectors = 1 + usize::from(is_slow || body.any(&mut |op| matches!(op.kind, OpKind::Loop(_))));
        plan.inner = body.definitions();
        body.params[1..].iter().all(|&param| is_f64(facts.function, param)).then_some(())?;
        plan.find_sums(facts.function, body)?;
        let is_reversed = matches!(op.kind, OpKind::Loop(Loop { reversed: true, .. }));
        (!is_reversed || plan.sums.iter().all(|&summing| summing == Summing::Freely)).then_some(())?;
        plan.find_private(facts.function, body)?;
        plan.find_forms(facts, body)?;
        plan.find_ways(facts, body)?;
        Some(plan)
    }

    pub fn lanes(&self) -> usize {
        self.vectors * WIDTH
    }

    pub fn form(&self, value: Value) -> Option<Form> {
        self.forms.get(&value).copied()
    }

    pub fn arithmetic(&self, op: &Op) -> Option<Arithmetic> {
        self.arithmetic.get(&op.id()).copied()
    }

    pub fn way(&self, op: &Op) -> Option<&Way> {
        self.ways.get(&op.id())
    }

    /// What an operation on a carried sum adds to it.
    pub fn additions(&self, op: &Op) -> Option<&[Addition]> {
        self.additions.get(op.results.first()?).map(Vec::as_slice)
    }

    /// The order in which lanes that part at a branch take its arms: backwards in a mirror, like the tape.
    pub fn arm_order(&self, op: &Op) -> [usize; 2] {
        if self.mirrors.contains(&op.id()) { [1, 0] } else { [0, 1] }
    }

    pub fn varies(&self, op: &Op) -> bool {
        op.operands().any(|operand| self.forms.contains_key(&operand))
    }

    fn polynomial(&self, facts: &Facts, value: Value) -> Polynomial {
        match (self.polynomials.get(&value), facts.polynomials.number(value)) {
            (Some(polynomial), _) => polynomial.clone(),
            (None, Some(number)) => Polynomial::constant(number),
            (None, None) => Polynomial::of(value),
        }
    }
}

/// Whether `value` is an `f64`, or the derivative of one.
pub fn is_f64(function: &Function, value: Value) -> bool {
    let ty = function.ty(value);
    function.types.is_f64(function.types.slope_of(ty).unwrap_or(ty))
}

/// What `op` does, once a parameter that it reads has come again.
pub fn kind_of(op: &Op) -> &OpKind {
    if let OpKind::Tape(TapeOp::Reread(read)) = &op.kind { read } else { &op.kind }
}
