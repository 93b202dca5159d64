//! Finds where a shadow need not be copied, so that a move takes constant time in a derivative too.
//!
//! The macro cannot tell a move from a copy. It need not: a tangent can be moved whenever nothing reads its
//! place again, and rustc has seen to it that nothing does after a true move.
//!
//! A value that holds a borrow is cheap to copy, and its shadow is not. Where such a copy only goes to a call,
//! the callee is lent the shadow of the original.

use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Callee, Constructor, Function, Kind, Op, OpKind, Pass, Passing, Phase, Place, Read, Region, Step,
    Storage, Value, Var,
};
use syn::Member;

#[derive(Default)]
pub struct Handovers {
    /// The results of the reads after which nothing reads the same place.
    last_reads: HashSet<Value>,
    /// The arguments that are used for nothing else.
    spent: HashSet<Value>,
    /// Those of them that have just been read, with the result of that read and its place.
    originals: HashMap<Value, (Value, Place)>,
    /// The results of those reads, which need no shadows of their own.
    passed_on: HashSet<Value>,
}

impl Handovers {
    pub fn of(function: &Function) -> Self {
        let mut uses = HashMap::<Value, usize>::default();
        function.body.each_use(&mut |value| *uses.entry(value).or_default() += 1);
        let mut handovers = Self::default();
        handovers.find_arguments(function, &function.body, &uses);

        let mut liveness = Liveness { function, movable: HashSet::default(), last_reads: HashSet::default() };
        // The body of a nested derivative names variables that outlive it.
        let mut declared = HashSet::default();
        function.body.walk(&mut |op| {
            if let OpKind::Declare = op.kind {
                declared.insert(op.places[0].root);
            }
            let is_own = |place: &Place| !function.is_local(place.root) || declared.contains(&place.root);
            let places = reads(op).filter(|(_, place)| is_movable(function, place) && is_own(place));
            liveness.movable.extend(places.map(|(_, place)| place.root));
        });
        if !liveness.movable.is_empty() {
            liveness.region(&function.body, &mut Live::default(), true);
        }
        Self { last_reads: liveness.last_reads, ..handovers }
    }

    pub fn is_last_read(&self, result: Value) -> bool {
        self.last_reads.contains(&result)
    }

    pub fn is_passed_on(&self, result: Value) -> bool {
        self.passed_on.contains(&result)
    }

    /// The place whose shadow a call is lent for `argument`.
    pub fn original(&self, argument: Value) -> Option<&Place> {
        self.originals.get(&argument).map(|(_, place)| place)
    }

    /// Whether the callee may move the tangent that it is lent for `argument`.
    pub fn is_spent(&self, argument: Value) -> bool {
        match self.originals.get(&argument) {
            Some(&(read, _)) => self.is_last_read(read),
            None => self.spent.contains(&argument),
        }
    }

    fn find_arguments(&mut self, function: &Function, region: &Region, uses: &HashMap<Value, usize>) {
        let mut defined = HashSet::default();
        // The values that are still what their places hold, each with the read that it comes from.
        let mut copies: Vec<(Value, Value, &Place)> = Vec::new();
        for op in &region.ops {
            for inner in &op.regions {
                self.find_arguments(function, inner, uses);
            }
            if !op.regions.is_empty() {
                copies.clear();
            }
            let call = op.call().filter(|call| call.phase != Phase::Replay);
            for argument in call.iter().flat_map(|call| &call.arguments) {
                let Pass::Value(at) = argument.pass else { continue };
                let value = op.args[at];
                if uses[&value] > 1 || !defined.contains(&value) || is_flat(function, value) {
                    continue;
                }
                self.spent.insert(value);
                if let Some(&(_, read, place)) = copies.iter().find(|(copy, ..)| *copy == value)
                    && uses[&read] == 1
                    && may_hold_borrows(function, value)
                    && can_stand_in(op, place)
                {
                    self.originals.insert(value, (read, place.clone()));
                    self.passed_on.insert(read);
                }
            }
            // Whatever names the variable may change its shadow, or be lent it too.
            copies.retain(|(.., read)| op.places.iter().all(|place| place.root != read.root));
            match op.kind {
                OpKind::Load(Read::Move | Read::Borrow | Read::Clone)
                    if !is_flat(function, op.results[0]) =>
                {
                    copies.push((op.results[0], op.results[0], &op.places[0]));
                }
                OpKind::Construct(Constructor::Boxed(_)) => {
                    let boxed = copies.iter_mut().filter(|(copy, ..)| *copy == op.args[0]);
                    boxed.for_each(|(copy, ..)| *copy = op.results[0]);
                }
                _ => {}
            }
            defined.extend(op.results.iter().copied());
        }
    }
}

fn is_flat(function: &Function, value: Value) -> bool {
    let ty = function.ty(value);
    function.types.is_scalar(ty) || function.types.is_plain_data(ty)
}

/// A type that is not known may be a float, whose shadow has to keep its marks apart.
fn may_hold_borrows(function: &Function, value: Value) -> bool {
    match *function.types.kind(function.ty(value)) {
        Kind::Named(_) => true,
        Kind::Option(inner) | Kind::Ref(inner) => !function.types.is_scalar(inner),
        _ => false,
    }
}

/// Whether `call` can be lent the shadow of `place` by itself, and only adds to it.
fn can_stand_in(call: &Op, place: &Place) -> bool {
    let is_by_name = call.call().is_some_and(|call| {
        matches!(call.callee, Callee::Function(_) | Callee::Associated { .. } | Callee::Method(..))
    });
    is_by_name && call.places.iter().all(|other| other.root != place.root)
}

/// The results of a load or a pattern, each with its place.
fn reads(op: &Op) -> impl Iterator<Item = (Value, &Place)> {
    let is_read = matches!(op.kind, OpKind::Load(_) | OpKind::Unpack(..));
    let results = if is_read { &op.results[..] } else { &[] };
    results.iter().copied().rev().zip(op.places.iter().rev())
}

/// Whether the function owns `place`, and its shadow may be worth moving.
fn is_movable(function: &Function, place: &Place) -> bool {
    let data = &function.vars[place.root];
    let is_owned = function.is_local(place.root)
        || matches!(data.storage, Storage::Param(_, Passing::Owned)) && !data.shadow;
    is_owned
        && data.tainted
        && place.values().next().is_none()
        && !function.types.is_scalar(place.ty)
        && !function.types.is_plain_data(place.ty)
}

/// The fields of a variable that may be read later.
#[derive(Clone)]
enum Fields {
    Only(Vec<Member>),
    AllBut(Vec<Member>),
}

impl Fields {
    fn has(&self, field: Option<&Member>) -> bool {
        match (self, field) {
            (Self::Only(some), None) => !some.is_empty(),
            (Self::Only(some), Some(field)) => some.contains(field),
            (Self::AllBut(dead), _) => field.is_none_or(|field| !dead.contains(field)),
        }
    }

    fn set(&mut self, field: &Member, is_live: bool) {
        let is_listed = is_live == matches!(self, Self::Only(_));
        let (Self::Only(list) | Self::AllBut(list)) = self;
        list.retain(|listed| listed != field);
        list.extend(is_listed.then(|| field.clone()));
    }

    fn join(&mut self, other: Self) {
        match other {
            Self::Only(some) => some.iter().for_each(|field| self.set(field, true)),
            Self::AllBut(mut dead) => {
                dead.retain(|field| !self.has(Some(field)));
                *self = Self::AllBut(dead);
            }
        }
    }
}

#[derive(Clone, Default)]
struct Live(HashMap<Var, Fields>);

impl Live {
    fn of(&mut self, var: Var) -> &mut Fields {
        self.0.entry(var).or_insert(Fields::Only(Vec::new()))
    }

    fn join(&mut self, other: Self) {
        other.0.into_iter().for_each(|(var, fields)| self.of(var).join(fields));
    }
}

struct Liveness<'a> {
    function: &'a Function,
    /// The variables that are asked about.
    movable: HashSet<Var>,
    last_reads: HashSet<Value>,
}

impl Liveness<'_> {
    /// The field of its variable that `place` is in. Those of a type that is not known may overlap, as a
    /// point's `x` and `coords` do.
    fn field<'p>(&self, place: &'p Place) -> Option<&'p Member> {
        let kind = self.function.types.kind(self.function.vars[place.root].ty);
        match (kind, place.path.first()?) {
            (Kind::Named(Some(_)) | Kind::Tuple(_), Step::Field(member)) => Some(member),
            _ => None,
        }
    }

    /// Turns what is live after `region` into what is live before it.
    fn region(&mut self, region: &Region, live: &mut Live, is_final: bool) {
        for op in region.ops.iter().rev() {
            if is_final {
                self.judge(op, live);
            }
            if let OpKind::If = op.kind {
                let mut otherwise = live.clone();
                self.region(&op.regions[0], live, is_final);
                self.region(&op.regions[1], &mut otherwise, is_final);
                live.join(otherwise);
                continue;
            }
            if let OpKind::Sweeps = op.kind {
                op.regions.iter().rev().for_each(|sweep| self.region(sweep, live, is_final));
                continue;
            }
            for place in op.places.iter().filter(|place| self.movable.contains(&place.root)) {
                let overwrites = matches!(op.kind, OpKind::Declare | OpKind::Store);
                match self.field(place) {
                    Some(field) => live.of(place.root).set(field, !overwrites || place.path.len() > 1),
                    None if overwrites && place.path.is_empty() => _ = live.0.remove(&place.root),
                    None => *live.of(place.root) = Fields::AllBut(Vec::new()),
                }
            }
            // Any other region may run again after itself.
            for inner in &op.regions {
                let mut before = Live::default();
                self.region(inner, &mut before, false);
                live.join(before);
            }
            for inner in op.regions.iter().filter(|_| is_final) {
                self.region(inner, &mut live.clone(), true);
            }
        }
    }

    fn judge(&mut self, op: &Op, live: &Live) {
        for (result, place) in reads(op).filter(|(_, place)| is_movable(self.function, place)) {
            let is_dead = self.movable.contains(&place.root)
                && live.0.get(&place.root).is_none_or(|fields| !fields.has(self.field(place)));
            // In `whole @ Pair(part, _)`, two bindings have the same floats.
            let is_apart = |(other, part): (Value, &Place)| {
                other == result || !is_within(part, place) && !is_within(place, part)
            };
            if is_dead && reads(op).all(is_apart) {
                self.last_reads.insert(result);
            }
        }
    }
}

fn is_within(inner: &Place, outer: &Place) -> bool {
    inner.path.len() >= outer.path.len() && inner.path.iter().zip(&outer.path).all(|(a, b)| a.is_like(b))
}
