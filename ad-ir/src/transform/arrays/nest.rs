//! Builds the test of a chain's operands, and the loops that take its place where they fit.

use super::chains::{Chain, Holder, Leaf, Sink, Term};
use super::fallback::{self, constant, runtime, variable};
use super::traversals::Traversal;
use crate::hash::HashMap;
use crate::ir::{
    Binary, Builder, Const, Constructor, Container, Copies, FloatFn, Kind, Mutability, Op, OpKind, Place,
    Prim, Region, Step, Ty, Value,
};
use quote::{format_ident, quote};
use syn::parse_quote;

/// The runtime's `Pace`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pace {
    Unit,
    Stepping,
    Still,
    Beside(usize, isize),
}

/// How the loops go along the leaf `at`.
fn pace(leaves: &[Leaf], at: usize) -> Pace {
    let leaf = &leaves[at];
    let Some((array, bearing)) = leaf.lying.as_ref().filter(|_| !leaf.is_column) else {
        return if leaf.is_column { Pace::Still } else { Pace::Unit };
    };
    // With an operand that stands still, only neighbours would tell ndarray to go by rows.
    if !bearing.is_unit && !leaves.iter().any(|other| other.is_column) {
        return Pace::Stepping;
    }
    // A shift that is written out lets the sums into one shadow meet in registers.
    let beside = |(other, earlier): (usize, &Leaf)| {
        let (its_array, its_bearing) = earlier.lying.as_ref()?;
        let ((rows, start), (its_rows, its_start)) =
            bearing.shift.as_ref().zip(its_bearing.shift.as_ref())?;
        (its_bearing.is_unit && array.is_same(its_array) && rows == its_rows)
            .then(|| Pace::Beside(other, isize::from(*start) - isize::from(*its_start)))
    };
    leaves[..at].iter().enumerate().find_map(beside).unwrap_or(Pace::Unit)
}

/// `ops` are those of the region that has the chain.
pub fn build(b: &mut Builder, chain: &Chain, ops: &[Op]) {
    let hold = |leaf: &Leaf| match &leaf.holder {
        Holder::Place(place) => place.clone(),
        &Holder::Value(value) => variable(b, "operand", value),
    };
    let held: Vec<_> = chain.leaves.iter().map(hold).collect();
    let paces: Vec<_> = (0..chain.leaves.len()).map(|at| pace(&chain.leaves, at)).collect();
    let sheets = lay_out(b, chain, &held, &paces);
    let runtime = runtime(b);
    let key = matches!(chain.sink, Sink::Array(_))
        .then(|| constant(b, parse_quote!(#runtime::key()), &[], &[], Kind::Owned));
    let fits = b.load(&field(&sheets, 0, Ty::BOOL));
    let misfits = b.not(fits);
    // The calls come first, so that rustc knows the type of their result by the time that it gets to the loops.
    let calls = fallback::arm(b, chain, ops, &held, key);
    b.open();
    let nest = Nest { b, chain, ops, held, paces, sheets, elements: Vec::new(), known: HashMap::default() };
    let yields = nest.run(key);
    let loops = Region { yields, ..b.close() };
    b.nest(OpKind::If, &[misfits], vec![calls, loops]);
    b.last().results.clone_from(&chain.results);
}

fn array_of<'a>(leaf: &'a Leaf, held: &'a Place) -> &'a Place {
    leaf.lying.as_ref().map_or(held, |(array, _)| array)
}

fn field(sheets: &Place, at: usize, ty: Ty) -> Place {
    sheets.then(Step::Field(syn::Member::Unnamed(at.into())), ty)
}

/// A variable with the runtime's `Sheets`.
fn lay_out(b: &mut Builder, chain: &Chain, held: &[Place], paces: &[Pace]) -> Place {
    let runtime = runtime(b);
    let mut places = Vec::new();
    let mut operands = Vec::new();
    for ((leaf, held), pace) in chain.leaves.iter().zip(held).zip(paces) {
        let [array, view] = [array_of(leaf, held), held].map(|place| {
            places.push(place);
            format_ident!("__{}", places.len() - 1)
        });
        let pace = match pace {
            Pace::Unit => quote!(Unit),
            Pace::Stepping => quote!(Stepping),
            Pace::Still => quote!(Still),
            Pace::Beside(other, shift) => quote!(Beside(#other, #shift)),
        };
        let may_broadcast = leaf.may_broadcast;
        operands.push(
            quote!(#runtime::sheets::operand(#array, #view, #runtime::sheets::Pace::#pace, #may_broadcast)),
        );
    }
    let types = &mut b.function.types;
    let course = types.array_of(Ty::USIZE, Some(3));
    let parts = vec![
        Ty::BOOL,
        Ty::USIZE,
        Ty::USIZE,
        types.array_of(course, Some(held.len())),
        types.add(Kind::Owned),
    ];
    let sheets = constant(
        b,
        parse_quote!(#runtime::sheets::sheets([#(#operands),*])),
        &[],
        &places,
        Kind::Tuple(parts),
    );
    variable(b, "sheets", sheets)
}

struct Nest<'a> {
    b: &'a mut Builder,
    chain: &'a Chain,
    ops: &'a [Op],
    held: Vec<Place>,
    paces: Vec<Pace>,
    sheets: Place,
    /// The element of each leaf that the inner loop is at.
    elements: Vec<Place>,
    /// The values of the terms there.
    known: HashMap<usize, Value>,
}

impl Nest<'_> {
    /// Gives the chain's results.
    fn run(mut self, key: Option<Value>) -> Vec<Value> {
        let chain = self.chain;
        let [rows, columns] = [1, 2].map(|at| self.b.load(&field(&self.sheets, at, Ty::USIZE)));
        let courses: Vec<_> = (0..chain.leaves.len()).map(|leaf| self.course(leaf)).collect();
        let len = self.b.wrapping(Binary::Mul, rows, columns);
        let (last, kept) = match &chain.sink {
            &Sink::Array(term) => (Some(term), vec![term]),
            &Sink::Update { term, .. } | &Sink::Visit(term) => (Some(term), Vec::new()),
            Sink::Sum(terms) => {
                (None, terms.iter().copied().filter(|&term| self.leaf_of(term).is_none()).collect())
            }
        };
        let buffers: HashMap<_, _> = kept.iter().map(|&term| (term, self.buffer(term, len))).collect();
        let closure = last.and_then(|last| match &chain.terms[last] {
            Term::Closure(traversal, operands) => Some((last, traversal, operands)),
            _ => None,
        });
        let inits = match (&chain.sink, closure) {
            (Sink::Sum(terms), _) => vec![self.b.constant(Const::EmptySum, self.type_of(terms[0]))],
            (_, Some((_, traversal, _))) => self.ops[traversal.repeat].inits().to_vec(),
            _ => Vec::new(),
        };
        let mut results = self.repeat(rows, inits, |this, row, carried| {
            let starts = this.enter_row(&courses, row);
            let first = this.b.wrapping(Binary::Mul, row, columns);
            this.repeat(columns, carried, |this, column, mut carried| {
                this.enter_column(&courses, &starts, column);
                if let Some((last, traversal, operands)) = closure {
                    let given = this.apply(traversal, operands, &mut carried);
                    this.known.extend(given.map(|given| (last, given)));
                }
                this.write(&mut carried);
                let position = this.b.wrapping(Binary::Add, first, column);
                for term in &kept {
                    let value = this.value(*term);
                    let slot =
                        buffers[term].then(Step::Index(position, buffers[term].ty), this.type_of(*term));
                    this.b.store(&slot, value);
                }
                carried
            })
        });
        match (&chain.sink, key) {
            (Sink::Array(term), Some(key)) => results.push(self.array(&buffers[term], key)),
            (Sink::Sum(terms), _) => results[0] = self.sum(terms, &buffers, results[0]),
            _ => {}
        }
        results
    }

    fn repeat(
        &mut self,
        limit: Value,
        inits: Vec<Value>,
        body: impl FnOnce(&mut Self, Value, Vec<Value>) -> Vec<Value>,
    ) -> Vec<Value> {
        let counter = self.b.open_loop();
        let mut fresh =
            || Vec::from_iter(inits.iter().map(|&init| self.b.function.new_value(self.b.function.ty(init))));
        let params = fresh();
        let results = fresh();
        self.b.current().params.extend(&params);
        let next = body(self, counter, params);
        self.b.close_loop(Some(limit), false);
        let repeat = self.b.last();
        repeat.args.extend(inits);
        repeat.regions[0].yields.extend(next);
        repeat.results.extend(&results);
        results
    }

    /// Where a leaf starts, its step between rows, and its step along one.
    fn course(&mut self, leaf: usize) -> [Value; 3] {
        let types = &self.b.function.types;
        let Kind::Tuple(parts) = types.kind(self.sheets.ty) else { unreachable!("it is declared so") };
        let all = field(&self.sheets, 3, parts[3]);
        let ty = types.element(all.ty).expect("it is an array");
        let course = all.then(Step::Index(self.b.usize(leaf), all.ty), ty);
        [0, 1, 2].map(|at| {
            let part = course.then(Step::Index(self.b.usize(at), ty), Ty::USIZE);
            self.b.load(&part)
        })
    }

    fn leaf_of(&self, term: usize) -> Option<usize> {
        if let Term::Leaf(leaf) = self.chain.terms[term] { Some(leaf) } else { None }
    }

    fn type_of(&self, term: usize) -> Ty {
        let function = &self.b.function;
        match self.chain.terms[term] {
            Term::Leaf(leaf) => self.chain.leaves[leaf].element,
            Term::Number(number) => function.ty(number),
            Term::Prim(_, _, ty) => ty,
            Term::Closure(ref traversal, _) => (traversal.output)
                .and_then(|(output, _)| function.types.element(function.vars[output].ty))
                .expect("its results are in a `Vec`"),
        }
    }

    fn buffer(&mut self, term: usize, len: Value) -> Place {
        let item = self.type_of(term);
        let ty = self.b.function.types.add(Kind::Sequence(Container::Vec, item));
        let zero = self.b.constant(Const::Real("0.0".into()), item);
        let zeros = self.b.compute(OpKind::Construct(Constructor::RepeatVec), &[zero, len], &[], ty);
        let buffer = variable(self.b, "elements", zeros);
        self.b.function.vars[buffer.root].tainted = true;
        buffer
    }

    fn element(&mut self, leaf: usize, position: Value) -> Place {
        let Leaf { element, is_written, .. } = self.chain.leaves[leaf];
        let ty = self.b.function.types.add(Kind::Sequence(Container::Slice, element));
        let run = Step::Run(if is_written { Mutability::Unique } else { Mutability::Shared });
        array_of(&self.chain.leaves[leaf], &self.held[leaf])
            .then(run, ty)
            .then(Step::Index(position, ty), element)
    }

    /// Gives where the row starts in each leaf, and reads those that stand still.
    fn enter_row(&mut self, courses: &[[Value; 3]], row: Value) -> Vec<Value> {
        let start = |&[start, down, _]: &[Value; 3]| {
            let offset = self.b.wrapping(Binary::Mul, row, down);
            self.b.wrapping(Binary::Add, start, offset)
        };
        let starts: Vec<_> = courses.iter().map(start).collect();
        for term in 0..self.chain.terms.len() {
            if let Some(leaf) = self.leaf_of(term).filter(|&leaf| self.paces[leaf] == Pace::Still) {
                let element = self.element(leaf, starts[leaf]);
                self.known.insert(term, self.b.load(&element));
            }
        }
        starts
    }

    fn enter_column(&mut self, courses: &[[Value; 3]], starts: &[Value], column: Value) {
        let mut positions = Vec::new();
        for (leaf, &start) in starts.iter().enumerate() {
            let position = match self.paces[leaf] {
                Pace::Unit => self.b.wrapping(Binary::Add, start, column),
                Pace::Still => start,
                Pace::Stepping => {
                    let offset = self.b.wrapping(Binary::Mul, column, courses[leaf][2]);
                    self.b.wrapping(Binary::Add, start, offset)
                }
                Pace::Beside(other, shift) => {
                    let distance = self.b.usize(shift.unsigned_abs());
                    self.b.wrapping(
                        if shift < 0 { Binary::Sub } else { Binary::Add },
                        positions[other],
                        distance,
                    )
                }
            };
            positions.push(position);
            let element = self.element(leaf, position);
            self.elements.push(element);
        }
    }

    /// Does what the sink does at one position, but for filling buffers.
    fn write(&mut self, carried: &mut [Value]) {
        match &self.chain.sink {
            &Sink::Update { term, leaf } => {
                let value = self.value(term);
                self.b.store(&self.elements[leaf], value);
            }
            Sink::Sum(terms) => {
                let ty = self.type_of(terms[0]);
                let factors: Vec<_> = terms.iter().map(|&term| self.value(term)).collect();
                let term = match factors[..] {
                    [only] => only,
                    _ => self.step(Prim::Binary(Binary::Mul), &factors, ty),
                };
                carried[0] = self.b.prim(Prim::Binary(Binary::Add), &[carried[0], term], ty);
            }
            Sink::Array(_) | Sink::Visit(_) => {}
        }
    }

    fn step(&mut self, prim: Prim, args: &[Value], ty: Ty) -> Value {
        let result = self.b.prim(prim, args, ty);
        self.b.function.array_calls.steps.insert(result);
        result
    }

    fn value(&mut self, term: usize) -> Value {
        if let Some(&known) = self.known.get(&term) {
            return known;
        }
        let value = match &self.chain.terms[term] {
            &Term::Leaf(leaf) => self.b.load(&self.elements[leaf]),
            &Term::Number(number) => number,
            Term::Prim(prim, operands, ty) => {
                let args: Vec<_> = operands.iter().map(|&operand| self.value(operand)).collect();
                for (at, &arg) in args.iter().enumerate() {
                    let function = &mut self.b.function;
                    let is_exponent = *prim == Prim::Float(FloatFn::Powi) && at == 1;
                    let taken = if is_exponent { function.types.add(Kind::I32) } else { *ty };
                    function.types.unify(function.ty(arg), taken);
                }
                self.step(prim.clone(), &args, *ty)
            }
            Term::Closure(traversal, operands) => {
                self.apply(traversal, operands, &mut Vec::new()).expect("it gives an element")
            }
        };
        self.known.insert(term, value);
        value
    }

    /// Runs a copy of one iteration of the closure's loop, and gives its element of the output.
    fn apply(
        &mut self,
        traversal: &Traversal,
        operands: &[usize],
        carried: &mut Vec<Value>,
    ) -> Option<Value> {
        let body = &self.ops[traversal.repeat].regions[0];
        let computed: Vec<_> =
            operands.iter().map(|&it| self.leaf_of(it).is_none().then(|| self.value(it))).collect();
        let mut copies = Copies::default();
        copies.values.extend(body.params[1..].iter().copied().zip(carried.iter().copied()));
        let ops = body.ops.iter().map(|op| copies.op(&mut self.b.function, op)).collect();
        let mut copy = Region { ops, ..Region::default() };
        copy.walk_mut(&mut |op| {
            let root = op.places.first().map(|place| place.root);
            let Some(at) = traversal.inputs.iter().position(|input| Some(input.items) == root) else {
                return;
            };
            op.places = Vec::from_iter(self.leaf_of(operands[at]).map(|leaf| self.elements[leaf].clone()));
            if let Some(value) = computed[at] {
                op.kind = OpKind::Prim(Prim::Coerce);
                op.args = vec![value];
                op.traps = false;
            }
        });
        let mut given = None;
        for op in copy.ops {
            match op.places.first().zip(traversal.output) {
                Some((place, (output, _))) if place.root == output => given = Some(op.args[0]),
                _ => self.b.push(op),
            }
        }
        *carried = body.yields[1..].iter().map(|&next| copies.of(next)).collect();
        given
    }

    fn array(&mut self, buffer: &Place, key: Value) -> Value {
        let runtime = runtime(self.b);
        let shape = constant(self.b, parse_quote!((__1.4, __0)), &[key], &[&self.sheets], Kind::Owned);
        let items = self.b.load(buffer);
        let array = self.b.function.copy_value(*self.chain.results.last().expect("the array is a result"));
        self.b.effect(
            OpKind::Construct(Constructor::Boxed(quote!(#runtime::sheets::array_of))),
            &[items, shape],
            &[],
        );
        self.b.last().results.push(array);
        array
    }

    /// ndarray's own sum, which adds in an order of its own, with the derivative of the loops' `sum`.
    fn sum(&mut self, terms: &[usize], buffers: &HashMap<usize, Place>, sum: Value) -> Value {
        let runtime = runtime(self.b);
        let operand = |(at, term): (usize, &usize)| {
            let name = format_ident!("__{at}");
            match self.leaf_of(*term) {
                Some(leaf) => (quote!((*#name)), self.held[leaf].clone()),
                None => (quote!(#runtime::sheets::line(#name)), buffers[term].clone()),
            }
        };
        let (arrays, places): (Vec<_>, Vec<_>) = terms.iter().enumerate().map(operand).unzip();
        let expr = match &arrays[..] {
            [left, right] => parse_quote!(#left.dot(&#right)),
            _ => parse_quote!(#(#arrays)*.sum()),
        };
        let ty = self.b.function.ty(sum);
        let value = constant(self.b, expr, &[], &Vec::from_iter(&places), Kind::Owned);
        self.b.function.values[value].ty = ty;
        self.b.prim(Prim::Alike, &[value, sum], ty)
    }
}
