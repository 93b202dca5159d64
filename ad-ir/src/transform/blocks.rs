//! Each float that a loop tapes gets a *block* of the tape, unless something inside the loop tapes floats too.
//! The loop then only stores or loads.
//!
//! The loads of a stencil share a block, which is a copy of the run that they read.

use crate::analysis::Stencil;
use crate::hash::{HashMap, HashSet};
use crate::ir::{Binary, Builder, Op, OpKind, Place, RegionId, Step, Storage, TapeOp, Ty, Value, Var};

/// Each value in a block, and how far past the iteration's own slot it is.
type Block = Vec<(Value, usize)>;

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
            let block: Block =
                stencil.loads.iter().copied().filter(|(value, _)| floats.contains(value)).collect();
            if block.len() > 1 {
                floats.retain(|float| block.iter().all(|(value, _)| value != float));
                self.copy(b, &stencil, &block, op.args[0]);
                self.copied.insert(body.id);
                blocks.push(block);
            }
        }
        blocks.extend(floats.iter().map(|&value| vec![(value, 0)]));
        self.pushed.insert(body.id, blocks);
        floats.into_iter().map(|value| (value, claim(b, value, op.args[0]))).collect()
    }

    /// If that is out of bounds, so is one of the loop's own loads.
    fn copy(&mut self, b: &mut Builder, stencil: &Stencil, block: &Block, trips: Value) {
        let len = length(b, block, trips);
        let first = stencil.start.build(b);
        let (sample, _) = block[0];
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
            let float = b.function.ty(block[0].0);
            let start = b.compute(OpKind::Tape(TapeOp::PopBlock(float)), &[len], &[], Ty::USIZE);
            for &(value, offset) in block {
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
    let Some(reach) = block.iter().map(|&(_, offset)| offset).max().filter(|&reach| reach > 0) else {
        return trips;
    };
    let none = b.usize(0);
    let reach = b.usize(reach);
    let is_empty = b.test(Binary::Eq, trips, none);
    let whole = b.wrapping(Binary::Add, trips, reach);
    b.select(is_empty, none, whole)
}
