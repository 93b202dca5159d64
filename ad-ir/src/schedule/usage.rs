//! What the body does with each value and variable, and so which of them need a name or a key.

use crate::analysis::Stores;
use crate::hash::{HashMap, HashSet};
use crate::ir::{Argument, Const, Function, Op, OpKind, Origin, Pass, Phase, TapeOp, Value};

#[derive(Default)]
pub struct Usage {
    pub constants: HashMap<Value, Const>,
    /// How often each value is used. One that is not here is never used.
    pub uses: HashMap<Value, usize>,
    /// What needs the key of its shadow's type, and whether that is wide.
    pub shadowed: HashSet<(Origin, bool)>,
    /// The values of unknown type that are popped.
    pub popped: HashSet<Value>,
    pub stores: Stores,
    pub last_moves: HashSet<Value>,
}

/// What an active argument's derivative belongs to.
pub fn origin(op: &Op, argument: &Argument) -> Option<Origin> {
    match argument.pass {
        Pass::Value(at) if argument.active => Some(Origin::Value(op.args[at])),
        Pass::Borrow(at, _) | Pass::Native(at) if argument.active => Some(Origin::Var(op.places[at].root)),
        _ => None,
    }
}

impl Usage {
    pub(super) fn of(function: &Function) -> Self {
        let mut usage = Self { last_moves: crate::analysis::last_moves(function), ..Self::default() };
        let mut count = |value| *usage.uses.entry(value).or_default() += 1;
        function.body.each_use(&mut count);
        function
            .forks
            .values()
            .flat_map(|fork| &fork.windows)
            .flat_map(|(_, window)| *window)
            .for_each(count);
        function.body.walk(&mut |op| usage.add(function, op));
        usage.shadowed.retain(|&(origin, _)| {
            !function.types.is_float(match origin {
                Origin::Var(var) => function.vars[var].ty,
                Origin::Value(value) => function.ty(value),
            })
        });

        let with_shadows: HashSet<_> = function.vars.values().filter_map(|data| data.origin).collect();
        let is_active = |origin| match origin {
            Origin::Var(var) if !function.is_local(var) => with_shadows.contains(&origin),
            _ => usage.shadowed.contains(&(origin, function.is_wide)),
        };
        usage.stores = Stores::of(function, &is_active);
        usage
    }

    fn add(&mut self, function: &Function, op: &Op) {
        match &op.kind {
            OpKind::Const(constant) => _ = self.constants.insert(op.results[0], constant.clone()),
            OpKind::Declare => {
                let data = &function.vars[op.places[0].root];
                self.shadowed.extend(data.origin.map(|origin| (origin, data.is_wide)));
            }
            OpKind::Tape(TapeOp::Pop(Some(value))) if !function.is_scalar(*value) => {
                self.popped.insert(*value);
            }
            OpKind::Call(call) if call.phase != Phase::Replay => {
                let origins = call.arguments.iter().filter_map(|argument| origin(op, argument));
                self.shadowed.extend(origins.map(|origin| (origin, function.is_wide)));
            }
            _ => {}
        }
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.uses.contains_key(&value)
    }

    pub fn is_shadowed(&self, origin: Origin) -> bool {
        [false, true].into_iter().any(|is_wide| self.shadowed.contains(&(origin, is_wide)))
    }
}
