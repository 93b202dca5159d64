//! What a second run of a loop's body, or of a closure, needs from around it.

use super::effects::{Followed, is_skipped};
use crate::hash::HashSet;
use crate::ir::{Function, Op, OpKind, Origin, Pass, Place, Read, Region, Step, Storage, Value, Var};
use std::collections::BTreeSet;

/// A variable, or a field of it: as much as one of Rust's closures would capture.
#[derive(Clone, PartialEq, Eq)]
pub struct Slot {
    pub var: Var,
    pub fields: Vec<syn::Member>,
}

impl Slot {
    pub fn around(function: &Function, place: &Place) -> Self {
        let data = &function.vars[place.root];
        let has_fields = !data.shadow && !matches!(data.storage, Storage::Deferred);
        let field = |step: &Step| match step {
            Step::Field(member) if has_fields => Some(member.clone()),
            _ => None,
        };
        Self { var: place.root, fields: place.path.iter().map_while(field).collect() }
    }

    /// Its type is that of the whole variable, which no pass reads from such a place.
    pub fn place(&self, function: &Function) -> Place {
        Place { path: self.fields.iter().cloned().map(Step::Field).collect(), ..function.place(self.var) }
    }

    fn holds(&self, other: &Self) -> bool {
        self.var == other.var && other.fields.starts_with(&self.fields)
    }
}

#[derive(Clone)]
pub struct Surroundings {
    pub values: BTreeSet<Value>,
    pub read: Vec<Slot>,
    pub written: Vec<Slot>,
}

impl Surroundings {
    /// `remade` are the operations from before the loop that a second run repeats.
    pub fn of_loop(function: &Function, body: &Region, followed: &Followed, remade: &[&Op]) -> Self {
        let mut uses = Uses::of(function, body, followed, false);
        uses.values.extend(&body.yields[1..]);
        remade.iter().for_each(|op| uses.add(op));
        // Fields can be other names for each other through `Deref`, so copies of them could drift apart.
        uses.written.iter_mut().for_each(|slot| slot.fields.clear());
        uses.into_outer()
    }

    /// The closure is among the arguments of `call`, which may borrow other fields of what it captures.
    pub fn of_closure(function: &Function, call: &Op, body: &Region, followed: &Followed) -> Self {
        let mut uses = Uses::of(function, body, followed, true);
        uses.values.extend(&body.yields);
        uses.add_parameters(call);
        uses.into_outer()
    }
}

struct Uses<'a> {
    function: &'a Function,
    followed: &'a Followed,
    is_closure: bool,
    inner: HashSet<Origin>,
    values: BTreeSet<Value>,
    touched: Vec<Slot>,
    written: Vec<Slot>,
}

impl<'a> Uses<'a> {
    fn of(function: &'a Function, body: &Region, followed: &'a Followed, is_closure: bool) -> Self {
        let mut uses = Self {
            function,
            followed,
            is_closure,
            inner: body.params.iter().copied().map(Origin::Value).collect(),
            values: BTreeSet::new(),
            touched: Vec::new(),
            written: Vec::new(),
        };
        body.walk(&mut |op| uses.add(op));
        uses
    }

    fn add_parameters(&mut self, op: &Op) {
        for argument in op.call().into_iter().flat_map(|call| &call.arguments) {
            let Pass::Closure(_, parameters) = &argument.pass else { continue };
            for (var, shadows) in parameters {
                self.inner.extend(shadows.iter().flatten().chain([var]).copied().map(Origin::Var));
            }
        }
    }

    fn add(&mut self, op: &Op) {
        let function = self.function;
        let defined = op.results.iter().chain(op.regions.iter().flat_map(|region| &region.params));
        self.inner.extend(defined.copied().map(Origin::Value));
        if let OpKind::Declare = op.kind {
            self.inner.insert(Origin::Var(op.places[0].root));
        }
        self.add_parameters(op);
        for place in self.followed.get(&op.id()).into_iter().flatten() {
            self.written.push(Slot::around(function, place));
            self.values.extend(place.values());
        }
        if is_skipped(op) {
            return;
        }
        self.values.extend(op.operands());
        self.values.extend(op.regions.iter().flat_map(|region| &region.yields));
        self.touched.extend(op.places.iter().map(|place| Slot::around(function, place)));
        let empties_a_slot = matches!(op.kind, OpKind::Load(Read::Move))
            && op.places[0].path.is_empty()
            && matches!(function.vars[op.places[0].root].storage, Storage::Deferred);
        if empties_a_slot {
            self.written.push(Slot::around(function, &op.places[0]));
        }
        // What a closure seems to move out of its surroundings, it copies.
        let only_copies = self.is_closure && matches!(op.kind, OpKind::Load(_) | OpKind::Unpack(..));
        let written =
            op.written(function).filter(|place| !only_copies && !function.is_given_tangent(place.root));
        self.written.extend(written.map(|place| Slot::around(function, place)));
    }

    fn into_outer(self) -> Surroundings {
        let is_outer = |slot: &&Slot| {
            !self.inner.contains(&Origin::Var(slot.var))
                && !matches!(self.function.vars[slot.var].storage, Storage::Global(_) | Storage::Tape)
        };
        let mut widest: Vec<Slot> = Vec::new();
        for slot in self.written.iter().chain(&self.touched).filter(is_outer) {
            if !widest.iter().any(|known| known.holds(slot)) {
                widest.retain(|known| !slot.holds(known));
                widest.push(slot.clone());
            }
        }
        let (written, read) =
            widest.into_iter().partition(|slot| self.written.iter().any(|written| slot.holds(written)));
        let mut values = self.values;
        values.retain(|&value| !self.inner.contains(&Origin::Value(value)));
        Surroundings { values, read, written }
    }
}
