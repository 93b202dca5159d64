//! Replaces a variable by one for each of its parts, one level deep.
//!
//! A variable is split if each use either names a part, or moves or copies the whole. A whole that is read is
//! put together again, and that is dead code once its consumer is split too.

use super::numbers;
use super::parts::Parts;
use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Builder, Constructor, Function, Kind, Op, OpKind, Origin, Place, Query, Read, Region, Step, Storage, Ty,
    Value, Var, VarData,
};

/// Says whether anything has changed.
pub(super) fn run(function: &mut Function) -> bool {
    let survey = Survey::of(function);
    if survey.wanted.is_empty() && survey.split.is_empty() {
        return false;
    }
    let mut body = std::mem::take(&mut function.body);
    let mut pass = Pass {
        b: Builder::new(std::mem::take(function)),
        survey,
        vars: HashMap::default(),
        values: HashMap::default(),
    };
    pass.region(&mut body);
    *function = Function { body, ..pass.b.function };
    true
}

#[derive(Default)]
struct Survey {
    numbers: HashMap<Value, usize>,
    split: HashMap<Var, Parts>,
    /// The values whose parts are needed.
    wanted: HashMap<Value, Parts>,
    uses: HashMap<Value, usize>,
}

impl Survey {
    fn of(function: &Function) -> Self {
        let mut survey = Self { numbers: numbers(function), ..Self::default() };
        function.body.each_use(&mut |value| *survey.uses.entry(value).or_default() += 1);
        survey.find_candidates(function);
        survey.keep_those_that_gain(function);
        survey.find_wanted(function);
        survey
    }

    fn position(&self, parts: &Parts, step: &Step) -> Option<usize> {
        let index = step.values().next().and_then(|index| self.numbers.get(&index));
        parts.position(step, index.copied())
    }

    fn find_candidates(&mut self, function: &Function) {
        function.body.walk(&mut |op| {
            if let OpKind::Declare = op.kind
                && let Place { root, ty, .. } = op.places[0]
                && !function.vars[root].shadow
                && (matches!(function.vars[root].storage, Storage::Local) || function.types.is_plain_data(ty))
            {
                self.split.extend(Parts::of(function, ty).map(|parts| (root, parts)));
            }
            for place in &op.places {
                let Some(parts) = self.split.get(&place.root) else { continue };
                let is_followed = match (place.path.first(), &op.kind) {
                    (Some(step), _) => self.position(parts, step).is_some(),
                    (None, OpKind::Load(how)) => reads_each_part(function, *how, place, parts),
                    (None, OpKind::Swap) => op.places.iter().all(|it| it.values().next().is_none()),
                    (None, kind) => matches!(kind, OpKind::Declare | OpKind::Store),
                };
                if !is_followed {
                    self.split.remove(&place.root);
                }
            }
        });
    }

    /// A variable that is only given a value whose parts are not to be had is where those parts are read from.
    fn keep_those_that_gain(&mut self, function: &Function) {
        let mut apart = HashSet::default();
        let mut gaining = HashSet::default();
        let mut sealed = HashSet::default();
        function.body.walk(&mut |op| {
            let first = op.places.first();
            let is_whole = |place: &Place| place.path.is_empty() && gaining.contains(&place.root);
            if self.has_parts_at_hand(function, op)
                || matches!(op.kind, OpKind::Load(_)) && first.is_some_and(is_whole)
            {
                apart.insert(op.results[0]);
            }
            if let (OpKind::Declare | OpKind::Store, Some(place), [given]) = (&op.kind, first, &op.args[..])
                && place.path.is_empty()
                && !apart.contains(given)
                && is_sealed(function, place.ty)
            {
                sealed.insert(place.root);
            }
            let gains = match op.kind {
                OpKind::Declare => op.args.first().is_none_or(|init| apart.contains(init)),
                OpKind::Store | OpKind::Swap => true,
                _ => false,
            };
            let roots = op.places.iter().map(|place| place.root);
            gaining.extend(roots.filter(|root| gains && self.split.contains_key(root)));
        });
        self.split.retain(|var, _| gaining.contains(var) && !sealed.contains(var));
    }

    /// Whether the parts of the result of `op` can be had without a variable for the whole.
    fn has_parts_at_hand(&self, function: &Function, op: &Op) -> bool {
        let Some(&result) = op.results.first().filter(|&&it| !function.is_scalar(it)) else { return false };
        let is_plain = || function.types.is_plain_data(function.ty(result));
        let is_used_once = self.uses.get(&result) == Some(&1);
        match &op.kind {
            OpKind::Construct(Constructor::Array | Constructor::Tuple | Constructor::Record(..)) => {
                is_used_once || is_plain()
            }
            OpKind::Construct(Constructor::RepeatArray(_)) => is_plain(),
            OpKind::Load(how @ (Read::Move | Read::Clone | Read::Duplicate)) => {
                (is_plain() || *how != Read::Move && is_used_once)
                    && Parts::of(function, op.places[0].ty)
                        .is_some_and(|parts| reads_each_part(function, *how, &op.places[0], &parts))
            }
            _ => false,
        }
    }

    fn find_wanted(&mut self, function: &Function) {
        let mut built = HashSet::default();
        function.body.walk(&mut |op| match (&op.kind, op.places.first(), &op.args[..]) {
            (OpKind::Construct(_), ..) if self.has_parts_at_hand(function, op) => {
                _ = built.insert(op.results[0])
            }
            (OpKind::Declare | OpKind::Store, Some(place), &[value]) => {
                let parts = match self.split.get(&place.root) {
                    Some(parts) => place.path.is_empty().then(|| parts.clone()),
                    None if built.contains(&value) && is_stored_by_parts(function, op) => {
                        Parts::of(function, place.ty)
                    }
                    None => None,
                };
                self.wanted.extend(parts.map(|parts| (value, parts)));
            }
            _ => {}
        });
    }
}

/// Whether it has a field that would have to be moved out, which no accessor can do.
fn is_sealed(function: &Function, ty: Ty) -> bool {
    let mut fields = function.types.layout(ty).into_iter().flat_map(|layout| layout.fields.iter());
    fields.any(|field| field.is_private && !function.types.is_plain_data(field.ty))
}

/// Whether a read of the whole is the same as a read of each part.
fn reads_each_part(function: &Function, how: Read, place: &Place, parts: &Parts) -> bool {
    match how {
        Read::Move => true,
        Read::Duplicate => parts.are_cloned_alike || function.types.is_plain_data(place.ty),
        // The clone of a part has to be a copy too.
        Read::Clone => {
            parts.are_cloned_alike && parts.list.iter().all(|part| is_copied_by_clone(function, part.ty))
        }
        _ => false,
    }
}

fn is_copied_by_clone(function: &Function, ty: Ty) -> bool {
    let has_such_parts = |parts: Parts| {
        parts.are_cloned_alike && parts.list.iter().all(|part| is_copied_by_clone(function, part.ty))
    };
    function.types.is_transparent(ty) || Parts::of(function, ty).is_some_and(has_such_parts)
}

/// Whether `op` stores plain data into memory, whose numbers can then be stored one by one.
fn is_stored_by_parts(function: &Function, op: &Op) -> bool {
    let place = &op.places[0];
    let is_direct = |step: &Step| match step {
        Step::Index(_, sequence) => matches!(function.types.kind(*sequence), Kind::Sequence(..)),
        step => matches!(step, Step::Field(_) | Step::Range(..)),
    };
    function.options.inlines
        && matches!(op.kind, OpKind::Store)
        && !(place.path.is_empty() && matches!(function.vars[place.root].storage, Storage::Deferred))
        && place.path.iter().all(is_direct)
        && function.types.is_plain_data(place.ty)
}

/// A new variable with `value` in it, whose parts can then be read.
pub(super) fn hold(b: &mut Builder, value: Value) -> Place {
    let function = &mut b.function;
    let var = function.new_var("parts", function.ty(value), Storage::Local, b.span);
    function.vars[var].tainted = function.values[value].tainted;
    function.vars[var].annotation =
        function.spellings.get(&function.types.class(function.ty(value))).cloned();
    b.declare(var, Some(value))
}

struct Pass {
    b: Builder,
    survey: Survey,
    vars: HashMap<Var, Vec<Var>>,
    /// The parts of the values that are wanted.
    values: HashMap<Value, Vec<Value>>,
}

impl Pass {
    fn region(&mut self, region: &mut Region) {
        self.b.open();
        region.params.iter().for_each(|&param| self.unpack(param));
        for mut op in std::mem::take(&mut region.ops) {
            op.regions.iter_mut().for_each(|inner| self.region(inner));
            self.b.span = op.span;
            let results = op.results.clone();
            self.op(op);
            results.into_iter().for_each(|result| self.unpack(result));
        }
        region.ops = self.b.close().ops;
    }

    fn op(&mut self, mut op: Op) {
        let whole =
            op.places.iter().find(|it| it.path.is_empty() && self.survey.split.contains_key(&it.root));
        let parts = whole.map(|whole| self.survey.split[&whole.root].clone());
        let stored = op.args.first().and_then(|value| self.survey.wanted.get(value)).cloned();
        match (&op.kind, parts) {
            (OpKind::Declare, Some(parts)) => self.declare(&op, &parts),
            (OpKind::Store, Some(parts)) => self.store(&op, &parts),
            (OpKind::Store, None)
                if let Some(parts) = stored.filter(|_| is_stored_by_parts(&self.b.function, &op)) =>
            {
                self.store(&op, &parts)
            }
            (OpKind::Swap, Some(parts)) => self.swap(&op, &parts),
            (&OpKind::Load(how), Some(parts)) => {
                let values = self.load(&op.places[0], &parts, how, false);
                self.assemble(&op, &parts, values);
            }
            _ => {
                if self.move_to_parts(&mut op) {
                    self.define(op);
                }
            }
        }
    }

    /// `place`, in the variable of its part if its root is split.
    fn moved(&self, place: &Place) -> Option<Place> {
        let (first, rest) = place.path.split_first()?;
        let at = self.survey.position(self.survey.split.get(&place.root)?, first)?;
        Some(Place { root: self.vars[&place.root][at], path: rest.to_vec(), ty: place.ty })
    }

    /// Says whether `op` still does anything.
    fn move_to_parts(&self, op: &mut Op) -> bool {
        let mut has_moved = false;
        for place in &mut op.places {
            if let Some(moved) = self.moved(place) {
                *place = moved;
                has_moved = true;
            }
        }
        let is_certain = has_moved && op.places[0].values().next().is_none();
        match &mut op.kind {
            OpKind::Query(Query::InBounds) if is_certain => return false,
            OpKind::Load(how) if is_certain => {
                op.traps = false;
                if *how == Read::Element {
                    *how = Read::Duplicate;
                }
            }
            _ => {}
        }
        true
    }

    fn places(&mut self, whole: &Place, parts: &Parts) -> Vec<Place> {
        match self.vars.get(&whole.root) {
            Some(vars) if whole.path.is_empty() => {
                vars.iter().map(|&var| self.b.function.place(var)).collect()
            }
            _ => {
                let whole = self.moved(whole).unwrap_or_else(|| whole.clone());
                parts.places(&mut self.b, &whole)
            }
        }
    }

    fn declare(&mut self, op: &Op, parts: &Parts) {
        let whole = op.places[0].root;
        let values = op.args.first().map(|init| self.values[init].clone());
        let mut vars = Vec::new();
        for (at, part) in parts.list.iter().enumerate() {
            let function = &mut self.b.function;
            let data = function.vars[whole].clone();
            let is_scalar = function.types.is_scalar(part.ty);
            let var = function.vars.alloc(VarData {
                ty: part.ty,
                storage: if is_scalar { Storage::Local } else { data.storage.clone() },
                tainted: data.tainted && function.types.may_hold_floats(part.ty),
                annotation: part.annotation.clone(),
                ..data
            });
            if !is_scalar && function.vars[var].tainted && function.receivers.contains(&Origin::Var(whole)) {
                function.receivers.insert(Origin::Var(var));
            }
            self.b.declare(var, values.as_ref().map(|values| values[at]));
            vars.push(var);
        }
        self.vars.insert(whole, vars);
    }

    fn store(&mut self, op: &Op, parts: &Parts) {
        for (place, value) in self.places(&op.places[0], parts).iter().zip(self.values[&op.args[0]].clone()) {
            self.b.store(place, value);
        }
    }

    fn swap(&mut self, op: &Op, parts: &Parts) {
        for (a, b) in self.places(&op.places[0], parts).iter().zip(&self.places(&op.places[1], parts)) {
            if self.b.function.types.is_scalar(a.ty) {
                let first = self.b.load(a);
                let second = self.b.load(b);
                self.b.store(a, second);
                self.b.store(b, first);
            } else {
                self.b.effect(OpKind::Swap, &[], &[a, b]);
            }
        }
    }

    /// Only the first read checks the indices that all share.
    fn load(&mut self, whole: &Place, parts: &Parts, how: Read, traps: bool) -> Vec<Value> {
        let places = self.places(whole, parts);
        let read = |(at, place): (usize, &Place)| {
            let types = &self.b.function.types;
            let is_copied = how != Read::Move || !place.path.is_empty() && types.is_plain_data(place.ty);
            let how = if is_copied && !types.is_scalar(place.ty) { Read::Duplicate } else { Read::Move };
            let value = self.b.compute(OpKind::Load(how), &[], &[place], place.ty);
            self.b.last().traps = traps && at == 0;
            value
        };
        places.iter().enumerate().map(read).collect()
    }

    /// Gives the result of `op` these parts. What is no plain data is moved into the whole or into the
    /// variables that want its parts, and not into both.
    fn assemble(&mut self, op: &Op, parts: &Parts, values: Vec<Value>) {
        let result = op.results[0];
        let is_plain = self.b.function.types.is_plain_data(self.b.function.ty(result));
        let is_taken_apart = self.survey.wanted.contains_key(&result) && self.survey.uses[&result] == 1;
        if !is_taken_apart {
            self.b.effect(OpKind::Construct(parts.constructor.clone()), &values, &[]);
            self.b.last().results.push(result);
            self.b.function.receivers.insert(Origin::Value(result));
        }
        if is_plain || is_taken_apart {
            self.values.insert(result, values);
        }
    }

    /// Adds `op`, or what gives the parts of its result if they are wanted and at hand.
    fn define(&mut self, op: Op) {
        let wanted = op.results.first().and_then(|result| self.survey.wanted.get(result));
        let Some(parts) = wanted.filter(|_| self.survey.has_parts_at_hand(&self.b.function, &op)).cloned()
        else {
            return self.b.push(op);
        };
        let values = match (&op.kind, &parts.constructor) {
            (&OpKind::Load(how), _) => self.load(&op.places[0], &parts, how, op.traps),
            (OpKind::Construct(Constructor::RepeatArray(_)), _) => vec![op.args[0]; parts.list.len()],
            (OpKind::Construct(Constructor::Record(_, written, _)), Constructor::Record(_, declared, _)) => {
                let given = |member| written.iter().position(|it| it == member).map(|at| op.args[at]);
                declared.iter().filter_map(given).collect()
            }
            _ => op.args.clone(),
        };
        // Anything else is a mistake for rustc to report.
        if values.len() == parts.list.len() { self.assemble(&op, &parts, values) } else { self.b.push(op) }
    }

    /// Gets the parts of `value` through memory, if they are wanted and still unknown.
    fn unpack(&mut self, value: Value) {
        let wanted = self.survey.wanted.get(&value).filter(|_| !self.values.contains_key(&value));
        let Some(parts) = wanted.cloned() else { return };
        let place = hold(&mut self.b, value);
        let values = self.load(&place, &parts, Read::Move, false);
        self.values.insert(value, values);
    }
}
