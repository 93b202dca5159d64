//! Appends operations to a stack of regions under construction.

use super::{Binary, Const, Function, Loop, Op, OpKind, Place, Prim, Read, Region, Ty, Value, Var};
use proc_macro2::Span;

pub struct Builder {
    pub function: Function,
    pub span: Span,
    open: Vec<Region>,
}

impl Function {
    /// Replaces each operation, innermost first, with what `replace` builds at its span. The builder's
    /// function has no body meanwhile.
    pub fn rewrite(&mut self, mut replace: impl FnMut(&mut Builder, Op)) {
        let mut body = std::mem::take(&mut self.body);
        let mut b = Builder::new(std::mem::take(self));
        body.each_region_mut(&mut |region| {
            b.open();
            for op in std::mem::take(&mut region.ops) {
                b.span = op.span;
                replace(&mut b, op);
            }
            region.ops = b.close().ops;
        });
        *self = Function { body, ..b.function };
    }
}

impl Builder {
    pub fn new(function: Function) -> Self {
        Self { function, span: Span::call_site(), open: Vec::new() }
    }

    pub fn open(&mut self) {
        let region = self.function.new_region();
        self.open.push(region);
    }

    /// Goes on with `region`, after the operations that it has.
    pub fn reopen(&mut self, region: Region) {
        self.open.push(region);
    }

    pub fn close(&mut self) -> Region {
        self.open.pop().expect("a region is open")
    }

    pub fn current(&mut self) -> &mut Region {
        self.open.last_mut().expect("a region is open")
    }

    /// How many regions are open.
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// How many operations there are so far.
    pub fn size(&self) -> usize {
        self.open.iter().flat_map(|region| &region.ops).map(Op::size).sum()
    }

    /// A point to [`Self::rewind`] to.
    pub fn mark(&mut self) -> (usize, usize) {
        (self.open.len(), self.current().ops.len())
    }

    pub fn rewind(&mut self, (depth, len): (usize, usize)) {
        self.open.truncate(depth);
        self.current().ops.truncate(len);
    }

    pub fn push(&mut self, op: Op) {
        self.current().ops.push(op);
    }

    /// The operation that was added last.
    pub fn last(&mut self) -> &mut Op {
        self.current().ops.last_mut().expect("an operation was just added")
    }

    pub fn effect(&mut self, kind: OpKind, args: &[Value], places: &[&Place]) {
        let places = places.iter().map(|&place| place.clone()).collect();
        self.push(Op { args: args.to_vec(), places, ..Op::new(kind, self.span) });
    }

    /// Adds an operation with one result, which is tainted if an operand is.
    pub fn compute(&mut self, kind: OpKind, args: &[Value], places: &[&Place], ty: Ty) -> Value {
        let function = &mut self.function;
        let result = function.new_value(ty);
        function.values[result].tainted = function.types.may_hold_floats(ty)
            && (args.iter().any(|&arg| function.values[arg].tainted)
                || places.iter().any(|place| function.vars[place.root].tainted));
        self.effect(kind, args, places);
        self.last().results.push(result);
        result
    }

    pub fn constant(&mut self, constant: Const, ty: Ty) -> Value {
        self.compute(OpKind::Const(constant), &[], &[], ty)
    }

    pub fn usize(&mut self, number: usize) -> Value {
        self.constant(Const::Number(number.to_string().into()), Ty::USIZE)
    }

    pub fn bool(&mut self, holds: bool) -> Value {
        self.constant(Const::Bool(holds), Ty::BOOL)
    }

    pub fn prim(&mut self, prim: Prim, args: &[Value], ty: Ty) -> Value {
        self.compute(OpKind::Prim(prim), args, &[], ty)
    }

    /// A comparison, or `&` or `|` of two `bool`s.
    pub fn test(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.prim(Prim::Binary(op), &[a, b], Ty::BOOL)
    }

    pub fn not(&mut self, holds: Value) -> Value {
        self.prim(Prim::Not, &[holds], Ty::BOOL)
    }

    pub fn wrapping(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.prim(Prim::Wrapping(op), &[a, b], Ty::USIZE)
    }

    pub fn load(&mut self, place: &Place) -> Value {
        self.compute(OpKind::Load(Read::Move), &[], &[place], place.ty)
    }

    pub fn store(&mut self, place: &Place, value: Value) {
        self.effect(OpKind::Store, &[value], &[place]);
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.prim(Prim::Select, &[condition, then, otherwise], self.function.ty(then))
    }

    /// The function, with the one open region as its body.
    pub fn finish(mut self) -> Function {
        self.function.body = self.close();
        self.function
    }

    pub fn declare(&mut self, var: Var, init: Option<Value>) -> Place {
        let place = self.function.place(var);
        self.effect(OpKind::Declare, init.as_slice(), &[&place]);
        place
    }

    pub fn nest(&mut self, kind: OpKind, args: &[Value], regions: Vec<Region>) {
        self.effect(kind, args, &[]);
        self.last().regions = regions;
    }

    /// Opens the body of a loop that carries nothing, and returns its counter.
    pub fn open_loop(&mut self) -> Value {
        self.open();
        let counter = self.function.new_value(Ty::USIZE);
        self.function.values[counter].tainted = false;
        self.current().params.push(counter);
        counter
    }

    pub fn close_loop(&mut self, limit: Option<Value>, reversed: bool) {
        let again = self.bool(true);
        self.current().yields = vec![again];
        let body = self.close();
        let kind = OpKind::Loop(Loop { bounded: limit.is_some(), stops_early: false, reversed });
        self.nest(kind, limit.as_slice(), vec![body]);
        let trips = self.function.new_value(Ty::USIZE);
        self.last().results.push(trips);
    }
}
