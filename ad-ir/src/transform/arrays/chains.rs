//! Finds the elementwise steps that lead to one operation, and can all run where that does.

use super::index::Index;
use super::traversals::{Outlet, Traversal};
use super::views::whole;
use crate::hash::HashMap;
use crate::ir::{
    ArrayCall, Bearing, Binary, Callee, Cost, FloatFn, Op, OpKind, Operator, Origin, Pass, Place, Prim, Ty,
    Value,
};

/// Each is an array, or else a number.
type Operands = Vec<Result<Holder, Value>>;

/// More operands than this would not stay in registers.
const MOST_LEAVES: usize = 16;

/// An array as an operation is given it.
#[derive(Clone)]
pub enum Holder {
    Value(Value),
    Place(Place),
}

impl Holder {
    fn origin(&self) -> Option<Origin> {
        match self {
            Self::Value(value) => Some(Origin::Value(*value)),
            Self::Place(place) => whole(place),
        }
    }

    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Value(a), Self::Value(b)) => a == b,
            (Self::Place(a), Self::Place(b)) => a.is_same(b),
            _ => false,
        }
    }
}

/// An array that the chain is given.
#[derive(Clone)]
pub struct Leaf {
    pub holder: Holder,
    /// For a view: its array, and how it lies there.
    pub lying: Option<(Place, Bearing)>,
    pub element: Ty,
    pub may_broadcast: bool,
    /// It is expected to have one element for each row.
    pub is_column: bool,
    pub is_written: bool,
}

/// What there is at one position of the arrays. Operands are earlier terms.
#[derive(Clone)]
pub enum Term {
    Leaf(usize),
    Number(Value),
    Prim(Prim, Vec<usize>, Ty),
    /// With a term for each of its inputs.
    Closure(Traversal, Vec<usize>),
}

/// What becomes of the terms.
#[derive(Clone)]
pub enum Sink {
    Array(usize),
    /// The term takes the place of the leaf's element.
    Update {
        term: usize,
        leaf: usize,
    },
    /// The sum of one term, or of the products of two.
    Sum(Vec<usize>),
    /// A closure that is run for what it does or carries.
    Visit(usize),
}

#[derive(Clone)]
pub struct Chain {
    /// The positions of its operations, in order.
    pub members: Vec<usize>,
    pub end: usize,
    pub leaves: Vec<Leaf>,
    pub terms: Vec<Term>,
    pub sink: Sink,
    /// What other operations use of it: what its closure carries, and then its array or its sum.
    pub results: Vec<Value>,
    /// How many calls with a pass of their own it stands for.
    pub steps: usize,
}

/// What one call does to each element.
enum Formula {
    Prim(Prim),
    Square,
    Copy,
    /// The first operand becomes this of itself and the second, or else just the second.
    Assign(Option<Binary>),
    AddScaled,
    Sum,
}

/// What the term that is being looked for is an operand of.
#[derive(Clone, Copy)]
struct Setting {
    /// An operation further on has other arrays, so each element may be needed many times.
    is_repeated: bool,
    /// None of those broadcasts.
    is_exact: bool,
}

#[derive(Clone)]
struct Finder<'a> {
    index: &'a Index<'a>,
    traversals: &'a HashMap<usize, Traversal>,
    members: Vec<usize>,
    end: usize,
    leaves: Vec<Leaf>,
    terms: Vec<Term>,
    /// The term of each operation that is among the members.
    taken: HashMap<usize, usize>,
    steps: usize,
}

impl Chain {
    pub fn ending_at(index: &Index, traversals: &HashMap<usize, Traversal>, at: usize) -> Option<Self> {
        let mut finder = Finder {
            index,
            traversals,
            members: Vec::new(),
            end: at,
            leaves: Vec::new(),
            terms: Vec::new(),
            taken: HashMap::default(),
            steps: 0,
        };
        let (sink, results) = match traversals.get(&at) {
            Some(traversal) => (finder.closure_sink(traversal)?, traversal.results(index.ops)),
            None => {
                let sink = finder.call_sink(at)?;
                let results =
                    if let Sink::Update { .. } = sink { Vec::new() } else { index.ops[at].results.clone() };
                (sink, results)
            }
        };
        let Finder { mut members, end, leaves, terms, steps, .. } = finder;
        members.sort();
        members.dedup();
        index.is_closed(&members, &results).then_some(Self {
            members,
            end,
            leaves,
            terms,
            sink,
            results,
            steps,
        })
    }
}

impl Finder<'_> {
    fn term(&mut self, term: Term) -> usize {
        self.terms.push(term);
        self.terms.len() - 1
    }

    /// What the operation `at` computes, the type of its elements, and its operands.
    fn formula(&self, at: usize) -> Option<(Formula, Ty, Operands)> {
        let Index { function, views, ops, .. } = *self.index;
        let op = &ops[at];
        if views.is_copied_by(op) {
            let (_, _, element) = views.lying(whole(&op.places[0])?)?;
            let operands = vec![Ok(Holder::Place(op.places[0].clone()))];
            return function.types.is_named_float(element).then_some((Formula::Copy, element, operands));
        }
        let &ArrayCall::Own { arrays, element } = self.index.call_at(at)? else { return None };
        let call = op.call().filter(|_| function.types.is_named_float(element))?;
        let formula = match &call.callee {
            Callee::Operator(Operator::Neg) => Formula::Prim(Prim::Neg),
            Callee::Operator(Operator::Binary(Binary::Rem) | Operator::Assign(Binary::Rem)) => return None,
            &Callee::Operator(Operator::Binary(operator)) => Formula::Prim(Prim::Binary(operator)),
            &Callee::Operator(Operator::Assign(operator)) => Formula::Assign(Some(operator)),
            Callee::Method(name, _) => match &*name.to_string() {
                "pow2" => Formula::Square,
                "assign" | "fill" => Formula::Assign(None),
                "scaled_add" => Formula::AddScaled,
                "sum" | "dot" if function.is_scalar(op.results[0]) => Formula::Sum,
                // ndarray's has other bounds than a float's, and does not panic for a NaN.
                "clamp" => return None,
                name => Formula::Prim(Prim::Float(FloatFn::method(name)?)),
            },
            _ => return None,
        };
        let operand =
            |(at, argument): (usize, &crate::ir::Argument)| match (&argument.pass, arrays >> at & 1 == 1) {
                (&Pass::Value(arg), true) => Some(Ok(Holder::Value(op.args[arg]))),
                (&Pass::Borrow(place, _), true) => Some(Ok(Holder::Place(op.places[place].clone()))),
                (&Pass::Value(arg), false) => {
                    let ty = function.ty(op.args[arg]);
                    let is_exponent = matches!(formula, Formula::Prim(Prim::Float(FloatFn::Powi)));
                    let fits =
                        if is_exponent { function.types.is_int(ty) } else { function.types.is_float(ty) };
                    fits.then_some(Err(op.args[arg]))
                }
                _ => None,
            };
        let operands = call.arguments.iter().enumerate().map(operand).collect::<Option<_>>()?;
        Some((formula, element, operands))
    }

    fn call_sink(&mut self, at: usize) -> Option<Sink> {
        let (formula, element, operands) = self.formula(at)?;
        let whole = Setting { is_repeated: false, is_exact: false };
        self.members.push(at);
        let operator = match formula {
            Formula::Assign(operator) => operator,
            Formula::AddScaled => Some(Binary::Add),
            Formula::Sum => {
                let setting = Setting { is_exact: operands.len() > 1, ..whole };
                self.steps += 1;
                return self.operands(&operands, element, at, setting).map(Sink::Sum);
            }
            _ => return self.pointwise(at, whole).map(Sink::Array),
        };
        let Ok(Holder::Place(target)) = &operands[0] else { return None };
        let leaf = self.target(target, element)?;
        self.expect_core_together(at)?;
        self.steps += 1;
        let given = self.operands(&operands[1..], element, at, Setting { is_repeated: true, ..whole })?;
        let mut term = match given[..] {
            [term] => term,
            _ => self.term(Term::Prim(Prim::Binary(Binary::Mul), given, element)),
        };
        if let Some(operator) = operator {
            let old = self.term(Term::Leaf(leaf));
            term = self.term(Term::Prim(Prim::Binary(operator), vec![old, term], element));
        }
        Some(Sink::Update { term, leaf })
    }

    fn closure_sink(&mut self, traversal: &Traversal) -> Option<Sink> {
        self.members.extend(&traversal.members);
        let mut targets = HashMap::default();
        for (at, input) in traversal.inputs.iter().enumerate() {
            if input.is_written || self.extraction(&input.array).is_some() {
                targets.insert(at, self.target(&input.array, input.element)?);
            }
        }
        self.expect_core_together(traversal.repeat)?;
        let term = self.closure(traversal, &targets, Setting { is_repeated: false, is_exact: false })?;
        Some(match traversal.output {
            Some((_, Outlet::Array(_))) => Sink::Array(term),
            Some((_, Outlet::Input(input))) => Sink::Update { term, leaf: targets[&input] },
            None => Sink::Visit(term),
        })
    }

    /// Sees that the members so far can wait for the last. Only those from `first_effect` on write anything.
    fn expect_core_together(&self, first_effect: usize) -> Option<()> {
        let others = |after: usize| (after + 1..self.end).filter(|at| !self.members.contains(at));
        let are_together = others(first_effect).all(|at| matches!(self.index.ops[at].kind, OpKind::Const(_)))
            && self.members.iter().all(|&at| self.index.is_undisturbed(at, others(at)));
        are_together.then_some(())
    }

    /// The positions of the call that has made `copy` to stand for a mutable view, and of its declaration.
    fn extraction(&self, copy: &Place) -> Option<([usize; 2], Bearing)> {
        let made = self.index.initialisation(copy.root).filter(|_| copy.path.is_empty())?;
        let ArrayCall::Extract(bearing) = self.index.call_at(made[0])? else { return None };
        Some((made, bearing.clone()))
    }

    /// The leaf for an array that is written, or for the mutable view that it stands for.
    fn target(&mut self, array: &Place, element: Ty) -> Option<usize> {
        let index = self.index;
        let mut leaf = Leaf {
            holder: Holder::Place(array.clone()),
            lying: None,
            element,
            may_broadcast: false,
            is_column: false,
            is_written: true,
        };
        if let Some((made, bearing)) = self.extraction(array) {
            let [whole, window] = &index.ops[made[0]].places[..] else { return None };
            let &moved = index.users(Origin::Var(array.root)).last()?;
            let &[put_back] = index.users(Origin::Value(*index.ops[moved].results.first()?)) else {
                return None;
            };
            let found = index.initialisation(window.root)?;
            let [_, view] = &index.ops[found[0]].places[..] else { return None };
            if bearing.is_transposed
                || !matches!(index.call_at(put_back)?, ArrayCall::PutBack)
                || !index.is_undisturbed(found[0], found[1] + 1..made[0])
            {
                return None;
            }
            self.members.extend([made[0], made[1], moved, put_back]);
            if index.users(Origin::Var(window.root)) == [made[0], put_back] {
                self.members.extend(found);
            }
            self.end = self.end.max(put_back);
            self.steps += 1;
            leaf.holder = Holder::Place(view.clone());
            leaf.lying = Some((whole.clone(), bearing));
        }
        self.leaves.push(leaf);
        Some(self.leaves.len() - 1)
    }

    /// The term of an operation that makes an array.
    fn pointwise(&mut self, at: usize, setting: Setting) -> Option<usize> {
        let (formula, element, operands) = self.formula(at)?;
        let has_several = operands.iter().flatten().count() > 1;
        let of_operands = Setting { is_repeated: setting.is_repeated || has_several, ..setting };
        let (prim, given) = match formula {
            Formula::Prim(prim) if prim.cost() < Cost::Series || !setting.is_repeated => {
                (prim, self.operands(&operands, element, at, of_operands)?)
            }
            Formula::Square => {
                (Prim::Binary(Binary::Mul), self.operands(&operands, element, at, setting)?.repeat(2))
            }
            Formula::Copy => return self.operands(&operands, element, at, setting)?.pop(),
            _ => return None,
        };
        self.steps += 1;
        Some(self.term(Term::Prim(prim, given, element)))
    }

    /// `targets` has the leaves of the inputs that have one already.
    fn closure(
        &mut self,
        traversal: &Traversal,
        targets: &HashMap<usize, usize>,
        setting: Setting,
    ) -> Option<usize> {
        let mut given = Vec::new();
        for (at, input) in traversal.inputs.iter().enumerate() {
            let holder = Holder::Place(input.array.clone());
            given.push(match targets.get(&at) {
                Some(&leaf) => self.term(Term::Leaf(leaf)),
                None if traversal.inputs.len() == 1 => {
                    self.array(holder, input.element, &traversal.members, setting)?
                }
                None => self.leaf(holder, input.element, input.may_broadcast, false)?,
            });
        }
        self.steps += 1;
        Some(self.term(Term::Closure(traversal.clone(), given)))
    }

    fn operands(
        &mut self,
        operands: &[Result<Holder, Value>],
        element: Ty,
        consumer: usize,
        setting: Setting,
    ) -> Option<Vec<usize>> {
        let term = |operand: &Result<Holder, Value>| match operand {
            Ok(holder) => self.array(holder.clone(), element, &[consumer], setting),
            Err(number) => Some(self.term(Term::Number(*number))),
        };
        operands.iter().map(term).collect()
    }

    /// The term for an array that the `consumers` read: the step that makes it if that can wait, or else a leaf.
    fn array(&mut self, holder: Holder, element: Ty, consumers: &[usize], setting: Setting) -> Option<usize> {
        if let Some((at, way)) = holder.origin().and_then(|origin| self.index.trace(origin, consumers)) {
            if let Some(&term) = self.taken.get(&at) {
                return Some(term);
            }
            let before = self.clone();
            if let Some(term) = self.take(at, setting).filter(|_| self.leaves.len() < MOST_LEAVES) {
                self.members.extend(way);
                self.taken.insert(at, term);
                return Some(term);
            }
            *self = before;
        }
        let is_column = holder.origin().is_some_and(|origin| self.index.views.is_column(origin));
        self.leaf(holder, element, !setting.is_exact, is_column && setting.is_repeated && !setting.is_exact)
    }

    /// Makes a member of the step that ends `at`.
    fn take(&mut self, at: usize, setting: Setting) -> Option<usize> {
        let index = self.index;
        let traversal = self.traversals.get(&at);
        let own = traversal.map_or(vec![at], |traversal| traversal.members.clone());
        let later = |after: usize| (after + 1..=self.end).filter(|at| !own.contains(at));
        let can_wait = (traversal.is_some() || self.formula(at).is_some())
            && own.iter().all(|&member| index.is_undisturbed(member, later(member)))
            && later(own[0]).all(|other| index.is_quiet(other));
        if !can_wait {
            return None;
        }
        self.members.extend(&own);
        let Some(traversal) = traversal else { return self.pointwise(at, setting) };
        let is_dear = |op: &Op| op.cost() >= Cost::Series || matches!(op.kind, OpKind::Loop(_));
        let may_be_repeated =
            traversal.inputs.len() == 1 && !index.ops[traversal.repeat].regions[0].any(&mut { is_dear });
        let suits = traversal.is_pure(index)
            && (may_be_repeated || !setting.is_repeated)
            && traversal.inputs.iter().all(|input| self.extraction(&input.array).is_none());
        suits.then(|| self.closure(traversal, &HashMap::default(), setting))?
    }

    fn leaf(&mut self, holder: Holder, element: Ty, may_broadcast: bool, is_column: bool) -> Option<usize> {
        let lying = holder.origin().and_then(|origin| self.index.views.lying(origin));
        let lying = lying.map(|(array, bearing, _)| (array.clone(), bearing.clone()));
        if lying.as_ref().is_some_and(|(_, bearing)| bearing.is_transposed) {
            return None;
        }
        let at = self.leaves.iter().position(|leaf| leaf.holder.is_same(&holder)).unwrap_or_else(|| {
            self.steps += usize::from(lying.is_some());
            self.leaves.push(Leaf { holder, lying, element, may_broadcast, is_column, is_written: false });
            self.leaves.len() - 1
        });
        self.leaves[at].may_broadcast &= may_broadcast;
        self.leaves[at].is_column &= is_column;
        Some(self.term(Term::Leaf(at)))
    }
}
