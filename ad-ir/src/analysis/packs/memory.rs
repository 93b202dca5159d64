//! How a pack reaches memory, and whether its lanes keep out of each other's way there.

use super::*;

/// The longest step at which a sum into a shadow is spread over whole vectors.
const LONGEST_SPREAD: i32 = 4;

#[derive(Clone)]
pub enum Way {
    /// In a buffer of which each lane has its own, or a block that an inner loop has claimed.
    Private,
    /// The lanes are side by side.
    Run(Address),
    /// The same for a read of integers.
    Integers(Address),
    Gather(Address),
    /// Through this one of [`Plan::rows`].
    Row(Address, usize),
    /// The length of every row in this one of [`Plan::tables`].
    Width(usize),
    Column {
        table: usize,
        column: Value,
    },
    /// Through this one of [`Plan::spreads`], whose start it is `offset` past.
    Spread {
        at: usize,
        offset: usize,
    },
    /// The lanes add to one float: through this one of [`Plan::registers`],
    Register(usize),
    /// or of [`Plan::partials`],
    Partial(Address, usize),
    /// or after being summed.
    Total,
    /// The scalar operation, for one live lane after another.
    LiveLanes,
}

/// An `f64` in a sequence that is the same for every lane.
#[derive(Clone)]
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

pub struct Cache {
    pub sequence: Place,
    /// The index of its first column, for the first lane.
    pub start: Polynomial,
    pub step: Polynomial,
}

fn prefix(place: &Place, len: usize) -> Place {
    Place { root: place.root, path: place.path[..len].to_vec(), ty: place.ty }
}

impl Plan {
    pub(super) fn find_private(&mut self, function: &Function, body: &Region) -> Option<()> {
        let is_buffer = |var: Var| {
            matches!(function.vars[var].storage, Storage::Local)
                && matches!(function.types.kind(function.vars[var].ty),
                    Kind::Sequence(Container::Vec | Container::Array, item) if function.types.is_f64(*item))
        };
        let mut primals: HashSet<_> = function.scratch.get(&body.id).into_iter().flatten().copied().collect();
        let (mut homes, mut repeated, mut roots) = (HashMap::new(), HashMap::new(), BTreeSet::new());
        let mut regions = vec![body];
        while let Some(region) = regions.pop() {
            for op in &region.ops {
                regions.extend(&op.regions);
                roots.extend(op.places.iter().map(|place| place.root));
                match op.kind {
                    OpKind::Construct(Constructor::RepeatVec | Constructor::RepeatArray(_)) => {
                        repeated.insert(op.results[0], (op.args[0], op.args[1]));
                    }
                    OpKind::Construct(_) => return None,
                    OpKind::Declare => {
                        let var = op.places[0].root;
                        homes.insert(var, region.id);
                        if function.vars[var].shadow {
                            op.args.is_empty().then_some(())?;
                        } else {
                            self.declared.insert(var, repeated.remove(op.args.first()?)?);
                            primals.insert(var);
                        }
                    }
                    _ => {}
                }
            }
        }
        for root in roots {
            let shadowed = |&var: &Var| match function.vars[var].origin {
                Some(Origin::Var(of)) => Some(of),
                _ => None,
            };
            let primal = std::iter::successors(Some(root), shadowed).last()?;
            if primals.contains(&primal) && is_buffer(primal) && homes.get(&root) == homes.get(&primal) {
                self.private.insert(root, primal);
            } else if homes.contains_key(&root) {
                return None;
            }
        }
        repeated.is_empty().then_some(())
    }

    pub(super) fn find_ways(&mut self, facts: &Facts, body: &Region) -> Option<()> {
        let (function, counter) = (facts.function, body.params[0]);
        let mut ops = Vec::new();
        body.walk(&mut |op| ops.extend((!op.places.is_empty()).then_some(op)));
        let mut shared = Vec::new();
        for op in ops {
            let place = &op.places[0];
            let is_tape = matches!(function.vars[place.root].storage, Storage::Tape);
            if let Some(way) = self.table_way(facts, body, op) {
                self.ways.insert(op.id(), way);
            } else if self.private.contains_key(&place.root) || is_tape && !self.varies_in(&place.path) {
                self.check_private(op)?;
                self.ways.insert(op.id(), Way::Private);
            } else if is_tape {
                // Each block of the loop's own has a slot for each iteration.
                let address = self.address(function, place)?;
                self.ways.insert(op.id(), Way::Run(address));
            } else if matches!(kind_of(op), OpKind::Query(Query::Len | Query::InBounds)) {
                self.ways.extend(self.varies(op).then_some((op.id(), Way::LiveLanes)));
            } else {
                shared.push(op);
            }
        }
        self.keep_apart(facts, &shared, counter)?;
        for &op in &shared {
            let way = match kind_of(op) {
                _ if self.varies_in(&op.places[0].path) => {
                    let way = self.varying_way(facts, op, &shared, body);
                    way.or_else(|| self.integers(facts, op, counter)).unwrap_or(Way::LiveLanes)
                }
                OpKind::Accumulate if is_f64(function, op.args[0]) => self.shared_sum(facts, &op.places[0]),
                OpKind::Load(_) | OpKind::Query(_) => continue,
                _ => return None,
            };
            self.ways.insert(op.id(), way);
        }
        Some(())
    }

    fn is_in_inner_loop(&self, body: &Region, op: &Op) -> bool {
        body.any(&mut |outer| {
            matches!(outer.kind, OpKind::Loop(_)) && outer.regions[0].any(&mut |inner| inner.id() == op.id())
        })
    }

    fn varies_in(&self, path: &[Step]) -> bool {
        path.iter().flat_map(Step::values).any(|value| self.form(value).is_some())
    }

    /// Whether it has one value for the whole loop, and can be computed before it.
    pub(super) fn is_invariant(&self, polynomial: &Polynomial) -> bool {
        polynomial.has_only(|value| !self.inner.contains(&value))
    }

    fn check_private(&self, op: &Op) -> Option<()> {
        let path = &op.places[0].path;
        let windows = match (&op.kind, path.split_last()) {
            (OpKind::Declare | OpKind::Retire(_), None) => path,
            (OpKind::Query(Query::Len | Query::InBounds), _) if !self.varies(op) => return Some(()),
            (
                OpKind::Load(Read::Move) | OpKind::Store | OpKind::Take | OpKind::Clear | OpKind::Accumulate,
                Some((Step::Index(..), windows)),
            ) => windows,
            _ => return None,
        };
        (windows.iter().all(|step| matches!(step, Step::Range(..))) && !self.varies_in(windows)).then_some(())
    }

    fn address(&self, function: &Function, place: &Place) -> Option<Address> {
        let (&Step::Index(index, _), path) = place.path.split_last()? else { return None };
        (place.float_at(function).is_some() || matches!(function.vars[place.root].storage, Storage::Tape))
            .then_some(())?;
        let (path, window) = match path.split_last() {
            Some((&Step::Range(start, len), whole))
                if self.form(start) == Some(Form::Ramp) && self.form(len).or(self.form(index)).is_none() =>
            {
                (whole, Some((start, len)))
            }
            _ => (path, None),
        };
        (!self.varies_in(path)).then(|| Address { sequence: prefix(place, path.len()), window, index })
    }

    fn position(&self, facts: &Facts, Address { window, index, .. }: &Address) -> Option<Polynomial> {
        let start = window.map_or(Polynomial::default(), |(start, _)| self.polynomial(facts, start));
        start.apply(Binary::Add, &self.polynomial(facts, *index))
    }

    /// The sequence in which `place` first differs between lanes, and its position in that.
    fn fork(&self, facts: &Facts, place: &Place) -> Option<(Place, Polynomial)> {
        let at = (0..place.path.len()).find(|&at| self.varies_in(&place.path[at..=at]))?;
        let Step::Index(index, _) = place.path[at] else { return None };
        let (mut position, mut len) = (self.polynomial(facts, index), at);
        while let Some(&Step::Range(start, _)) = place.path[..len].last() {
            (position, len) = (position.apply(Binary::Add, &self.polynomial(facts, start))?, len - 1);
        }
        Some((prefix(place, len), position))
    }

    /// Sees to it that a lane touches nothing that another in its pack writes, but for sums of derivatives.
    fn keep_apart(&mut self, facts: &Facts, ops: &[&Op], counter: Value) -> Option<()> {
        for writer in ops.iter().filter(|op| !matches!(kind_of(op), OpKind::Load(_) | OpKind::Query(_))) {
            for other in ops.iter().filter(|other| !other.places[0].is_apart_from(&writer.places[0])) {
                if matches!((&writer.kind, &other.kind), (OpKind::Accumulate, OpKind::Accumulate)) {
                    continue;
                }
                let ((sequence, position), (same, other_position)) =
                    (self.fork(facts, &writer.places[0])?, self.fork(facts, &other.places[0])?);
                let step = position.step(counter)?.as_constant().filter(|&step| step != 0)?;
                let distance = position.apply(Binary::Sub, &other_position)?;
                let is_comparable = sequence.is_same(&same)
                    && sequence.values().all(|value| self.is_invariant(&self.polynomial(facts, value)))
                    && self.is_invariant(&position.part(|factors| factors != [counter]))
                    && self.is_invariant(&distance);
                is_comparable.then_some(())?;
                match distance.as_constant() {
                    Some(0) => {}
                    Some(distance) if distance % step != 0 => {}
                    Some(distance) if (distance / step).unsigned_abs() as usize >= self.lanes() => {
                        self.is_ordered = true
                    }
                    None if step.abs() == 1 => {
                        self.is_ordered = true;
                        let opposite = other_position.apply(Binary::Sub, &position)?;
                        self.distances.insert(distance.min(opposite));
                    }
                    _ => return None,
                }
            }
        }
        Some(())
    }

    /// Whether `sequence` can be named before the loop, where that must not panic.
    pub(super) fn is_at_hand(&self, function: &Function, sequence: &Place) -> bool {
        !matches!(function.vars[sequence.root].storage, Storage::Deferred)
            && sequence.path.iter().all(|step| matches!(step, Step::Field(_) | Step::Deref))
    }

    fn varying_way(&mut self, facts: &Facts, op: &Op, all: &[&Op], body: &Region) -> Option<Way> {
        let (counter, is_always_run) = (body.params[0], body.ops.iter().any(|outer| outer.id() == op.id()));
        let (function, address) = (facts.function, self.address(facts.function, &op.places[0])?);
        let is_primal_load =
            matches!(kind_of(op), OpKind::Load(_)) && !function.vars[address.sequence.root].shadow;
        if matches!(kind_of(op), OpKind::Query(_)) || self.form(address.index) == Some(Form::Each) {
            return is_primal_load.then_some(Way::Gather(address));
        }
        let position = self.position(facts, &address)?;
        let step = position.step(counter)?;
        let is_only_summed = all.iter().all(|other| {
            matches!(other.kind, OpKind::Accumulate) || other.places[0].is_apart_from(&address.sequence)
        });
        if let Some(length @ 1..=LONGEST_SPREAD) = step.as_constant()
            && is_only_summed
            && !self.is_ordered
            && self.vectors == 1
            && address.window.is_none()
            // Each pack settles it, whether or not a lane got there.
            && (is_always_run || self.is_at_hand(function, &address.sequence))
            && address.sequence.values().all(|value| !self.inner.contains(&value))
            && self.is_invariant(&position.part(|factors| factors != [counter]))
            && let offsets = self.offsets(facts, &address, &position, all)
            && (length > 1 || offsets.iter().any(|&offset| offset != 0))
        {
            let offset = offsets.into_iter().max().unwrap_or(0);
            let start = position.apply(Binary::Sub, &Polynomial::constant(offset))?;
            let at = share(&mut self.spreads, Cache { sequence: address.sequence, start, step });
            return Some(Way::Spread { at, offset: offset as usize });
        }
        Some(match (&op.kind, step.as_constant()) {
            (_, Some(1)) => Way::Run(address),
            _ if !is_primal_load => return None,
            _ => {
                let is_written = all.iter().any(|other| {
                    matches!(other.kind, OpKind::Store) && other.places[0].root == address.sequence.root
                });
                if !self.is_in_inner_loop(body, op)
                    || is_written
                    || !self.is_invariant(&step)
                    || !self.is_at_hand(function, &address.sequence)
                {
                    return Some(Way::Gather(address));
                }
                // Columns that differ by a constant share their row.
                let start = position.part(|factors| {
                    !factors.is_empty()
                        && factors.iter().all(|value| *value == counter || !self.inner.contains(value))
                });
                let at = share(&mut self.rows, Cache { sequence: address.sequence.clone(), start, step });
                Way::Row(address, at)
            }
        })
    }

    fn integers(&self, facts: &Facts, op: &Op, counter: Value) -> Option<Way> {
        let (place, types) = (&op.places[0], &facts.function.types);
        let (&Step::Index(index, ty), path) = place.path.split_last()? else { return None };
        let is_run = matches!(kind_of(op), OpKind::Load(_))
            && matches!(types.kind(ty), Kind::Sequence(Container::Vec | Container::Array | Container::Slice, item) if types.is_int(*item))
            && self.form(index) == Some(Form::Ramp)
            && !self.varies_in(path)
            && self.polynomial(facts, index).step(counter)?.as_constant() == Some(1);
        is_run.then(|| Way::Integers(Address { sequence: prefix(place, path.len()), window: None, index }))
    }

    /// How far it is past each of the accesses to the same sequence that are within a vector of it.
    fn offsets(&self, facts: &Facts, address: &Address, position: &Polynomial, all: &[&Op]) -> Vec<i32> {
        let offsets = all.iter().filter_map(|op| {
            let other = self
                .address(facts.function, &op.places[0])
                .filter(|other| other.sequence.is_same(&address.sequence))?;
            position.apply(Binary::Sub, &self.position(facts, &other)?)?.as_constant()
        });
        offsets.filter(|offset| offset.unsigned_abs() < WIDTH as u32).collect()
    }

    /// The way for a float of a shadow that every lane adds to.
    fn shared_sum(&mut self, facts: &Facts, place: &Place) -> Way {
        let indices: Vec<_> = place.values().map(|value| self.polynomial(facts, value)).collect();
        let has_positions = place.path.iter().all(|step| !matches!(step, Step::Located(..)))
            && place.values().all(|value| facts.function.types.is_usize(facts.function.ty(value)));
        if has_positions && indices.iter().all(|index| self.is_invariant(index)) {
            let known =
                self.registers.iter().position(|(other, same)| other.is_like(place) && *same == indices);
            return Way::Register(known.unwrap_or_else(|| {
                self.registers.push((place.clone(), indices));
                self.registers.len() - 1
            }));
        }
        let is_fixed =
            |address: &Address| address.sequence.values().all(|value| !self.inner.contains(&value));
        let address = self.address(facts.function, place).map(Address::in_whole).filter(is_fixed);
        let Some((position, address)) = address.and_then(|at| Some((self.position(facts, &at)?, at))) else {
            return Way::Total;
        };
        let start = position
            .part(|factors| !factors.is_empty() && factors.iter().all(|value| !self.inner.contains(value)));
        let cache = Cache { sequence: address.sequence.clone(), start, step: Polynomial::default() };
        Way::Partial(address, share(&mut self.partials, cache))
    }
}

/// The position of `cache` among `caches`, to which it is added if it is new.
fn share(caches: &mut Vec<Cache>, cache: Cache) -> usize {
    let is_same = |known: &Cache| {
        known.sequence.is_same(&cache.sequence) && (&known.start, &known.step) == (&cache.start, &cache.step)
    };
    caches.iter().position(is_same).unwrap_or_else(|| {
        caches.push(cache);
        caches.len() - 1
    })
}
