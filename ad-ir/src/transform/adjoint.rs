//! Reverse mode: the forward sweep, and then the transpose of each active operation, last first.
//!
//! Each forward region gets a *mirror* in the reverse sweep. The mirror names the forward region's
//! values as though they were still in scope, which `residuals` then makes true.

use super::Decisions;
use super::fuse::Fused;
use super::shadows::Shadows;
use crate::analysis::{Activity, Terms, Vanishing};
use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Call, Callee, Container, Function, Kind, Loop, Mutability, Op, OpKind, Order, Origin, Pass, Passing,
    Phase, Place, Read, Region, RegionId, Reshape, Storage, Value, Var,
};
use std::rc::Rc;

pub type Mirrors = HashMap<RegionId, RegionId>;

/// How the two sweeps stand to each other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sweeps {
    /// A caller runs other code between them.
    Apart,
    /// One follows the other.
    Together,
    /// They also interleave in loops that sum. It `is_last` unless it is differentiated again.
    Fused { is_last: bool },
}

/// Whether a call that borrows `place` may get it again in the reverse sweep. An operator does only if it costs
/// nothing to keep, since most have no use for it.
pub fn may_be_passed_again(function: &Function, callee: &Callee, place: &Place) -> bool {
    !function.types.is_scalar(place.ty)
        && match callee {
            Callee::Callback(_) | Callee::Stored => false,
            Callee::Operator(_) => {
                matches!(function.vars[place.root].storage, Storage::Param(_, Passing::Shared))
            }
            _ => true,
        }
}

pub fn run(
    function: Function,
    activity: &Activity,
    terms: &Terms,
    sweeps: Sweeps,
    decisions: &mut Decisions,
) -> (Function, Mirrors) {
    let vanishing = &Vanishing::of(&function, activity, terms, sweeps == Sweeps::Apart);
    let is_gradient = |&var: &Var| {
        let data = &function.vars[var];
        sweeps == Sweeps::Fused { is_last: true }
            && matches!(data.storage, Storage::Param(_, Passing::Shared))
            && matches!(function.types.kind(data.ty), Kind::Sequence(Container::Slice, item) if function.types.is_f64(*item))
    };
    let still_zero = function.inputs.iter().copied().filter(is_gradient).map(Origin::Var).collect();
    let (shadows, body) = Shadows::new(function, activity, terms, Order::Adjoint);
    let mut pass = Adjoint {
        s: shadows,
        vanishing,
        witnesses: HashMap::default(),
        mirrors: Mirrors::default(),
        fuses: matches!(sweeps, Sweeps::Fused { .. }),
        still_zero,
        fused: HashMap::default(),
        decisions,
    };
    pass.s.b.open();
    if sweeps != Sweeps::Apart {
        let seeds = pass.seed(&body);
        pass.report_if(vanishing.hidden.reports_always);
        pass.both_sweeps(&body, &seeds, &body);
        pass.s.b.current().yields = body.yields.clone();
    } else {
        let seeds = |pass: &mut Adjoint, body: &Region| {
            pass.report_if(vanishing.hidden.reports_always);
            pass.seed_from_caller(body)
        };
        let sweeps = vec![pass.record(&body), pass.mirror(&body, None, seeds)];
        pass.s.b.nest(OpKind::Sweeps, &[], sweeps);
    }
    (pass.s.b.finish(), pass.mirrors)
}

pub(super) struct Adjoint<'a> {
    pub s: Shadows<'a>,
    pub vanishing: &'a Vanishing,
    /// The variables for the witnesses that are in reach.
    pub witnesses: HashMap<Origin, Var>,
    mirrors: Mirrors,
    pub fuses: bool,
    /// The slices whose gradients nothing has been added to yet.
    pub still_zero: HashSet<Origin>,
    /// The loops whose adjoints have run already, by body.
    pub fused: HashMap<RegionId, Fused>,
    pub decisions: &'a mut Decisions,
}

/// Values that a region yields, each with its adjoint.
pub(super) type Seeds = Vec<(Value, Value)>;

impl Adjoint<'_> {
    fn seed(&mut self, region: &Region) -> Seeds {
        let seed = |&result: &Value| {
            let ty = self.s.b.function.types.shadow(self.s.b.function.ty(result));
            (result, self.s.b.compute(OpKind::Seed, &[], &[], ty))
        };
        region.yields.iter().map(seed).collect()
    }

    fn seed_from_caller(&mut self, region: &Region) -> Seeds {
        let seeds = self.seed(region);
        seeds.iter().for_each(|&(value, seed)| self.read_mark(value, seed));
        seeds
    }

    fn record(&mut self, region: &Region) -> Region {
        let ops = region.ops.iter().map(|op| self.record_op(op)).collect();
        Region { id: region.id, params: region.params.clone(), ops, yields: region.yields.clone() }
    }

    pub(super) fn record_op(&mut self, op: &Op) -> Op {
        let regions = op.regions.iter().map(|region| self.record(region)).collect();
        match op.call().filter(|call| self.s.activity.call(call)) {
            Some(call) => Op { regions, ..self.s.call(op, call, Phase::Record) },
            None => Op {
                args: op.args.clone(),
                places: op.places.clone(),
                results: op.results.clone(),
                regions,
                traps: op.traps,
                ..Op::new(op.kind.clone(), op.span)
            },
        }
    }

    /// Declares the shadows of what `region` defines.
    pub(super) fn open_shadows(&mut self, region: &Region) {
        let mut shadows: Vec<_> = region.params.iter().filter_map(|&param| self.s.of_value(param)).collect();
        for op in &region.ops {
            self.s.b.span = op.span;
            shadows.extend(op.results.iter().filter_map(|&result| self.s.of_value(result)));
            if let OpKind::Declare = op.kind {
                shadows.extend(self.s.of_place(&op.places[0]));
            }
        }
        for shadow in shadows {
            self.s.b.declare(shadow.root, None);
            if let Some(origin) = self.s.b.function.vars[shadow.root].origin {
                self.open_witness(origin);
            }
        }
    }

    /// Runs the transposes of the operations of `region`.
    pub(super) fn reverse(&mut self, region: &Region, seeds: &Seeds) {
        self.report_if(self.vanishing.hidden.reporting_arms.contains(&region.id));
        for &(value, seed) in seeds {
            if let Some(shadow) = self.s.of_value(value) {
                self.s.add(&shadow, seed);
            }
        }
        for op in region.ops.iter().rev() {
            self.s.b.span = op.span;
            self.witness_moves(op);
            self.transpose(op);
            self.leave_mark(op);
        }
    }

    /// The mirror of `region`. In a loop, `carries` pass the adjoints of its parameters to the next trip.
    fn mirror(
        &mut self,
        region: &Region,
        carries: Option<&[(usize, Place)]>,
        seeds: impl FnOnce(&mut Self, &Region) -> Seeds,
    ) -> Region {
        if carries.is_some() {
            _ = self.s.b.open_loop()
        } else {
            self.s.b.open()
        }
        self.mirrors.insert(region.id, self.s.b.current().id);
        self.open_shadows(region);
        let seeds = seeds(self, region);
        self.reverse(region, &seeds);
        for (at, carry) in carries.into_iter().flatten() {
            if let Some(shadow) = self.s.of_value(region.params[at + 1]) {
                let adjoint = self.s.peek(&shadow);
                self.s.b.store(carry, adjoint);
            }
        }
        self.s.b.close()
    }

    /// Adds `from` to `to`. `from` is left zero if it is `used_again`.
    fn transfer(&mut self, from: Option<Place>, to: Option<Place>, used_again: bool) {
        match (from, to) {
            (Some(from), Some(to)) => {
                let adjoint = self.s.fetch(OpKind::Take, &from, to.ty);
                self.s.add(&to, adjoint);
            }
            (Some(from), None) if used_again => self.s.b.effect(OpKind::Clear, &[], &[&from]),
            _ => {}
        }
    }

    fn transpose(&mut self, op: &Op) {
        let result = op.results.first().and_then(|&result| self.s.of_value(result));
        let place = op.places.first().and_then(|place| self.s.of_place(place));
        match (&op.kind, result, place) {
            (OpKind::Prim(_), Some(result), _) if let Some(terms) = self.s.terms.get(&op.results[0]) => {
                let adjoint = self.s.peek(&result);
                for term in terms {
                    let scaled = self.back_through(op.results[0], term, adjoint);
                    self.s.of_value(term.operand).into_iter().for_each(|shadow| self.s.add(&shadow, scaled));
                }
            }
            (OpKind::Prim(_) | OpKind::Construct(_), Some(whole), _) => {
                for (at, &arg) in op.args.iter().enumerate() {
                    let Some(to) = self.s.of_value(arg) else { continue };
                    match self.s.part(op, at, &whole) {
                        Some(part) => self.transfer(Some(part), Some(to), false),
                        None => self.s.convert(op, at, &whole, &to, false),
                    }
                }
            }
            (OpKind::Load(_) | OpKind::Unpack(..), ..) => {
                for (&result, place) in op.results.iter().rev().zip(op.places.iter().rev()) {
                    let (from, to) = (self.s.of_value(result), self.s.of_place(place));
                    self.transfer(from, to, false);
                }
            }
            (OpKind::Declare | OpKind::Store, _, place) => {
                let to = op.args.first().and_then(|&value| self.s.of_value(value));
                self.transfer(place, to, matches!(op.kind, OpKind::Store));
            }
            (OpKind::Take | OpKind::Clear, result, Some(place)) => {
                self.s.b.effect(OpKind::Clear, &[], &[&place]);
                self.transfer(result, Some(place), false);
            }
            (OpKind::Accumulate | OpKind::Reshape(_), _, Some(place))
                if let Some(to) = self.s.of_value(op.args[0]) =>
            {
                let (kind, consumer) = match op.kind {
                    OpKind::Reshape(Reshape::SumItems) => (OpKind::Reshape(Reshape::RepeatItem), place.ty),
                    OpKind::Reshape(Reshape::RepeatItem) => (OpKind::Reshape(Reshape::SumItems), place.ty),
                    OpKind::Reshape(_) => (op.kind.clone(), place.ty),
                    _ => (OpKind::Accumulate, to.ty),
                };
                let mut args = op.args.clone();
                args[0] = self.s.fetch(OpKind::Load(Read::Move), &place, consumer);
                self.s.b.effect(kind, &args, &[&to]);
            }
            (OpKind::Checkpoint(_), ..) => self.s.b.effect(op.kind.clone(), &[], &[]),
            (OpKind::Swap, ..) => self.s.swap(op),
            (OpKind::Insert, _, Some(place)) => {
                let ty = self.s.b.function.types.shadow(self.s.b.function.ty(op.args[1]));
                let adjoint = self.s.b.compute(OpKind::Remove, &op.args[..1], &[&place], ty);
                self.s.of_value(op.args[1]).into_iter().for_each(|shadow| self.s.add(&shadow, adjoint));
            }
            (OpKind::Remove, result, Some(place)) => {
                let adjoint = match result {
                    Some(result) => self.s.take(&result),
                    None => self.s.zero(self.s.b.function.ty(op.results[0])),
                };
                self.s.b.effect(OpKind::Insert, &[op.args[0], adjoint], &[&place]);
            }
            (OpKind::If, ..) => {
                let seeds = |this: &mut Self, region: &Region| {
                    let pairs = region.yields.iter().zip(&op.results);
                    pairs.clone().for_each(|(&value, &result)| this.pass_witness(result, value));
                    pairs
                        .filter_map(|(&value, &result)| {
                            let shadow = this.s.of_value(result)?;
                            // Nothing reads it again, so it need not be copied.
                            let is_number = this.s.b.function.is_scalar(result);
                            Some((value, if is_number { this.s.peek(&shadow) } else { this.s.take(&shadow) }))
                        })
                        .collect()
                };
                let mirrors = op.regions.iter().map(|region| self.mirror(region, None, seeds)).collect();
                self.s.b.nest(OpKind::If, &op.args, mirrors);
            }
            (OpKind::Loop(_), ..) if self.fused.contains_key(&op.regions[0].id) => self.finish_fused(op),
            (OpKind::Loop(_), ..) => self.transpose_loop(op),
            (OpKind::Call(call), result, _) if self.s.activity.call(call) => self.replay(op, call, result),
            _ => {}
        }
    }

    fn transpose_loop(&mut self, op: &Op) {
        let body = &op.regions[0];
        let mut carries = Vec::new();
        for (at, &param) in
            body.params[1..].iter().enumerate().filter(|&(_, &param)| self.s.activity.value(param))
        {
            let last = self.s.of_value(op.results[at + 1]).map(|shadow| self.s.peek(&shadow));
            let carry = self.s.create(Origin::Value(param), Storage::Local);
            carries.push((at, self.s.b.declare(carry, last)));
        }
        let witnesses = self.carry_witnesses(op);
        let seeds = |this: &mut Self, body: &Region| {
            this.enter_trip(body, &witnesses);
            carries.iter().map(|(at, carry)| (body.yields[at + 1], this.s.peek(carry))).collect()
        };
        let mirror = self.mirror(body, Some(&carries), seeds);
        self.s.b.reopen(mirror);
        self.leave_trip(body, &witnesses);
        self.s
            .b
            .close_loop(Some(op.results[0]), !matches!(op.kind, OpKind::Loop(Loop { reversed: true, .. })));
        for (at, carry) in carries {
            let init = self.s.of_value(op.inits()[at]);
            self.transfer(Some(carry), init, false);
        }
        self.leave_loop(op, &witnesses);
    }

    /// A shared borrow stays among the arguments, in case `residuals` finds that it can be passed again.
    fn replay(&mut self, op: &Op, call: &Call, result: Option<Place>) {
        let mut replay = self.s.call(op, call, Phase::Replay);
        // Two closures cannot both borrow a shadow, so the later one adds to a stand-in.
        let (mut captured, mut stand_ins) = (HashSet::default(), Vec::new());
        for region in &op.regions {
            let shared: Vec<_> =
                self.captures(region).into_iter().filter(|&origin| !captured.insert(origin)).collect();
            let real: Vec<_> = shared.iter().map(|&origin| (origin, self.s.var(origin))).collect();
            for &(origin, real) in &real {
                let stand_in = self.s.create(origin, Storage::Local);
                stand_ins.push((self.s.b.declare(stand_in, None), self.s.b.function.place(real)));
                self.s.vars.insert(origin, stand_in);
            }
            // A closure would have to borrow the witnesses around it, which only one could.
            let around = std::mem::take(&mut self.witnesses);
            replay.regions.push(self.mirror(region, None, Self::seed_from_caller));
            self.witnesses = around;
            self.s.vars.extend(real);
        }
        replay.results.clear();
        let seed = result.map(|result| self.s.take(&result));
        replay.args = seed.map(|seed| self.marked(op.results[0], seed)).into_iter().collect();
        if let OpKind::Call(call) = &mut replay.kind {
            let call = Rc::make_mut(call);
            for argument in &mut call.arguments {
                match argument.pass {
                    Pass::Borrow(at, Mutability::Shared)
                        if may_be_passed_again(&self.s.b.function, &call.callee, &op.places[at]) => {}
                    Pass::Closure(..) | Pass::Function(_) => {}
                    _ => argument.pass = Pass::Gone,
                }
            }
        }
        replay.drop_unused_places();
        self.s.push_call(replay);
        for &arg in &op.args {
            if let Some(shadow) = self.s.of_value(arg) {
                self.read_mark_in(arg, &shadow);
            }
        }
        stand_ins.into_iter().for_each(|(stand_in, real)| self.transfer(Some(stand_in), Some(real), false));
    }
}
