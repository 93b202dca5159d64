//! Gives the reverse sweep the primal values that it names, by taping or recomputing them.
//!
//! Needs the mirrors of `adjoint`. A region pushes at its end, and its mirror pops and recomputes
//! at its start. Afterwards every value is in scope where it is used.
//!
//! A load is repeated if nothing writes to its place in between, so a store never saves anything:
//! what it would destroy has been taped by the load that read it.

mod choose;
mod columns;

use super::Decisions;
use super::adjoint::Mirrors;
use super::blocks::Blocks;
use crate::analysis::{Reload, stencils};
use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Binary, Builder, Constructor, Container, Function, Kind, Op, OpKind, Optimisation, Phase, Place, Query,
    Region, RegionId, Storage, TapeOp, Ty, Value, Var,
};
use choose::{choose_arguments, choose_values};
use std::collections::{BTreeMap, BTreeSet};

/// Where residuals go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Store {
    Tape,
    /// A `Vec` for each, which can be differentiated again.
    Locals,
}

/// What one forward region has to leave for its mirror.
#[derive(Default)]
struct Residuals {
    taped: Vec<Value>,
    kept: BTreeSet<Var>,
    recomputed: Vec<(Op, Option<Reload>)>,
}

#[derive(Default)]
struct Choices {
    regions: HashMap<RegionId, Residuals>,
    /// The arguments that the replay is given too, by site and position.
    again: HashSet<(u32, usize)>,
    /// The arms whose mirrors run in the same pass through a region around them. Their numbers wait there.
    near: HashMap<RegionId, RegionId>,
    /// The loops whose tape grows, and whose mirrors will run in lanes.
    streamed: HashSet<RegionId>,
}

pub fn run(function: &mut Function, mirrors: &Mirrors, store: Store, decisions: &mut Decisions) {
    if store == Store::Tape {
        columns::run(function, mirrors);
    }
    let mut choices = Choices::default();
    choices.survey(function, &function.body, mirrors, None, false);
    choose_arguments(function, mirrors, &mut choices);
    let stencils = if store == Store::Tape { stencils(function) } else { HashMap::default() };
    choose_values(function, mirrors, store, &stencils, &mut choices, &mut decisions.sentences);
    let mut body = std::mem::take(&mut function.body);
    let blocks = Blocks::new(stencils);
    let forward_of = mirrors.iter().map(|(&forward, &mirror)| (mirror, forward)).collect();
    let mut writer = Writer {
        b: Builder::new(std::mem::take(function)),
        choices,
        forward_of,
        values: HashMap::default(),
        vars: HashMap::default(),
        counters: HashMap::default(),
        waiting: BTreeMap::new(),
        blocks,
        stacks: (store == Store::Locals).then(BTreeMap::new),
    };
    writer.region(&mut body, false, &[]);
    let Writer { mut b, stacks, waiting, blocks, .. } = writer;
    decisions.stencil_copies = blocks.copied;
    b.open();
    for stack in stacks.into_iter().flat_map(BTreeMap::into_values) {
        let room = b.usize(0);
        let empty =
            b.compute(OpKind::Construct(Constructor::Growable(Container::Vec)), &[room], &[], stack.ty);
        b.declare(stack.root, Some(empty));
    }
    body.ops.splice(..0, b.close().ops);
    *function = Function { body, ..b.function };
    if !waiting.is_empty() {
        super::promote::run(function);
    }
}

struct Writer {
    b: Builder,
    choices: Choices,
    forward_of: HashMap<RegionId, RegionId>,
    /// What stands for a value or a buffer of the forward sweep in the reverse sweep.
    values: HashMap<Value, Value>,
    vars: HashMap<Var, Var>,
    counters: HashMap<RegionId, Value>,
    /// The variable of each residual of a near arm, and the region that declares it.
    waiting: BTreeMap<Value, (Place, RegionId)>,
    /// The floats that each loop tapes into blocks, which it claims before it starts.
    blocks: Blocks,
    /// The `Vec` of each residual, if they do not go on the tape.
    stacks: Option<BTreeMap<Value, Place>>,
}

impl Writer {
    fn renamed(&self, mut op: Op) -> Op {
        op.operands_mut(&mut |value| *value = self.values.get(value).copied().unwrap_or(*value));
        op.places
            .iter_mut()
            .for_each(|place| place.root = self.vars.get(&place.root).copied().unwrap_or(place.root));
        op
    }

    fn region(&mut self, region: &mut Region, mut is_reverse: bool, blocks: &[(Value, Value)]) {
        self.b.open();
        let slot =
            |this: &mut Self, value, start| this.blocks.slot(&mut this.b, value, start, region.params[0]);
        self.counters.extend(region.params.first().map(|&counter| (region.id, counter)));
        if let Some(&forward) = self.forward_of.get(&region.id) {
            is_reverse = true;
            self.values.extend(self.counters.get(&forward).copied().zip(region.params.first().copied()));
            for &(value, start) in blocks {
                let slot = slot(self, value, start);
                let again = self.b.load(&slot);
                self.b.function.values[again].name = self.b.function.values[value].name.clone();
                self.values.insert(value, again);
            }
            self.restore(forward);
        }
        for op in std::mem::take(&mut region.ops) {
            let mut op = if is_reverse { self.renamed(op) } else { op };
            self.b.span = op.span;
            let blocks = self.claim_blocks(&op);
            op.regions.iter_mut().for_each(|inner| self.region(inner, is_reverse, &blocks));
            self.b.push(op);
        }
        if is_reverse {
            region
                .yields
                .iter_mut()
                .for_each(|value| *value = self.values.get(value).copied().unwrap_or(*value));
        } else {
            for &(value, start) in blocks {
                let slot = slot(self, value, start);
                self.b.store(&slot, value);
            }
            self.save(region.id);
        }
        let ops = self.b.close().ops;
        self.b.open();
        for (place, _) in self.waiting.values().filter(|(_, home)| *home == region.id) {
            self.b.declare(place.root, None);
        }
        region.ops = self.b.close().ops.into_iter().chain(ops).collect();
    }

    /// Claims the blocks of a loop, and gives where each value's starts.
    fn claim_blocks(&mut self, op: &Op) -> Vec<(Value, Value)> {
        let may_claim = op.runs_to_its_limit()
            && op.checkpoint().is_none()
            && self.stacks.is_none()
            && self.b.function.allows(Optimisation::Blocks);
        let (true, Some(body)) = (may_claim, op.regions.first()) else { return Vec::new() };
        let is_covered = self.may_cover_blocks(body);
        match (self.forward_of.get(&body.id), self.choices.regions.get_mut(&body.id)) {
            (Some(&forward), _) => self.blocks.pop(&mut self.b, forward, op.args[0]),
            (None, Some(residuals)) if !is_covered => self.blocks.push(&mut self.b, op, &mut residuals.taped),
            (None, _) => Vec::new(),
        }
    }

    /// Whether anything inside `body` may put floats on the tape, which would lie on top of its blocks.
    fn may_cover_blocks(&self, body: &Region) -> bool {
        let function = &self.b.function;
        let tapes_floats = |region: &Region| {
            let mut taped = self.choices.regions.get(&region.id).into_iter().flat_map(|it| &it.taped);
            taped.any(|&value| function.types.may_hold_floats(function.ty(value)))
        };
        body.any(&mut |op| {
            op.call().is_some_and(|call| call.phase != Phase::Plain)
                || matches!(op.kind, OpKind::Checkpoint(_))
                || op.regions.iter().any(tapes_floats)
                || !op.regions.is_empty() && !function.parallel.is_empty()
        })
    }

    fn save(&mut self, region: RegionId) {
        let Some(residuals) = self.choices.regions.get(&region) else { return };
        for (op, _) in residuals.recomputed.iter().rev().filter(|(_, how)| *how == Some(Reload::Again)) {
            self.b.effect(OpKind::Tape(TapeOp::Spill(op.places[0].root)), &op.results, &[]);
        }
        for &var in &residuals.kept {
            let buffer = self.b.load(&self.b.function.place(var));
            self.b.effect(OpKind::Tape(TapeOp::Push(None)), &[buffer], &[]);
        }
        for &value in &residuals.taped {
            if let Some(&home) = self.choices.near.get(&region).filter(|_| self.b.function.is_scalar(value)) {
                let data = self.b.function.values[value].clone();
                let var = self.b.function.new_var(
                    data.name.unwrap_or("v".into()),
                    data.ty,
                    Storage::Local,
                    self.b.span,
                );
                let place = self.b.function.place(var);
                self.b.store(&place, value);
                self.waiting.insert(value, (place, home));
                continue;
            }
            let Some(stacks) = &mut self.stacks else {
                self.b.effect(OpKind::Tape(TapeOp::Push(Some(value))), &[value], &[]);
                continue;
            };
            let ty = self.b.function.types.add(Kind::Sequence(Container::Vec, self.b.function.ty(value)));
            let stack = self.b.function.new_var("residuals", ty, Storage::Local, self.b.span);
            let stack = stacks.entry(value).or_insert(self.b.function.place(stack));
            let len = self.b.compute(OpKind::Query(Query::Len), &[], &[stack], Ty::USIZE);
            self.b.effect(OpKind::Insert, &[len, value], &[stack]);
        }
    }

    fn restore(&mut self, forward: RegionId) {
        let Some(residuals) = self.choices.regions.remove(&forward) else { return };
        let pop = |b: &mut Builder, result: Value, of: Option<Value>| {
            b.push(Op { results: vec![result], ..Op::new(OpKind::Tape(TapeOp::Pop(of)), b.span) });
            result
        };
        for &value in residuals.taped.iter().rev() {
            let again = match &self.stacks {
                _ if let Some((place, _)) = self.waiting.get(&value) => self.b.load(place),
                Some(stacks) => {
                    let len = self.b.compute(OpKind::Query(Query::Len), &[], &[&stacks[&value]], Ty::USIZE);
                    let one = self.b.usize(1);
                    let last = self.b.wrapping(Binary::Sub, len, one);
                    self.b.compute(OpKind::Remove, &[last], &[&stacks[&value]], self.b.function.ty(value))
                }
                None => {
                    let again = self.b.function.copy_value(value);
                    pop(&mut self.b, again, Some(value))
                }
            };
            self.values.insert(value, again);
        }
        for &var in residuals.kept.iter().rev() {
            let buffer = self.b.function.new_value(self.b.function.vars[var].ty);
            let again = self.b.function.vars.alloc(self.b.function.vars[var].clone());
            let buffer = pop(&mut self.b, buffer, None);
            self.b.declare(again, Some(buffer));
            self.vars.insert(var, again);
        }
        for (op, how) in residuals.recomputed {
            let mut op = self.renamed(op);
            let again = self.b.function.copy_value(op.results[0]);
            self.values.insert(std::mem::replace(&mut op.results[0], again), again);
            if how == Some(Reload::Again) {
                op.kind = OpKind::Tape(TapeOp::Reread(Box::new(op.kind)));
            }
            self.b.push(op);
        }
    }
}
