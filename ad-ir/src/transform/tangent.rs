//! Forward mode: each active operation is followed by the same operation on tangents.
//!
//! It also takes a function that has both sweeps of reverse mode, which gives second derivatives.

use super::linearize::Again;
use super::shadows::Shadows;
use crate::analysis::{Activity, Stationary, Term, Terms, WITNESS_DEPTH, witness_depth};
use crate::hash::HashMap;
use crate::ir::{
    Binary, Call, Const, Extreme, Function, Op, OpKind, Order, Phase, Place, Prim, Read, Region, Reshape,
    Steepness, Ty, Value,
};

/// The body then yields its result's tangent too.
pub fn run(function: Function, activity: &Activity, terms: &Terms, again: Again) -> Function {
    // In second order the reverse sweep has looked after vanished derivatives.
    let is_second = function.body.any(&mut |op| matches!(op.kind, OpKind::Seed));
    let stationary = if is_second || function.options.has_strong_zero {
        Stationary::default()
    } else {
        Stationary::of(&function, activity, terms, again == Again::Never)
    };
    let (shadows, body) = Shadows::new(function, activity, terms, Order::Tangent);
    let mut pass = Tangent { s: shadows, floats: HashMap::default(), stationary, common: HashMap::default() };
    let body = pass.region(&body, Tangent::yield_tangents);
    Function { body, ..pass.s.b.function }
}

struct Tangent<'a> {
    s: Shadows<'a>,
    /// The tangent of each float, read where it is defined, since a mirror names it from outside.
    floats: HashMap<Value, Value>,
    stationary: Stationary,
    /// The common witness, as it was when each of its readers was defined.
    common: HashMap<Value, Value>,
}

impl Tangent<'_> {
    fn region(&mut self, region: &Region, finish: impl FnOnce(&mut Self, &[Value])) -> Region {
        self.s.b.reopen(Region {
            ops: Vec::new(),
            params: region.params.clone(),
            yields: region.yields.clone(),
            id: region.id,
        });
        self.settle(&region.params);
        // A primitive's partials come after it, so its tangent waits for the next use of any.
        let mut waiting: Vec<&Op> = Vec::new();
        for op in &region.ops {
            let is_partial = matches!(op.kind, OpKind::Const(_) | OpKind::Prim(_))
                && !matches!(op.kind, OpKind::Prim(Prim::Tangent))
                && !self.s.activity.value(op.results[0]);
            if !is_partial {
                waiting.drain(..).for_each(|op| self.arithmetic(op));
            }
            self.s.b.span = op.span;
            if let OpKind::Prim(Prim::Tangent) = op.kind {
                let tangent = self.consume(op.args[0], self.s.b.function.ty(op.args[0]));
                self.s.b.push(Op { kind: OpKind::Prim(Prim::Alike), args: vec![tangent; 2], ..op.clone() });
            } else if matches!(op.kind, OpKind::Prim(_)) && !is_partial {
                self.s.b.push(op.clone());
                waiting.push(op);
            } else {
                self.op(op);
                self.settle(&op.results);
            }
        }
        waiting.drain(..).for_each(|op| self.arithmetic(op));
        finish(self, &region.yields);
        self.s.b.close()
    }

    fn yield_tangents(&mut self, yields: &[Value]) {
        for &value in yields {
            let tangent = self.consume(value, self.s.b.function.ty(value));
            self.s.b.current().yields.push(tangent);
        }
    }

    fn settle(&mut self, values: &[Value]) {
        for &value in values {
            if let Some(shadow) = self.s.of_value(value).filter(|_| self.s.b.function.is_scalar(value)) {
                let tangent = self.s.peek(&shadow);
                self.floats.insert(value, tangent);
                if self.stationary.readers.contains(&value) {
                    let ty = self.s.b.function.ty(tangent);
                    self.common.insert(value, self.s.b.prim(Prim::Common(Extreme::Finite), &[tangent], ty));
                }
            }
        }
    }

    /// The tangent of `value`. One that is not a float is moved, as the value is.
    fn consume(&mut self, value: Value, consumer: Ty) -> Value {
        match (self.floats.get(&value), self.s.of_value(value)) {
            (Some(&tangent), _) => tangent,
            (None, Some(shadow)) => self.s.fetch(OpKind::Take, &shadow, consumer),
            (None, None) => self.s.zero(consumer),
        }
    }

    /// Declares the tangent of `value`, if it is active.
    fn define(&mut self, value: Value, init: impl FnOnce(&mut Self) -> Option<Value>) -> Option<Place> {
        let shadow = self.s.of_value(value)?;
        let init = init(self);
        Some(self.s.b.declare(shadow.root, init))
    }

    fn arithmetic(&mut self, op: &Op) {
        self.s.b.span = op.span;
        let Some(shadow) = self.define(op.results[0], |_| None) else { return };
        for term in self.s.terms.get(&op.results[0]).into_iter().flatten() {
            let tangent = self.consume(term.operand, shadow.ty);
            let tangent = self.doubted(op, term, tangent);
            let term = self.without_overflow(op.results[0], term);
            let term = self.s.through(&term, tangent);
            self.s.add(&shadow, term);
        }
        if let OpKind::Prim(Prim::WithTangent) = op.kind {
            self.s.add(&shadow, op.args[1]);
        }
        if let Some(from) = self.s.of_value(op.args[0]).filter(|_| !self.s.terms.contains_key(&op.results[0]))
        {
            self.s.convert(op, 0, &from, &shadow, true);
        }
        self.settle(&op.results);
        if self.stationary.reporters.contains(&op.results[0]) {
            self.report(op.results[0]);
        }
    }

    /// `term`, with a slope of zero if `result` is in a divisor and has overflowed. That of an infinite operand is NaN.
    fn without_overflow(&mut self, result: Value, term: &Term) -> Term {
        if !self.stationary.in_divisors.contains(&result) {
            return *term;
        }
        let b = &mut self.s.b;
        let ty = b.function.ty(result);
        let [of_result, of_operand] =
            [result, term.operand].map(|it| b.prim(Prim::Binary(Binary::Sub), &[it, it], ty));
        let zero = b.constant(Const::Real("0.0".into()), ty);
        let is_finite = b.test(Binary::Eq, of_result, zero);
        Term { factor: Some(b.select(is_finite, result, of_operand)), ..*term }
    }

    /// Reports to the common witness if `value` is zero and its tangent has vanished.
    fn report(&mut self, value: Value) {
        let Some(&tangent) = self.floats.get(&value) else { return };
        self.s.b.open();
        let witness = self.witness(value, WITNESS_DEPTH, &mut HashMap::default());
        if let Some(witness) = witness {
            let ty = self.s.b.function.ty(tangent);
            let vanished = self.s.b.prim(Prim::Vanished, &[tangent, witness], ty);
            self.s.b.prim(Prim::Report(Extreme::Finite), &[vanished, value], ty);
            self.s.b.last().traps = true;
        }
        // Under a branch, the witness costs nothing until it is needed.
        let arms = vec![self.s.b.close(), self.s.b.function.new_region()];
        if witness.is_some() {
            let zero = self.s.b.constant(Const::Real("0.0".into()), self.s.b.function.ty(value));
            let is_zero = self.s.b.test(Binary::Eq, value, zero);
            self.s.b.nest(OpKind::If, &[is_zero], arms);
        }
    }

    /// `tangent`, or NaN if it has vanished before an infinite slope, as in `x.powi(3).cbrt()`. A square root
    /// needs none of that: see [`Steepness::Root`].
    fn doubted(&mut self, op: &Op, term: &Term, tangent: Value) -> Value {
        if term.steepness == Some(Steepness::Logarithm)
            && !self.s.b.function.options.has_strong_zero
            && let Some(slope) = term.factor
            && let Some(witness) = self.witness(term.operand, witness_depth(op), &mut HashMap::default())
        {
            let ty = self.s.b.function.ty(tangent);
            return self.s.b.prim(Prim::Doubt(Steepness::Logarithm), &[tangent, witness, slope], ty);
        }
        tangent
    }

    /// The sizes of the tangents that slopes of zero may have kept from `value`, or that may have cancelled in it.
    /// `known` has those that this has summed before.
    fn witness(&mut self, value: Value, depth: usize, known: &mut HashMap<Value, Value>) -> Option<Value> {
        if let Some(&witness) = self.common.get(&value).or(known.get(&value)) {
            return Some(witness);
        }
        let depth = depth.checked_sub(1)?;
        let mut sum = None;
        let terms = self.s.terms.get(&value)?;
        for term in terms {
            let Some(&tangent) = self.floats.get(&term.operand) else { continue };
            let ty = self.s.b.function.ty(tangent);
            // Nothing finite makes a reciprocal zero.
            if term.steepness == Some(Steepness::Pole) {
                continue;
            }
            let may_vanish =
                terms.len() > 1 || term.factor.is_some_and(|slope| self.s.b.function.values[slope].tainted);
            let own = may_vanish.then(|| self.s.b.prim(Prim::Size, &[tangent], ty));
            for part in own.into_iter().chain(self.witness(term.operand, depth, known)) {
                let part = self.s.when_present(term, part);
                sum = Some(sum.map_or(part, |sum| self.s.b.prim(Prim::Sum, &[sum, part], ty)));
            }
        }
        known.extend(sum.map(|sum| (value, sum)));
        sum
    }

    /// Sets the tangents of `targets` to those of `sources`, all at once.
    fn pass_on(&mut self, targets: &[Value], sources: &[Value]) {
        let mut moves = Vec::new();
        for (&target, &source) in targets.iter().zip(sources) {
            moves.extend(self.s.of_value(target).map(|shadow| (self.consume(source, shadow.ty), shadow)));
        }
        moves.into_iter().for_each(|(tangent, shadow)| self.s.b.store(&shadow, tangent));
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
                self.s.b.push(with_regions(regions));
            }
            OpKind::Loop(_) => {
                let carried = &op.regions[0].params[1..];
                carried.iter().chain(&op.results).for_each(|&value| _ = self.define(value, |_| None));
                self.pass_on(carried, op.inits());
                let body = self.region(&op.regions[0], |this, yields| this.pass_on(carried, &yields[1..]));
                self.s.b.push(with_regions(vec![body]));
                for (&result, &carried) in op.results[1..].iter().zip(carried) {
                    let (from, to) = (self.s.of_value(carried), self.s.of_value(result));
                    if let Some((from, to)) = from.zip(to) {
                        let last = self.s.peek(&from);
                        self.s.b.store(&to, last);
                    }
                }
            }
            OpKind::Sweeps => {
                let regions =
                    op.regions.iter().map(|region| self.region(region, Self::yield_tangents)).collect();
                self.s.b.push(with_regions(regions));
            }
            OpKind::Call(call) if self.s.activity.call(call) => self.call(op, call),
            _ => {
                self.s.b.push(op.clone());
                self.memory(op);
            }
        }
    }

    fn call(&mut self, op: &Op, call: &Call) {
        let is_second = call.phase != Phase::Plain;
        let phase = if is_second { call.phase } else { Phase::Tangent };
        let mut paired = self.s.call(op, &Call { is_second, ..call.clone() }, phase);
        paired.regions = op.regions.iter().map(|region| self.region(region, Self::yield_tangents)).collect();
        let Some(&result) = op.results.first() else {
            paired.args.extend(op.args.first().map(|&seed| self.consume(seed, self.s.b.function.ty(seed))));
            return self.s.push_call(paired);
        };
        let ty = self.s.b.function.types.shadow(self.s.b.function.ty(result));
        let tangent = self.s.b.function.new_value(ty);
        paired.results.push(tangent);
        self.s.push_call(paired);
        self.define(result, |_| Some(tangent)).into_iter().for_each(|shadow| self.s.check(&shadow));
    }

    fn memory(&mut self, op: &Op) {
        let shadow = op.places.first().and_then(|place| self.s.of_place(place));
        match (&op.kind, shadow) {
            (OpKind::Construct(_), _) => {
                let Some(whole) = self.define(op.results[0], |_| None) else { return };
                for (at, &arg) in op.args.iter().enumerate() {
                    let Some(from) = self.s.of_value(arg) else { continue };
                    match self.s.part(op, at, &whole) {
                        Some(part) => {
                            let tangent = self.consume(arg, part.ty);
                            self.s.add(&part, tangent);
                        }
                        None => self.s.convert(op, at, &from, &whole, true),
                    }
                }
            }
            (OpKind::Load(_) | OpKind::Unpack(..), _) => {
                for (&result, place) in op.results.iter().rev().zip(op.places.iter().rev()) {
                    let (from, ty) = (self.s.of_place(place), self.s.b.function.ty(result));
                    let from = from.filter(|_| !self.s.handovers.is_passed_on(result));
                    let is_last = self.s.handovers.is_last_read(result);
                    let how = if is_last { OpKind::Take } else { OpKind::Load(Read::Move) };
                    self.define(result, |this| from.map(|from| this.s.fetch(how, &from, ty)));
                }
            }
            (OpKind::Swap, _) => self.s.swap(op),
            (OpKind::Declare, Some(shadow)) => {
                let init = op.args.first().map(|&init| self.consume(init, shadow.ty));
                self.s.b.declare(shadow.root, init);
            }
            (OpKind::Store, Some(shadow)) => {
                let tangent = self.consume(op.args[0], shadow.ty);
                self.s.b.store(&shadow, tangent);
            }
            (OpKind::Insert, Some(shadow)) => {
                let tangent = self.consume(op.args[1], self.s.b.function.ty(op.args[1]));
                self.s.b.effect(OpKind::Insert, &[op.args[0], tangent], &[&shadow]);
            }
            (OpKind::Remove, Some(shadow)) => {
                let ty = self.s.b.function.types.shadow(self.s.b.function.ty(op.results[0]));
                let tangent = self.s.b.compute(OpKind::Remove, &op.args, &[&shadow], ty);
                self.define(op.results[0], |_| Some(tangent));
            }
            (OpKind::Seed, _) => {
                let ty = self.s.b.function.ty(op.results[0]);
                self.define(op.results[0], |this| Some(this.s.b.compute(OpKind::SeedTangent, &[], &[], ty)));
            }
            (OpKind::Take, Some(shadow)) => {
                let tangent = self.s.fetch(OpKind::Take, &shadow, self.s.b.function.ty(op.results[0]));
                self.define(op.results[0], |_| Some(tangent));
            }
            (OpKind::Take, None) => _ = self.define(op.results[0], |_| None),
            (OpKind::Reshape(Reshape::Mark), _) => {}
            (OpKind::Accumulate | OpKind::Reshape(_), Some(shadow)) if self.s.activity.value(op.args[0]) => {
                let mut args = op.args.clone();
                args[0] = self.consume(args[0], self.s.b.function.ty(args[0]));
                self.s.b.effect(op.kind.clone(), &args, &[&shadow]);
            }
            (OpKind::AccumulateScaled, Some(shadow)) => {
                let by_term = self.s.of_place(&op.places[1]).map(|term| (op.args[0], term));
                let by_scale = self.floats.get(&op.args[0]).map(|&scale| (scale, op.places[1].clone()));
                for (scale, term) in by_term.into_iter().chain(by_scale) {
                    self.s.b.effect(OpKind::AccumulateScaled, &[scale], &[&shadow, &term]);
                }
            }
            (OpKind::Truncate | OpKind::Clear, Some(shadow)) => {
                self.s.b.effect(op.kind.clone(), &op.args, &[&shadow])
            }
            _ => {}
        }
    }
}
