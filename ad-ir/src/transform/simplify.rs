//! Folding, common subexpressions, repeated loads, `if` to `select`, and loop-invariant code; then
//! dead code. What may panic is never hoisted or speculated.

use super::dead_code;
use super::fold::{Folded, Known};
use crate::ir::*;
use std::collections::{HashMap, HashSet};

/// The most operations that both arms of an `if` may have for it to become a `select`.
const MOST_SPECULATED: usize = 4;
const MOST_ROUNDS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    Free,
    /// Nothing leaves its region, since the reverse sweep still names values of the forward sweep.
    Frozen,
}

pub fn run(function: &mut Function, motion: Motion) {
    if !function.allows(Optimisation::Simplify) {
        return dead_code::run(function);
    }
    let size = |function: &Function| {
        let mut size = 0;
        function.body.walk(&mut |op| size += 1 + op.results.len());
        size
    };
    for _ in 0..MOST_ROUNDS {
        let before = size(function);
        let body = std::mem::take(&mut function.body);
        let (known, replaced, expressions, computed, memory, lengths, limits) = Default::default();
        let b = Builder::new(std::mem::take(function));
        let mut pass =
            Simplify { b, motion, known, replaced, expressions, computed, memory, lengths, limits };
        let mut body = pass.region(body);
        body.each_region_mut(&mut |region| {
            region.ops.iter_mut().for_each(|op| op.operands_mut(&mut |value| *value = pass.current(*value)));
            region.yields.iter_mut().for_each(|value| *value = pass.current(*value));
        });
        *function = Function { body, ..pass.b.function };
        dead_code::run(function);
        if size(function) == before {
            break;
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Expression {
    Const(Const, Ty),
    Prim(Prim, Vec<Value>, Ty),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Content(Ty),
    Length,
    Bounds,
}

/// What is known to be in memory, for each variable. It is kept short, so that searches are.
type Memory = HashMap<Var, Vec<(Place, Reading, Value)>>;
const MOST_REMEMBERED: usize = 32;

struct Simplify {
    b: Builder,
    motion: Motion,
    known: Known,
    replaced: HashMap<Value, Value>,
    /// What the open regions have computed, and the same in order.
    expressions: HashMap<Expression, Value>,
    computed: Vec<Expression>,
    memory: Memory,
    lengths: HashMap<Value, Value>,
    /// The limit of each loop counter.
    limits: HashMap<Value, Value>,
}

impl Simplify {
    fn current(&self, mut value: Value) -> Value {
        while let Some(&next) = self.replaced.get(&value) {
            value = next;
        }
        value
    }

    fn region(&mut self, mut region: Region) -> Region {
        let before = |root| (root, self.memory.get(&root).cloned().unwrap_or_default());
        let (memory, ops) =
            (Vec::from_iter(region.roots().into_iter().map(before)), std::mem::take(&mut region.ops));
        self.b.reopen(region);
        let outer = self.computed.len();
        ops.into_iter().for_each(|op| self.op(op));
        self.computed.drain(outer..).for_each(|expression| _ = self.expressions.remove(&expression));
        self.memory.extend(memory);
        let mut region = self.b.close();
        region.yields.iter_mut().for_each(|value| *value = self.current(*value));
        region
    }

    fn forget_what_is_written(&mut self, op: &Op) {
        let (function, memory) = (&self.b.function, &mut self.memory);
        op.walk(&mut |op| {
            for written in op.written(function) {
                if let Some(entries) = memory.get_mut(&written.root) {
                    entries
                        .retain(|(place, reading, _)| !written.disturbs(place, *reading == Reading::Length));
                }
            }
        });
    }

    fn remember(&mut self, place: &Place, reading: Reading, value: Value) {
        let entries = self.memory.entry(place.root).or_default();
        if entries.len() == MOST_REMEMBERED {
            entries.remove(MOST_REMEMBERED / 2);
        }
        entries.push((place.clone(), reading, value));
    }

    fn op(&mut self, mut op: Op) {
        op.operands_mut(&mut |value| *value = self.current(*value));
        self.b.span = op.span;
        match &op.kind {
            OpKind::Const(_) | OpKind::Prim(_) if self.is_pure(&op) => self.pure(op),
            OpKind::If => self.branch(op),
            OpKind::Loop(_) => self.repeat(op),
            OpKind::Reshape(Reshape::Mark) if self.known.is(op.args[0], &Const::Zero) => {}
            OpKind::Accumulate if self.known.is(op.args[0], &Const::Zero) || self.cancels_a_take(&op) => {}
            _ => {
                op.places.iter_mut().for_each(|place| self.look_through_windows(place));
                self.access(op);
            }
        }
    }

    /// The transpose of `v[i] += x` takes an adjoint and puts it back, which is only a read.
    fn cancels_a_take(&mut self, op: &Op) -> bool {
        let place = &op.places[0];
        let touches = |other: &&mut Op| {
            !other.regions.is_empty() || other.places.iter().any(|other| other.root == place.root)
        };
        let is_float = self.b.function.is_scalar(op.args[0]);
        match self.b.current().ops.iter_mut().rev().take(MOST_REMEMBERED).find(touches) {
            Some(take)
                if is_float
                    && matches!(take.kind, OpKind::Take)
                    && take.results == op.args
                    && take.places[0].is_same(place) =>
            {
                take.kind = OpKind::Load(Read::Move);
                true
            }
            _ => false,
        }
    }

    /// An element of a window is an element of the whole, if its bounds check would be the same.
    fn look_through_windows(&mut self, place: &mut Place) {
        let [.., Step::Range(start, len), Step::Index(index, ty)] = place.path[..] else { return };
        let whole = Place { root: place.root, path: place.path[..place.path.len() - 2].to_vec(), ty };
        let mut entries = self.memory.get(&place.root).into_iter().flatten();
        let is_whole = entries.any(|(known, reading, value)| {
            *reading == Reading::Length && *value == len && known.is_same(&whole)
        });
        let is_below = self
            .known
            .number::<usize>(index)
            .zip(self.known.number(len))
            .is_some_and(|(index, len)| index < len);
        if is_whole || is_below || self.limits.get(&index).is_some_and(|&limit| self.current(limit) == len) {
            let sum = self.b.function.new_value(Ty::USIZE);
            let add = Op::new(OpKind::Prim(Prim::Wrapping(Binary::Add)), self.b.span);
            self.pure(Op { args: vec![start, index], results: vec![sum], ..add });
            *place = whole.then(Step::Index(self.current(sum), ty), place.ty);
        }
    }

    fn is_pure(&self, op: &Op) -> bool {
        matches!(op.kind, OpKind::Const(_) | OpKind::Prim(_))
            && op.args.iter().chain(&op.results).all(|&value| self.b.function.is_scalar(value))
    }

    fn pure(&mut self, mut op: Op) {
        let (result, ty) = (op.results[0], self.b.function.ty(op.results[0]));
        while let OpKind::Prim(prim) = &op.kind {
            match self.known.fold(&self.b.function, prim, &op.args, ty) {
                None => break,
                Some(Folded::Value(same)) => {
                    self.replaced.insert(result, same);
                    return;
                }
                Some(Folded::Const(constant)) => {
                    (op.kind, op.args, op.traps) = (OpKind::Const(constant), Vec::new(), false)
                }
                Some(Folded::Prim(prim, args)) => (op.kind, op.args) = (OpKind::Prim(prim), args),
            }
        }
        let class = self.b.function.types.class(ty);
        let expression = match &op.kind {
            OpKind::Prim(prim) => {
                self.known.prims.insert(result, (prim.clone(), op.args.clone()));
                Expression::Prim(prim.clone(), op.args.clone(), class)
            }
            OpKind::Const(constant) => {
                self.known.constants.insert(result, constant.clone());
                Expression::Const(constant.clone(), class)
            }
            _ => return self.b.push(op),
        };
        if let Some(&same) = self.expressions.get(&expression) {
            self.replaced.insert(result, same);
            return;
        }
        self.expressions.insert(expression.clone(), result);
        self.computed.push(expression);
        self.b.push(op);
    }

    fn access(&mut self, mut op: Op) {
        let function = &self.b.function;
        let is_tracked = |place: &&Place| {
            !function.vars[place.root].shadow && !matches!(function.vars[place.root].storage, Storage::Tape)
        };
        let place = op.places.first().filter(is_tracked).cloned();
        let content = |value: Value| {
            function.is_scalar(value).then(|| Reading::Content(function.types.class(function.ty(value))))
        };
        let reading = match &op.kind {
            OpKind::Load(_) => content(op.results[0]),
            OpKind::Query(Query::Len) => Some(Reading::Length),
            OpKind::Query(Query::InBounds) => Some(Reading::Bounds),
            _ => None,
        };
        let stored = match (&op.kind, op.args.first()) {
            // A field may be marked `skip`, and then what is read from it is a constant.
            (OpKind::Store, _)
                if op.places[0]
                    .path
                    .iter()
                    .any(|step| matches!(step, Step::Field(_) | Step::Variant(..))) =>
            {
                None
            }
            (OpKind::Store, Some(&value)) => content(value).map(|reading| (reading, value)),
            (OpKind::Declare, Some(value)) => self.lengths.get(value).map(|&len| (Reading::Length, len)),
            _ => None,
        };
        if let (Some(place), Some(reading)) = (&place, reading) {
            let mut entries = self.memory.get(&place.root).into_iter().flatten();
            if let Some(&(.., same)) =
                entries.find(|(known, kind, _)| *kind == reading && known.is_same(place))
            {
                return self.replaced.extend(op.results.first().map(|&result| (result, same)));
            }
            if let Some(value) = op.results.first().copied().or(place.values().next()) {
                self.remember(place, reading, value);
            }
        }
        match (&op.kind, op.places.first().and_then(|place| place.path.last())) {
            (OpKind::Construct(Constructor::RepeatVec | Constructor::RepeatArray(_)), _) => {
                _ = self.lengths.insert(op.results[0], op.args[1])
            }
            (OpKind::Load(Read::ToVec), Some(&Step::Range(_, len))) => {
                _ = self.lengths.insert(op.results[0], len)
            }
            _ => {}
        }
        self.forget_what_is_written(&op);
        op.regions = std::mem::take(&mut op.regions).into_iter().map(|region| self.region(region)).collect();
        if let (Some(place), Some((reading, value))) = (&place, stored) {
            self.remember(place, reading, value);
        }
        self.b.push(op);
    }

    /// Whether rustc may need `arm` though it never runs: a `push` there can be all that says what a `Vec` holds.
    fn may_give_a_type(&self, arm: &Region) -> bool {
        let (function, mut own) = (&self.b.function, HashSet::new());
        arm.any(&mut |op| {
            own.extend(matches!(op.kind, OpKind::Declare).then(|| op.places[0].root));
            op.written(function).any(|place| {
                let is_outer = function.is_local(place.root) && !own.contains(&place.root);
                is_outer && !function.vars[place.root].shadow && !function.types.is_scalar(place.ty)
            })
        })
    }

    fn branch(&mut self, mut op: Op) {
        let (condition, is_free) = (op.args[0], self.motion == Motion::Free);
        if let Some(holds) = self.known.truth(condition).filter(|_| is_free)
            && !self.may_give_a_type(&op.regions[usize::from(holds)])
        {
            let taken = &mut op.regions[usize::from(!holds)];
            // What it declares has to be dropped where it ends.
            let declares = |op: &Op| {
                matches!(op.kind, OpKind::Declare) && !self.b.function.vars[op.places[0].root].shadow
            };
            if !taken.ops.iter().any(declares) {
                self.replaced.extend(op.results.iter().copied().zip(taken.yields.iter().copied()));
                return std::mem::take(&mut taken.ops).into_iter().for_each(|op| self.op(op));
            }
        }
        for (region, holds) in std::mem::take(&mut op.regions).into_iter().zip([true, false]) {
            self.known.assumed.push((condition, holds));
            op.regions.push(self.region(region));
            self.known.assumed.pop();
        }
        self.forget_what_is_written(&op);
        let inner = || op.regions.iter().flat_map(|region| &region.ops);
        let is_cheap = |op: &Op| self.is_pure(op) && !op.traps && op.cost() <= Cost::Addition;
        let is_small = inner().filter(|op| !matches!(op.kind, OpKind::Const(_))).count() <= MOST_SPECULATED;
        let arms: Vec<_> =
            op.regions[0].yields.iter().copied().zip(op.regions[1].yields.iter().copied()).collect();
        if is_free && is_small && inner().all(is_cheap) {
            op.regions.into_iter().flat_map(|region| region.ops).for_each(|op| self.op(op));
            for (result, (then, otherwise)) in op.results.into_iter().zip(arms) {
                let args = vec![condition, then, otherwise];
                self.op(Op { args, results: vec![result], ..Op::new(OpKind::Prim(Prim::Select), op.span) });
            }
            return;
        }
        let is_inner = |value: Value| inner().any(|op| op.results.contains(&value));
        let mut truths = Vec::new();
        for (&result, (then, otherwise)) in op.results.iter().zip(arms) {
            let constants = (self.known.constants.get(&then), self.known.constants.get(&otherwise));
            match constants {
                _ if then == otherwise => _ = self.replaced.insert(result, then),
                (_, Some(Const::Undefined)) if !is_inner(then) => _ = self.replaced.insert(result, then),
                (Some(Const::Undefined), _) if !is_inner(otherwise) => {
                    _ = self.replaced.insert(result, otherwise)
                }
                (Some(Const::Bool(true)), Some(Const::Bool(false))) => {
                    _ = self.replaced.insert(result, condition)
                }
                (Some(Const::Bool(false)), Some(Const::Bool(true))) => {
                    truths.push((result, OpKind::Prim(Prim::Not), vec![condition]))
                }
                (Some(a), Some(b)) if a == b => truths.push((result, OpKind::Const(a.clone()), Vec::new())),
                _ => {}
            }
        }
        self.b.push(op);
        for (result, kind, args) in truths {
            let same = self.b.function.copy_value(result);
            self.op(Op { args, results: vec![same], ..Op::new(kind, self.b.span) });
            self.replaced.insert(result, same);
        }
    }

    fn repeat(&mut self, mut op: Op) {
        self.forget_what_is_written(&op);
        self.limits.extend(op.limit().map(|limit| (op.regions[0].params[0], limit)));
        let mut body = self.region(op.regions.remove(0));
        for (at, &init) in op.inits().iter().enumerate() {
            let (param, next) = (body.params[at + 1], body.yields[at + 1]);
            if next == param || next == init {
                self.replaced.extend([(param, init), (op.results[at + 1], init)]);
            }
        }
        if let OpKind::Loop(repeat) = &mut op.kind {
            repeat.stops_early = !self.known.is(body.yields[0], &Const::Bool(true));
        }
        if op.runs_to_its_limit() {
            self.replaced.insert(op.results[0], op.args[0]);
        }
        if self.motion == Motion::Free {
            self.hoist(&mut body);
        }
        op.regions.push(body);
        self.b.push(op);
    }

    fn hoist(&mut self, body: &mut Region) {
        let mut varying: HashSet<_> =
            body.params.iter().copied().filter(|param| !self.replaced.contains_key(param)).collect();
        let mut written = Vec::new();
        body.walk(&mut |op| written.extend(op.written(&self.b.function).cloned()));
        for op in std::mem::take(&mut body.ops) {
            let is_safe_read = |measured: bool| {
                let (place, data) = (&op.places[0], &self.b.function.vars[op.places[0].root]);
                place.path.iter().all(|step| matches!(step, Step::Field(_)))
                    && !data.shadow
                    && !matches!(data.storage, Storage::Deferred)
                    && !written.iter().any(|written| written.disturbs(place, measured))
            };
            let is_total = match op.kind {
                OpKind::Query(Query::Len) => is_safe_read(true),
                OpKind::Load(_) => self.b.function.is_scalar(op.results[0]) && is_safe_read(false),
                _ => self.is_pure(&op) && !op.traps,
            };
            if is_total && op.operands().all(|operand| !varying.contains(&self.current(operand))) {
                self.op(op);
            } else {
                varying.extend(&op.results);
                body.ops.push(op);
            }
        }
    }
}
