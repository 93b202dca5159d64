//! Copies of operations, with values, variables and regions of their own.

use super::{Function, Op, OpKind, Origin, Region, Value, Var};
use crate::hash::HashMap;

/// What stands for each value and variable in a copy. What is not here stands for itself.
#[derive(Default)]
pub struct Copies {
    pub values: HashMap<Value, Value>,
    vars: HashMap<Var, Var>,
}

impl Op {
    /// Whether it can stand in a function twice. A call's site cannot, and neither can the user's items.
    pub fn can_be_copied(&self, function: &Function) -> bool {
        let is_unique = match &self.kind {
            OpKind::Opaque(opaque) => !self.places.is_empty() || !opaque.only_checks(),
            OpKind::Loop(_) => function.parallel.contains(&self.regions[0].id),
            kind => matches!(kind, OpKind::Call(_) | OpKind::Checkpoint(_) | OpKind::Derive(_)),
        };
        !is_unique && self.regions.iter().flat_map(|region| &region.ops).all(|op| op.can_be_copied(function))
    }

    /// How many operations it is, with those inside it.
    pub fn size(&self) -> usize {
        let mut size = 0;
        self.walk(&mut |op| size += usize::from(!matches!(op.kind, OpKind::Const(_))));
        size
    }
}

impl Copies {
    pub fn of(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    fn define(&mut self, function: &mut Function, values: &[Value]) -> Vec<Value> {
        let fresh = |&value: &Value| {
            let copy = function.copy_value(value);
            if function.receivers.contains(&Origin::Value(value)) {
                function.receivers.insert(Origin::Value(copy));
            }
            self.values.insert(value, copy);
            copy
        };
        values.iter().map(fresh).collect()
    }

    pub fn op(&mut self, function: &mut Function, op: &Op) -> Op {
        if let OpKind::Declare = op.kind {
            let var = op.places[0].root;
            let copy = function.vars.alloc(function.vars[op.places[0].root].clone());
            if function.receivers.contains(&Origin::Var(var)) {
                function.receivers.insert(Origin::Var(copy));
            }
            self.vars.insert(var, copy);
        }
        let mut copy = Op {
            args: op.args.clone(),
            places: op.places.clone(),
            traps: op.traps,
            ..Op::new(op.kind.clone(), op.span)
        };
        copy.operands_mut(&mut |value| *value = self.of(*value));
        copy.places
            .iter_mut()
            .for_each(|place| place.root = self.vars.get(&place.root).copied().unwrap_or(place.root));
        for region in &op.regions {
            let params = self.define(function, &region.params);
            let ops = region.ops.iter().map(|op| self.op(function, op)).collect();
            let yields = region.yields.iter().map(|&value| self.of(value)).collect();
            copy.regions.push(Region { params, ops, yields, ..function.new_region() });
        }
        copy.results = self.define(function, &op.results);
        copy
    }
}
