//! Finds the nests of three loops that only multiply matrices, in any order and at any strides.
//!
//! The mirror of a matrix product is such a nest too. A primal one is taken only with `fast_math`, since
//! its sums would come out in another order.

use super::lanes::{Facts, kind_of, reread_parameters};
use crate::analysis::{Polynomial, Reason, Verdict};
use crate::hash::{HashMap, HashSet};
use crate::ir::{Binary, Const, Op, OpKind, Optimisation, Place, Prim, Read, Region, TapeOp, Value, Var};
use std::collections::BTreeSet;

// The depths of the loops.
const MIDDLE: usize = 1;
const INNERMOST: usize = 2;

#[derive(Clone)]
pub struct Matrix {
    pub sequence: Place,
    pub start: Polynomial,
    /// By loop, outermost first.
    pub strides: [Polynomial; 3],
}

pub struct Product {
    pub target: Matrix,
    pub factors: [Matrix; 2],
    /// The loops along the target's rows, along its columns, and that it is summed over.
    pub axes: [usize; 3],
    pub overwrites: bool,
}

pub struct Nest {
    pub limits: [Value; 3],
    pub products: Vec<Product>,
    /// The adjoints that are left zero. They do not move with the innermost loop.
    pub taken: Vec<Matrix>,
    /// The parameters that have to be passed again.
    pub reread: BTreeSet<Var>,
}

impl Nest {
    pub(super) fn of(facts: &Facts, op: &Op) -> Verdict<Self> {
        let function = facts.function;
        Reason::SwitchedOff.unless(function.allows(Optimisation::Products), op)?;
        let loops = three_loops(op).ok_or(Reason::NotAProduct.at(op))?;
        let body = &op.regions[0];
        let inner = body.definitions();
        for nested in loops {
            Reason::UnevenInnerLoop.unless(!inner.contains(&nested.args[0]), nested)?;
        }
        let limits = loops.map(|op| op.args[0]);
        let mut reader = Reader {
            facts,
            inner,
            counters: loops.map(|op| op.regions[0].params[0]),
            meanings: HashMap::default(),
            reordered: None,
            nest: Self { limits, products: Vec::new(), taken: Vec::new(), reread: reread_parameters(body) },
        };
        reader.region(body, 0)?;

        let Reader { nest, reordered, .. } = reader;
        Reason::NotAProduct.unless(!nest.products.is_empty(), op)?;
        for root in nest.products.iter().map(|product| product.target.sequence.root) {
            let keeps_order = function.vars[root].shadow || nest.products.len() == 1;
            Reason::Overlap(root).unless(keeps_order && nest.read().all(|read| read != root), op)?;
        }
        for root in nest.taken.iter().map(|matrix| matrix.sequence.root) {
            let mut uses = 0;
            op.walk(&mut |op| uses += op.places.iter().filter(|place| place.root == root).count());
            Reason::Overlap(root).unless(uses == 1, op)?;
        }
        match reordered {
            Some(product) if !function.options.is_fast_math => Err(Reason::NeedsFastMath.at(product)),
            _ => Ok(nest),
        }
    }

    /// The variables that the factors are in.
    pub(super) fn read(&self) -> impl Iterator<Item = Var> {
        self.products.iter().flat_map(|product| &product.factors).map(|factor| factor.sequence.root)
    }
}

/// `op` and two counted loops, each alone in the one before. Only the innermost may carry anything.
fn three_loops(op: &Op) -> Option<[&Op; 3]> {
    fn only_loop_in(op: &Op) -> Option<&Op> {
        if !op.runs_to_its_limit() || !op.inits().is_empty() {
            return None;
        }
        let mut nested = op.regions[0].ops.iter().filter(|op| !op.regions.is_empty());
        nested.next().filter(|op| op.runs_to_its_limit() && nested.next().is_none())
    }
    let middle = only_loop_in(op)?;
    Some([op, middle, only_loop_in(middle)?])
}

/// What a float in the nest is, in terms of matrices.
#[derive(Clone)]
enum Meaning {
    Element(Matrix, Place),
    Product([Matrix; 2]),
    /// An element plus a product.
    Updated(Place, [Matrix; 2]),
    /// The innermost loop's carried value, and then that plus a product.
    Carried(Option<[Matrix; 2]>),
    Sum([Matrix; 2]),
}

struct Reader<'a> {
    facts: &'a Facts<'a>,
    inner: HashSet<Value>,
    counters: [Value; 3],
    meanings: HashMap<Value, Meaning>,
    /// A product of primal floats, whose sum would not keep its bits.
    reordered: Option<&'a Op>,
    nest: Nest,
}

impl<'a> Reader<'a> {
    fn region(&mut self, region: &'a Region, depth: usize) -> Verdict<()> {
        let function = self.facts.function;
        for op in &region.ops {
            match kind_of(op) {
                OpKind::Const(_) | OpKind::Tape(TapeOp::Spill(_)) => {}
                OpKind::Prim(Prim::Wrapping(_) | Prim::Binary(Binary::Add | Binary::Sub | Binary::Mul))
                    if function.types.is_int(function.ty(op.results[0])) => {}
                OpKind::Loop(_) if depth < INNERMOST => self.repeat(op, depth)?,
                OpKind::Accumulate | OpKind::Store => self.write(op, depth)?,
                _ => {
                    let meaning = self.meaning(op, depth)?;
                    self.meanings.insert(op.results[0], meaning);
                }
            }
        }
        Ok(())
    }

    fn meaning(&mut self, op: &'a Op, depth: usize) -> Verdict<Meaning> {
        let args: Vec<_> = op.args.iter().map(|arg| self.meanings.get(arg).cloned()).collect();
        Ok(match (kind_of(op), &args[..]) {
            (OpKind::Load(Read::Move), _) => Meaning::Element(self.matrix(op)?, op.places[0].clone()),
            (OpKind::Take, _) if depth == MIDDLE => {
                let matrix = self.matrix(op)?;
                self.nest.taken.push(matrix.clone());
                Meaning::Element(matrix, op.places[0].clone())
            }
            (
                OpKind::Prim(prim @ (Prim::Scale | Prim::Curve | Prim::Binary(Binary::Mul))),
                [Some(Meaning::Element(a, _)), Some(Meaning::Element(b, _))],
            ) => {
                if let Prim::Binary(_) = prim {
                    self.reordered = Some(op);
                }
                Meaning::Product([a.clone(), b.clone()])
            }
            (
                OpKind::Prim(Prim::Sum | Prim::Binary(Binary::Add)),
                [Some(sum), Some(Meaning::Product(factors))],
            ) if depth == INNERMOST => match sum {
                Meaning::Element(_, place) => Meaning::Updated(place.clone(), factors.clone()),
                Meaning::Carried(None) => Meaning::Carried(Some(factors.clone())),
                _ => return Err(Reason::NotAProduct.at(op)),
            },
            _ => return Err(Reason::NotAProduct.at(op)),
        })
    }

    fn repeat(&mut self, op: &'a Op, depth: usize) -> Verdict<()> {
        let body = &op.regions[0];
        let is_zero = |init: &Value| match self.facts.usage.constants.get(init) {
            Some(Const::Zero | Const::EmptySum) => true,
            Some(Const::Number(digits)) => digits.parse() == Ok(0.0),
            _ => false,
        };
        Reason::NotAProduct.unless(op.inits().len() <= 1 && op.inits().iter().all(is_zero), op)?;
        self.meanings.extend(body.params[1..].iter().map(|&param| (param, Meaning::Carried(None))));
        self.region(body, depth + 1)?;
        for (next, &result) in body.yields.iter().zip(&op.results).skip(1) {
            let Some(Meaning::Carried(Some(factors))) = self.meanings.get(next) else {
                return Err(Reason::NotAProduct.at(op));
            };
            self.meanings.insert(result, Meaning::Sum(factors.clone()));
        }
        Ok(())
    }

    fn write(&mut self, op: &Op, depth: usize) -> Verdict<()> {
        let no_product = Reason::NotAProduct.at(op);
        let written = self.meanings.get(&op.args[0]).ok_or(no_product)?;
        let (factors, overwrites) = match (&op.kind, written) {
            (OpKind::Accumulate, Meaning::Product(factors)) if depth == INNERMOST => (factors, false),
            (OpKind::Store, Meaning::Updated(place, factors)) if place.is_same(&op.places[0]) => {
                (factors, false)
            }
            (kind, Meaning::Sum(factors)) => (factors, matches!(kind, OpKind::Store)),
            _ => return Err(no_product),
        };
        let target = self.matrix(op)?;
        let stands_still = |matrix: &Matrix, axis: usize| matrix.strides[axis] == Polynomial::default();
        let summed = (0..3).find(|&axis| stands_still(&target, axis)).ok_or(no_product)?;
        if summed != INNERMOST && matches!(written, Meaning::Sum(_)) {
            return Err(no_product);
        }
        let [a, b] = [1, 2].map(|offset| (summed + offset) % 3);
        let fits = |&[rows, columns]: &[usize; 2]| {
            stands_still(&factors[0], columns) && stands_still(&factors[1], rows)
        };
        let [rows, columns] = [[a, b], [b, a]].into_iter().find(fits).ok_or(no_product)?;
        let product = Product { target, factors: factors.clone(), axes: [rows, columns, summed], overwrites };
        self.nest.products.push(product);
        Ok(())
    }

    /// The matrix that `op` reads or writes an element of.
    fn matrix(&self, op: &Op) -> Verdict<Matrix> {
        let function = self.facts.function;
        let no_matrix = Reason::NotAProduct.at(op);
        let (sequence, index) = op.places[0]
            .float_at(function)
            .filter(|_| function.types.is_f64(op.places[0].ty))
            .ok_or(no_matrix)?;
        let position = self.facts.polynomials.inside(index, &self.inner);
        let start = position.part(|factors| !factors.iter().any(|value| self.counters.contains(value)));
        let [i, j, k] = self.counters.map(|counter| position.step(counter).ok_or(no_matrix));
        let strides = [i?, j?, k?];
        let is_invariant = |value: Value| !self.inner.contains(&value);
        let is_steady = strides.iter().chain([&start]).all(|part| part.has_only(is_invariant))
            && sequence.values().all(is_invariant);
        if !is_steady || function.is_given_tangent(sequence.root) {
            return Err(no_matrix);
        }
        Ok(Matrix { sequence, start, strides })
    }
}
