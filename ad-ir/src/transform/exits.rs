//! Replaces blocks and exits with flags, so that every region runs to its end.
//!
//! `if c { a; exit } b` becomes `if c { a } else { b }` where it can. Otherwise the exit sets a
//! flag, which skips what follows and stops the loops around it.
//!
//! It is the first pass, and needs scalars still in variables. It leaves no block and no exit.

use crate::hash::HashMap;
use crate::ir::{
    Binary, Builder, Function, Kind, Label, Op, OpKind, Passing, Read, Region, Storage, Ty, Value, Var,
};
use std::collections::{BTreeSet, VecDeque};

/// The blocks that control may be on its way out of.
type Leaving = BTreeSet<Label>;

pub fn run(function: &mut Function) {
    let body = std::mem::take(&mut function.body);
    let only_moved = only_moved(function, &body);
    let mut pass = Exits { b: Builder::new(std::mem::take(function)), flags: HashMap::default(), only_moved };
    let (body, _) = pass.region(body);
    pass.b.reopen(body);
    *function = pass.b.finish();
}

struct Exits {
    b: Builder,
    flags: HashMap<Label, Var>,
    only_moved: BTreeSet<Var>,
}

/// The constants of the user's own types with which nothing is done but to move them whole. Each could wait
/// in a slot, since nothing borrows from it.
fn only_moved(function: &Function, body: &Region) -> BTreeSet<Var> {
    let mut declared = BTreeSet::new();
    let mut used = BTreeSet::new();
    body.walk(&mut |op| match (&op.kind, &op.places[..]) {
        (OpKind::Declare, [place]) if !op.args.is_empty() => _ = declared.insert(place.root),
        (OpKind::Load(Read::Move), [place]) if place.path.is_empty() => {}
        _ => used.extend(op.places.iter().map(|place| place.root)),
    });
    let is_foreign_constant = |&var: &Var| {
        let data = &function.vars[var];
        !data.tainted && matches!(function.types.kind(data.ty), Kind::Named(_))
    };
    declared.difference(&used).copied().filter(is_foreign_constant).collect()
}

fn always_exits(region: &Region) -> bool {
    region.ops.last().is_some_and(|op| match op.kind {
        OpKind::Exit(_) => true,
        OpKind::If => op.regions.iter().all(always_exits),
        _ => false,
    })
}

/// Whether an exit in `region` goes to a block around it.
fn may_exit(region: &Region) -> bool {
    let mut inner = Vec::new();
    region.any(&mut |op| match op.kind {
        OpKind::Block(label) => {
            inner.push(label);
            false
        }
        OpKind::Exit(label) => !inner.contains(&label),
        _ => false,
    })
}

impl Exits {
    fn region(&mut self, mut region: Region) -> (Region, Leaving) {
        let ops = std::mem::take(&mut region.ops);
        self.b.reopen(region);
        let leaving = self.sequence(ops.into());
        (self.b.close(), leaving)
    }

    fn sequence(&mut self, mut ops: VecDeque<Op>) -> Leaving {
        let mut leaving = Leaving::new();
        while let Some(mut op) = ops.pop_front() {
            self.b.span = op.span;
            if let (OpKind::If, [then, otherwise]) = (&op.kind, &mut op.regions[..]) {
                if always_exits(then) && !may_exit(otherwise) {
                    otherwise.ops.extend(ops.drain(..));
                } else if always_exits(otherwise) && !may_exit(then) {
                    then.ops.extend(ops.drain(..));
                }
            }
            let is_loop = matches!(op.kind, OpKind::Loop(_));
            if is_loop || !ops.is_empty() && !matches!(op.kind, OpKind::Call(_)) {
                self.copy_on_the_way_out(&mut op, &ops);
            }
            let left = self.op(op);
            leaving.extend(&left);
            if !left.is_empty() && !ops.is_empty() {
                let stays = self.stays(&left);
                self.b.open();
                leaving.extend(self.sequence(std::mem::take(&mut ops)));
                let rest = self.b.close();
                let empty = self.b.function.new_region();
                self.b.nest(OpKind::If, &[stays], vec![rest, empty]);
            }
        }
        leaving
    }

    /// rustc cannot see that a flag skips the later uses of what an exiting path moved. So that is copied, or
    /// taken out of a slot.
    fn copy_on_the_way_out(&mut self, op: &mut Op, rest: &VecDeque<Op>) {
        if !op.regions.iter().any(may_exit) {
            return;
        }
        let function = &self.b.function;
        let is_loop = matches!(op.kind, OpKind::Loop(_));
        let mut inner = BTreeSet::new();
        let mut later = BTreeSet::new();
        op.walk(&mut |op| inner.extend(matches!(op.kind, OpKind::Declare).then(|| op.places[0].root)));
        rest.iter().for_each(|op| op.walk(&mut |op| later.extend(op.places.iter().map(|place| place.root))));
        let mut refilled = BTreeSet::new();
        op.walk(&mut |op| op.regions.iter().for_each(|region| refilled.extend(refilled_reads(region))));
        let mut slots = Vec::new();
        let mut copy = |op: &mut Op| {
            if let (OpKind::Load(how @ (Read::Move | Read::Mapped)), [place]) = (&mut op.kind, &op.places[..])
                && !inner.contains(&place.root)
                && !refilled.contains(&op.results[0])
                && (is_loop || later.contains(&place.root))
                && matches!(
                    function.vars[place.root].storage,
                    Storage::Local | Storage::Param(_, Passing::Owned)
                )
            {
                if self.only_moved.contains(&place.root) {
                    slots.push(place.root)
                } else {
                    *how = Read::Duplicate
                }
            }
        };
        for region in &mut op.regions {
            region.each_region_mut(&mut |region| {
                if always_exits(region) && may_exit(region) {
                    region.walk_mut(&mut copy);
                }
            });
        }
        slots.into_iter().for_each(|var| self.b.function.vars[var].storage = Storage::Deferred);
    }

    fn stays(&mut self, leaving: &Leaving) -> Value {
        let mut left = self.b.bool(false);
        for label in leaving {
            let flag = self.b.load(&self.b.function.place(self.flags[label]));
            left = self.b.test(Binary::Or, left, flag);
        }
        self.b.not(left)
    }

    fn op(&mut self, mut op: Op) -> Leaving {
        match op.kind {
            OpKind::Exit(label) => {
                let left = self.b.bool(true);
                self.b.store(&self.b.function.place(self.flags[&label]), left);
                [label].into()
            }
            OpKind::Block(label) => {
                let flag = self.b.function.new_var("left", Ty::BOOL, Storage::Local, op.span);
                let left = self.b.bool(false);
                self.b.declare(flag, Some(left));
                self.flags.insert(label, flag);
                let mut leaving = self.sequence(op.regions.remove(0).ops.into());
                leaving.remove(&label);
                leaving
            }
            _ => {
                let mut leaving = Leaving::new();
                for region in std::mem::take(&mut op.regions) {
                    let (mut region, left) = self.region(region);
                    if let (OpKind::Loop(repeat), false) = (&mut op.kind, left.is_empty()) {
                        repeat.stops_early = true;
                        self.b.reopen(region);
                        self.b.current().yields = vec![self.stays(&left)];
                        region = self.b.close();
                    }
                    op.regions.push(region);
                    leaving.extend(left);
                }
                self.b.push(op);
                leaving
            }
        }
    }
}

/// The results of the reads in `region` whose variables get new values before anything exits.
fn refilled_reads(region: &Region) -> Vec<Value> {
    let mut refilled = BTreeSet::new();
    let mut reads = Vec::new();
    for op in region.ops.iter().rev() {
        match (&op.kind, &op.places[..]) {
            (OpKind::Store, [place]) if place.path.is_empty() => _ = refilled.insert(place.root),
            (OpKind::Load(_), [place]) if refilled.contains(&place.root) => reads.push(op.results[0]),
            (OpKind::Exit(_), _) => refilled.clear(),
            _ if op.regions.iter().any(may_exit) => refilled.clear(),
            _ => {}
        }
    }
    reads
}
