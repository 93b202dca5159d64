//! Forward mode: each active operation is followed by the same operation on tangents.

use super::shadows::Shadows;
use crate::analysis::{Activity, Terms};
use crate::ir::*;

pub fn run(mut function: Function, activity: &Activity, terms: &Terms) -> Function {
    let body = std::mem::take(&mut function.body);
    let mut pass = Tangent(Shadows::new(function, activity, terms, "tan"));
    let body = pass.region(&body, Tangent::yield_tangents);
    Function { body, ..pass.0.b.function }
}

struct Tangent<'a>(Shadows<'a>);

impl Tangent<'_> {
    fn region(&mut self, region: &Region, finish: impl FnOnce(&mut Self, &[Value])) -> Region {
        self.0.b.reopen(Region {
            ops: Vec::new(),
            params: region.params.clone(),
            yields: region.yields.clone(),
            id: region.id,
        });
        // A primitive's partials come after it, so its tangent waits for the next use of any.
        let mut waiting: Vec<&Op> = Vec::new();
        for op in &region.ops {
            let is_partial = matches!(op.kind, OpKind::Const(_) | OpKind::Prim(_))
                && !self.0.activity.value(op.results[0]);
            if !is_partial {
                waiting.drain(..).for_each(|op| self.arithmetic(op));
            }
            self.0.b.span = op.span;
            if matches!(op.kind, OpKind::Prim(_)) && !is_partial {
                self.0.b.push(op.clone());
                waiting.push(op);
            } else {
                self.op(op);
            }
        }
        waiting.drain(..).for_each(|op| self.arithmetic(op));
        finish(self, &region.yields);
        self.0.b.close()
    }

    fn yield_tangents(&mut self, yields: &[Value]) {
        for &value in yields {
            let tangent = self.consume(value, self.0.b.function.ty(value));
            self.0.b.current().yields.push(tangent);
        }
    }

    /// The tangent of `value`. One that is not a float is moved, as the value is.
    fn consume(&mut self, value: Value, consumer: Ty) -> Value {
        let how = if self.0.b.function.is_scalar(value) { OpKind::Load(Read::Move) } else { OpKind::Take };
        match self.0.of_value(value) {
            Some(shadow) => self.0.fetch(how, &shadow, consumer),
            None => self.0.zero(consumer),
        }
    }

    /// Declares the tangent of `value`, if it is active.
    fn define(&mut self, value: Value, init: impl FnOnce(&mut Self) -> Option<Value>) -> Option<Place> {
        let shadow = self.0.of_value(value)?;
        let init = init(self);
        Some(self.0.b.declare(shadow.root, init))
    }

    fn arithmetic(&mut self, op: &Op) {
        self.0.b.span = op.span;
        let Some(shadow) = self.define(op.results[0], |_| None) else { return };
        for term in self.0.terms.get(&op.results[0]).into_iter().flatten() {
            let tangent = self.consume(term.operand, shadow.ty);
            let term = self.0.through(term, tangent);
            self.0.add(&shadow, term);
        }
        if let Some(from) = self.0.of_value(op.args[0]).filter(|_| !self.0.terms.contains_key(&op.results[0]))
        {
            self.0.convert(op, 0, &from, &shadow, true);
        }
    }

    /// Sets the tangents of `targets` to those of `sources`, all at once.
    fn pass_on(&mut self, targets: &[Value], sources: &[Value]) {
        let mut moves = Vec::new();
        for (&target, &source) in targets.iter().zip(sources) {
            moves.extend(self.0.of_value(target).map(|shadow| (self.consume(source, shadow.ty), shadow)));
        }
        moves.into_iter().for_each(|(tangent, shadow)| self.0.b.store(&shadow, tangent));
    }

    fn op(&mut self, op: &Op) {
        let with_regions = |regions| Op {
            args: op.args.clone(),
            results: op.results.clone(),
            regions,
            ..Op::new(op.kind.clone(), op.span)
        };
        match &op.kind {
            OpKind::If => {
                op.results.iter().for_each(|&result| _ = self.define(result, |_| None));
                let regions = op
                    .regions
                    .iter()
                    .map(|region| self.region(region, |this, yields| this.pass_on(&op.results, yields)))
                    .collect();
                self.0.b.push(with_regions(regions));
            }
            OpKind::Loop(_) => {
                let carried = &op.regions[0].params[1..];
                carried.iter().chain(&op.results).for_each(|&value| _ = self.define(value, |_| None));
                self.pass_on(carried, op.inits());
                let body = self.region(&op.regions[0], |this, yields| this.pass_on(carried, &yields[1..]));
                self.0.b.push(with_regions(vec![body]));
                self.pass_on(&op.results[1..], carried);
            }
            OpKind::Call(call) if self.0.activity.call(call) => {
                let mut paired = self.0.call(op, call, Phase::Tangent);
                paired.regions =
                    op.regions.iter().map(|region| self.region(region, Self::yield_tangents)).collect();
                let ty = self.0.b.function.types.shadow(self.0.b.function.ty(op.results[0]));
                let tangent = self.0.b.function.new_value(ty);
                paired.results.push(tangent);
                self.0.b.push(paired);
                self.define(op.results[0], |_| Some(tangent));
            }
            _ => {
                self.0.b.push(op.clone());
                self.memory(op);
            }
        }
    }

    fn memory(&mut self, op: &Op) {
        let shadow = op.places.first().and_then(|place| self.0.of_place(place));
        match (&op.kind, shadow) {
            (OpKind::Construct(_), _) => {
                let Some(whole) = self.define(op.results[0], |_| None) else { return };
                for (at, &arg) in op.args.iter().enumerate() {
                    let Some(from) = self.0.of_value(arg) else { continue };
                    match self.0.part(op, at, &whole) {
                        Some(part) => {
                            let tangent = self.consume(arg, part.ty);
                            self.0.add(&part, tangent);
                        }
                        None => self.0.convert(op, at, &from, &whole, true),
                    }
                }
            }
            (OpKind::Load(_) | OpKind::Unpack(..), _) => {
                for (&result, place) in op.results.iter().rev().zip(op.places.iter().rev()) {
                    let (from, ty) = (self.0.of_place(place), self.0.b.function.ty(result));
                    self.define(result, |this| {
                        from.map(|from| this.0.fetch(OpKind::Load(Read::Move), &from, ty))
                    });
                }
            }
            (OpKind::Swap, _) => self.0.swap(op),
            (OpKind::Declare, Some(shadow)) => {
                let init = op.args.first().map(|&init| self.consume(init, shadow.ty));
                self.0.b.declare(shadow.root, init);
            }
            (OpKind::Store, Some(shadow)) => {
                let tangent = self.consume(op.args[0], shadow.ty);
                self.0.b.store(&shadow, tangent);
            }
            (OpKind::Insert, Some(shadow)) => {
                let tangent = self.consume(op.args[1], self.0.b.function.ty(op.args[1]));
                self.0.b.effect(OpKind::Insert, &[op.args[0], tangent], &[&shadow]);
            }
            (OpKind::Remove, Some(shadow)) => {
                let ty = self.0.b.function.types.shadow(self.0.b.function.ty(op.results[0]));
                let tangent = self.0.b.compute(OpKind::Remove, &op.args, &[&shadow], ty);
                self.define(op.results[0], |_| Some(tangent));
            }
            (OpKind::Truncate, Some(shadow)) => self.0.b.effect(OpKind::Truncate, &op.args, &[&shadow]),
            _ => {}
        }
    }
}
