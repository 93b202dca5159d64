//! Removes what has no effect and no live result, carried values and whole loops among them.
//!
//! An operation is live if it has an effect, if a value that it defines is, or if one inside it is. So a
//! value that only feeds itself around a loop is dead.

use crate::ir::{Constructor, Function, Loop, Op, OpKind, Query, Read, Region, Set, Table, Value};

pub fn run(function: &mut Function) {
    let mut marker = Marker::default();
    marker.list(&function.body, None);
    marker.live.ops = vec![false; marker.ops.len()];
    marker.pending.extend(&function.body.yields);
    for position in 0..marker.ops.len() {
        if has_effect(function, marker.ops[position].op) {
            marker.mark_op(position);
        }
    }
    while let Some(value) = marker.pending.pop() {
        marker.mark_value(value);
    }
    let live = marker.live;
    live.sweep(&mut function.body, &mut 0);
}

fn has_effect(function: &Function, op: &Op) -> bool {
    match &op.kind {
        _ if op.traps => true,
        OpKind::Const(_) | OpKind::Seed | OpKind::SeedTangent | OpKind::If => false,
        OpKind::Load(Read::Move | Read::Clone | Read::Duplicate)
        | OpKind::Construct(
            Constructor::Array | Constructor::Tuple | Constructor::RepeatArray(_) | Constructor::Record(..),
        ) if function.types.is_plain_data(function.ty(op.results[0])) => false,
        // What is not a number may be moved, and rustc infers types from it.
        OpKind::Prim(_) | OpKind::Load(_) => !function.is_on_scalars(op),
        OpKind::Query(query) => matches!(query, Query::OwnLen),
        OpKind::Loop(repeat) => !repeat.bounded,
        _ => true,
    }
}

#[derive(Default)]
struct Live {
    /// By position in a walk.
    ops: Vec<bool>,
    values: Set<Value>,
}

#[derive(Clone, Copy)]
struct Listed<'a> {
    op: &'a Op,
    /// The position of the operation around it.
    parent: Option<usize>,
}

/// Which of its operation's values a value is.
#[derive(Clone, Copy)]
enum Role {
    Result(usize),
    Param(usize),
}

#[derive(Default)]
struct Marker<'a> {
    /// In the order of a walk.
    ops: Vec<Listed<'a>>,
    /// The position of the operation that defines each value.
    definitions: Table<Value, (usize, Role)>,
    live: Live,
    pending: Vec<Value>,
}

impl<'a> Marker<'a> {
    fn list(&mut self, region: &'a Region, parent: Option<usize>) {
        for op in &region.ops {
            let position = self.ops.len();
            self.ops.push(Listed { op, parent });
            for (at, &result) in op.results.iter().enumerate() {
                self.definitions.insert(result, (position, Role::Result(at)));
            }
            for inner in &op.regions {
                for (at, &param) in inner.params.iter().enumerate() {
                    self.definitions.insert(param, (position, Role::Param(at)));
                }
                self.list(inner, Some(position));
            }
        }
    }

    /// An `if` or a loop needs only what steers it, until one of its values is live.
    fn mark_op(&mut self, position: usize) {
        if std::mem::replace(&mut self.live.ops[position], true) {
            return;
        }
        let Listed { op, parent } = self.ops[position];
        match op.kind {
            OpKind::If => self.pending.push(op.args[0]),
            OpKind::Loop(_) => {
                self.pending.extend(op.limit());
                self.pending.push(op.regions[0].yields[0]);
            }
            _ => {
                op.each_operand(&mut |operand| self.pending.push(operand));
                for region in &op.regions {
                    self.pending.extend(&region.yields);
                }
            }
        }
        if let Some(parent) = parent {
            self.mark_op(parent);
        }
    }

    fn mark_value(&mut self, value: Value) {
        if !self.live.values.insert(value) {
            return;
        }
        // The body of a nested derivative uses values from around it.
        let Some(&(position, role)) = self.definitions.get(value) else { return };
        self.mark_op(position);
        let op = self.ops[position].op;
        match (&op.kind, role) {
            (OpKind::If, Role::Result(at)) => {
                self.pending.extend(op.regions.iter().map(|arm| arm.yields[at]))
            }
            (OpKind::Loop(_), Role::Result(at @ 1..)) => self.pending.push(op.regions[0].params[at]),
            (OpKind::Loop(_), Role::Param(at @ 1..)) => {
                self.pending.extend([op.inits()[at - 1], op.regions[0].yields[at]]);
            }
            _ => {}
        }
    }
}

impl Live {
    /// `next` is the position of the region's first operation.
    fn sweep(&self, region: &mut Region, next: &mut usize) {
        region.ops.retain_mut(|op| {
            let is_live = self.ops[*next];
            *next += 1;
            for inner in &mut op.regions {
                self.sweep(inner, next);
            }
            match op.kind {
                OpKind::If => {
                    let kept = self.which_of(&op.results);
                    keep(&mut op.results, 0, &kept);
                    for arm in &mut op.regions {
                        keep(&mut arm.yields, 0, &kept);
                    }
                }
                OpKind::Loop(Loop { bounded, .. }) => {
                    let kept = self.which_of(&op.regions[0].params[1..]);
                    keep(&mut op.args, usize::from(bounded), &kept);
                    keep(&mut op.results, 1, &kept);
                    keep(&mut op.regions[0].params, 1, &kept);
                    keep(&mut op.regions[0].yields, 1, &kept);
                }
                _ => {}
            }
            is_live
        });
    }

    fn which_of(&self, values: &[Value]) -> Vec<bool> {
        values.iter().map(|&value| self.values.contains(value)).collect()
    }
}

/// Keeps the first `fixed` of `values`, and those of the rest that `kept` says.
fn keep(values: &mut Vec<Value>, fixed: usize, kept: &[bool]) {
    let mut kept = std::iter::repeat_n(&true, fixed).chain(kept);
    values.retain(|_| kept.next() == Some(&true));
}
