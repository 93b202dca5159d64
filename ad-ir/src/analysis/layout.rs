//! Where things are in a function that has both sweeps, and which reads the second can repeat.

use super::may_overlap;
use crate::hash::HashMap;
use crate::ir::{
    Const, Container, Function, Kind, Op, OpKind, Origin, Passing, Phase, Place, Query, Read, Region,
    RegionId, Step, Storage, Table, Ty, Value, Var,
};
use std::collections::BTreeSet;

struct RegionInfo {
    parent: Option<RegionId>,
    start: usize,
    repeats: bool,
    loop_depth: u32,
}

pub struct Definition<'a> {
    /// `None` for a region's parameter.
    pub op: Option<&'a Op>,
    pub region: RegionId,
    pub position: usize,
}

struct Write<'a> {
    position: usize,
    place: &'a Place,
    /// It only puts an item at the end, and so leaves the others as they are.
    is_push: bool,
}

/// How the reverse sweep gets at memory that the forward sweep read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reload {
    InScope,
    /// It is a parameter that the caller may pass again.
    Again,
    /// It is a buffer that can be moved to the tape as it goes out of scope.
    Kept,
}

/// What a value or a variable may hold borrows of. `None` stands for a unique borrow.
pub type Lenders = BTreeSet<Option<Var>>;

pub struct Layout<'a> {
    function: &'a Function,
    /// The reverse region of each forward region that has ended by the time it runs.
    mirrors: &'a HashMap<RegionId, RegionId>,
    regions: Table<RegionId, RegionInfo>,
    pub definitions: Table<Value, Definition<'a>>,
    /// Each recording call, by site.
    pub records: HashMap<u32, Definition<'a>>,
    pub homes: HashMap<Var, RegionId>,
    writes: Table<Var, Vec<Write<'a>>>,
    lenders: Table<Origin, Lenders>,
    is_split: bool,
    has_checkpoints: bool,
    position: usize,
}

impl<'a> Layout<'a> {
    pub fn of(function: &'a Function, mirrors: &'a HashMap<RegionId, RegionId>) -> Self {
        let is_split = function.body.ops.iter().any(|op| matches!(op.kind, OpKind::Sweeps));
        let mut layout = Self {
            function,
            mirrors,
            regions: Table::default(),
            definitions: Table::default(),
            records: HashMap::default(),
            homes: HashMap::default(),
            writes: Table::default(),
            lenders: Table::default(),
            is_split,
            has_checkpoints: function.body.any(&mut |op| matches!(op.kind, OpKind::Checkpoint(_))),
            position: 0,
        };
        layout.enter(&function.body, None, false);
        layout
    }

    fn enter(&mut self, region: &'a Region, parent: Option<RegionId>, repeats: bool) {
        let loop_depth = parent.map_or(0, |parent| self.loop_depth(parent)) + u32::from(repeats);
        self.regions.insert(region.id, RegionInfo { parent, start: self.position, repeats, loop_depth });
        let defined = |op, position| Definition { op, region: region.id, position };
        self.definitions.extend(region.params.iter().map(|&param| (param, defined(None, self.position))));
        for op in &region.ops {
            self.position += 1;
            let position = self.position;
            for place in op.written(self.function) {
                let is_push = self.is_push(op, region, position);
                self.writes.entry(place.root).push(Write { position, place, is_push });
            }
            self.definitions.extend(op.results.iter().map(|&result| (result, defined(Some(op), position))));
            match &op.kind {
                OpKind::Declare => _ = self.homes.insert(op.places[0].root, region.id),
                OpKind::Call(call) if call.phase == Phase::Record => {
                    _ = self.records.insert(call.site, defined(Some(op), position))
                }
                _ => {}
            }
            self.trace_borrows(op);
            let repeats = matches!(op.kind, OpKind::Loop(_) | OpKind::Call(_));
            op.regions.iter().for_each(|inner| self.enter(inner, Some(region.id), repeats));
        }
    }

    /// Whether `op` inserts at a length that has been read in its own region, with no write since.
    fn is_push(&self, op: &Op, region: &Region, position: usize) -> bool {
        let OpKind::Insert = op.kind else { return false };
        let place = &op.places[0];
        let Some(length) = self.definitions.get(op.args[0]) else { return false };
        let is_length =
            |len: &Op| matches!(len.kind, OpKind::Query(Query::Len)) && len.places[0].is_same(place);
        let last_write = self.writes.get(place.root).and_then(|writes| writes.last());
        length.op.is_some_and(is_length)
            && length.region == region.id
            && last_write.is_none_or(|write| !(length.position..position).contains(&write.position))
    }

    fn number(&self, value: Value) -> Option<i32> {
        let OpKind::Const(Const::Number(digits)) = &self.definitions.get(value)?.op?.kind else {
            return None;
        };
        digits.parse().ok()
    }

    /// Whether `write` may change what is read from `place`, or only its length if `measured`.
    fn disturbs(&self, write: &Write, place: &Place, measured: bool) -> bool {
        let depth = write.place.path.len();
        let is_in_an_item = matches!(place.path.get(depth), Some(Step::Index(..)))
            && write.place.path.iter().zip(&place.path).all(|(a, b)| a.is_like(b));
        // A checkpoint puts an earlier, shorter sequence back.
        let is_harmless = write.is_push && is_in_an_item && !self.has_checkpoints;
        !is_harmless
            && write.place.disturbs(place, measured)
            && may_overlap(self.function, [write.place, place], &|value| self.number(value))
    }

    fn owns_its_data(&self, ty: Ty) -> bool {
        match self.function.types.kind(ty) {
            Kind::Sequence(Container::Vec | Container::Array, item) => self.owns_its_data(*item),
            Kind::Tuple(parts) => parts.iter().all(|&part| self.owns_its_data(part)),
            _ => self.function.types.is_scalar(ty),
        }
    }

    fn trace_borrows(&mut self, op: &Op) {
        if op.places.is_empty() && self.function.is_on_scalars(op) {
            return;
        }
        let sources = op
            .args
            .iter()
            .map(|&arg| Origin::Value(arg))
            .chain(op.places.iter().map(|place| Origin::Var(place.root)));
        let mut lenders: Lenders =
            sources.filter_map(|origin| self.lenders.get(origin)).flatten().copied().collect();
        if let OpKind::Call(_)
        | OpKind::Opaque(_)
        | OpKind::Unpack(..)
        | OpKind::Load(Read::Borrow | Read::Element | Read::Mapped) = op.kind
        {
            lenders.extend(op.places.iter().map(|place| Some(place.root)));
            if op.written(self.function).next().is_some() {
                lenders.insert(None);
            }
        }
        let results = op.results.iter().map(|&result| (Origin::Value(result), self.function.ty(result)));
        let stored =
            matches!(op.kind, OpKind::Declare | OpKind::Store | OpKind::Insert).then(|| &op.places[0]);
        for (holder, ty) in results.chain(stored.map(|place| (Origin::Var(place.root), place.ty))) {
            if !lenders.is_empty() && !self.owns_its_data(ty) {
                self.lenders.entry(holder).extend(&lenders);
            }
        }
    }

    pub fn into_lenders(self) -> Table<Origin, Lenders> {
        self.lenders
    }

    pub fn loop_depth(&self, region: RegionId) -> u32 {
        self.regions[region].loop_depth
    }

    /// Whether `value` is out of scope by the time that the reverse sweep comes to it.
    pub fn is_lost(&self, value: Value) -> bool {
        self.definitions.get(value).is_some_and(|definition| self.mirrors.contains_key(&definition.region))
    }

    /// How the read of `place` at `read` can be repeated, if it gives the same again. `measured`
    /// says that only a length is read.
    pub fn reload(
        &self,
        place: &Place,
        measured: bool,
        read: &Definition,
        reverse_position: Option<usize>,
    ) -> Option<Reload> {
        let data = &self.function.vars[place.root];
        let home = self.homes.get(&place.root).copied();
        let has_foreign_index = place.path.iter().any(|step| match *step {
            Step::Index(index, _) | Step::Located(index, ..) => !self.function.is_scalar(index),
            _ => false,
        });
        if has_foreign_index {
            return None;
        }
        let how = match data.storage {
            Storage::Global(_) => return Some(Reload::InScope),
            Storage::Param(_, Passing::Shared) => {
                return Some(if self.is_split { Reload::Again } else { Reload::InScope });
            }
            Storage::Callback | Storage::Tape => return None,
            Storage::Param(..) if self.is_split => return None,
            Storage::Local | Storage::Deferred
                if let Some(home) = home.filter(|home| self.mirrors.contains_key(home)) =>
            {
                let is_read_often =
                    reverse_position.is_some() || self.loop_depth(read.region) > self.loop_depth(home);
                let is_buffer = matches!(self.function.types.kind(data.ty), Kind::Sequence(Container::Vec, item)
                    if self.function.types.is_named_float(*item))
                    && matches!(data.storage, Storage::Local)
                    && !data.shadow;
                if !is_buffer || !is_read_often || measured {
                    return None;
                }
                Reload::Kept
            }
            _ => Reload::InScope,
        };
        // A write anywhere in a loop may come after the read, if the loop ends before the reverse sweep
        // starts.
        let around = std::iter::successors(Some(read.region), |&region| self.regions[region].parent);
        let around = around.take_while(|region| Some(*region) != home && self.mirrors.contains_key(region));
        let first = around
            .map(|region| &self.regions[region])
            .filter(|info| info.repeats)
            .last()
            .map_or(read.position, |info| info.start);
        let last = reverse_position
            .or_else(|| Some(self.regions.get(*self.mirrors.get(&read.region)?)?.start + 1))?;
        let is_written = |var: Var, from: usize, disturbs: &dyn Fn(&Write) -> bool| {
            self.writes
                .get(var)
                .into_iter()
                .flatten()
                .any(|write| (from..last).contains(&write.position) && disturbs(write))
        };
        // Reading it later must not stretch a borrow that it holds.
        let mut lenders = self.lenders.get(Origin::Var(place.root)).into_iter().flatten();
        let is_stable = !is_written(place.root, first, &|write| self.disturbs(write, place, measured))
            && lenders.all(|lender| lender.is_some_and(|lender| !is_written(lender, first, &|_| true)));
        is_stable.then_some(how)
    }

    /// Where each replaying call is, by site.
    pub fn replay_positions(&self) -> HashMap<u32, usize> {
        let mut positions = HashMap::default();
        let mut position = 0;
        self.function.body.walk(&mut |op| {
            position += 1;
            if let Some(call) = op.call()
                && call.phase == Phase::Replay
            {
                positions.insert(call.site, position);
            }
        });
        positions
    }
}
