//! Finds where forward mode has to tell a tangent that has vanished from one that was never there.
//!
//! In `(r * r * r).cbrt()` at zero, a tangent of zero meets an infinite slope, and the limit is 1. A square
//! root has no such limit, so this concerns only logarithms and higher roots. Their witness is summed from
//! the last few terms before them. Where those begin at a call, a parameter, a branch, a loop or a load, the
//! common witness stands for what came before (see Note [The common witness]), and a float that is zero with
//! a vanished tangent reports to it on its way out.

use super::flows::{joins, moves};
use super::{Activity, Terms};
use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Binary, Callee, FloatFn, Function, Op, OpKind, Origin, Passing, Prim, Steepness, Storage, Value, Var,
};

/// How many terms a witness is summed from, one behind the other.
pub const WITNESS_DEPTH: usize = 3;
/// The same before a root, whose value does not show that anything is amiss.
const WITNESS_DEPTH_OF_ROOTS: usize = 8;

/// That of the witness before the steep operation `op`.
pub fn witness_depth(op: &Op) -> usize {
    let is_root = matches!(op.kind, OpKind::Prim(Prim::Float(FloatFn::Cbrt | FloatFn::Powf)));
    if is_root { WITNESS_DEPTH_OF_ROOTS } else { WITNESS_DEPTH }
}

#[derive(Default)]
pub struct Stationary {
    /// The floats whose witness is the common one.
    pub readers: HashSet<Value>,
    /// The results of arithmetic that report to it.
    pub reporters: HashSet<Value>,
    /// The exponentials that are only added to a divisor, as in a sigmoid. Where one overflows, its tangent would meet
    /// a slope that has underflowed, and their product is too small for a float.
    pub in_divisors: HashSet<Value>,
}

/// What goes into each branch's result, carried value, variable or aggregate.
type Suppliers = HashMap<Origin, Vec<Origin>>;

impl Stationary {
    /// `is_callee` says that the result's tangent may go on to a caller's steep operation.
    pub fn of(function: &Function, activity: &Activity, terms: &Terms, is_callee: bool) -> Self {
        let mut found = Self { in_divisors: exponentials_in_divisors(function), ..Self::default() };

        let mut suppliers = Suppliers::default();
        let mut lent = Vec::new();
        let mut leaving = if is_callee { function.body.yields.clone() } else { Vec::new() };
        function.body.walk(&mut |op| {
            add_suppliers(op, &mut suppliers);
            let own = op.results.first().and_then(|result| terms.get(result)).into_iter().flatten();
            for term in own.filter(|term| term.steepness == Some(Steepness::Logarithm)) {
                found.add_readers(terms, term.operand, witness_depth(op));
            }
            if op
                .call()
                .is_some_and(|call| activity.call(call) && !matches!(call.callee, Callee::Operator(_)))
            {
                leaving.extend(&op.args);
                lent.extend(op.places.iter().map(|place| Origin::Var(place.root)));
            }
        });

        let mut pending: Vec<_> = found.readers.iter().chain(&leaving).copied().map(Origin::Value).collect();
        pending.extend(lent);
        if is_callee {
            let is_output =
                |var: &&Var| matches!(function.vars[**var].storage, Storage::Param(_, Passing::Unique));
            pending.extend(function.inputs.iter().filter(is_output).copied().map(Origin::Var));
        }
        let mut seen = HashSet::default();
        while let Some(origin) = pending.pop() {
            match origin {
                _ if !seen.insert(origin) => {}
                Origin::Value(value) if terms.contains_key(&value) => {
                    found.reporters.insert(value);
                    add_summands(function, terms, value, WITNESS_DEPTH, &mut pending);
                }
                _ => pending.extend(suppliers.get(&origin).into_iter().flatten()),
            }
        }
        found
    }

    fn add_readers(&mut self, terms: &Terms, value: Value, depth: usize) {
        match terms.get(&value) {
            None => _ = self.readers.insert(value),
            Some(_) if depth == 0 => {}
            Some(own) => own.iter().for_each(|term| self.add_readers(terms, term.operand, depth - 1)),
        }
    }
}

fn exponentials_in_divisors(function: &Function) -> HashSet<Value> {
    let mut exponentials = HashSet::default();
    let mut users = HashMap::<Value, Vec<Option<&Op>>>::default();
    function.body.walk(&mut |op| {
        let is_exponential = matches!(op.kind, OpKind::Prim(Prim::Float(FloatFn::Exp)));
        exponentials.extend(op.results.first().filter(|_| is_exponential));
        op.each_operand(&mut |operand| users.entry(operand).or_default().push(Some(op)));
        op.regions.iter().flat_map(|it| &it.yields).for_each(|&it| users.entry(it).or_default().push(None));
    });
    function.body.yields.iter().for_each(|&it| users.entry(it).or_default().push(None));
    let is_only = |value: Value, test: &dyn Fn(&Op) -> bool| {
        users.get(&value).into_iter().flatten().all(|op| op.is_some_and(test))
    };
    let is_divisor = |sum: Value| {
        is_only(sum, &|op| match op.kind {
            OpKind::Prim(Prim::Binary(Binary::Div)) => op.args[0] != sum,
            _ => matches!(op.kind, OpKind::Prim(Prim::Float(FloatFn::Recip))),
        })
    };
    let is_in_divisor =
        |op: &Op| matches!(op.kind, OpKind::Prim(Prim::Binary(Binary::Add))) && is_divisor(op.results[0]);
    exponentials.retain(|&it| is_only(it, &is_in_divisor));
    exponentials
}

/// Adds what `value` is linear in, where its own witness does not see.
fn add_summands(function: &Function, terms: &Terms, value: Value, depth: usize, found: &mut Vec<Origin>) {
    let Some(own) = terms.get(&value).filter(|_| depth > 0) else { return found.push(Origin::Value(value)) };
    for term in own.iter().filter(|term| term.factors().all(|factor| !function.values[factor].tainted)) {
        add_summands(function, terms, term.operand, depth - 1, found);
    }
}

fn add_suppliers(op: &Op, suppliers: &mut Suppliers) {
    let joined = joins(op).into_iter().map(|(from, to)| (Origin::Value(from), Origin::Value(to)));
    for (from, to) in joined.chain(moves(op)) {
        suppliers.entry(to).or_default().push(from);
    }
}
