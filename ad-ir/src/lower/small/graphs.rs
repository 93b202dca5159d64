//! Turns the graph of a formula into operations.

use crate::ir::{Binary, Const, FloatFn, Kind, Operator, Prim, Ty, Value};
use crate::lower::val::Val;
use crate::lower::{Flow, Lowerer};
use pullback_geometry::{Block, Comparison, Graph, Id, Node, Step};

/// A graph of which some has been lowered.
pub(super) struct Run<'a> {
    graph: &'a Graph,
    float: Ty,
    values: Vec<Option<Value>>,
    /// What the crate's own call gave, if that is a float.
    pub given: Option<Value>,
}

impl<'a> Run<'a> {
    pub fn new(graph: &'a Graph, float: Ty, operands: &[Value]) -> Self {
        let mut values: Vec<_> = operands.iter().copied().map(Some).collect();
        values.resize(graph.len, None);
        Self { graph, float, values, given: None }
    }

    fn at(&self, id: Id) -> Value {
        self.values[id as usize].expect("a step comes after those that it needs")
    }
}

/// Marks what the marked steps of `block` need.
fn mark_needs(block: &Block, needed: &mut [bool]) {
    for step in block.steps.iter().rev() {
        let operands = match step {
            Step::Define(id, _) if !needed[*id as usize] => Vec::new(),
            Step::Define(_, Node::Constant(_) | Node::Value) => Vec::new(),
            Step::Define(_, Node::Apply(_, pair) | Node::Compare(_, pair) | Node::Alike(pair)) => pair.into(),
            Step::Define(_, Node::Length { square, parts, .. }) => [&[*square], &parts[..]].concat(),
            Step::Branch { test, arms, first } => {
                let results = *first as usize..*first as usize + arms[0].yields.len();
                if !needed[results.clone()].contains(&true) {
                    continue;
                }
                needed[results].fill(true);
                for arm in arms {
                    arm.yields.iter().for_each(|&id| needed[id as usize] = true);
                    mark_needs(arm, needed);
                }
                vec![*test]
            }
        };
        operands.into_iter().for_each(|id| needed[id as usize] = true);
    }
}

impl Lowerer<'_> {
    /// Lowers what is still missing for the ids that are `wanted`, and gives their values.
    pub(super) fn evaluate(&mut self, run: &mut Run, wanted: &[Id]) -> Flow<Vec<Value>> {
        let mut needed = vec![false; run.graph.len];
        wanted.iter().for_each(|&id| needed[id as usize] = true);
        mark_needs(&run.graph.body, &mut needed);
        self.needed_steps(run, &run.graph.body, &needed)?;
        Ok(wanted.iter().map(|&id| run.at(id)).collect())
    }

    fn needed_steps(&mut self, run: &mut Run, block: &Block, needed: &[bool]) -> Flow<()> {
        for step in &block.steps {
            let (Step::Define(first, _) | Step::Branch { first, .. }) = step;
            let first = *first as usize;
            match step {
                _ if needed.get(first) != Some(&true) || run.values[first].is_some() => {}
                Step::Define(_, node) => run.values[first] = Some(self.node(run, node)?),
                Step::Branch { test, arms, .. } => {
                    let joined = self.branch(Val::Ssa(run.at(*test)), &mut |this, holds| {
                        let arm = &arms[usize::from(!holds)];
                        this.needed_steps(run, arm, needed)?;
                        Ok(Val::Tuple(arm.yields.iter().map(|&id| Val::Ssa(run.at(id))).collect()))
                    })?;
                    let Val::Tuple(parts) = self.resolve(joined)? else { unreachable!("both arms give one") };
                    for (at, part) in parts.into_iter().enumerate() {
                        run.values[first + at] = Some(self.scalar(part, run.float)?);
                    }
                }
            }
        }
        Ok(())
    }

    fn node(&mut self, run: &Run, node: &Node) -> Flow<Value> {
        let float = run.float;
        let both = |pair: &[Id; 2]| pair.map(|id| run.at(id));
        Ok(match node {
            Node::Constant(number) => self.real(*number, float),
            Node::Value => run.given.expect("a formula that needs the crate's value is not exact"),
            Node::Alike(pair) => self.b.prim(Prim::Alike, &both(pair), float),
            Node::Apply(function, pair) => {
                let prim = match Operator::of_method(function.name()) {
                    Some(Operator::Binary(op)) => Prim::Binary(op),
                    Some(_) => Prim::Neg,
                    None => Prim::Float(FloatFn::method(function.name()).expect("floats have the method")),
                };
                self.b.prim(prim, &both(pair)[..function.arity()], float)
            }
            Node::Compare(comparison, pair) => {
                let op = match comparison {
                    Comparison::Less => Binary::Lt,
                    Comparison::AtMost => Binary::Le,
                    Comparison::Equal => Binary::Eq,
                    Comparison::Unequal => Binary::Ne,
                    Comparison::Both => Binary::And,
                };
                self.b.test(op, run.at(pair[0]), run.at(pair[1]))
            }
            Node::Length { square, is_careful: false, .. } => {
                self.b.prim(Prim::Float(FloatFn::Sqrt), &[run.at(*square)], float)
            }
            Node::Length { square, parts, .. } => {
                self.root_of(run.at(*square), &parts.iter().map(|&id| run.at(id)).collect::<Vec<_>>())?
            }
        })
    }

    /// Any float, of which a literal can spell only some.
    pub(super) fn real(&mut self, number: f64, ty: Ty) -> Value {
        if !number.is_nan() && number.is_sign_negative() {
            let size = self.real(-number, ty);
            return self.b.prim(Prim::Neg, &[size], ty);
        }
        if number.is_finite() {
            return self.b.constant(Const::Real(format!("{number:?}").into()), ty);
        }
        let sides = [if number.is_nan() { 0.0 } else { 1.0 }, 0.0].map(|side| self.real(side, ty));
        self.b.prim(Prim::Binary(Binary::Div), &sides, ty)
    }

    /// The root of `square`, the sum of the squares of `list`. Where that is out of range, its slopes are those of
    /// `hypot`.
    fn root_of(&mut self, square: Value, list: &[Value]) -> Flow<Value> {
        let ty = self.ty(square);
        let range = if self.kind(ty) == Kind::F64 { [1e-300, 1e300] } else { [1e-35, 1e35] };
        let [least, most] = range.map(|bound| self.real(bound, ty));
        let is_tiny = self.b.test(Binary::Lt, square, least);
        let is_huge = self.b.test(Binary::Gt, square, most);
        let is_extreme = self.b.test(Binary::Or, is_tiny, is_huge);
        let root = self.branch(Val::Ssa(is_extreme), &mut |this, is_extreme| {
            let root = this.b.prim(Prim::Float(FloatFn::Sqrt), &[square], ty);
            if !is_extreme {
                return Ok(Val::Ssa(root));
            }
            let zero = this.real(0.0, ty);
            let length = list
                .iter()
                .fold(zero, |so_far, &it| this.b.prim(Prim::Float(FloatFn::Hypot), &[so_far, it], ty));
            Ok(Val::Ssa(this.b.prim(Prim::Alike, &[root, length], ty)))
        })?;
        self.scalar(root, ty)
    }
}
