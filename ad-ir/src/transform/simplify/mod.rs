//! Folding, common subexpressions, repeated loads, `if` to `select`, and loop-invariant code; then
//! dead code.
//!
//! Needs exits removed. It keeps the bits of every primal float, and never hoists or speculates what may
//! panic.

mod control;
mod fold;
mod memory;

use super::dead_code;
use crate::hash::HashMap;
use crate::ir::{
    Builder, Const, Function, Op, OpKind, Optimisation, Prim, Query, Region, Reshape, Table, Ty, Value,
};
use fold::{Folded, Known};
use memory::Memory;
use std::mem::take;

const MOST_ROUNDS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    Free,
    /// Nothing leaves its region, since the reverse sweep still names values of the forward sweep.
    Frozen,
}

pub fn run(function: &mut Function, motion: Motion) {
    if !function.allows(Optimisation::Simplify) {
        return dead_code::run(function);
    }
    let mut before = size(function);
    for _ in 0..MOST_ROUNDS {
        Simplify::round(function, motion);
        dead_code::run(function);
        let after = size(function);
        if after == before {
            break;
        }
        before = after;
    }
}

fn size(function: &Function) -> usize {
    let mut size = 0;
    function.body.walk(&mut |op| size += 1 + op.results.len());
    size
}

/// A pure operation, with the class of its result's type.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Expression {
    Const(Const, Ty),
    Prim(Prim, Vec<Value>, Ty),
}

struct Simplify {
    b: Builder,
    motion: Motion,
    known: Known,
    replaced: Table<Value, Value>,
    /// The latest value of each expression, and the region that has it.
    expressions: HashMap<Expression, (Value, Scope)>,
    /// Whether each region that has been entered is still open.
    is_open: Vec<bool>,
    scope: Scope,
    memory: Memory,
    /// The length of each new sequence.
    lengths: Table<Value, Value>,
    /// The limit of each loop counter.
    limits: Table<Value, Value>,
}

/// A region, numbered as it is entered.
#[derive(Clone, Copy)]
struct Scope(usize);

impl Simplify {
    fn round(function: &mut Function, motion: Motion) {
        let body = take(&mut function.body);
        let mut pass = Self {
            b: Builder::new(take(function)),
            motion,
            known: Known::default(),
            replaced: Table::default(),
            expressions: HashMap::default(),
            is_open: Vec::new(),
            scope: Scope(0),
            memory: Memory::default(),
            lengths: Table::default(),
            limits: Table::default(),
        };
        let mut body = pass.region(body);
        // A loop's body is simplified before its carried values are seen to be constant.
        if !pass.replaced.is_empty() {
            body.each_use_mut(&mut |value| *value = pass.current(*value));
        }
        *function = Function { body, ..pass.b.function };
    }

    fn current(&self, mut value: Value) -> Value {
        while let Some(&next) = self.replaced.get(value) {
            value = next;
        }
        value
    }

    fn region(&mut self, mut region: Region) -> Region {
        let outer_memory = self.memory.about(&region);
        let outer_scope = std::mem::replace(&mut self.scope, Scope(self.is_open.len()));
        self.is_open.push(true);
        let ops = take(&mut region.ops);
        self.b.reopen(region);
        for op in ops {
            self.op(op);
        }
        self.is_open[self.scope.0] = false;
        self.scope = outer_scope;
        self.memory.restore(outer_memory);
        let mut region = self.b.close();
        for value in &mut region.yields {
            *value = self.current(*value);
        }
        region
    }

    fn op(&mut self, mut op: Op) {
        op.operands_mut(&mut |value| *value = self.current(*value));
        self.b.span = op.span;
        match &op.kind {
            _ if self.is_pure(&op) => self.pure(op),
            OpKind::Query(Query::Matches(pattern))
                if let Some(holds) = op.args.first().and_then(|&it| self.known.matches(it, pattern)) =>
            {
                self.define(op.results[0], OpKind::Const(Const::Bool(holds)), Vec::new())
            }
            OpKind::If => self.branch(op),
            OpKind::Loop(_) => self.repeat(op),
            OpKind::Reshape(Reshape::Mark) if self.known.is(op.args[0], &Const::Zero) => {}
            OpKind::Accumulate if self.known.is(op.args[0], &Const::Zero) || self.cancels_a_take(&op) => {}
            _ => self.access(op),
        }
    }

    fn is_pure(&self, op: &Op) -> bool {
        matches!(op.kind, OpKind::Const(_) | OpKind::Prim(_)) && self.b.function.is_on_scalars(op)
    }

    fn pure(&mut self, mut op: Op) {
        let result = op.results[0];
        let ty = self.b.function.ty(result);
        while let OpKind::Prim(prim) = &op.kind {
            match self.known.fold(&self.b.function, prim, &op.args, ty) {
                None => break,
                Some(Folded::Value(same)) => return self.replaced.insert(result, same),
                Some(Folded::Const(constant)) => {
                    op.kind = OpKind::Const(constant);
                    op.args.clear();
                    op.traps = false;
                }
                Some(Folded::Prim(prim, args)) => {
                    op.kind = OpKind::Prim(prim);
                    op.args = args;
                }
            }
        }
        self.known.learn(&op);
        let class = self.b.function.types.class(ty);
        let expression = match &op.kind {
            OpKind::Prim(prim) => Expression::Prim(prim.clone(), op.args.clone(), class),
            OpKind::Const(constant) => Expression::Const(constant.clone(), class),
            _ => unreachable!("only these are pure"),
        };
        let (same, scope) = self.expressions.entry(expression).or_insert((result, self.scope));
        if *same != result && self.is_open[scope.0] {
            return self.replaced.insert(result, *same);
        }
        *same = result;
        *scope = self.scope;
        self.b.push(op);
    }

    /// Simplifies a new operation that defines `result`.
    fn define(&mut self, result: Value, kind: OpKind, args: Vec<Value>) {
        self.op(Op { args, results: vec![result], ..Op::new(kind, self.b.span) });
    }
}
