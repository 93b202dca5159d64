//! Splits small arrays and tuples of numbers into a variable for each, and unrolls the loops over them.
//!
//! Their parts then become SSA values, which need no copies on the tape and can run in lanes.
//!
//! Needs simplified SSA, and leaves that.

use super::simplify::{self, Motion};
use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Builder, Const, Constructor, Copies, Function, Kind, Loop, Op, OpKind, Optimisation, Origin, Place,
    Query, Read, Region, Step, Storage, Ty, Types, Value, ValueData, Var, VarData,
};

const MOST_LEAVES: usize = 12;
const MOST_UNROLLED_TRIPS: usize = 4;
const LARGEST_UNROLLED: usize = 160;

#[derive(Clone, PartialEq)]
struct Tree {
    ty: Ty,
    /// Empty for a number.
    parts: Vec<Tree>,
}

impl Tree {
    fn leaves(&self) -> Vec<Ty> {
        if self.parts.is_empty() { vec![self.ty] } else { self.parts.iter().flat_map(Self::leaves).collect() }
    }
}

#[derive(Default)]
struct Trees {
    numbers: HashMap<Value, usize>,
    of: HashMap<Origin, Tree>,
}

pub fn run(function: &mut Function) {
    if !function.allows(Optimisation::Split)
        || !function.vars.values().any(|var| is_aggregate(&function.types, var.ty))
    {
        return;
    }
    if measure(function) {
        simplify::run(function, Motion::Free);
    }
    if unroll(function) {
        simplify::run(function, Motion::Free);
    }
    let trees = Trees::of(function);
    let mut split: HashSet<_> = trees
        .of
        .keys()
        .filter_map(|origin| if let Origin::Var(var) = *origin { Some(var) } else { None })
        .collect();
    function.body.walk(&mut |op| {
        let is_plain = matches!(
            op.kind,
            OpKind::Declare
                | OpKind::Store
                | OpKind::Load(Read::Move | Read::Clone | Read::Duplicate)
                | OpKind::Query(Query::InBounds)
        );
        op.places
            .iter()
            .filter(|place| !is_plain || trees.part(place).is_none())
            .for_each(|place| _ = split.remove(&place.root));
    });
    if split.is_empty() {
        return;
    }
    let mut body = std::mem::take(&mut function.body);
    let mut wanted = HashMap::default();
    want(&body, &trees, &split, &mut wanted);
    let mut pass = Split {
        b: Builder::new(std::mem::take(function)),
        trees,
        split,
        wanted,
        vars: HashMap::default(),
        leaves: HashMap::default(),
    };
    pass.region(&mut body);
    *function = Function { body, ..pass.b.function };
    super::promote::run(function);
    simplify::run(function, Motion::Free);
}

fn is_aggregate(types: &Types, ty: Ty) -> bool {
    !types.is_scalar(ty) && types.is_plain_data(ty)
}

impl Trees {
    /// Types do not hold lengths, so those are followed from where they are written.
    fn of(function: &Function) -> Self {
        let mut trees = Self::default();
        function.body.walk(&mut |op| {
            let of = |value: Value| {
                let number =
                    function.is_scalar(value).then(|| Tree { ty: function.ty(value), parts: Vec::new() });
                number.or_else(|| trees.of.get(&Origin::Value(value)).cloned())
            };
            let made = |parts: Option<Vec<Tree>>| {
                Some((Origin::Value(op.results[0]), Tree { ty: function.ty(op.results[0]), parts: parts? }))
            };
            let found = match &op.kind {
                OpKind::Const(Const::Number(digits)) => {
                    return trees.numbers.extend(digits.parse().ok().map(|number| (op.results[0], number)));
                }
                OpKind::Construct(Constructor::Array | Constructor::Tuple) => {
                    made(op.args.iter().map(|&arg| of(arg)).collect())
                }
                OpKind::Construct(Constructor::RepeatArray(_)) => {
                    let len = trees.numbers.get(&op.args[1]).filter(|&&len| len <= MOST_LEAVES);
                    made(of(op.args[0]).zip(len).map(|(item, &len)| vec![item; len]))
                }
                OpKind::Load(_) => made(trees.part(&op.places[0]).map(|(_, tree)| tree.parts.clone())),
                OpKind::Declare | OpKind::Store
                    if op.places[0].path.is_empty()
                        && function.is_local(op.places[0].root)
                        && !function.vars[op.places[0].root].shadow =>
                {
                    let data = &function.vars[op.places[0].root];
                    let written = data
                        .annotation
                        .as_ref()
                        .and_then(|written| written_shape(&function.types, written, data.ty));
                    written
                        .or_else(|| of(*op.args.first()?))
                        .map(|tree| (Origin::Var(op.places[0].root), tree))
                }
                _ => None,
            };
            let fits = |(_, tree): &(Origin, Tree)| {
                !tree.parts.is_empty()
                    && is_aggregate(&function.types, tree.ty)
                    && tree.leaves().len() <= MOST_LEAVES
            };
            trees.of.extend(found.filter(fits));
        });
        trees.add_copies(function);
        trees
    }

    /// A copy of an array from memory that is only ever indexed is as long as its indices need. Only a read
    /// that is sure to run shows that an item exists, so there has to be one of the last.
    fn add_copies(&mut self, function: &Function) {
        let mut loaded = HashSet::default();
        let mut lengths = HashMap::default();
        function.body.walk(&mut |op| {
            for place in &op.places {
                match (&op.kind, &place.path[..]) {
                    (OpKind::Declare, _) if op.args.first().is_some_and(|init| loaded.contains(init)) => {
                        _ = lengths.insert(place.root, 0)
                    }
                    (OpKind::Load(Read::Move), [Step::Index(index, _)])
                        if let Some(&at) = self.numbers.get(index) =>
                    {
                        lengths.entry(place.root).and_modify(|len| *len = at.saturating_add(1).max(*len));
                    }
                    _ => _ = lengths.remove(&place.root),
                }
            }
            if matches!(op.kind, OpKind::Load(Read::Move))
                && !self.of.contains_key(&Origin::Var(op.places[0].root))
            {
                loaded.insert(op.results[0]);
            }
        });
        let mut surely_read = HashSet::default();
        let mut regions = vec![&function.body];
        while let Some(region) = regions.pop() {
            let mut declared = HashSet::default();
            for op in &region.ops {
                regions.extend(&op.regions);
                match (&op.kind, op.places.first().map(|place| (place.root, &place.path[..]))) {
                    (OpKind::Declare, Some((var, _))) => _ = declared.insert(var),
                    (OpKind::Load(_), Some((var, [Step::Index(index, _)]))) if declared.contains(&var) => {
                        surely_read.extend(self.numbers.get(index).map(|&at| (var, at)))
                    }
                    _ => {}
                }
            }
        }
        let is_known = |&(var, len): &(Var, usize)| {
            (1..=MOST_LEAVES).contains(&len) && surely_read.contains(&(var, len - 1))
        };
        for (var, len) in lengths.into_iter().filter(is_known) {
            let VarData { ty, shadow, .. } = function.vars[var];
            if let Some(item) = function.types.element(ty).filter(|&item| function.types.is_scalar(item))
                && is_aggregate(&function.types, ty)
                && !shadow
            {
                self.of
                    .entry(Origin::Var(var))
                    .or_insert(Tree { ty, parts: vec![Tree { ty: item, parts: Vec::new() }; len] });
            }
        }
    }

    /// How many leaves of its variable come before `place`, and its tree.
    fn part(&self, place: &Place) -> Option<(usize, &Tree)> {
        place.path.iter().try_fold((0, self.of.get(&Origin::Var(place.root))?), |(before, whole), step| {
            let at = match step {
                Step::Field(syn::Member::Unnamed(position)) => position.index as usize,
                Step::Index(index, _) => *self.numbers.get(index)?,
                _ => return None,
            };
            let part = whole.parts.get(at)?;
            Some((before + whole.parts[..at].iter().map(|part| part.leaves().len()).sum::<usize>(), part))
        })
    }
}

fn written_shape(types: &Types, written: &syn::Type, ty: Ty) -> Option<Tree> {
    let parts = match (written, types.kind(ty)) {
        _ if types.is_scalar(ty) => return Some(Tree { ty, parts: Vec::new() }),
        (syn::Type::Array(array), &Kind::Sequence(_, item)) => {
            let len = quote::ToTokens::to_token_stream(&array.len)
                .to_string()
                .parse()
                .ok()
                .filter(|&len| len <= MOST_LEAVES)?;
            vec![written_shape(types, &array.elem, item)?; len]
        }
        (syn::Type::Tuple(tuple), Kind::Tuple(parts)) if tuple.elems.len() == parts.len() => tuple
            .elems
            .iter()
            .zip(parts)
            .map(|(written, &ty)| written_shape(types, written, ty))
            .collect::<Option<_>>()?,
        _ => return None,
    };
    (!parts.is_empty()).then_some(Tree { ty, parts })
}

/// Makes the known lengths constants. Says whether there were any.
fn measure(function: &mut Function) -> bool {
    let trees = Trees::of(function);
    let mut has_measured = false;
    function.body.walk_mut(&mut |op| {
        if let (OpKind::Query(Query::Len), Some((_, tree))) =
            (&op.kind, op.places.first().and_then(|place| trees.part(place)))
        {
            (op.kind, op.places) =
                (OpKind::Const(Const::Number(tree.parts.len().to_string().into())), Vec::new());
            has_measured = true;
        }
    });
    has_measured
}

/// Unrolls the short loops whose counters index a small array. Says whether there were any.
fn unroll(function: &mut Function) -> bool {
    let trees = Trees::of(function);
    let mut has_unrolled = false;
    let mut small: HashSet<_> = trees.of.keys().copied().collect();
    function.rewrite(|b, op| {
        let indexes = |op: &Op| {
            let body = &op.regions[0];
            let is_by_counter = |place: &Place| {
                small.contains(&Origin::Var(place.root))
                    && place.values().any(|index| index == body.params[0])
            };
            body.any(&mut |op| op.places.iter().any(is_by_counter))
        };
        let trips = op.limit().and_then(|limit| trees.numbers.get(&limit).copied()).filter(|&trips| {
            op.runs_to_its_limit()
                && trips <= MOST_UNROLLED_TRIPS
                && trips * op.size() <= LARGEST_UNROLLED
                && indexes(&op)
        });
        let Some(trips) = trips.filter(|_| op.can_be_copied(&b.function)) else {
            b.push(op);
            return;
        };
        let body = &op.regions[0];
        let mut carried = op.inits().to_vec();
        for trip in 0..trips {
            let is_reversed = matches!(op.kind, OpKind::Loop(Loop { reversed: true, .. }));
            let mut copies = Copies::default();
            let counter = b.usize(if is_reversed { trips - 1 - trip } else { trip });
            copies.values.extend(body.params.iter().copied().zip([counter].into_iter().chain(carried)));
            for op in &body.ops {
                let copy = copies.op(&mut b.function, op);
                if matches!(op.kind, OpKind::Declare) && small.contains(&Origin::Var(op.places[0].root)) {
                    small.insert(Origin::Var(copy.places[0].root));
                }
                b.push(copy);
            }
            carried = body.yields[1..].iter().map(|&value| copies.of(value)).collect();
        }
        // An `if` that is always taken gives the results their values, and is then folded away.
        let always = b.bool(true);
        let yields = [&op.args[..1], &carried].concat();
        let arms = [(); 2].map(|()| Region { yields: yields.clone(), ..b.function.new_region() });
        b.nest(OpKind::If, &[always], arms.into());
        (b.last().results, has_unrolled) = (op.results, true);
    });
    has_unrolled
}

/// Finds the values whose leaves are needed, last first.
fn want(region: &Region, trees: &Trees, split: &HashSet<Var>, wanted: &mut HashMap<Value, Tree>) {
    for op in region.ops.iter().rev() {
        let result = op.results.first().and_then(|result| wanted.get(result)).cloned();
        match (&op.kind, result) {
            (OpKind::Declare | OpKind::Store, _) if split.contains(&op.places[0].root) => wanted.extend(
                op.args.first().copied().zip(trees.part(&op.places[0]).map(|(_, tree)| tree.clone())),
            ),
            (OpKind::Construct(Constructor::Array | Constructor::Tuple), Some(tree)) => {
                wanted.extend(op.args.iter().copied().zip(tree.parts))
            }
            (OpKind::Construct(Constructor::RepeatArray(_)), Some(tree)) => {
                wanted.extend([op.args[0]].into_iter().zip(tree.parts))
            }
            (OpKind::If, _) => {
                for (at, result) in op.results.iter().enumerate() {
                    let Some(tree) = wanted.get(result).cloned() else { continue };
                    wanted.extend(op.regions.iter().map(|arm| (arm.yields[at], tree.clone())));
                }
            }
            _ => {}
        }
        op.regions.iter().for_each(|inner| want(inner, trees, split, wanted));
    }
}

struct Split {
    b: Builder,
    trees: Trees,
    split: HashSet<Var>,
    wanted: HashMap<Value, Tree>,
    vars: HashMap<Var, Vec<Var>>,
    leaves: HashMap<Value, Vec<Value>>,
}

impl Split {
    fn region(&mut self, region: &mut Region) {
        self.b.open();
        region.params.iter().for_each(|&param| self.unpack(param));
        for mut op in std::mem::take(&mut region.ops) {
            op.regions.iter_mut().for_each(|inner| self.region(inner));
            self.b.span = op.span;
            match op.places.first().filter(|place| self.split.contains(&place.root)) {
                Some(place) => self.access(&op, place),
                None => self.define(op),
            }
        }
        region.ops = self.b.close().ops;
    }

    fn leaves(&self, value: Value) -> Vec<Value> {
        self.leaves.get(&value).cloned().unwrap_or(vec![value])
    }

    fn wanted(&self, value: Value) -> Option<Tree> {
        self.wanted.get(&value).filter(|tree| !tree.parts.is_empty()).cloned()
    }

    fn access(&mut self, op: &Op, place: &Place) {
        let (before, tree) =
            self.trees.part(place).map(|(before, tree)| (before, tree.clone())).expect("it is split");
        if let OpKind::Declare = op.kind {
            let whole = VarData {
                storage: Storage::Local,
                annotation: None,
                ..self.b.function.vars[place.root].clone()
            };
            let parts = tree
                .leaves()
                .into_iter()
                .map(|ty| self.b.function.vars.alloc(VarData { ty, ..whole.clone() }));
            self.vars.insert(place.root, parts.collect());
        }
        let parts: Vec<_> = self.vars[&place.root][before..][..tree.leaves().len()]
            .iter()
            .map(|&var| self.b.function.place(var))
            .collect();
        match (&op.kind, op.args.first().map(|&arg| self.leaves(arg))) {
            (OpKind::Query(_), _) => {}
            (OpKind::Load(_), _) => {
                let leaves: Vec<_> = parts.iter().map(|part| self.b.load(part)).collect();
                self.assemble(&tree, &mut leaves.iter().copied());
                self.b.last().results.clone_from(&op.results);
                self.leaves.extend((!tree.parts.is_empty()).then_some((op.results[0], leaves)));
            }
            (_, None) => parts.iter().for_each(|part| _ = self.b.declare(part.root, None)),
            (kind, Some(leaves)) => parts
                .iter()
                .zip(leaves)
                .for_each(|(part, leaf)| self.b.effect(kind.clone(), &[leaf], &[part])),
        }
    }

    fn assemble(&mut self, tree: &Tree, leaves: &mut impl Iterator<Item = Value>) -> Value {
        if tree.parts.is_empty() {
            return leaves.next().expect("there is a value for each leaf");
        }
        let parts: Vec<_> = tree.parts.iter().map(|part| self.assemble(part, leaves)).collect();
        let is_tuple = matches!(self.b.function.types.kind(tree.ty), Kind::Tuple(_));
        self.b.compute(
            OpKind::Construct(if is_tuple { Constructor::Tuple } else { Constructor::Array }),
            &parts,
            &[],
            tree.ty,
        )
    }

    /// Adds `op`, and what gives the leaves of those of its results that are wanted.
    fn define(&mut self, mut op: Op) {
        let results = op.results.clone();
        let tree = op.results.first().and_then(|&result| self.wanted(result));
        let leaves = match (&op.kind, tree) {
            (OpKind::Construct(Constructor::Array | Constructor::Tuple), Some(tree))
                if tree.parts.len() == op.args.len() =>
            {
                Some(op.args.iter().flat_map(|&arg| self.leaves(arg)).collect())
            }
            (OpKind::Construct(Constructor::RepeatArray(_)), Some(tree)) => {
                Some(self.leaves(op.args[0]).repeat(tree.parts.len()))
            }
            (OpKind::Const(Const::Undefined), Some(tree)) => {
                Some(tree.leaves().into_iter().map(|ty| self.b.constant(Const::Undefined, ty)).collect())
            }
            (OpKind::Load(Read::Move | Read::Clone | Read::Duplicate), Some(tree))
                if is_aggregate(&self.b.function.types, op.places[0].ty) =>
            {
                Some(self.load(&op.places[0], &tree, op.traps))
            }
            (OpKind::If, _) => {
                for (at, &result) in results.iter().enumerate() {
                    let Some(tree) = self.wanted(result) else { continue };
                    let whole = self.b.function.values[result].clone();
                    let leaves: Vec<_> = tree
                        .leaves()
                        .into_iter()
                        .map(|ty| self.b.function.values.alloc(ValueData { ty, ..whole.clone() }))
                        .collect();
                    op.regions.iter_mut().for_each(|arm| arm.yields.extend(self.leaves(arm.yields[at])));
                    op.results.extend(&leaves);
                    self.leaves.insert(result, leaves);
                }
                None
            }
            _ => None,
        };
        self.leaves.extend(results.first().copied().zip(leaves));
        self.b.push(op);
        results.into_iter().for_each(|result| self.unpack(result));
    }

    /// Gets the leaves of `value` through memory, if they are wanted and still unknown.
    fn unpack(&mut self, value: Value) {
        let Some(tree) = self.wanted(value).filter(|_| !self.leaves.contains_key(&value)) else { return };
        let var = self.b.function.new_var("parts", tree.ty, Storage::Local, self.b.span);
        self.b.function.vars[var].tainted = self.b.function.values[value].tainted;
        let place = self.b.declare(var, Some(value));
        let leaves = self.load(&place, &tree, false);
        self.leaves.insert(value, leaves);
    }

    fn load(&mut self, place: &Place, tree: &Tree, traps: bool) -> Vec<Value> {
        if tree.parts.is_empty() {
            let leaf = self.b.load(place);
            self.b.last().traps = traps;
            return vec![leaf];
        }
        let part = |(at, part): (usize, &Tree)| {
            let step = match self.b.function.types.kind(tree.ty) {
                Kind::Tuple(_) => Step::Field(syn::Member::Unnamed(at.into())),
                _ => Step::Index(self.b.usize(at), place.ty),
            };
            self.load(&place.then(step, part.ty), part, traps && at == 0)
        };
        tree.parts.iter().enumerate().flat_map(part).collect()
    }
}
