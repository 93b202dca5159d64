//! Copies a sequence once for a nest that reads it over and over, if it has changed by the reverse sweep.
//!
//! In `h = w * h` each row reads all of `h`, and would tape all of it. The nest reads a *column* instead: a
//! `Vec` with one float of each item, which the reverse sweep can read again.
//!
//! Needs the mirrors of `adjoint`. Shadows are as they were.

use super::Mirrors;
use crate::analysis::{Layout, Magnitudes, Polynomials, may_overlap};
use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Builder, Const, Constructor, Container, Function, Kind, Op, OpKind, Optimisation, Origin, Passing, Place,
    Query, Read, Region, RegionId, Step, Storage, Ty, Value,
};

/// The same float of each item of a sequence.
struct Column {
    /// One of them.
    float: Place,
    /// The position in its path of the item's index.
    depth: usize,
    /// The loads that are to read the copy.
    loads: HashSet<Value>,
}

pub(super) fn run(function: &mut Function, mirrors: &Mirrors) {
    let has_nest = function.body.any(&mut |op| is_loop(op) && op.regions[0].any(&mut is_loop));
    if !has_nest || !function.allows(Optimisation::Columns) || !function.parallel.is_empty() {
        return;
    }
    let layout = Layout::of(function, mirrors);
    let mut finder = Finder {
        function,
        mirrors,
        wanted: wanted(function, mirrors, &layout),
        layout,
        polynomials: Polynomials::of(function),
        magnitudes: Magnitudes::of(function),
        found: HashMap::default(),
    };
    finder.region(&function.body, &mut Vec::new());
    let Finder { mut found, polynomials, .. } = finder;
    if found.is_empty() {
        return;
    }
    function.rewrite(|b, mut op| {
        for column in op.regions.first().and_then(|body| found.remove(&body.id)).unwrap_or_default() {
            let copy = column.copy(b, &polynomials);
            op.regions[0].walk_mut(&mut |load| {
                if load.results.first().is_some_and(|result| column.loads.contains(result)) {
                    let index = load.places[0].path[column.depth].values().next().expect("it is an index");
                    load.places[0] = copy.then(Step::Index(index, copy.ty), column.float.ty);
                }
            });
        }
        b.push(op);
    });
}

fn is_loop(op: &Op) -> bool {
    matches!(op.kind, OpKind::Loop(_))
}

/// What the mirrors use, and what that is computed from.
fn wanted(function: &Function, mirrors: &Mirrors, layout: &Layout) -> HashSet<Value> {
    let is_mirror: HashSet<_> = mirrors.values().collect();
    let mut pending = Vec::new();
    function.body.walk(&mut |op| {
        for mirror in op.regions.iter().filter(|region| is_mirror.contains(&region.id)) {
            pending.extend(mirror.ops.iter().flat_map(Op::operands));
        }
    });
    let mut wanted = HashSet::default();
    while let Some(value) = pending.pop() {
        if layout.is_lost(value)
            && wanted.insert(value)
            && let Some(op @ Op { kind: OpKind::Prim(_), .. }) = layout.definitions[value].op
        {
            pending.extend(&op.args);
        }
    }
    wanted
}

struct Finder<'a> {
    function: &'a Function,
    mirrors: &'a Mirrors,
    layout: Layout<'a>,
    wanted: HashSet<Value>,
    polynomials: Polynomials,
    magnitudes: Magnitudes,
    /// By the body of the loop that they are copied before.
    found: HashMap<RegionId, Vec<Column>>,
}

impl<'a> Finder<'a> {
    /// `loops` are around `region`, the outermost first.
    fn region(&mut self, region: &'a Region, loops: &mut Vec<&'a Op>) {
        for op in &region.ops {
            match op.kind {
                // The tape of a fused loop is short, and packs could not keep a column.
                OpKind::Loop(_) if self.mirrors.contains_key(&op.regions[0].id) => {
                    loops.push(op);
                    self.region(&op.regions[0], loops);
                    loops.pop();
                }
                OpKind::If | OpKind::Sweeps => op.regions.iter().for_each(|inner| self.region(inner, loops)),
                OpKind::Load(Read::Move | Read::Coerce) if loops.len() > 1 => _ = self.load(op, loops),
                _ => {}
            }
        }
    }

    fn load(&mut self, op: &Op, loops: &[&Op]) -> Option<()> {
        let function = self.function;
        let place = &op.places[0];
        let result = op.results[0];
        let root = &function.vars[place.root];
        let is_lost =
            matches!(root.storage, Storage::Local | Storage::Param(_, Passing::Unique | Passing::Owned))
                && !root.shadow
                && function.types.is_named_float(place.ty)
                && self.wanted.contains(&result)
                && self.layout.reload(place, false, &self.layout.definitions[result], None).is_none();
        let (depth, index) = self.item_index(place).filter(|_| is_lost)?;
        let number = |value| self.polynomials.number(value);
        let changes_it = |op: &Op| {
            op.any(&mut |op| {
                op.written(function).any(|written| may_overlap(function, [written, place], &number))
            })
        };
        let nest = &loops[loops.iter().position(|op| !changes_it(op))?..];
        let position = self.polynomials.inside(index, &nest[0].regions[0].definitions());
        let is_repeated = nest.iter().any(|op| position.has_only(|value| value != op.regions[0].params[0]));
        // The copy must not be longer than the nest.
        let is_short = nest
            .iter()
            .filter_map(|op| op.limit())
            .any(|limit| self.magnitudes.are_alike(Origin::Value(limit), Origin::Var(place.root)));
        if nest.len() < 2 || !is_repeated || !is_short {
            return None;
        }
        let is_same_column = |column: &&mut Column| {
            let mut steps = column.float.path.iter().zip(&place.path).enumerate();
            column.depth == depth
                && column.float.is_like(place)
                && steps.all(|(at, (a, b))| at == depth || a.values().map(number).eq(b.values().map(number)))
        };
        let columns = self.found.entry(nest[0].regions[0].id).or_default();
        match columns.iter_mut().find(is_same_column) {
            Some(column) => _ = column.loads.insert(result),
            None => columns.push(Column { float: place.clone(), depth, loads: HashSet::from_iter([result]) }),
        }
        Some(())
    }

    /// The first index of `place` and its position, if every item has the rest of the path.
    fn item_index(&self, place: &Place) -> Option<(usize, Value)> {
        let function = self.function;
        let depth = place.path.iter().position(|step| !matches!(step, Step::Field(_)))?;
        let Step::Index(index, ty) = place.path[depth] else { return None };
        let is_always_there = |step: &Step| match *step {
            Step::Index(index, ty) => {
                matches!(function.types.kind(ty), Kind::Sequence(Container::Array, _))
                    && self.polynomials.number(index).is_some()
            }
            _ => matches!(step, Step::Field(_)),
        };
        let is_item = matches!(function.types.kind(ty), Kind::Sequence(container, _) if *container != Container::Any)
            && function.types.is_usize(function.ty(index));
        (is_item && place.path[depth + 1..].iter().all(is_always_there)).then_some((depth, index))
    }
}

impl Column {
    fn copy(&self, b: &mut Builder, polynomials: &Polynomials) -> Place {
        let Self { float, depth, .. } = self;
        let Step::Index(_, ty) = float.path[*depth] else { unreachable!("it is an index") };
        let sequence = Place { root: float.root, path: float.path[..*depth].to_vec(), ty };
        let ty = b.function.types.add(Kind::Sequence(Container::Vec, float.ty));
        let var = b.function.new_var(b.function.vars[float.root].name.clone(), ty, Storage::Local, b.span);
        b.function.vars[var].tainted = true;
        if depth + 1 == float.path.len() {
            let floats = b.compute(OpKind::Load(Read::ToVec), &[], &[&sequence], ty);
            return b.declare(var, Some(floats));
        }
        let len = b.compute(OpKind::Query(Query::Len), &[], &[&sequence], Ty::USIZE);
        let zero = b.constant(Const::Real("0.0".into()), float.ty);
        let zeros = b.compute(OpKind::Construct(Constructor::RepeatVec), &[zero, len], &[], ty);
        let copy = b.declare(var, Some(zeros));
        let counter = b.open_loop();
        let mut source = float.clone();
        source.path[*depth] = Step::Index(counter, sequence.ty);
        // The constants are defined inside the nest.
        source.values_mut(&mut |value| {
            *value = polynomials.number(*value).map_or(*value, |it| b.usize(it as usize))
        });
        let loaded = b.load(&source);
        b.store(&copy.then(Step::Index(counter, ty), float.ty), loaded);
        b.close_loop(Some(len), false);
        copy
    }
}
