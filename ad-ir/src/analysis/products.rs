//! Finds the nests of three loops that only multiply matrices, in any order and at any strides.
//!
//! The mirror of a matrix product is such a nest too. A primal one is taken only with `fast_math`, since
//! its sums would come out in another order.

use super::packs::kind_of;
use super::{Polynomial, Polynomials};
use crate::ir::*;
use std::collections::{BTreeSet, HashMap, HashSet};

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

#[derive(Default)]
pub struct Nest {
    pub limits: Vec<Value>,
    pub products: Vec<Product>,
    /// The adjoints that are left zero. They do not move with the innermost loop.
    pub taken: Vec<Matrix>,
    /// The parameters that have to have come again.
    pub reread: BTreeSet<Var>,
}

#[derive(Clone)]
enum Term {
    Element(Matrix, Place),
    Product([Matrix; 2]),
    /// An element plus a product.
    Updated(Place, [Matrix; 2]),
    /// The innermost loop's carried value, and then that plus a product.
    Carried(Option<[Matrix; 2]>),
    Sum([Matrix; 2]),
}

struct Reader<'a> {
    function: &'a Function,
    polynomials: &'a Polynomials,
    inner: HashSet<Value>,
    counters: [Value; 3],
    terms: HashMap<Value, Term>,
    zeros: HashSet<Value>,
    nest: Nest,
}

impl Nest {
    pub fn of(function: &Function, polynomials: &Polynomials, op: &Op) -> Option<Self> {
        function.allows(Optimisation::Products).then_some(())?;
        fn inside(op: &Op) -> Option<&Op> {
            let mut nested = op.regions[0].ops.iter().filter(|op| !op.regions.is_empty());
            nested.next().filter(|op| op.runs_to_its_limit() && nested.next().is_none())
        }
        let middle = inside(op)
            .filter(|middle| op.runs_to_its_limit() && op.inits().is_empty() && middle.inits().is_empty())?;
        let loops = [op, middle, inside(middle)?];
        let mut zeros = HashSet::new();
        function.body.walk(&mut |op| match &op.kind {
            OpKind::Const(Const::Zero | Const::EmptySum) => zeros.extend(&op.results),
            OpKind::Const(Const::Number(digits)) if digits.parse() == Ok(0.0) => zeros.extend(&op.results),
            _ => {}
        });
        let (inner, counters) = (op.regions[0].definitions(), loops.map(|op| op.regions[0].params[0]));
        let nest = Self { limits: loops.map(|op| op.args[0]).into(), ..Self::default() };
        nest.limits.iter().all(|limit| !inner.contains(limit)).then_some(())?;
        let mut reader =
            Reader { function, polynomials, inner, counters, terms: HashMap::new(), zeros, nest };
        reader.region(&op.regions[0], 0)?;
        let Self { products, taken, .. } = &reader.nest;
        let read = || products.iter().flat_map(|product| &product.factors).map(|factor| factor.sequence.root);
        let is_apart = products.iter().all(|product| {
            let root = product.target.sequence.root;
            !read().any(|other| other == root) && (function.vars[root].shadow || products.len() == 1)
        });
        let is_read_once = |matrix: &Matrix| {
            let mut uses = 0;
            op.walk(&mut |op| {
                uses += op.places.iter().filter(|place| place.root == matrix.sequence.root).count()
            });
            uses == 1
        };
        (!products.is_empty() && is_apart && taken.iter().all(is_read_once)).then_some(reader.nest)
    }
}

impl Reader<'_> {
    fn region(&mut self, region: &Region, depth: usize) -> Option<()> {
        for op in &region.ops {
            let terms: Vec<_> = op.args.iter().map(|arg| self.terms.get(arg).cloned()).collect();
            if let OpKind::Tape(TapeOp::Reread(_)) = op.kind {
                self.nest.reread.insert(op.places[0].root);
            }
            let is_fast = self.function.options.is_fast_math;
            let term = match (kind_of(op), &terms[..]) {
                (OpKind::Const(_), _) => continue,
                (OpKind::Tape(TapeOp::Spill(var)), _) => {
                    self.nest.reread.insert(*var);
                    continue;
                }
                (
                    OpKind::Prim(Prim::Wrapping(_) | Prim::Binary(Binary::Add | Binary::Sub | Binary::Mul)),
                    _,
                ) if self.function.types.is_int(self.function.ty(op.results[0])) => continue,
                (OpKind::Loop(_), _) if depth < 2 => {
                    self.repeat(op, depth)?;
                    continue;
                }
                (OpKind::Load(Read::Move), _) => {
                    Term::Element(self.matrix(&op.places[0])?, op.places[0].clone())
                }
                (OpKind::Take, _) if depth == 1 => {
                    let matrix = self.matrix(&op.places[0])?;
                    self.nest.taken.push(matrix.clone());
                    Term::Element(matrix, op.places[0].clone())
                }
                (OpKind::Prim(prim), [Some(Term::Element(a, _)), Some(Term::Element(b, _))])
                    if matches!(prim, Prim::Scale | Prim::Curve)
                        || is_fast && *prim == Prim::Binary(Binary::Mul) =>
                {
                    Term::Product([a.clone(), b.clone()])
                }
                (
                    OpKind::Prim(Prim::Sum | Prim::Binary(Binary::Add)),
                    [Some(sum), Some(Term::Product(factors))],
                ) if depth == 2 => match sum {
                    Term::Element(_, place) => Term::Updated(place.clone(), factors.clone()),
                    Term::Carried(None) => Term::Carried(Some(factors.clone())),
                    _ => return None,
                },
                (OpKind::Accumulate | OpKind::Store, [Some(term)]) => {
                    self.write(op, term, depth)?;
                    continue;
                }
                _ => return None,
            };
            self.terms.insert(op.results[0], term);
        }
        Some(())
    }

    fn repeat(&mut self, op: &Op, depth: usize) -> Option<()> {
        let body = &op.regions[0];
        op.inits().iter().all(|init| self.zeros.contains(init)).then_some(())?;
        (op.inits().len() <= 1).then_some(())?;
        self.terms.extend(body.params[1..].iter().map(|&param| (param, Term::Carried(None))));
        self.region(body, depth + 1)?;
        for (next, &result) in body.yields.iter().zip(&op.results).skip(1) {
            let Term::Carried(Some(factors)) = self.terms.get(next)? else { return None };
            self.terms.insert(result, Term::Sum(factors.clone()));
        }
        Some(())
    }

    fn write(&mut self, op: &Op, term: &Term, depth: usize) -> Option<()> {
        let (factors, overwrites) = match (&op.kind, term) {
            (OpKind::Accumulate, Term::Product(factors)) if depth == 2 => (factors, false),
            (OpKind::Store, Term::Updated(place, factors)) if place.is_same(&op.places[0]) => {
                (factors, false)
            }
            (kind, Term::Sum(factors)) => (factors, matches!(kind, OpKind::Store)),
            _ => return None,
        };
        let (target, none) = (self.matrix(&op.places[0])?, Polynomial::default());
        let summed = target.strides.iter().position(|stride| *stride == none)?;
        (summed == 2 || !matches!(term, Term::Sum(_))).then_some(())?;
        let others = [(summed + 1) % 3, (summed + 2) % 3];
        let [rows, columns] = [others, [others[1], others[0]]].into_iter().find(|&[rows, columns]| {
            factors[0].strides[columns] == none && factors[1].strides[rows] == none
        })?;
        self.nest.products.push(Product {
            target,
            factors: factors.clone(),
            axes: [rows, columns, summed],
            overwrites,
        });
        Some(())
    }

    fn matrix(&self, place: &Place) -> Option<Matrix> {
        let (sequence, index) = place.float_at(self.function)?;
        let position = self.polynomials.inside(index, &self.inner);
        let start = position.part(|factors| !factors.iter().any(|value| self.counters.contains(value)));
        let [i, j, k] = self.counters.map(|counter| position.step(counter));
        let strides = [i?, j?, k?];
        let is_invariant = |value: Value| !self.inner.contains(&value);
        let is_steady = strides.iter().chain([&start]).all(|part| part.has_only(is_invariant))
            && sequence.values().all(is_invariant);
        (is_steady && !self.function.is_given_tangent(sequence.root)).then_some(Matrix {
            sequence,
            start,
            strides,
        })
    }
}
