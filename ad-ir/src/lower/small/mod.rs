//! The small types of nalgebra and glam, and complex numbers, as the arithmetic on their floats.
//!
//! Each operation reads the floats, computes by its formula, and builds its result. `transform::split` then
//! removes the values in between. Any other operation goes through its dense rule.

mod complex;
mod constructors;
mod formulas;
mod graphs;
mod methods;
mod names;
mod parts;

pub(super) use constructors::may_construct;
pub(super) use methods::may_be_method;
pub(super) use names::{is_of_glam, is_short_constructor};

use super::val::{UNIT, Val};
use super::{Flow, Lowerer, Stop};
use crate::hash::HashMap;
use crate::ir::{
    Constructor, Detail, Kind, Op, OpKind, Operator, Prim, Small, SmallFamily, Syntax, Ty, Value,
};
use crate::syntax::NodeId;
use formulas::Operation;
use quote::{format_ident, quote};
use std::rc::Rc;

/// What is known of the small values that have been made.
#[derive(Default)]
pub(super) struct Smalls {
    /// The elements that each was built from.
    built: HashMap<Value, Vec<Value>>,
    /// Those of the constants whose element type was not known when they were made, which may be an integer.
    undecided: HashMap<Value, Vec<f64>>,
    /// The types of the copies that stand for views, each with its call.
    views: Vec<(Ty, NodeId)>,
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

    pub(in crate::lower) fn small_type(&mut self, shape: Small) -> Ty {
        self.types().add_with(Kind::Owned, Some(Detail::Small(shape)))
    }

    /// The floats of a small value: those of a matrix by columns, and those of a struct by its fields.
    fn elements_of(&mut self, val: &Val, shape: Small) -> Flow<Vec<Value>> {
        if let Val::Ssa(value) = val
            && let Some(list) = self.smalls.built.get(value)
        {
            return Ok(list.clone());
        }
        let val = self.temporary(val.clone())?;
        let (target, _) = self.referent(val)?;
        let whole = self.in_memory(target)?;
        let read = |at: usize| {
            let place = self.float_at(&whole, shape, at);
            let element = self.b.load(&place);
            self.b.last().traps = at == 0 && whole.values().next().is_some();
            element
        };
        Ok((0..shape.count()).map(read).collect())
    }

    fn build(&mut self, shape: Small, list: Vec<Value>) -> Val {
        Val::Ssa(self.built(shape, list))
    }

    fn built(&mut self, shape: Small, list: Vec<Value>) -> Value {
        let record = |path| Constructor::Record(Rc::new(path), shape.members().into(), Syntax::Braces);
        let mut rest = &list[..];
        let mut args = Vec::new();
        for (_, form) in shape.form().fields() {
            let floats = rest.split_off(..form.count()).expect("the fields have all the floats");
            let is_float = form.family == SmallFamily::Number;
            args.push(if is_float { floats[0] } else { self.built(shape.with_form(form), floats.into()) });
        }
        args.extend(rest);
        let ty = self.small_type(shape);
        let path = shape.path(&self.b.function.types);
        let value = self.construct_as(path.map_or(Constructor::Array, record), &args, ty);
        self.smalls.built.insert(value, list);
        value
    }

    fn constant_small(&mut self, shape: Small, numbers: Vec<f64>) -> Val {
        let list = numbers.into_iter().map(|number| self.real(number, shape.element)).collect();
        self.build(shape, list)
    }

    fn panic_with(&mut self, message: &str) -> Flow<Val> {
        self.native(syn::parse_quote!(::core::panic!(#message)), &[], Ty::BOOL)?;
        self.b.last().results.clear();
        Err(Stop::Diverged)
    }

    /// `val`, if it is a float, as one of the type of the elements of `shape`.
    fn factor(&mut self, val: &Val, shape: Small) -> Flow<Option<Value>> {
        let factor = self.known_scalar(val)?.filter(|&it| self.b.function.types.is_float(self.ty(it)));
        if let Some(found) = factor.map(|it| self.ty(it)) {
            self.types().unify(shape.element, found);
        }
        Ok(factor)
    }

    pub(super) fn small_operator(&mut self, operator: Operator, operands: &[Val]) -> Flow<Option<Val>> {
        let Some(shape) = operands.iter().find_map(|it| self.small_of(it)) else { return Ok(None) };
        if let [Some(a), Some(b)] = [operands.first(), operands.get(1)].map(|it| self.small_of(it?)) {
            self.types().unify(a.element, b.element);
        }
        let is_complex = shape.family == SmallFamily::Complex;
        let result = match (operator, operands) {
            (Operator::Binary(op) | Operator::Assign(op), [left, right]) if is_complex => {
                self.complex_operator(op, left, right, shape)?
            }
            (_, [operand]) if is_complex && self.floats_of(operand).is_some() => {
                let parts = self.elements_of(operand, shape)?;
                let negated = parts.iter().map(|&it| self.b.prim(Prim::Neg, &[it], shape.element)).collect();
                Some(self.build(shape, negated))
            }
            _ => {
                let plain = if let Operator::Assign(op) = operator { Operator::Binary(op) } else { operator };
                let owner = format_ident!("{}", plain.trait_name());
                let name = owner.to_string().to_lowercase();
                let method = format_ident!("{name}");
                let call = &|operands: &[_]| {
                    // Every operator takes its operands by value, and not every one by reference.
                    let operands = (0..operands.len()).map(super::arrays::operand);
                    quote!(::core::ops::#owner::#method(#(#operands),*))
                };
                let rows = pullback_geometry::rows_named(&name).into();
                self.by_formula(&Operation { rows, shape, operands, call })?
            }
        };
        match (operator, result) {
            (Operator::Assign(_), Some(result)) => {
                let (target, _) = self.referent(operands[0].clone())?;
                self.assign(target, result).map(|()| Some(UNIT))
            }
            (_, result) => Ok(result),
        }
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
        let numbers = made.and_then(|value| self.smalls.undecided.remove(&value));
        let Some((numbers, shape)) = numbers.zip(made.and_then(|value| self.floats_of(&Val::Ssa(value))))
        else {
            return self.b.push(op);
        };
        self.b.span = op.span;
        self.constant_small(shape, numbers);
        self.b.last().results = op.results;
    }
}
