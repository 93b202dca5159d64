//! nalgebra's small matrices, points and rotations, and complex numbers, as the arithmetic on their elements.
//!
//! Each operation reads the elements, computes as the crate does, term for term, and builds its result.
//! `transform::split` then removes the values in between. Any other operation goes through its dense rule.

mod complex;
mod constructors;
mod matrices;
mod names;
mod rotations;

pub(super) use constructors::may_construct;

use super::guess::Receiver;
use super::inference::Component;
use super::method::MethodName;
use super::val::{UNIT, Val};
use super::{Flow, Lowerer};
use crate::hash::HashMap;
use crate::ir::{
    Binary, Const, Constructor, Detail, Kind, Op, OpKind, Operator, Place, Prim, Small, SmallFamily, Step,
    Syntax, Ty, Value,
};
use crate::library::Shelf;
use std::rc::Rc;

/// What is known of the small values that have been made.
#[derive(Default)]
pub(super) struct Smalls {
    /// The elements that each was built from.
    built: HashMap<Value, Vec<Value>>,
    /// Those of the constants whose element type was not known when they were made, which may be an integer.
    undecided: HashMap<Value, Vec<&'static str>>,
}

/// A small value that has been read. The elements are by columns.
#[derive(Clone)]
struct Elements {
    shape: Small,
    list: Vec<Value>,
}

impl Elements {
    fn at(&self, row: usize, column: usize) -> Value {
        self.list[column * self.shape.rows + row]
    }

    fn transposed(&self) -> Vec<Value> {
        (0..self.list.len()).map(|at| self.at(at / self.shape.columns, at % self.shape.columns)).collect()
    }

    fn column(&self, column: usize) -> &[Value] {
        &self.list[column * self.shape.rows..][..self.shape.rows]
    }
}

pub(super) fn may_be_method(name: &str) -> bool {
    complex::is_method(name) || matrices::is_method(name) || rotations::is_method(name)
}

fn is_rotation(shape: Small) -> bool {
    !matches!(shape.family, SmallFamily::Matrix | SmallFamily::Point | SmallFamily::Complex)
}

impl Lowerer<'_> {
    /// The small type that `val` is or refers to.
    pub(super) fn small_of(&self, val: &Val) -> Option<Small> {
        let types = &self.b.function.types;
        let mut ty = match val {
            Val::Ref(target, _) => return self.small_of(target),
            Val::Cell(cell) => self.cell_type(*cell)?,
            _ => self.type_of(val)?,
        };
        while let Kind::Ref(target) = types.kind(ty) {
            ty = *target;
        }
        types.small(ty)
    }

    /// The same, if its elements are known to be floats.
    fn floats_of(&self, val: &Val) -> Option<Small> {
        self.small_of(val).filter(|small| self.b.function.types.is_float(small.element))
    }

    pub(super) fn is_built(&self, value: Value) -> bool {
        self.smalls.built.contains_key(&value)
    }

    fn small_type(&mut self, shape: Small) -> Ty {
        self.types().add_with(Kind::Owned, Some(Detail::Small(shape)))
    }

    fn elements_of(&mut self, val: &Val, shape: Small) -> Flow<Elements> {
        if let Val::Ssa(value) = val
            && let Some(list) = self.smalls.built.get(value)
        {
            return Ok(Elements { shape, list: list.clone() });
        }
        let val = self.temporary(val.clone())?;
        let (target, _) = self.referent(val)?;
        let whole = self.in_memory(target)?;
        let read = |at: usize| {
            let place = match shape.family {
                SmallFamily::Complex => self.member_of(&whole, if at == 0 { "re" } else { "im" }),
                _ => {
                    let index = self.b.usize(at);
                    self.element_at(&whole, shape, index)
                }
            };
            let element = self.b.load(&place);
            self.b.last().traps = at == 0 && whole.values().next().is_some();
            element
        };
        Ok(Elements { shape, list: (0..shape.count()).map(read).collect() })
    }

    fn member_of(&mut self, whole: &Place, name: &str) -> Place {
        let member = syn::Member::Named(syn::Ident::new(name, self.b.span));
        let ty = self.infer().component(whole.ty, Component::Field(member.clone()));
        whole.then(Step::Field(member), ty)
    }

    /// The element of a matrix, or of the one in `whole`, that comes after `index` others.
    fn element_at(&mut self, whole: &Place, shape: Small, index: Value) -> Place {
        if let Some((member, inner)) = shape.inner() {
            let wrapped = self.member_of(whole, member);
            return self.element_at(&wrapped, inner, index);
        }
        self.infer().lay_out(whole.ty);
        whole.then(Step::Index(index, whole.ty), shape.element)
    }

    fn build(&mut self, shape: Small, list: Vec<Value>) -> Val {
        Val::Ssa(self.built(shape, list))
    }

    fn built(&mut self, shape: Small, list: Vec<Value>) -> Value {
        let record = |path| Constructor::Record(Rc::new(path), shape.members().into(), Syntax::Braces);
        let args = shape.inner().map_or(list.clone(), |(_, inner)| vec![self.built(inner, list.clone())]);
        let ty = self.small_type(shape);
        let value = self.construct_as(shape.path().map_or(Constructor::Array, record), &args, ty);
        self.smalls.built.insert(value, list);
        value
    }

    /// The library's formula `name`, as a `shape` if it gives several numbers.
    fn formula(&mut self, shelf: Shelf, name: &str, args: &[Val], shape: Small) -> Flow<Option<Val>> {
        Ok(match self.try_library(shelf, name, args)? {
            Some(Val::Tuple(parts)) => {
                let parts =
                    parts.into_iter().map(|part| self.scalar(part, shape.element)).collect::<Flow<_>>()?;
                Some(self.build(shape, parts))
            }
            other => other,
        })
    }

    fn float(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.b.prim(Prim::Binary(op), &[a, b], self.ty(a))
    }

    fn number(&mut self, digits: &str, shape: Small) -> Value {
        self.b.constant(Const::Real(digits.into()), shape.element)
    }

    /// `val`, if it is a float, as one of the type of the elements of `shape`.
    fn factor(&mut self, val: &Val, shape: Small) -> Flow<Option<Value>> {
        let factor = self.known_scalar(val)?.filter(|&it| self.b.function.types.is_float(self.ty(it)));
        if let Some(found) = factor.map(|it| self.ty(it)) {
            self.types().unify(shape.element, found);
        }
        Ok(factor)
    }

    /// `base.member`, where that is an element by way of `Deref`.
    pub(super) fn small_field(&mut self, base: &Val, member: &syn::Member) -> Flow<Option<Val>> {
        let shape = self.floats_of(base).filter(|it| it.family != SmallFamily::Complex);
        let Some((shape, at)) = shape.and_then(|shape| Some((shape, names::position(shape, member)?))) else {
            return Ok(None);
        };
        let index = self.b.usize(at);
        self.project(base.clone(), &mut |this, whole| Ok(this.element_at(&whole, shape, index))).map(Some)
    }

    /// `base[key]`, for an index or a pair of them.
    pub(super) fn small_index(&mut self, base: &Val, key: &Val) -> Flow<Option<Val>> {
        let Some(shape) = self.floats_of(base).filter(|it| it.family != SmallFamily::Complex) else {
            return Ok(None);
        };
        let index = match key {
            Val::Tuple(pair) if let [row, column] = &pair[..] => {
                let row = self.scalar(row.clone(), Ty::USIZE)?;
                let column = self.scalar(column.clone(), Ty::USIZE)?;
                let rows = self.b.usize(shape.rows);
                let before = self.b.wrapping(Binary::Mul, column, rows);
                let index = self.b.wrapping(Binary::Add, before, row);
                // A row that is out of bounds must not run into the next column.
                let is_inside = self.b.test(Binary::Lt, row, rows);
                let outside = self.b.usize(shape.count());
                self.b.select(is_inside, index, outside)
            }
            _ if matches!(self.kind_of(key), Kind::Int(_)) => self.scalar(key.clone(), Ty::USIZE)?,
            _ => return Ok(None),
        };
        self.project(base.clone(), &mut |this, whole| Ok(this.element_at(&whole, shape, index))).map(Some)
    }

    pub(super) fn small_operator(&mut self, operator: Operator, operands: &[Val]) -> Flow<Option<Val>> {
        let Some(shape) = operands.iter().find_map(|it| self.small_of(it)) else { return Ok(None) };
        if let [Some(a), Some(b)] = [operands.first(), operands.get(1)].map(|it| self.small_of(it?)) {
            self.types().unify(a.element, b.element);
        }
        let result = match (operator, operands) {
            (Operator::Neg, [operand]) if self.floats_of(operand).is_some() => {
                let elements = self.elements_of(operand, shape)?.list;
                let negated =
                    elements.iter().map(|&it| self.b.prim(Prim::Neg, &[it], shape.element)).collect();
                Some(self.build(shape, negated))
            }
            (Operator::Binary(op) | Operator::Assign(op), [left, right]) => match shape.family {
                SmallFamily::Complex => self.complex_operator(op, left, right, shape)?,
                _ if operands.iter().filter_map(|it| self.small_of(it)).any(is_rotation) => {
                    self.rotation_operator(op, left, right)?
                }
                _ => self.matrix_operator(op, left, right)?,
            },
            _ => None,
        };
        match (operator, result) {
            (Operator::Assign(_), Some(result)) => {
                let (target, _) = self.referent(operands[0].clone())?;
                self.assign(target, result).map(|()| Some(UNIT))
            }
            (_, result) => Ok(result),
        }
    }

    pub(super) fn small_method(
        &mut self,
        method: MethodName,
        receiver: Receiver,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let name = &*method.to_string();
        let (target, _) = receiver;
        let is_declared = self.source.sight.is_some_and(|sight| sight.is_declared_in_a_trait(name));
        let Some(shape) = self.small_of(target).filter(|_| !is_declared) else { return Ok(None) };
        let is_involved = self.is_tainted(target) || args.iter().any(|arg| self.is_tainted(arg));
        let result = match (shape.family, args) {
            (_, []) if name == "clone" && self.floats_of(target).is_some() => {
                let elements = self.elements_of(target, shape)?;
                return Ok(Some(self.build(shape, elements.list)));
            }
            (SmallFamily::Complex, _) => self.complex_method(method, receiver, args, is_involved)?,
            (SmallFamily::Point, _) => None,
            _ => self.method_of_elements(name, target, args, shape)?,
        };
        match result {
            Some(_) if is_involved && name != "map" => self.guess_ruled(method, receiver),
            Some(_) if shape.family != SmallFamily::Complex => self.guess_standard(method, receiver),
            _ => {}
        }
        Ok(result)
    }

    fn method_of_elements(
        &mut self,
        name: &str,
        target: &Val,
        args: &[Val],
        shape: Small,
    ) -> Flow<Option<Val>> {
        if let Some(other) = args.first().and_then(|arg| self.small_of(arg)) {
            self.types().unify(shape.element, other.element);
        }
        if self.floats_of(target).is_none() || !(may_be_method(name) || name == "map") {
            return Ok(None);
        }
        let mark = self.b.mark();
        let own = self.elements_of(target, shape)?;
        let result = match shape.family {
            SmallFamily::Matrix => self.matrix_method(name, own, args)?,
            _ => self.rotation_method(name, own, args)?,
        };
        if result.is_none() {
            self.b.rewind(mark);
        }
        Ok(result)
    }

    /// Builds the constants whose elements have turned out to be floats.
    pub(super) fn decide_constants(&mut self) {
        if self.smalls.undecided.is_empty() {
            return;
        }
        let mut body = self.b.close();
        body.each_region_mut(&mut |region| {
            self.b.open();
            for op in std::mem::take(&mut region.ops) {
                self.decide_constant(op);
            }
            region.ops = self.b.close().ops;
        });
        self.b.reopen(body);
    }

    fn decide_constant(&mut self, op: Op) {
        let made = op.results.first().filter(|_| matches!(op.kind, OpKind::Opaque(_))).copied();
        let digits = made.and_then(|value| self.smalls.undecided.remove(&value));
        let Some((digits, shape)) = digits.zip(made.and_then(|value| self.floats_of(&Val::Ssa(value))))
        else {
            return self.b.push(op);
        };
        self.b.span = op.span;
        let list = digits.into_iter().map(|digits| self.number(digits, shape)).collect();
        self.build(shape, list);
        self.b.last().results = op.results;
    }
}
