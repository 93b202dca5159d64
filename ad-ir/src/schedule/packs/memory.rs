//! How a pack reaches memory, and whether its lanes keep out of each other's way there.

use super::{Planner, Sliced, WIDTH};
use crate::analysis::{Polynomial, Reason, Verdict};
use crate::ir::{Binary, Container, Kind, Op, OpKind, Place, Query, Read, Reshape, Step, Storage, Ty, Value};
use crate::schedule::{LaneForm, kind_of};

/// The longest step at which a sum into a shadow is spread over whole vectors.
const LONGEST_SPREAD: i32 = 4;

/// How an operation gets at its place. The positions are in the lists of [`Packs`](super::Packs).
pub enum Way {
    /// In a buffer of which each lane has its own, or a block that an inner loop has claimed.
    Private,
    /// The lanes are side by side.
    Run(Address),
    /// The same in one of the `slices`.
    Sliced(Sliced),
    /// The same for a read of integers.
    Integers(Address),
    /// They are evenly spaced.
    Stride(Address),
    /// A read of any other place in sequences and fields, by each lane.
    Gather,
    /// The same where the path goes on alike in every lane, from the item that this many steps lead to.
    InItems {
        depth: usize,
    },
    /// Through this one of the `rows`.
    Row(Address, usize),
    /// The length of every row in this one of the `tables`.
    Width(usize),
    Column {
        table: usize,
        column: Value,
    },
    /// Through this one of the `spreads`, whose start it is `offset` past.
    Spread {
        at: usize,
        offset: usize,
    },
    /// The lanes add to one float: through this one of the `registers`,
    Register(usize),
    /// or of the `partials`,
    Partial(Address, usize),
    /// or after being summed.
    Total,
    /// A check of bounds that are evenly spaced, for the first and the last live lane.
    Ends,
    /// The scalar operation, for one live lane after another.
    LiveLanes,
}

/// A float in a sequence that is the same for every lane.
pub struct Address {
    pub sequence: Place,
    /// The start and the length of a window which `index` is in. It differs between lanes, except in a
    /// [`Way::Partial`].
    pub window: Option<(Value, Value)>,
    pub index: Value,
}

impl Address {
    /// The same float, in what its sequence is a window of.
    fn in_whole(mut self) -> Self {
        if let Some(&Step::Range(start, len)) = self.sequence.path.last() {
            self.sequence.path.pop();
            self.window = Some((start, len));
        }
        self
    }
}

/// A part of a sequence that a pack keeps in a form of its own.
pub struct Strip {
    pub sequence: Place,
    /// The index of its first column, for the first lane.
    pub start: Polynomial,
    pub step: Polynomial,
}

impl Strip {
    /// Its position among `strips`, to which it is added if it is new.
    fn among(self, strips: &mut Vec<Self>) -> usize {
        let is_same = |known: &Self| {
            known.sequence.is_same(&self.sequence) && known.start == self.start && known.step == self.step
        };
        strips.iter().position(is_same).unwrap_or_else(|| {
            strips.push(self);
            strips.len() - 1
        })
    }
}

enum Separation {
    Always,
    /// They meet only in different packs, if this distance turns out to allow it.
    InOrder(Option<Polynomial>),
}

fn prefix(place: &Place, len: usize) -> Place {
    Place { root: place.root, path: place.path[..len].to_vec(), ty: place.ty }
}

pub(super) fn only_reads(op: &Op) -> bool {
    matches!(kind_of(op), OpKind::Load(_) | OpKind::Query(_))
}

impl Planner<'_> {
    pub(super) fn find_ways(&mut self) -> Verdict<()> {
        let function = self.facts.function;
        let mut accesses = Vec::new();
        self.body.walk(&mut |op| accesses.extend(op.places.first().map(|place| (op, place))));
        accesses.retain(|(op, _)| !matches!(op.kind, OpKind::Reshape(Reshape::Lengthen(_))));
        // The accesses to memory that all lanes can reach.
        let mut shared = Vec::new();
        for (op, place) in accesses {
            let is_tape = matches!(function.vars[place.root].storage, Storage::Tape);
            let way = if self.plan.is_serial(op) {
                continue;
            } else if let Some(way) = self.table_way(op) {
                way
            } else if self.plan.private.contains_key(&place.root) || is_tape && !self.varies_in(&place.path) {
                Reason::Aggregate.unless(self.suits_a_private_buffer(op), op)?;
                Way::Private
            } else if is_tape {
                // Each block of the loop's own has a slot for each iteration.
                self.address(place).map_or_else(|| self.by_lane(op), Way::Run)
            } else if !matches!(kind_of(op), OpKind::Query(Query::Len | Query::InBounds)) {
                shared.push(op);
                continue;
            } else if self.checks_a_ramp(op) {
                Way::Ends
            } else if self.plan.forms.reach(op) {
                self.by_lane(op)
            } else {
                continue;
            };
            self.plan.ways.insert(op.id(), way);
        }

        self.keep_apart(&shared)?;
        for &op in &shared {
            if self.plan.is_serial(op) {
                continue;
            }
            let place = &op.places[0];
            let way = match kind_of(op) {
                _ if self.varies_in(&place.path) => self
                    .varying_way(op, &shared)
                    .or_else(|| self.integers(op))
                    .unwrap_or_else(|| self.by_lane(op)),
                OpKind::Accumulate if self.facts.fits_a_lane(self.plan.element, op.args[0]) => {
                    self.shared_sum(place)
                }
                OpKind::Accumulate => return Err(Reason::OtherElements(place.root).at(op)),
                OpKind::Load(_) | OpKind::Query(_) => continue,
                _ => return Err(Reason::Overlap(place.root).at(op)),
            };
            self.plan.ways.insert(op.id(), way);
        }
        Ok(())
    }

    /// The way that is always open. A read is repeated in dead lanes, unless that may run code of the user's.
    fn by_lane(&self, op: &Op) -> Way {
        let function = self.facts.function;
        let place = &op.places[0];
        let is_plain = |step: &Step| match *step {
            Step::Index(_, ty) => function.types.element(ty).is_some(),
            _ => !matches!(step, Step::Located(..)),
        };
        let is_read = only_reads(op) && !op.results.is_empty();
        if !is_read || !place.path.iter().all(is_plain) {
            return Way::LiveLanes;
        }
        let last = (0..place.path.len()).rfind(|&at| self.varies_in(&place.path[at..=at]));
        match last.map(|last| (last + 1, &place.path[last..])) {
            Some((depth, [Step::Index(..), _, ..])) if matches!(kind_of(op), OpKind::Load(_)) => {
                Way::InItems { depth }
            }
            _ => Way::Gather,
        }
    }

    /// Whether `op` only checks that windows of one length are in one sequence, at evenly spaced starts.
    fn checks_a_ramp(&self, op: &Op) -> bool {
        let Some((&Step::Range(start, len), whole)) = op.places[0].path.split_last() else { return false };
        matches!(op.kind, OpKind::Query(Query::InBounds))
            && op.results.is_empty()
            && self.form(start) == Some(LaneForm::Ramp)
            && self.form(len).is_none()
            && !self.varies_in(whole)
    }

    fn varies_in(&self, path: &[Step]) -> bool {
        path.iter().flat_map(Step::values).any(|value| self.form(value).is_some())
    }

    /// Whether the loop does not change which place it is.
    pub(super) fn is_fixed(&self, place: &Place) -> bool {
        place.values().all(|value| !self.inner.contains(&value))
    }

    /// Whether `sequence` can be named before the loop, where that must not panic.
    pub(super) fn is_at_hand(&self, sequence: &Place) -> bool {
        !matches!(self.facts.function.vars[sequence.root].storage, Storage::Deferred)
            && sequence
                .path
                .iter()
                .all(|step| matches!(step, Step::Field(_) | Step::Deref | Step::Elements(_)))
    }

    /// The type of the items of `ty`, if they are known to lie side by side.
    pub(super) fn item_of_run(&self, ty: Ty) -> Option<Ty> {
        match self.facts.function.types.kind(ty) {
            Kind::Sequence(Container::Vec | Container::Array | Container::Slice, item) => Some(*item),
            _ => None,
        }
    }

    fn suits_a_private_buffer(&self, op: &Op) -> bool {
        match (&op.kind, op.places[0].path.split_last()) {
            (OpKind::Declare | OpKind::Retire(_), None) => true,
            (OpKind::Query(Query::Len | Query::InBounds), _) => !self.plan.forms.reach(op),
            (
                OpKind::Load(Read::Move) | OpKind::Store | OpKind::Take | OpKind::Clear | OpKind::Accumulate,
                Some((Step::Index(..), windows)),
            ) => windows.iter().all(|step| matches!(step, Step::Range(..))) && !self.varies_in(windows),
            _ => false,
        }
    }

    fn address(&self, place: &Place) -> Option<Address> {
        let function = self.facts.function;
        let (&Step::Index(index, _), path) = place.path.split_last()? else { return None };
        let is_run =
            place.float_at(function).is_some() || matches!(function.vars[place.root].storage, Storage::Tape);
        if !is_run || !self.facts.is_element(self.plan.element, place.ty) {
            return None;
        }
        let (path, window) = match path.split_last() {
            Some((&Step::Range(start, len), whole))
                if self.form(start) == Some(LaneForm::Ramp)
                    && self.form(len).or(self.form(index)).is_none() =>
            {
                (whole, Some((start, len)))
            }
            _ => (path, None),
        };
        (!self.varies_in(path)).then(|| Address { sequence: prefix(place, path.len()), window, index })
    }

    fn position(&self, Address { window, index, .. }: &Address) -> Option<Polynomial> {
        let start = window.map_or(Polynomial::default(), |(start, _)| self.polynomial(start));
        start.apply(Binary::Add, &self.polynomial(*index))
    }

    /// The sequence in which `place` first differs between lanes, and its position in that.
    fn parting(&self, place: &Place) -> Option<(Place, Polynomial)> {
        let mut len = (0..place.path.len()).find(|&at| self.varies_in(&place.path[at..=at]))?;
        let Step::Index(index, _) = place.path[len] else { return None };
        let mut position = self.polynomial(index);
        while let Some(&Step::Range(start, _)) = place.path[..len].last() {
            position = position.apply(Binary::Add, &self.polynomial(start))?;
            len -= 1;
        }
        Some((prefix(place, len), position))
    }

    /// Sees to it that a lane touches nothing that another in its pack writes, but for sums of derivatives and
    /// in a section.
    fn keep_apart(&mut self, ops: &[&Op]) -> Verdict<()> {
        let mut separations = Vec::new();
        for writer in ops.iter().filter(|op| !only_reads(op)) {
            for other in ops {
                if self.plan.is_serial(writer) || !self.conflict(writer, other) {
                    continue;
                }
                match self.separation(&writer.places[0], &other.places[0]) {
                    Some(separation) => separations.push((writer, separation)),
                    None => self.keep_in_order(writer)?,
                }
            }
        }
        for (writer, separation) in separations {
            match separation {
                _ if self.plan.is_serial(writer) => {}
                Separation::Always => {}
                Separation::InOrder(distance) => {
                    self.plan.is_ordered = true;
                    self.plan.distances.extend(distance);
                }
            }
        }
        Ok(())
    }

    /// What keeps one lane's `written` from being another's `other`, if anything does.
    fn separation(&self, written: &Place, other: &Place) -> Option<Separation> {
        let (sequence, position) = self.parting(written)?;
        let (other_sequence, other_position) = self.parting(other)?;
        let step = position.step(self.counter)?.as_constant().filter(|&step| step != 0)?;
        let distance = position.apply(Binary::Sub, &other_position)?;
        let is_comparable = sequence.is_same(&other_sequence)
            && sequence.values().all(|value| self.is_invariant(&self.polynomial(value)))
            && self.steps_evenly(&position)
            && self.is_invariant(&distance);
        match distance.as_constant() {
            _ if !is_comparable => None,
            Some(distance) if distance == 0 || distance % step != 0 => Some(Separation::Always),
            Some(distance) if (distance / step).unsigned_abs() as usize >= self.plan.lanes() => {
                Some(Separation::InOrder(None))
            }
            None if step.abs() == 1 => {
                let opposite = other_position.apply(Binary::Sub, &position)?;
                Some(Separation::InOrder(Some(distance.min(opposite))))
            }
            _ => None,
        }
    }

    /// Whether it is a constant times the counter, plus something invariant.
    fn steps_evenly(&self, position: &Polynomial) -> bool {
        self.is_invariant(&position.part(|factors| factors != [self.counter]))
    }

    /// A better way than one lane after another, for a float whose place differs between lanes.
    fn varying_way(&mut self, op: &Op, all: &[&Op]) -> Option<Way> {
        let address = self.address(&op.places[0])?;
        let root = address.sequence.root;
        let is_primal_load = matches!(kind_of(op), OpKind::Load(_)) && !self.facts.function.vars[root].shadow;
        if matches!(kind_of(op), OpKind::Query(_)) || self.form(address.index) == Some(LaneForm::Each) {
            return None;
        }
        let position = self.position(&address)?;
        let step = position.step(self.counter)?;
        if let Some(offset) = self.offset_in_spread(op, &address, &position, all) {
            let start = position.apply(Binary::Sub, &Polynomial::constant(offset))?;
            let at = Strip { sequence: address.sequence, start, step }.among(&mut self.plan.spreads);
            return Some(Way::Spread { at, offset: offset as usize });
        }
        if step.as_constant() == Some(1) {
            return Some(Way::Run(address));
        }
        if !is_primal_load {
            return None;
        }
        let is_written = all.iter().any(|op| matches!(op.kind, OpKind::Store) && op.places[0].root == root);
        let is_row = self.is_in_inner_loop(op)
            && !is_written
            && self.is_invariant(&step)
            && self.is_at_hand(&address.sequence);
        if !is_row {
            return Some(Way::Stride(address));
        }
        // Columns that differ by a constant share their row.
        let is_outer = |value: &Value| *value == self.counter || !self.inner.contains(value);
        let start = position.part(|factors| !factors.is_empty() && factors.iter().all(is_outer));
        let at = Strip { sequence: address.sequence.clone(), start, step }.among(&mut self.plan.rows);
        Some(Way::Row(address, at))
    }

    fn is_in_inner_loop(&self, op: &Op) -> bool {
        self.body.any(&mut |outer| {
            matches!(outer.kind, OpKind::Loop(_)) && outer.regions[0].any(&mut |inner| inner.id() == op.id())
        })
    }

    /// How far `op` is past the lowest of its neighbours, if their sums can and should meet in registers.
    fn offset_in_spread(
        &self,
        op: &Op,
        address: &Address,
        position: &Polynomial,
        all: &[&Op],
    ) -> Option<i32> {
        let sequence = &address.sequence;
        let step = position.step(self.counter)?.as_constant()?;
        let is_only_summed = all
            .iter()
            .all(|op| matches!(op.kind, OpKind::Accumulate) || op.places[0].is_apart_from(sequence));
        // Each pack settles it, whether or not a lane got there.
        let can_be_settled = self.is_at_hand(sequence) || self.body.ops.iter().any(|own| own.id() == op.id());
        let can_spread = (1..=LONGEST_SPREAD).contains(&step)
            && is_only_summed
            && can_be_settled
            && !self.plan.is_ordered
            && self.plan.vectors == 1
            && address.window.is_none()
            && self.is_fixed(sequence)
            && self.steps_evenly(position);
        if !can_spread {
            return None;
        }
        let offset_from = |other: &&Op| {
            let other = self.address(&other.places[0]).filter(|other| other.sequence.is_same(sequence))?;
            let offset = position.apply(Binary::Sub, &self.position(&other)?)?.as_constant()?;
            (offset.unsigned_abs() < WIDTH as u32).then_some(offset)
        };
        let offsets: Vec<_> = all.iter().filter_map(offset_from).collect();
        let is_one_run = step == 1 && offsets.iter().all(|&offset| offset == 0);
        (!is_one_run).then(|| offsets.into_iter().max().unwrap_or(0))
    }

    fn integers(&self, op: &Op) -> Option<Way> {
        let place = &op.places[0];
        let (&Step::Index(index, ty), path) = place.path.split_last()? else { return None };
        let is_run = matches!(kind_of(op), OpKind::Load(_))
            && self.facts.function.types.is_int(self.item_of_run(ty)?)
            && self.form(index) == Some(LaneForm::Ramp)
            && !self.varies_in(path)
            && self.polynomial(index).step(self.counter)?.as_constant() == Some(1);
        is_run.then(|| Way::Integers(Address { sequence: prefix(place, path.len()), window: None, index }))
    }

    /// The way for a float of a shadow that every lane adds to.
    fn shared_sum(&mut self, place: &Place) -> Way {
        let function = self.facts.function;
        let indices: Vec<_> = place.values().map(|value| self.polynomial(value)).collect();
        let has_positions = place.path.iter().all(|step| !matches!(step, Step::Located(..)))
            && place.values().all(|value| function.types.is_usize(function.ty(value)));
        if has_positions && indices.iter().all(|index| self.is_invariant(index)) {
            let registers = &mut self.plan.registers;
            let known = registers.iter().position(|(other, same)| other.is_like(place) && *same == indices);
            return Way::Register(known.unwrap_or_else(|| {
                registers.push((place.clone(), indices));
                registers.len() - 1
            }));
        }
        if let Some(address) = self.address(place).map(Address::in_whole)
            && self.is_fixed(&address.sequence)
            && let Some(position) = self.position(&address)
        {
            let is_outer = |value: &Value| !self.inner.contains(value);
            let start = position.part(|factors| !factors.is_empty() && factors.iter().all(is_outer));
            let strip = Strip { sequence: address.sequence.clone(), start, step: Polynomial::default() };
            return Way::Partial(address, strip.among(&mut self.plan.partials));
        }
        Way::Total
    }
}
