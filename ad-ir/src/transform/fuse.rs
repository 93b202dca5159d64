//! Runs each iteration's adjoint right after it, in loops whose iterations meet only in sums.
//!
//! The tape is then one iteration long. The adjoint of the sum has to be known before the loop,
//! which it is if the rest of the function is linear in the sum. If not, the loop runs with an
//! adjoint of 1 into scratch shadows, which are scaled when the reverse sweep gets there. A gradient that
//! gets nothing else until then is its own scratch.
//!
//! Scratch shadows could overflow where the gradient does not, as in the logarithm of a sum of exponentials.
//! So a loop with no effects runs again, with a tiny adjoint, if its sum comes out huge.
//!
//! The loop may write only to buffers that each iteration fills before reading them.

use super::adjoint::{Adjoint, Seeds};
use crate::analysis::{Term, exposes, first_fusable, fixed_length, is_sum, sources};
use crate::ir::*;
use std::collections::{BTreeSet, HashMap, HashSet};

/// A body that costs more additions than this is better not computed twice.
const CHEAPEST_FUSED: u64 = 24;

#[derive(Clone)]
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

/// The active things from around a loop that it uses.
#[derive(Default)]
struct Surroundings {
    read: BTreeSet<Origin>,
    written: BTreeSet<Var>,
}

impl Adjoint<'_> {
    /// Appends both sweeps of `region` to the open region. `whole` is the function's body.
    pub(super) fn both_sweeps(&mut self, region: &Region, seeds: &Seeds, whole: &Region) {
        self.open_shadows(region);
        let first = first_fusable(region);
        for (at, op) in region.ops.iter().enumerate() {
            self.s.b.span = op.span;
            if !(self.fuses && at >= first && matches!(op.kind, OpKind::Loop(_)))
                || self.fuse(region, at, seeds, whole).is_none()
            {
                let recorded = self.record_op(op);
                self.s.b.push(recorded);
            }
        }
        self.reverse(region, seeds);
    }

    /// The active things from around a closure that it reads.
    pub(super) fn captures(&self, closure: &Region) -> BTreeSet<Origin> {
        let around = Op { regions: vec![closure.clone()], ..Op::new(OpKind::If, self.s.b.span) };
        self.surroundings(&[around]).read
    }

    fn surroundings(&self, ops: &[Op]) -> Surroundings {
        let (function, activity) = (&self.s.b.function, self.s.activity);
        let (mut found, mut inner) = (Surroundings::default(), HashSet::new());
        let mut visit = |op: &Op| {
            inner.extend(
                op.results
                    .iter()
                    .chain(op.regions.iter().flat_map(|region| &region.params))
                    .map(|&value| Origin::Value(value)),
            );
            inner.extend(matches!(op.kind, OpKind::Declare).then(|| Origin::Var(op.places[0].root)));
            let values = op.args.iter().chain(op.regions.iter().flat_map(|region| &region.yields));
            found
                .read
                .extend(values.filter(|&&value| activity.value(value)).map(|&value| Origin::Value(value)));
            let is_active = |place: &&Place| {
                activity.place(function, place)
                    && !matches!(function.vars[place.root].storage, Storage::Callback)
            };
            found.read.extend(op.places.iter().filter(is_active).map(|place| Origin::Var(place.root)));
            if !matches!(op.kind, OpKind::Load(_) | OpKind::Unpack(..)) {
                found.written.extend(op.written(function).filter(is_active).map(|place| place.root));
            }
        };
        ops.iter().for_each(|op| op.walk(&mut visit));
        found.written.retain(|&var| !inner.contains(&Origin::Var(var)));
        found.read.retain(|origin| {
            !inner.contains(origin) && !matches!(origin, Origin::Var(var) if found.written.contains(var))
        });
        found
    }

    /// A loop whose reverse sweep can recompute all that it needs has no tape, and is faster apart.
    fn needs_tape(&self, op: &Op, sums: &[usize]) -> bool {
        let (function, body) = (&self.s.b.function, &op.regions[0]);
        op.inits().len() > sums.len()
            || body.ops.iter().map(|op| op.cost().additions()).sum::<u64>() > CHEAPEST_FUSED
            || body.ops.iter().any(|op| match op.kind {
                OpKind::Const(_) | OpKind::Load(_) | OpKind::Query(_) | OpKind::Prim(_) => {
                    op.cost() == Cost::Series || !op.results.iter().all(|&result| function.is_scalar(result))
                }
                _ => true,
            })
    }

    /// Whether it is an innermost loop along an active sequence, whose scratch would be as long as its tape.
    fn streams(&self, body: &Region, rescaled: &[Origin]) -> bool {
        let mut stepping = vec![body.params[0]];
        let mut is_streaming = false;
        for op in &body.ops {
            let steps = op.operands().any(|operand| stepping.contains(&operand));
            match op.kind {
                OpKind::Prim(Prim::Binary(Binary::Add | Binary::Sub) | Prim::Wrapping(_)) if steps => {
                    stepping.extend(&op.results)
                }
                OpKind::Load(_) if !rescaled.contains(&Origin::Var(op.places[0].root)) => {
                    is_streaming |= steps && self.s.activity.value(op.results[0])
                }
                OpKind::Loop(_) | OpKind::Call(_) => return false,
                _ => {}
            }
        }
        is_streaming
    }

    fn fuse(&mut self, region: &Region, at: usize, seeds: &Seeds, whole: &Region) -> Option<()> {
        let (op, rest) = (&region.ops[at], &region.ops[at + 1..]);
        let (body, activity, terms) = (&op.regions[0], self.s.activity, self.s.terms);
        let sums: Vec<_> = (0..op.inits().len()).filter(|&at| activity.value(body.params[at + 1])).collect();
        if sums.is_empty()
            || !sums.iter().all(|&at| is_sum(op, at, activity, terms))
            || !self.needs_tape(op, &sums)
        {
            return None;
        }
        let around = self.surroundings(std::slice::from_ref(op));
        let is_private = |&var: &Var| {
            let len = fixed_length(&self.s.b.function, var, whole);
            self.s.b.function.is_local(var) && !exposes(&body.ops, var, len) && !exposes(rest, var, len)
        };
        if !around.written.iter().all(is_private) {
            return None;
        }
        // The transpose of a later write would take what this loop has added too early.
        let later = self.surroundings(rest);
        let is_overwritten = later.written.iter().any(|&var| around.read.contains(&Origin::Var(var)));
        let mark = self.s.b.mark();
        let known = sums
            .iter()
            .map(|&at| self.adjoint_ahead(op.results[at + 1], op, rest, seeds))
            .collect::<Option<Vec<_>>>();
        let (mut scratch, mut rescaled) = (Vec::new(), Vec::new());
        let around_witnesses = self.witnesses.clone();
        let mut witnesses = Vec::new();
        let mut unit = None;
        let adjoints = match known.filter(|_| !is_overwritten) {
            Some(adjoints) => adjoints,
            None => {
                self.s.b.rewind(mark);
                let [sum] = sums[..] else { return None };
                let is_f64 = self.s.b.function.types.is_f64(self.s.b.function.ty(op.results[sum + 1]));
                let is_own = |origin: &&Origin| {
                    is_f64 && self.still_zero.contains(origin) && !later.read.contains(origin)
                };
                rescaled.extend(around.read.iter().filter(is_own));
                (region.id == whole.id && !self.streams(body, &rescaled)).then_some(())?;
                self.s.b.function.seeds_calls_provisionally |= body.any(&mut |op| op.call().is_some());
                for &origin in around.read.iter().filter(|origin| !rescaled.contains(*origin)) {
                    self.s.var(origin);
                    let var = self.s.create(origin, Storage::Local);
                    self.s.b.declare(var, None);
                    scratch.push((var, origin));
                    if let Some(&real) = self.witnesses.get(&origin) {
                        self.open_witness(origin);
                        witnesses.push((self.witnesses[&origin], real));
                    }
                }
                let ty = self.s.b.function.ty(op.results[sum + 1]);
                unit = can_run_again(&self.s.b.function, body, &around.written)
                    .then(|| self.s.b.function.new_value(ty));
                vec![unit.unwrap_or_else(|| self.s.b.constant(Const::One, ty))]
            }
        };
        self.still_zero.retain(|origin| !around.read.contains(origin));
        let real: Vec<_> = scratch.iter().map(|&(_, origin)| (origin, self.s.var(origin))).collect();
        self.s.vars.extend(scratch.iter().map(|&(var, origin)| (origin, var)));
        self.s.b.reopen(Region {
            id: body.id,
            params: body.params.clone(),
            ops: Vec::new(),
            yields: body.yields.clone(),
        });
        around.written.iter().for_each(|&var| self.open_witness(Origin::Var(var)));
        self.both_sweeps(body, &sums.iter().map(|&at| body.yields[at + 1]).zip(adjoints).collect(), whole);
        let fused = self.s.b.close();
        self.s.vars.extend(real);
        self.witnesses = around_witnesses;
        let fused = Op {
            args: op.args.clone(),
            results: op.results.clone(),
            regions: vec![fused],
            ..Op::new(op.kind.clone(), op.span)
        };
        let unit = match unit {
            Some(unit) => Some(self.run_in_range(fused, sums[0], unit, &scratch, &rescaled)),
            None => {
                self.s.b.push(fused);
                None
            }
        };
        let name = self.s.b.function.values[op.results[sums[0] + 1]].name.clone().unwrap_or_default();
        self.report.push(format!(
            "The loop that sums `{name}` runs with its adjoint, so it tapes one iteration at a time."
        ));
        self.s.b.function.scratch.insert(body.id, around.written.into_iter().collect());
        self.fused.insert(body.id, Fused { sums, scratch, rescaled, unit, witnesses });
        Some(())
    }

    /// Runs `fused` with the adjoint `unit`: first 1, and again with a tiny one if the sum is then huge. Gives the last.
    fn run_in_range(
        &mut self,
        mut fused: Op,
        sum: usize,
        unit: Value,
        scratch: &[(Var, Origin)],
        rescaled: &[Origin],
    ) -> Value {
        let gradients: Vec<_> = rescaled.iter().map(|&origin| self.s.var(origin)).collect();
        let b = &mut self.s.b;
        b.function.units.insert(unit);
        let ty = b.function.ty(unit);
        let (huge, tiny) = if b.function.types.is_f64(ty) { ("1e150", "1e-150") } else { ("1e19", "1e-19") };
        let [huge, tiny] = [huge, tiny].map(|digits| b.constant(Const::Real(digits.into()), ty));
        let one = b.constant(Const::One, ty);
        let inner: Vec<_> = fused.results.iter().map(|&result| b.function.copy_value(result)).collect();
        let results = std::mem::replace(&mut fused.results, inner.clone());
        let unset: Vec<_> =
            results.iter().map(|&result| b.constant(Const::Undefined, b.function.ty(result))).collect();
        let earlier: Vec<_> = results.iter().map(|&result| b.function.copy_value(result)).collect();

        b.open_loop();
        b.push(fused);
        let size = b.prim(Prim::Float(FloatFn::Abs), &[inner[sum + 1]], ty);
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

    /// Computes the adjoint that `sum` will have, if `rest` is linear in it with slopes known now.
    fn adjoint_ahead(&mut self, sum: Value, summing: &Op, rest: &[Op], seeds: &Seeds) -> Option<Value> {
        let (activity, terms, ty) = (self.s.activity, self.s.terms, self.s.b.function.ty(sum));
        let later: HashMap<_, _> = rest
            .iter()
            .chain([summing])
            .flat_map(|op| op.results.iter().map(move |&result| (result, op)))
            .collect();
        let mut slopes = HashMap::from([(sum, self.s.b.constant(Const::One, ty))]);
        for op in rest {
            let mut is_used_inside = false;
            op.regions.iter().for_each(|region| {
                region.each_use(&mut |value| is_used_inside |= slopes.contains_key(&value))
            });
            match op.kind {
                _ if is_used_inside => return None,
                OpKind::Opaque(_) => {}
                _ if !sources(op, terms).any(|arg| slopes.contains_key(arg)) => {}
                OpKind::Prim(_) if !activity.value(op.results[0]) => {}
                OpKind::Prim(_) => {
                    let mut slope = self.s.zero(ty);
                    for term in terms.get(&op.results[0])? {
                        let Some(&inner) = slopes.get(&term.operand) else { continue };
                        if term.when.is_some() || term.corner.is_some() || term.second_factor.is_some() {
                            return None;
                        }
                        let factor = match term.factor.and_then(|factor| later.get(&factor)) {
                            Some(Op { kind: OpKind::Const(constant), .. }) => {
                                Some(self.s.b.constant(constant.clone(), ty))
                            }
                            Some(_) => return None,
                            None => term.factor,
                        };
                        let part = self.s.through(&Term { factor, ..*term }, inner);
                        slope = self.s.b.prim(Prim::Sum, &[slope, part], ty);
                    }
                    slopes.insert(op.results[0], slope);
                }
                OpKind::Loop(_) => {
                    for (at, init) in op.inits().iter().enumerate() {
                        if let Some(&slope) = slopes.get(init) {
                            is_sum(op, at, activity, terms)
                                .then(|| slopes.insert(op.results[at + 1], slope))?;
                        }
                    }
                }
                _ => return None,
            }
        }
        let mut adjoint = self.s.zero(ty);
        for (value, seed) in seeds {
            if let Some(&slope) = slopes.get(value) {
                let part = self.s.b.prim(Prim::Scale, &[*seed, slope], ty);
                adjoint = self.s.b.prim(Prim::Sum, &[adjoint, part], ty);
            }
        }
        Some(adjoint)
    }

    /// What is left for the reverse sweep to do at a fused loop.
    pub(super) fn finish_fused(&mut self, op: &Op) {
        let Fused { sums, scratch, rescaled, unit, witnesses } = self.fused[&op.regions[0].id].clone();
        for at in sums {
            let (sum, ty) = (op.results[at + 1], self.s.b.function.ty(op.results[at + 1]));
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
                let (real, scratch) = (self.s.b.function.place(real), self.s.b.function.place(var));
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

/// Whether a second run of `body` would do what the first did, and nothing else. It fills `private` itself.
fn can_run_again(function: &Function, body: &Region, private: &BTreeSet<Var>) -> bool {
    let mut declared = HashSet::new();
    !body.any(&mut |op| {
        declared.extend(matches!(op.kind, OpKind::Declare).then(|| op.places[0].root));
        let is_outer = |place: &Place| !declared.contains(&place.root) && !private.contains(&place.root);
        match &op.kind {
            OpKind::Call(_) => true,
            OpKind::Opaque(opaque) => !op.places.is_empty() || !opaque.only_checks(),
            _ => op.written(function).any(is_outer),
        }
    })
}
