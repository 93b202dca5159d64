//! Branches that are decided or cheap, and what a loop does not change.

use super::{Motion, Simplify};
use crate::ir::{Const, Cost, Op, OpKind, Place, Prim, Query, Region, Set, Step, Storage, Value};
use std::mem::take;

/// The most operations that both arms of an `if` may have for it to become a `select`.
const MOST_SPECULATED: usize = 4;

impl Simplify {
    pub(super) fn branch(&mut self, mut op: Op) {
        if let Some(taken) = self.decided_arm(&op) {
            let arm = op.regions.swap_remove(taken);
            self.replaced.extend(op.results.into_iter().zip(arm.yields));
            return arm.ops.into_iter().for_each(|op| self.op(op));
        }
        for (arm, holds) in op.regions.iter_mut().zip([true, false]) {
            self.known.assumed.push((op.args[0], holds));
            *arm = self.region(take(arm));
            self.known.assumed.pop();
        }
        self.memory.forget_what_is_written(&self.b.function, &op);
        if self.can_speculate(&op) { self.speculate(op) } else { self.keep_branch(op) }
    }

    /// The position of the arm that can stand in place of the whole `if`.
    fn decided_arm(&self, op: &Op) -> Option<usize> {
        let holds = self.known.truth(op.args[0]).filter(|_| self.motion == Motion::Free)?;
        let taken = usize::from(!holds);
        // What it declares has to be dropped where it ends.
        let declares =
            |op: &Op| matches!(op.kind, OpKind::Declare) && !self.b.function.vars[op.places[0].root].shadow;
        let is_needed =
            self.may_give_a_type(&op.regions[1 - taken]) || op.regions[taken].ops.iter().any(declares);
        (!is_needed).then_some(taken)
    }

    /// Whether rustc may need `arm` though it never runs: a `push` there can be all that says what a
    /// `Vec` holds.
    fn may_give_a_type(&self, arm: &Region) -> bool {
        let function = &self.b.function;
        let mut own = Set::default();
        arm.any(&mut |op| {
            if let OpKind::Declare = op.kind {
                own.insert(op.places[0].root);
            }
            op.written(function).any(|place| {
                let is_outer = function.is_local(place.root) && !own.contains(place.root);
                is_outer && !function.vars[place.root].shadow && !function.types.is_scalar(place.ty)
            })
        })
    }

    fn can_speculate(&self, op: &Op) -> bool {
        let inner = || op.regions.iter().flat_map(|arm| &arm.ops);
        let is_cheap = |op: &Op| self.is_pure(op) && !op.traps && op.cost() <= Cost::Addition;
        self.motion == Motion::Free
            && inner().all(is_cheap)
            && inner().filter(|op| !matches!(op.kind, OpKind::Const(_))).count() <= MOST_SPECULATED
    }

    /// Runs both arms, and selects each result.
    fn speculate(&mut self, op: Op) {
        let choices = choices(&op);
        for inner in op.regions.into_iter().flat_map(|arm| arm.ops) {
            self.op(inner);
        }
        for Choice { result, then, otherwise } in choices {
            self.b.span = op.span;
            self.define(result, OpKind::Prim(Prim::Select), vec![op.args[0], then, otherwise]);
        }
    }

    /// Keeps the `if`, but not the results that are known without it.
    fn keep_branch(&mut self, op: Op) {
        let condition = op.args[0];
        let is_inner =
            |value| op.regions.iter().flat_map(|arm| &arm.ops).any(|op| op.results.contains(&value));
        let mut computed_after = Vec::new();
        for Choice { result, then, otherwise } in choices(&op) {
            match (self.known.constant(then), self.known.constant(otherwise)) {
                _ if then == otherwise => self.replaced.insert(result, then),
                (_, Some(Const::Undefined)) if !is_inner(then) => self.replaced.insert(result, then),
                (Some(Const::Undefined), _) if !is_inner(otherwise) => {
                    self.replaced.insert(result, otherwise)
                }
                (Some(Const::Bool(true)), Some(Const::Bool(false))) => {
                    self.replaced.insert(result, condition)
                }
                (Some(Const::Bool(false)), Some(Const::Bool(true))) => {
                    computed_after.push((result, OpKind::Prim(Prim::Not), vec![condition]));
                }
                (Some(a), Some(b)) if a == b => {
                    computed_after.push((result, OpKind::Const(a.clone()), Vec::new()))
                }
                _ => {}
            }
        }
        self.b.push(op);
        for (result, kind, args) in computed_after {
            let same = self.b.function.copy_value(result);
            self.define(same, kind, args);
            self.replaced.insert(result, same);
        }
    }

    pub(super) fn repeat(&mut self, mut op: Op) {
        self.memory.forget_what_is_written(&self.b.function, &op);
        if let Some(limit) = op.limit() {
            self.limits.insert(op.regions[0].params[0], limit);
        }
        let mut body = self.region(op.regions.remove(0));
        for (at, &init) in op.inits().iter().enumerate() {
            let carried = body.params[at + 1];
            let next = body.yields[at + 1];
            if next == carried || next == init {
                self.replaced.insert(carried, init);
                self.replaced.insert(op.results[at + 1], init);
            }
        }
        if let OpKind::Loop(repeat) = &mut op.kind {
            repeat.stops_early = !self.known.is(body.yields[0], &Const::Bool(true));
        }
        if op.runs_to_its_limit() {
            self.replaced.insert(op.results[0], op.args[0]);
        }
        if self.motion == Motion::Free {
            self.hoist(&mut body);
        }
        op.regions.push(body);
        self.b.push(op);
    }

    /// Moves what is the same in every iteration to the open region.
    fn hoist(&mut self, body: &mut Region) {
        let mut varying = Set::default();
        varying.extend(body.params.iter().copied().filter(|&param| !self.replaced.contains(param)));
        let mut written = Vec::new();
        body.walk(&mut |op| written.extend(op.written(&self.b.function).cloned()));
        for op in take(&mut body.ops) {
            let mut varies = false;
            op.each_operand(&mut |operand| varies |= varying.contains(self.current(operand)));
            if !varies && self.can_run_early(&op, &written) {
                self.op(op);
            } else {
                varying.extend(op.results.iter().copied());
                body.ops.push(op);
            }
        }
    }

    /// Whether `op` cannot fail, and reads none of what is `written`.
    fn can_run_early(&self, op: &Op, written: &[Place]) -> bool {
        let is_safe_read = |measured: bool| {
            let place = &op.places[0];
            let root = &self.b.function.vars[place.root];
            place.path.iter().all(|step| matches!(step, Step::Field(_) | Step::Axis(..)))
                && !root.shadow
                && !matches!(root.storage, Storage::Deferred)
                && !written.iter().any(|written| written.disturbs(place, measured))
        };
        match op.kind {
            OpKind::Query(Query::Len) => is_safe_read(true),
            OpKind::Load(_) => self.b.function.is_scalar(op.results[0]) && is_safe_read(false),
            _ => self.is_pure(op) && !op.traps,
        }
    }
}

/// A result of an `if`, and what each arm yields for it.
struct Choice {
    result: Value,
    then: Value,
    otherwise: Value,
}

fn choices(op: &Op) -> Vec<Choice> {
    let choice = |(at, &result): (usize, &Value)| Choice {
        result,
        then: op.regions[0].yields[at],
        otherwise: op.regions[1].yields[at],
    };
    op.results.iter().enumerate().map(choice).collect()
}
