//! Replaces a local `Vec` of structs or small arrays by a `Vec` for each of their numbers, if its loops mostly go
//! through it in order.
//!
//! `cells[i].h` becomes `cells_h[i]`. Neighbouring iterations then touch neighbouring floats, as vectors need, and
//! a `collect` can be turned into stores.

use super::numbers;
use super::parts::Parts;
use crate::analysis::Polynomials;
use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Builder, Constructor, Container, Function, Kind, Op, OpKind, Optimisation, Origin, Place, Query, Read,
    Region, Step, Storage, Ty, Value, Var, VarData,
};

/// An item with more numbers than this would give a loop more runs of memory than it has registers for.
const MOST_COLUMNS: usize = 9;

/// Says whether there were any.
pub(super) fn run(function: &mut Function) -> bool {
    if !function.options.inlines || !function.allows(Optimisation::Sequences) || !function.parallel.is_empty()
    {
        return false;
    }
    let numbers = numbers(function);
    let items = Survey::chosen(function, &numbers);
    if items.is_empty() {
        return false;
    }
    let mut given = HashMap::default();
    function.body.walk(&mut |op| {
        if let Some((var, value)) = whole_write(op).filter(|(var, _)| items.contains_key(var)) {
            given.insert(value, var);
        }
    });
    let mut body = std::mem::take(&mut function.body);
    let mut b = Builder::new(std::mem::take(function));
    let mut vars = Vec::from_iter(items.keys().copied());
    vars.sort();
    let columns =
        vars.into_iter().map(|var| (var, new_columns(&mut b.function, var, &items[&var]))).collect();
    let mut pass = Pass { b, numbers, items: &items, columns, given, values: HashMap::default() };
    pass.region(&mut body);
    *function = Function { body, ..pass.b.function };
    true
}

/// An item, or a part of one.
struct Item {
    ty: Ty,
    /// The position of its first number among those of the whole item.
    first: usize,
    /// `None` for a number.
    parts: Option<(Parts, Vec<Item>)>,
}

impl Item {
    fn of(function: &Function, ty: Ty, count: &mut usize) -> Option<Self> {
        let first = *count;
        if function.types.scalar_name(ty).is_some() {
            *count += 1;
            return (*count <= MOST_COLUMNS).then_some(Self { ty, first, parts: None });
        }
        let parts =
            Parts::of(function, ty).filter(|it| it.are_cloned_alike && function.types.is_plain_data(ty))?;
        let inner =
            parts.list.iter().map(|part| Self::of(function, part.ty, count)).collect::<Option<_>>()?;
        Some(Self { ty, first, parts: Some((parts, inner)) })
    }

    fn numbers(&self) -> Vec<&Self> {
        match &self.parts {
            Some((_, inner)) => inner.iter().flat_map(Self::numbers).collect(),
            None => vec![self],
        }
    }

    fn part(&self, path: &[Step], numbers: &HashMap<Value, usize>) -> Option<&Self> {
        let Some((step, rest)) = path.split_first() else { return Some(self) };
        let (parts, inner) = self.parts.as_ref()?;
        let index = step.values().next().and_then(|index| numbers.get(&index));
        inner[parts.position(step, index.copied())?].part(rest, numbers)
    }
}

/// The position of the step that picks an item, after any windows. It is past the end for a whole sequence.
fn index_position(place: &Place) -> usize {
    place.path.iter().take_while(|step| matches!(step, Step::Range(..))).count()
}

/// The variable that `op` gives a whole new value, and that value.
fn whole_write(op: &Op) -> Option<(Var, Value)> {
    match (&op.kind, &op.places[..], &op.args[..]) {
        (OpKind::Declare | OpKind::Store, [place], &[value]) if place.path.is_empty() => {
            Some((place.root, value))
        }
        _ => None,
    }
}

struct Survey<'a> {
    function: &'a Function,
    numbers: &'a HashMap<Value, usize>,
    polynomials: Polynomials,
    items: HashMap<Var, Item>,
    /// The sequences whose columns can be made, each with the variable that it is read from.
    sources: HashMap<Value, Option<Var>>,
    /// Each of those values that a variable is given, with that variable.
    takers: HashMap<Value, Var>,
    /// Variables that are split together or not at all.
    links: Vec<(Var, Var)>,
    unfit: HashSet<Var>,
    gains: HashMap<Var, i64>,
}

impl<'a> Survey<'a> {
    fn chosen(function: &'a Function, numbers: &'a HashMap<Value, usize>) -> HashMap<Var, Item> {
        let mut items = HashMap::default();
        function.body.walk(&mut |op| {
            if let (OpKind::Declare, [Place { root, ty, .. }]) = (&op.kind, &op.places[..])
                && let VarData { storage: Storage::Local, shadow: false, .. } = function.vars[*root]
                && let &Kind::Sequence(Container::Vec, item) = function.types.kind(*ty)
                && let Some(item @ Item { parts: Some(_), .. }) = Item::of(function, item, &mut 0)
            {
                items.insert(*root, item);
            }
        });
        if items.is_empty() {
            return items;
        }
        let mut survey = Self {
            function,
            numbers,
            polynomials: Polynomials::of(function),
            items,
            sources: HashMap::default(),
            takers: HashMap::default(),
            links: Vec::new(),
            unfit: HashSet::default(),
            gains: HashMap::default(),
        };
        survey.region(&function.body, None, 1);
        survey.follow_values();
        survey.choose()
    }

    /// `innermost` is the counter of the loop around `region`, with what that loop defines.
    fn region(&mut self, region: &Region, innermost: Option<(Value, &HashSet<Value>)>, weight: i64) {
        for op in &region.ops {
            if let OpKind::Construct(Constructor::RepeatVec | Constructor::Growable(_)) = op.kind {
                self.sources.insert(op.results[0], None);
            }
            for place in &op.places {
                if !self.items.contains_key(&place.root) {
                    continue;
                }
                if !self.follows(op, place) {
                    self.unfit.insert(place.root);
                }
                if let (Some(&Step::Index(index, _)), Some((counter, inner))) =
                    (place.path.get(index_position(place)), innermost)
                {
                    let gain = self.gain(place, index, counter, inner);
                    *self.gains.entry(place.root).or_default() += gain * weight;
                }
            }
            for inner in &op.regions {
                if let OpKind::Loop(_) = op.kind {
                    self.region(
                        inner,
                        Some((inner.params[0], &inner.definitions())),
                        (8 * weight).min(1 << 40),
                    );
                } else {
                    self.region(inner, innermost, weight);
                }
            }
        }
    }

    /// Items that are taken in any order are better left whole, with one check of bounds and one line of cache.
    fn gain(&self, place: &Place, index: Value, counter: Value, inner: &HashSet<Value>) -> i64 {
        let starts = place.path.iter().filter_map(|step| match *step {
            Step::Range(start, _) => Some(start),
            _ => None,
        });
        let step_of = |value: Value| {
            let position = self.polynomials.inside(value, inner);
            let is_linear = position.has_only(|value| value == counter || !inner.contains(&value));
            position.step(counter)?.as_constant().filter(|_| is_linear)
        };
        match starts.chain([index]).map(step_of).sum() {
            Some(0) => 0,
            Some(1) => 1,
            _ => -2,
        }
    }

    /// Whether `op` can be done on the columns of `place`.
    fn follows(&mut self, op: &Op, place: &Place) -> bool {
        let function = self.function;
        match (&place.path[index_position(place)..], &op.kind) {
            ([], OpKind::Query(Query::Len | Query::InBounds)) => true,
            ([], OpKind::Load(Read::Move | Read::Clone | Read::Duplicate | Read::ToVec)) => {
                self.sources.insert(op.results[0], Some(place.root));
                true
            }
            ([], _) if !place.path.is_empty() => false,
            ([], OpKind::Insert | OpKind::Remove | OpKind::Truncate) => true,
            ([], OpKind::Swap) => {
                self.links.push((op.places[0].root, op.places[1].root));
                op.places.iter().all(|place| place.path.is_empty())
            }
            ([], _) => whole_write(op).map(|(var, value)| self.takers.insert(value, var)).is_some(),
            ([Step::Index(index, _), rest @ ..], kind) if function.types.is_usize(function.ty(*index)) => {
                self.items[&place.root].part(rest, self.numbers).is_some_and(|part| match kind {
                    _ if part.parts.is_none() => true,
                    OpKind::Load(Read::Move | Read::Clone | Read::Duplicate | Read::Element) => {
                        function.types.is_plain_data(function.ty(op.results[0]))
                    }
                    kind => matches!(kind, OpKind::Store | OpKind::Query(Query::InBounds)),
                })
            }
            _ => false,
        }
    }

    /// A whole sequence may only go straight from where it is made or read into a variable that is split.
    fn follow_values(&mut self) {
        let mut uses = HashMap::<Value, usize>::default();
        self.function.body.each_use(&mut |value| *uses.entry(value).or_default() += 1);
        for (value, &taker) in &self.takers {
            match self.sources.get(value) {
                Some(source) if uses[value] == 1 => self.links.extend(source.map(|source| (source, taker))),
                _ => _ = self.unfit.insert(taker),
            }
        }
        for (value, &source) in &self.sources {
            if !self.takers.contains_key(value) || uses[value] != 1 {
                self.unfit.extend(source);
            }
        }
    }

    fn choose(mut self) -> HashMap<Var, Item> {
        let mut chosen = HashSet::default();
        for &var in self.items.keys() {
            let mut group = HashSet::from_iter([var]);
            while let Some(&(a, b)) = self.links.iter().find(|(a, b)| group.contains(a) != group.contains(b))
            {
                group.extend([a, b]);
            }
            let fits = group.iter().all(|var| self.items.contains_key(var) && !self.unfit.contains(var));
            if fits && group.iter().filter_map(|var| self.gains.get(var)).sum::<i64>() > 0 {
                chosen.insert(var);
            }
        }
        self.items.retain(|var, _| chosen.contains(var));
        self.items
    }
}

fn new_columns(function: &mut Function, whole: Var, item: &Item) -> Vec<Var> {
    let column = |number: &Item| {
        let data = function.vars[whole].clone();
        let ty = function.types.add(Kind::Sequence(Container::Vec, number.ty));
        let tainted = data.tainted && function.types.is_float(number.ty);
        function.vars.alloc(VarData { ty, tainted, annotation: None, ..data })
    };
    item.numbers().into_iter().map(column).collect()
}

struct Pass<'a> {
    b: Builder,
    numbers: HashMap<Value, usize>,
    items: &'a HashMap<Var, Item>,
    columns: HashMap<Var, Vec<Var>>,
    /// The variable that each whole sequence goes into.
    given: HashMap<Value, Var>,
    /// The columns of those.
    values: HashMap<Value, Vec<Value>>,
}

impl<'a> Pass<'a> {
    fn region(&mut self, region: &mut Region) {
        self.b.open();
        // The lengths that were read from sequences which have not been touched since.
        let mut lengths = HashMap::<Var, Value>::default();
        for mut op in std::mem::take(&mut region.ops) {
            let length = op.places.first().and_then(|place| lengths.get(&place.root));
            let is_at_end = length.is_some() && length == op.args.first();
            op.walk(&mut |op| op.places.iter().for_each(|place| _ = lengths.remove(&place.root)));
            if matches!(op.kind, OpKind::Query(Query::Len)) && op.places[0].path.is_empty() {
                lengths.insert(op.places[0].root, op.results[0]);
            }
            op.regions.iter_mut().for_each(|inner| self.region(inner));
            self.b.span = op.span;
            self.op(op, is_at_end);
        }
        region.ops = self.b.close().ops;
    }

    fn op(&mut self, mut op: Op, is_at_end: bool) {
        let items = self.items;
        if let Some(&taker) = op.results.first().and_then(|result| self.given.get(result)) {
            return self.make(&op, taker);
        }
        let first = op.places.first().filter(|place| items.contains_key(&place.root)).cloned();
        if let Some(place) = first.filter(|_| !matches!(op.kind, OpKind::Query(_))) {
            let item = &items[&place.root];
            match self.part_at(&place) {
                None => return self.change(&op, item, is_at_end),
                Some(part @ Item { parts: Some(_), .. }) => return self.access(&op, part),
                Some(_) => {}
            }
        }
        for place in op.places.iter_mut().filter(|place| items.contains_key(&place.root)) {
            *place = self.in_column(place, self.part_at(place).map_or(0, |part| part.first));
        }
        self.b.push(op);
    }

    /// `None` for a whole sequence or a window.
    fn part_at(&self, place: &Place) -> Option<&'a Item> {
        self.items[&place.root].part(place.path.get(index_position(place) + 1..)?, &self.numbers)
    }

    /// The same item, window or whole in one of the columns.
    fn in_column(&mut self, place: &Place, column: usize) -> Place {
        let function = &mut self.b.function;
        let mut moved = function.place(self.columns[&place.root][column]);
        let number = function.types.element(moved.ty).expect("a column is a `Vec`");
        for step in place.path.iter().take(index_position(place) + 1) {
            moved = match *step {
                Step::Index(index, _) => moved.then(Step::Index(index, moved.ty), number),
                _ => moved.then(step.clone(), function.types.add(Kind::Sequence(Container::Slice, number))),
            };
        }
        moved
    }

    /// `op` for one column, with these arguments.
    fn repeat(&mut self, op: &Op, column: usize, args: Vec<Value>, result: Option<Ty>) -> Option<Value> {
        let places: Vec<_> = op.places.iter().map(|place| self.in_column(place, column)).collect();
        let places = Vec::from_iter(&places);
        let result = match result {
            Some(ty) => Some(self.b.compute(op.kind.clone(), &args, &places, ty)),
            None => {
                self.b.effect(op.kind.clone(), &args, &places);
                None
            }
        };
        self.b.last().traps = op.traps;
        result
    }

    /// Makes the columns of a sequence that goes into `taker`.
    fn make(&mut self, op: &Op, taker: Var) {
        let is_repetition = matches!(op.kind, OpKind::Construct(Constructor::RepeatVec));
        let repeated = is_repetition.then(|| self.take_apart(op.args[0], &self.items[&taker]));
        let mut values = Vec::new();
        for (column, var) in self.columns[&taker].clone().into_iter().enumerate() {
            let args = repeated.as_ref().map_or(op.args.clone(), |numbers| vec![numbers[column], op.args[1]]);
            values.extend(self.repeat(op, column, args, Some(self.b.function.vars[var].ty)));
        }
        self.values.insert(op.results[0], values);
    }

    /// Does to each column what `op` does to the whole.
    fn change(&mut self, op: &Op, item: &Item, is_at_end: bool) {
        let written = match op.kind {
            OpKind::Declare | OpKind::Store => self.values.remove(&op.args[0]),
            OpKind::Insert => Some(self.take_apart(op.args[1], item)),
            _ => None,
        };
        let mut removed = Vec::new();
        for number in item.numbers() {
            let mut args = op.args.clone();
            if let (Some(last), Some(written)) = (args.last_mut(), &written) {
                *last = written[number.first];
            }
            // A push is known by the length of its own sequence.
            if is_at_end && matches!(op.kind, OpKind::Insert) {
                let column = self.in_column(&op.places[0], number.first);
                args[0] = self.b.compute(OpKind::Query(Query::Len), &[], &[&column], Ty::USIZE);
            }
            removed.extend(self.repeat(op, number.first, args, op.results.first().map(|_| number.ty)));
        }
        if let Some(&result) = op.results.first() {
            self.put_together(item, &mut removed.into_iter(), Some(result));
        }
    }

    /// A load or a store of a `part` that has several numbers.
    fn access(&mut self, op: &Op, part: &Item) {
        let places: Vec<_> =
            part.numbers().iter().map(|it| self.in_column(&op.places[0], it.first)).collect();
        if let OpKind::Store = op.kind {
            for (place, value) in places.iter().zip(self.take_apart(op.args[0], part)) {
                self.b.store(place, value);
                self.b.last().traps = op.traps;
            }
            return;
        }
        let mut loaded = Vec::new();
        for place in &places {
            loaded.push(self.b.load(place));
            self.b.last().traps = op.traps && loaded.len() == 1;
        }
        self.put_together(part, &mut loaded.into_iter(), Some(op.results[0]));
    }

    fn put_together(
        &mut self,
        item: &Item,
        numbers: &mut dyn Iterator<Item = Value>,
        result: Option<Value>,
    ) -> Value {
        let Some((parts, inner)) = &item.parts else {
            return numbers.next().expect("each number has a column");
        };
        let args: Vec<_> = inner.iter().map(|part| self.put_together(part, numbers, None)).collect();
        let made = self.b.compute(OpKind::Construct(parts.constructor.clone()), &args, &[], item.ty);
        let whole = result.unwrap_or(made);
        self.b.last().results = vec![whole];
        self.b.function.receivers.insert(Origin::Value(whole));
        whole
    }

    /// The numbers of `value`, by way of a variable that is split in its turn.
    fn take_apart(&mut self, value: Value, item: &Item) -> Vec<Value> {
        let place = super::variables::hold(&mut self.b, value);
        self.read_numbers(&place, item)
    }

    fn read_numbers(&mut self, place: &Place, item: &Item) -> Vec<Value> {
        let Some((parts, inner)) = &item.parts else { return vec![self.b.load(place)] };
        let places = parts.places(&mut self.b, place);
        places.iter().zip(inner).flat_map(|(place, part)| self.read_numbers(place, part)).collect()
    }
}
