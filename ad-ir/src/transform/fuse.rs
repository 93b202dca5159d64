//! Runs each iteration's adjoint right after it, in the loops for which [`Fuser`] allows that.
//!
//! It is a part of `adjoint`. Afterwards such a loop has no mirror, and its tape is one iteration long.
//!
//! If the adjoint of its sum is not known beforehand, the loop runs with an adjoint of 1 into scratch
//! shadows, which are scaled when the reverse sweep gets there. Those could overflow where the gradient does
//! not, as in the logarithm of a sum of exponentials. So a loop with no effects runs again, with a tiny
//! adjoint, if its sum comes out huge.

use super::adjoint::{Adjoint, Seeds};
use crate::analysis::{Fuser, Fusion, LinearStep, Reason, SumAdjoints, Term, Touched, first_fusable};
use crate::hash::HashMap;
use crate::ir::{Binary, Const, FloatFn, Loop, Op, OpKind, Origin, Prim, Region, Storage, Value, Var};
use std::collections::BTreeSet;

/// What the reverse sweep has to know of a loop whose adjoint has run already.
#[derive(Clone, Default)]
pub(super) struct Fused {
    /// The carried values that are active.
    sums: Vec<usize>,
    /// Each scratch shadow, and what it stands in for.
    scratch: Vec<(Var, Origin)>,
    /// What is its own scratch.
    rescaled: Vec<Origin>,
    /// The adjoint that it ran with, if that was made up and may not be 1.
    unit: Option<Value>,
    /// Each scratch witness, and the one that it stands in for.
    witnesses: Vec<(Var, Var)>,
}

impl Adjoint<'_> {
    /// Appends both sweeps of `region` to the open region. `whole` is the function's body.
    pub(super) fn both_sweeps(&mut self, region: &Region, seeds: &Seeds, whole: &Region) {
        self.open_shadows(region);
        let first = first_fusable(region);
        for (at, op) in region.ops.iter().enumerate() {
            self.s.b.span = op.span;
            if self.fuses && matches!(op.kind, OpKind::Loop(_)) {
                let fuser = Fuser {
                    function: &self.s.b.function,
                    whole,
                    activity: self.s.activity,
                    terms: self.s.terms,
                    still_zero: &self.still_zero,
                };
                let verdict =
                    Reason::ManyLaterLoops.unless(at >= first, op).and_then(|()| fuser.decide(region, at));
                let verdict = verdict.map(|fusion| self.fuse(op, fusion, seeds, whole));
                self.decisions.fusion.insert(op.regions[0].id, verdict);
                if verdict.is_ok() {
                    continue;
                }
            }
            let recorded = self.record_op(op);
            self.s.b.push(recorded);
        }
        self.reverse(region, seeds);
    }

    /// The active things from around a closure that it reads.
    pub(super) fn captures(&self, closure: &Region) -> BTreeSet<Origin> {
        let around = Op { regions: vec![closure.clone()], ..Op::new(OpKind::If, self.s.b.span) };
        Touched::by(&[around], &self.s.b.function, self.s.activity).read
    }

    fn fuse(&mut self, op: &Op, Fusion { sums, touched, adjoints }: Fusion, seeds: &Seeds, whole: &Region) {
        let body = &op.regions[0];
        let outer_witnesses = self.witnesses.clone();
        let mut fused = Fused { sums, ..Fused::default() };
        let adjoints = match adjoints {
            SumAdjoints::Known(steps) => {
                let sums = fused.sums.iter().map(|&at| op.results[at + 1]);
                sums.zip(steps).map(|(sum, steps)| self.adjoint_ahead(sum, steps, seeds)).collect()
            }
            SumAdjoints::MadeUp { rescaled, can_run_again } => {
                self.s.b.function.seeds_calls_provisionally |= body.any(&mut |op| op.call().is_some());
                for &origin in touched.read.iter().filter(|origin| !rescaled.contains(origin)) {
                    self.open_scratch(origin, &mut fused);
                }
                let ty = self.s.b.function.ty(op.results[fused.sums[0] + 1]);
                fused.rescaled = rescaled;
                fused.unit = can_run_again.then(|| self.s.b.function.new_value(ty));
                vec![fused.unit.unwrap_or_else(|| self.s.b.constant(Const::One, ty))]
            }
        };
        self.still_zero.retain(|origin| !touched.read.contains(origin));

        let real: Vec<_> = fused.scratch.iter().map(|&(_, origin)| (origin, self.s.var(origin))).collect();
        self.s.vars.extend(fused.scratch.iter().map(|&(var, origin)| (origin, var)));
        let params = body.params.clone();
        self.s.b.reopen(Region { id: body.id, params, ops: Vec::new(), yields: body.yields.clone() });
        touched.written.iter().for_each(|&var| self.open_witness(Origin::Var(var)));
        let inner_seeds = fused.sums.iter().map(|&at| body.yields[at + 1]).zip(adjoints).collect();
        self.both_sweeps(body, &inner_seeds, whole);
        let both = Op {
            args: op.args.clone(),
            results: op.results.clone(),
            regions: vec![self.s.b.close()],
            ..Op::new(op.kind.clone(), op.span)
        };
        self.s.vars.extend(real);
        self.witnesses = outer_witnesses;

        match fused.unit {
            Some(unit) => fused.unit = Some(self.run_in_range(both, unit, &fused)),
            None => self.s.b.push(both),
        }
        self.s.b.function.scratch.insert(body.id, touched.written.into_iter().collect());
        self.fused.insert(body.id, fused);
    }

    /// Declares a scratch shadow for `origin`, and a scratch witness if it has a witness.
    fn open_scratch(&mut self, origin: Origin, fused: &mut Fused) {
        self.s.var(origin);
        let var = self.s.create(origin, Storage::Local);
        self.s.b.declare(var, None);
        fused.scratch.push((var, origin));
        if let Some(&real) = self.witnesses.get(&origin) {
            self.open_witness(origin);
            fused.witnesses.push((self.witnesses[&origin], real));
        }
    }

    /// Runs the loop `both` with the adjoint `unit`: first 1, and again with a tiny one if the sum is then
    /// huge. Gives the last.
    fn run_in_range(&mut self, mut both: Op, unit: Value, fused: &Fused) -> Value {
        let Fused { sums, scratch, rescaled, .. } = fused;
        let gradients: Vec<_> = rescaled.iter().map(|&origin| self.s.var(origin)).collect();
        let b = &mut self.s.b;
        b.function.units.insert(unit);
        let ty = b.function.ty(unit);
        let (huge, tiny) = if b.function.types.is_f64(ty) { ("1e150", "1e-150") } else { ("1e19", "1e-19") };
        let [huge, tiny] = [huge, tiny].map(|digits| b.constant(Const::Real(digits.into()), ty));
        let one = b.constant(Const::One, ty);
        let inner: Vec<_> = both.results.iter().map(|&result| b.function.copy_value(result)).collect();
        let results = std::mem::replace(&mut both.results, inner.clone());
        let unset: Vec<_> =
            results.iter().map(|&result| b.constant(Const::Undefined, b.function.ty(result))).collect();
        let earlier: Vec<_> = results.iter().map(|&result| b.function.copy_value(result)).collect();

        b.open_loop();
        b.push(both);
        let size = b.prim(Prim::Float(FloatFn::Abs), &[inner[sums[0] + 1]], ty);
        let is_huge = b.test(Binary::Gt, size, huge);
        let is_first = b.test(Binary::Eq, unit, one);
        let again = b.test(Binary::And, is_huge, is_first);
        b.open();
        let zero = b.constant(Const::Zero, ty);
        gradients.iter().for_each(|&var| b.effect(OpKind::Rescale, &[zero], &[&b.function.place(var)]));
        scratch.iter().for_each(|&(var, _)| b.effect(OpKind::Clear, &[], &[&b.function.place(var)]));
        let arms = vec![b.close(), b.function.new_region()];
        b.nest(OpKind::If, &[again], arms);
        let next_unit = b.select(again, tiny, unit);
        b.close_loop(None, false);

        let last_unit = b.function.new_value(ty);
        let outer = b.last();
        outer.kind = OpKind::Loop(Loop { bounded: false, stops_early: true, reversed: false });
        outer.args = [&[one], &unset[..]].concat();
        outer.results.extend([&[last_unit], &results[..]].concat());
        outer.regions[0].params.extend([&[unit], &earlier[..]].concat());
        outer.regions[0].yields = [&[again, next_unit], &inner[..]].concat();
        last_unit
    }

    /// Computes the adjoint that `sum` will have.
    fn adjoint_ahead(&mut self, sum: Value, steps: Vec<LinearStep>, seeds: &Seeds) -> Value {
        let ty = self.s.b.function.ty(sum);
        let mut slopes = HashMap::from_iter([(sum, self.s.b.constant(Const::One, ty))]);
        for step in steps {
            match step {
                LinearStep::Terms { result, terms } => {
                    let mut slope = self.s.zero(ty);
                    for (term, constant) in terms {
                        let factor = constant.map(|constant| self.s.b.constant(constant, ty)).or(term.factor);
                        let part = self.s.through(&Term { factor, ..term }, slopes[&term.operand]);
                        slope = self.s.b.prim(Prim::Sum, &[slope, part], ty);
                    }
                    slopes.insert(result, slope);
                }
                LinearStep::Carried { init, result } => _ = slopes.insert(result, slopes[&init]),
            }
        }
        let mut adjoint = self.s.zero(ty);
        for (value, seed) in seeds {
            if let Some(&slope) = slopes.get(value) {
                let part = self.s.b.prim(Prim::Scale, &[*seed, slope], ty);
                adjoint = self.s.b.prim(Prim::Sum, &[adjoint, part], ty);
            }
        }
        adjoint
    }

    /// What is left for the reverse sweep to do at a fused loop.
    pub(super) fn finish_fused(&mut self, op: &Op) {
        let Fused { sums, scratch, rescaled, unit, witnesses } = self.fused[&op.regions[0].id].clone();
        for at in sums {
            let sum = op.results[at + 1];
            let ty = self.s.b.function.ty(op.results[at + 1]);
            let adjoint = match self.s.of_value(sum) {
                Some(shadow) => self.s.peek(&shadow),
                None => self.s.zero(ty),
            };
            self.s.of_value(op.inits()[at]).into_iter().for_each(|init| self.s.add(&init, adjoint));
            self.pass_witness(sum, op.inits()[at]);
            if scratch.is_empty() && rescaled.is_empty() {
                continue;
            }
            self.merge_witnesses(sum, adjoint, &witnesses);
            let scale =
                unit.map_or(adjoint, |unit| self.s.b.prim(Prim::Binary(Binary::Div), &[adjoint, unit], ty));
            let scale = self.marked(sum, scale);
            for &origin in &rescaled {
                let gradient = self.s.var(origin);
                self.s.b.effect(OpKind::Rescale, &[scale], &[&self.s.b.function.place(gradient)]);
            }
            for &(var, origin) in &scratch {
                let real = self.s.var(origin);
                let [real, scratch] = [real, var].map(|var| self.s.b.function.place(var));
                if self.s.b.function.types.class(scratch.ty) == self.s.b.function.types.class(ty) {
                    let slope = self.s.peek(&scratch);
                    let term = self.s.b.prim(Prim::Rescaled, &[slope, scale], scratch.ty);
                    self.s.add(&real, term);
                } else {
                    self.s.b.effect(OpKind::AccumulateScaled, &[scale], &[&real, &scratch]);
                }
            }
        }
    }
}
