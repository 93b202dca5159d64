//! Each float that a loop tapes gets a *block* of the tape, unless something inside the loop tapes floats too.
//! The loop then only stores or loads.
//!
//! The loads of a stencil share a block, which is a copy of the run that they read. So do a carried value and its
//! successor, which is the carried value of the next iteration.

use crate::analysis::Stencil;
use crate::hash::{HashMap, HashSet};
use crate::ir::{Binary, Builder, Loop, Op, OpKind, Place, RegionId, Step, Storage, TapeOp, Ty, Value, Var};

struct Block {
    /// Each with how far past the iteration's own slot it is.
    values: Vec<(Value, usize)>,
    /// Its first slot is written even if the loop does not run.
    is_chain: bool,
}

pub struct Blocks {
    /// The variable that stands for each type of float's stack.
    stacks: Vec<Var>,
    stencils: HashMap<RegionId, Vec<Stencil>>,
    pushed: HashMap<RegionId, Vec<Block>>,
    /// The bodies of the loops that have had a run copied.
    pub copied: HashSet<RegionId>,
}

impl Blocks {
    pub fn new(stencils: HashMap<RegionId, Vec<Stencil>>) -> Self {
        Self { stacks: Vec::new(), stencils, pushed: HashMap::default(), copied: HashSet::default() }
    }

    /// The slot of the float `value`, in its block from `start`.
    pub fn slot(&mut self, b: &mut Builder, value: Value, start: Value, counter: Value) -> Place {
        let ty = b.function.ty(value);
        let function = &b.function;
        let is_its_stack =
            |&stack: &Var| function.types.kind(function.vars[stack].ty) == function.types.kind(ty);
        let stack = self.stacks.iter().copied().find(is_its_stack).unwrap_or_else(|| {
            let stack = b.function.new_var("tape", ty, Storage::Tape, proc_macro2::Span::call_site());
            self.stacks.push(stack);
            stack
        });
        let index = b.wrapping(Binary::Add, start, counter);
        b.function.place(stack).then(Step::Index(index, ty), ty)
    }

    /// Takes the floats out of `taped`, and gives the block of each one that the loop has to store.
    pub fn push(&mut self, b: &mut Builder, op: &Op, taped: &mut Vec<Value>) -> Vec<(Value, Value)> {
        let body = &op.regions[0];
        let types = &b.function.types;
        let (mut floats, others): (Vec<_>, Vec<_>) =
            taped.iter().partition(|&&value| types.is_named_float(b.function.ty(value)));
        // Anything that might share the floats' stack would come to lie on top of the blocks.
        if others.iter().any(|&value| types.may_hold_floats(b.function.ty(value))) {
            return Vec::new();
        }
        *taped = others;
        let mut blocks = Vec::new();
        for stencil in self.stencils.remove(&body.id).unwrap_or_default() {
            let values = stencil.loads.iter().copied().filter(|(value, _)| floats.contains(value)).collect();
            let block = Block { values, is_chain: false };
            if block.values.len() > 1 {
                floats.retain(|float| block.values.iter().all(|(value, _)| value != float));
                self.copy(b, &stencil, &block, op.args[0]);
                self.copied.insert(body.id);
                blocks.push(block);
            }
        }
        let mut stored = Vec::new();
        let counts_up = matches!(op.kind, OpKind::Loop(Loop { reversed: false, .. }));
        for ((&carried, &next), &init) in body.params[1..].iter().zip(&body.yields[1..]).zip(op.inits()) {
            if counts_up && carried != next && floats.contains(&carried) && floats.contains(&next) {
                floats.retain(|&float| float != carried && float != next);
                let block = Block { values: vec![(carried, 0), (next, 1)], is_chain: true };
                stored.push((next, self.start_chain(b, &block, init, op.args[0])));
                blocks.push(block);
            }
        }
        blocks.extend(floats.iter().map(|&value| Block { values: vec![(value, 0)], is_chain: false }));
        self.pushed.insert(body.id, blocks);
        stored.extend(floats.into_iter().map(|value| (value, claim(b, value, op.args[0]))));
        stored
    }

    /// Claims `block` and puts `init` in its first slot. Gives the position of the second.
    fn start_chain(&mut self, b: &mut Builder, block: &Block, init: Value, trips: Value) -> Value {
        let len = length(b, block, trips);
        let (carried, _) = block.values[0];
        let start = claim(b, carried, len);
        let [zero, one] = [0, 1].map(|number| b.usize(number));
        let first = self.slot(b, carried, start, zero);
        b.store(&first, init);
        b.wrapping(Binary::Add, start, one)
    }

    /// If that is out of bounds, so is one of the loop's own loads.
    fn copy(&mut self, b: &mut Builder, stencil: &Stencil, block: &Block, trips: Value) {
        let len = length(b, block, trips);
        let first = stencil.start.build(b);
        let (sample, _) = block.values[0];
        let start = claim(b, sample, len);
        let counter = b.open_loop();
        let index = b.wrapping(Binary::Add, first, counter);
        let slot = self.slot(b, sample, start, counter);
        let float = b.load(&stencil.sequence.then(Step::Index(index, stencil.sequence.ty), slot.ty));
        b.store(&slot, float);
        b.close_loop(Some(len), false);
    }

    /// Gives up the blocks of the loop with this body, and gives each value's slot in the first iteration.
    pub fn pop(&mut self, b: &mut Builder, forward: RegionId, trips: Value) -> Vec<(Value, Value)> {
        let mut starts = Vec::new();
        for block in self.pushed.get(&forward).into_iter().flatten().rev() {
            let len = length(b, block, trips);
            let float = b.function.ty(block.values[0].0);
            let start = b.compute(OpKind::Tape(TapeOp::PopBlock(float)), &[len], &[], Ty::USIZE);
            for &(value, offset) in &block.values {
                let offset = b.usize(offset);
                starts.push((value, b.wrapping(Binary::Add, start, offset)));
            }
        }
        starts
    }
}

/// Claims a block for `len` floats like `value`.
fn claim(b: &mut Builder, value: Value, len: Value) -> Value {
    b.compute(OpKind::Tape(TapeOp::PushBlock(b.function.ty(value))), &[len], &[], Ty::USIZE)
}

fn length(b: &mut Builder, block: &Block, trips: Value) -> Value {
    let Some(reach) = block.values.iter().map(|&(_, offset)| offset).max().filter(|&reach| reach > 0) else {
        return trips;
    };
    let reach = b.usize(reach);
    let whole = b.wrapping(Binary::Add, trips, reach);
    if block.is_chain {
        return whole;
    }
    let none = b.usize(0);
    let is_empty = b.test(Binary::Eq, trips, none);
    b.select(is_empty, none, whole)
}
