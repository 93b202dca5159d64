//! Reads that repeat an earlier read, or that give what was just stored.

use super::Simplify;
use crate::analysis::may_overlap;
use crate::ir::{
    Binary, Constructor, Function, Op, OpKind, Place, Prim, Query, Read, Region, Step, Storage, Table, Ty,
    Value, Var,
};

/// How much is remembered of one variable. It is little, so that searches are short.
const MOST_REMEMBERED: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    /// A scalar, of this class of types.
    Content(Ty),
    Length,
    Bounds,
}

#[derive(Clone)]
pub(super) struct Fact {
    place: Place,
    reading: Reading,
    value: Value,
}

/// What is known to be in each variable.
#[derive(Default)]
pub(super) struct Memory(Table<Var, Vec<Fact>>);

impl Memory {
    /// A copy of all that `region` could change.
    pub fn about(&self, region: &Region) -> Vec<(Var, Vec<Fact>)> {
        region.roots().into_iter().map(|root| (root, self.facts(root).to_vec())).collect()
    }

    pub fn restore(&mut self, copy: Vec<(Var, Vec<Fact>)>) {
        self.0.extend(copy);
    }

    fn facts(&self, root: Var) -> &[Fact] {
        self.0.get(root).map_or(&[], Vec::as_slice)
    }

    fn recall(&self, function: &Function, place: &Place, reading: Reading) -> Option<Value> {
        // A user's `index_mut` need not pick the element that `index` does.
        let indexes_alike = |other: &Place| {
            place.path.iter().zip(&other.path).all(|(a, b)| function.indexing(a) == function.indexing(b))
        };
        let is_about_it =
            |fact: &&Fact| fact.reading == reading && fact.place.is_same(place) && indexes_alike(&fact.place);
        self.facts(place.root).iter().find(is_about_it).map(|fact| fact.value)
    }

    fn remember(&mut self, place: &Place, reading: Reading, value: Value) {
        let facts = self.0.entry(place.root);
        if facts.len() == MOST_REMEMBERED {
            facts.remove(MOST_REMEMBERED / 2);
        }
        facts.push(Fact { place: place.clone(), reading, value });
    }

    pub fn forget_what_is_written(&mut self, function: &Function, op: &Op) {
        op.walk(&mut |op| {
            for (at, place) in op.places.iter().enumerate() {
                if let Some(facts) = self.0.get_mut(place.root)
                    && op.writes(function, at)
                {
                    facts.retain(|fact| !place.disturbs(&fact.place, fact.reading == Reading::Length));
                }
            }
        });
    }
}

impl Simplify {
    /// The transpose of `v[i] += x` takes an adjoint and puts it back, which is only a read.
    pub(super) fn cancels_a_take(&mut self, op: &Op) -> bool {
        if !self.b.function.is_scalar(op.args[0]) {
            return false;
        }
        let place = &op.places[0];
        let ops = std::mem::take(&mut self.b.current().ops);
        let number = |value| self.known.number(value);
        let touches = |other: &Op| {
            !other.regions.is_empty()
                || other.places.iter().any(|other| may_overlap(&self.b.function, [place, other], &number))
        };
        let recent = ops.len().saturating_sub(MOST_REMEMBERED)..ops.len();
        let take = recent.rev().find(|&at| touches(&ops[at])).filter(|&at| {
            matches!(ops[at].kind, OpKind::Take)
                && ops[at].results == op.args
                && ops[at].places[0].is_same(place)
        });
        self.b.current().ops = ops;
        if let Some(at) = take {
            self.b.current().ops[at].kind = OpKind::Load(Read::Move);
        }
        take.is_some()
    }

    /// Simplifies any operation that is not pure, and is neither an `if` nor a loop.
    pub(super) fn access(&mut self, mut op: Op) {
        for place in &mut op.places {
            self.look_through_window(place);
        }
        let is_tracked = op.places.first().is_some_and(|place| {
            let root = &self.b.function.vars[place.root];
            !root.shadow && !matches!(root.storage, Storage::Tape)
        });
        if is_tracked && let Some(reading) = self.reading(&op) {
            let place = &op.places[0];
            let result = op.results.first().copied();
            if let Some(same) = self.memory.recall(&self.b.function, place, reading) {
                return self.replaced.extend(result.map(|result| (result, same)));
            }
            // A check of bounds has no result, so any value will do.
            if let Some(value) = result.or_else(|| place.values().next()) {
                self.memory.remember(place, reading, value);
            }
        }
        if let Some(len) = length_of_result(&op) {
            self.lengths.insert(op.results[0], len);
        }
        self.memory.forget_what_is_written(&self.b.function, &op);
        for region in &mut op.regions {
            *region = self.region(std::mem::take(region));
        }
        if is_tracked && let Some((reading, value)) = self.stored(&op) {
            self.memory.remember(&op.places[0], reading, value);
        }
        self.b.push(op);
    }

    fn content(&self, value: Value) -> Option<Reading> {
        let function = &self.b.function;
        function.is_scalar(value).then(|| Reading::Content(function.types.class(function.ty(value))))
    }

    /// What `op` reads of its place.
    fn reading(&self, op: &Op) -> Option<Reading> {
        match &op.kind {
            OpKind::Load(_) => self.content(op.results[0]),
            OpKind::Query(Query::Len) => Some(Reading::Length),
            OpKind::Query(Query::InBounds) => Some(Reading::Bounds),
            _ => None,
        }
    }

    /// What a read of its place would give after `op`.
    fn stored(&self, op: &Op) -> Option<(Reading, Value)> {
        let value = *op.args.first()?;
        let is_field = |step: &Step| matches!(step, Step::Field(_) | Step::Variant(..));
        match op.kind {
            // A field may be marked `skip`, and then what is read from it is a constant.
            OpKind::Store if op.places[0].path.iter().any(is_field) => None,
            OpKind::Store => Some((self.content(value)?, value)),
            OpKind::Declare => Some((Reading::Length, *self.lengths.get(value)?)),
            _ => None,
        }
    }

    /// An element of a window is an element of the whole, if its bounds check would be the same.
    fn look_through_window(&mut self, place: &mut Place) {
        let [ref path @ .., Step::Range(start, len), Step::Index(index, ty)] = place.path[..] else { return };
        let whole = Place { root: place.root, path: path.to_vec(), ty };
        let is_length =
            |fact: &Fact| fact.reading == Reading::Length && fact.value == len && fact.place.is_same(&whole);
        let is_whole = self.memory.facts(place.root).iter().any(is_length);
        let numbers = self.known.number::<usize>(index).zip(self.known.number(len));
        let is_below = numbers.is_some_and(|(index, len)| index < len);
        let counts_to_it = self.limits.get(index).is_some_and(|&limit| self.current(limit) == len);
        if is_whole || is_below || counts_to_it {
            let sum = self.b.function.new_value(Ty::USIZE);
            let add = Op::new(OpKind::Prim(Prim::Wrapping(Binary::Add)), self.b.span);
            self.pure(Op { args: vec![start, index], results: vec![sum], ..add });
            *place = whole.then(Step::Index(self.current(sum), ty), place.ty);
        }
    }
}

/// The length of the sequence that `op` makes, if one of its operands is that.
fn length_of_result(op: &Op) -> Option<Value> {
    match op.kind {
        OpKind::Construct(Constructor::RepeatVec | Constructor::RepeatArray(_)) => Some(op.args[1]),
        OpKind::Load(Read::ToVec) if let Some(&Step::Range(_, len)) = op.places[0].path.last() => Some(len),
        _ => None,
    }
}
