//! Lets a loop carry a float in memory that each of its iterations updates.
//!
//! In `for j in 0..i { v[i] += f; v[j] -= f }`, `v[i]` is loaded before the loop and stored after it. It becomes
//! an ordinary sum, which waits for no store, and the iterations meet in nothing else.
//!
//! Needs simplified SSA, and leaves valid SSA. Floats keep their bits.

use crate::analysis::{Polynomial, Polynomials, may_overlap};
use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Binary, Builder, Container, Function, Kind, Op, OpKind, Optimisation, Place, Query, Read, Region, Step,
    Storage, Table, Value,
};

pub fn run(function: &mut Function) {
    if !function.allows(Optimisation::Carry) || !function.has_loops() {
        return;
    }
    let mut facts = Facts {
        polynomials: Polynomials::of(function),
        all: function.body.definitions(),
        limits: HashMap::default(),
        measured: HashMap::default(),
    };
    let mut resized = Vec::new();
    function.body.walk(&mut |op| {
        facts.limits.extend(op.limit().map(|limit| (op.regions[0].params[0], limit)));
        if let OpKind::Query(Query::Len) = op.kind {
            facts.measured.insert(op.results[0], op.places[0].clone());
        }
        resized.extend(op.written(function).filter(|_| !matches!(op.kind, OpKind::Declare)));
    });
    facts.measured.retain(|_, place| !resized.iter().any(|written| written.disturbs(place, true)));
    let mut replaced = Table::default();
    function.rewrite(|b, mut op| {
        let mut after = Vec::new();
        while let Some(place) = facts.updated_place(b, &op) {
            after.push((carry(b, &mut op, &place, &mut replaced), place));
        }
        b.push(op);
        after.iter().for_each(|(last, place)| b.store(place, *last));
    });
    function.body.each_use_mut(&mut |value| {
        while let Some(&next) = replaced.get(*value) {
            *value = next;
        }
    });
}

struct Facts {
    polynomials: Polynomials,
    all: HashSet<Value>,
    /// The limit of each counter.
    limits: HashMap<Value, Value>,
    /// What each value is the length of, for as long as that lives.
    measured: HashMap<Value, Place>,
}

fn is_access_to(op: &Op, place: &Place) -> bool {
    matches!(op.kind, OpKind::Load(Read::Move) | OpKind::Store) && op.places[0].is_same(place)
}

impl Facts {
    /// A place that the loop `op` can carry. `b` has what comes before it.
    fn updated_place(&self, b: &mut Builder, op: &Op) -> Option<Place> {
        let body = op.regions.first().filter(|_| op.runs_to_its_limit() && op.checkpoint().is_none())?;
        let stores = body.ops.iter().filter(|op| matches!(op.kind, OpKind::Store));
        let mut stores = stores.filter(|_| !b.function.parallel.contains(&body.id)).peekable();
        stores.peek()?;
        let inner = body.definitions();
        let function = &b.function;
        let can_be_carried = |place: &&Place| {
            function.types.is_named_float(place.ty)
                && matches!(function.vars[place.root].storage, Storage::Local)
                && place.values().all(|value| !inner.contains(&value))
                && body.ops.iter().all(|own| {
                    is_access_to(own, place)
                        || !own
                            .any(&mut |it| it.places.iter().any(|it| self.may_meet(function, op, place, it)))
                })
        };
        let places: Vec<_> = stores.map(|store| &store.places[0]).filter(can_be_carried).collect();
        let before = std::mem::take(b.current());
        let place = places.into_iter().find(|place| self.is_valid(&b.function, &before, place)).cloned();
        *b.current() = before;
        place
    }

    /// Whether `other`, in some iteration of the loop `op`, may be the fixed `place`.
    fn may_meet(&self, function: &Function, op: &Op, place: &Place, other: &Place) -> bool {
        if !may_overlap(function, [place, other], &|value| self.polynomials.number(value)) {
            return false;
        }
        let mut steps = place.path.iter().zip(&other.path);
        match steps.find(|(a, b)| !a.is_like(b) || !a.values().eq(b.values())) {
            Some((&Step::Index(fixed, _), &Step::Index(moving, _))) => {
                self.passes(op, fixed, moving) != Some(false)
            }
            _ => true,
        }
    }

    /// Whether the index `moving` may come to `fixed`: not if it starts above it, or ends below it.
    fn passes(&self, op: &Op, fixed: Value, moving: Value) -> Option<bool> {
        let [fixed, moving, limit] =
            [fixed, moving, op.args[0]].map(|it| self.polynomials.inside(it, &self.all));
        let counter = op.regions[0].params[0];
        let distance = moving.apply(Binary::Sub, &fixed)?;
        let step = distance.step(counter)?;
        let first = distance.part(|factors| !factors.contains(&counter));
        let trips_to_last = limit.apply(Binary::Sub, &Polynomial::constant(1))?;
        let last = first.apply(Binary::Add, &step.apply(Binary::Mul, &trips_to_last)?)?;
        let is_clear = first.as_constant().is_some_and(|first| first > 0)
            || last.as_constant().is_some_and(|last| last < 0);
        Some(step.as_constant()? < 0 || !is_clear)
    }

    /// Whether `place` can be read at the end of `before` without a panic, even if the loop does not run.
    fn is_valid(&self, function: &Function, before: &Region, place: &Place) -> bool {
        let mut earlier = before
            .ops
            .iter()
            .rev()
            .filter(|op| op.any(&mut |op| op.places.iter().any(|it| it.root == place.root)));
        let was_reached = earlier.next().is_some_and(|op| is_access_to(op, place));
        place.path.iter().enumerate().all(|(depth, step)| match *step {
            Step::Field(_) => true,
            Step::Index(index, ty) => {
                let Kind::Sequence(container, _) = *function.types.kind(ty) else { return false };
                let sequence = Place { path: place.path[..depth].to_vec(), ..*place };
                let measured = self.limits.get(&index).and_then(|limit| self.measured.get(limit));
                was_reached
                    || measured.is_some_and(|measured| measured.is_same(&sequence))
                    // The plain function would panic there in any iteration.
                    || container == Container::Array && self.polynomials.number(index).is_some()
            }
            _ => false,
        })
    }
}

/// Makes the loop `op` carry what is in `place`, and gives the last of that.
fn carry(b: &mut Builder, op: &mut Op, place: &Place, replaced: &mut Table<Value, Value>) -> Value {
    let first = b.load(place);
    let mut current = b.function.copy_value(first);
    let body = &mut op.regions[0];
    body.params.push(current);
    body.ops.retain(|op| {
        let is_access = is_access_to(op, place);
        match op.kind {
            OpKind::Store if is_access => current = op.args[0],
            _ if is_access => replaced.insert(op.results[0], current),
            _ => {}
        }
        !is_access
    });
    body.yields.push(current);
    let last = b.function.copy_value(first);
    op.args.push(first);
    op.results.push(last);
    last
}
