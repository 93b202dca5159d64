//! Plans an innermost loop for vectors of the machine's own width.
//!
//! The loop has to work on floats at indices that step by one, and carry nothing but sums of derivatives.
//! Each lane does the scalar operations, so primal values keep their bits.

use super::lanes::{Facts, LaneForm, LaneForms, kind_of, reread_parameters, unsupported};
use crate::analysis::{Reason, Verdict};
use crate::hash::HashMap;
use crate::ir::{
    Binary, Container, FloatFn, Function, Kind, Op, OpId, OpKind, Optimisation, Place, Prim, Query, Read,
    Step, Storage, TapeOp, Ty, Value, Var,
};
use LaneForm::{Floats, Ramp, Summing};
use std::collections::BTreeSet;

/// The runs of one sequence that the loop touches.
pub struct Runs {
    pub sequence: Place,
    /// The index of each in the first iteration.
    pub starts: Vec<Value>,
    /// It is borrowed uniquely, as a shadow is that may have to be made longer.
    pub is_written: bool,
    /// Nothing changes its floats, so its runs may overlap.
    pub is_only_read: bool,
}

pub struct VectorLoop {
    /// The float that a lane holds.
    pub element: Ty,
    pub forms: LaneForms,
    pub runs: Vec<Runs>,
    /// For each access to a run: its position in `runs`, and in the `starts` there.
    accesses: HashMap<OpId, (usize, usize)>,
    /// The parameters that have to be passed again.
    pub reread: BTreeSet<Var>,
    /// The vectors are aligned with the loop's end, since its start moves from one run of it to the next. One
    /// run's stores then reach the next one's loads.
    pub is_end_fixed: bool,
}

impl VectorLoop {
    pub(super) fn of(facts: &Facts, op: &Op) -> Verdict<Self> {
        Reason::SwitchedOff.unless(facts.function.allows(Optimisation::Vectors), op)?;
        let body = &op.regions[0];
        if let Some(nested) = body.ops.iter().find(|inner| !inner.regions.is_empty()) {
            return Err(unsupported(nested).at(nested));
        }
        let carried = &body.params[1..];
        let plan = Self {
            element: facts.element_of(body),
            forms: LaneForms::default(),
            runs: Vec::new(),
            accesses: HashMap::default(),
            reread: reread_parameters(body),
            is_end_fixed: facts.ranges_from_variables.contains(&op.args[0]),
        };
        let mut planner = Planner { facts, plan, carried, sums: carried.to_vec() };
        planner.plan.forms.set(body.params[0], Some(Ramp));
        carried.iter().for_each(|&param| planner.plan.forms.set(param, Some(Summing)));
        for inner in &body.ops {
            let form = planner.form(inner)?;
            if let Some(&result) = inner.results.first() {
                planner.plan.forms.set(result, form);
            }
        }

        let Planner { plan, sums, .. } = planner;
        for ((&param, sum), next) in carried.iter().zip(&sums).zip(&body.yields[1..]) {
            Reason::Recurrence(param).unless(sum == next, op)?;
        }
        // Any other access to a variable that is written could be to anywhere in it.
        for (at, runs) in plan.runs.iter().enumerate().filter(|(_, runs)| runs.is_written) {
            let root = runs.sequence.root;
            // The borrow checker sees fields apart in a primal, but not in a shadow.
            let is_shadow = facts.function.vars[root].shadow;
            let is_rival =
                |place: &Place| place.root == root && (is_shadow || !place.is_apart_from(&runs.sequence));
            for inner in body.ops.iter().filter(|inner| inner.places.iter().any(is_rival)) {
                Reason::Overlap(root).unless(plan.access(inner).is_some_and(|(own, _)| own == at), inner)?;
            }
        }
        let has_effect = !sums.is_empty() || plan.written().next().is_some();
        Reason::NoFaster.unless(!plan.runs.is_empty() && has_effect, op)?;
        Ok(plan)
    }

    /// The variables that it writes to.
    pub(super) fn written(&self) -> impl Iterator<Item = Var> {
        self.runs.iter().filter(|runs| runs.is_written).map(|runs| runs.sequence.root)
    }

    /// A variable that it writes and has several runs of. The scalar loop runs instead if those overlap.
    pub(super) fn may_overlap(&self, function: &Function) -> Option<Var> {
        let several = self.runs.iter().filter(|runs| !runs.is_only_read && runs.starts.len() > 1);
        // The blocks of the tape are always apart.
        several
            .map(|runs| runs.sequence.root)
            .find(|&root| !matches!(function.vars[root].storage, Storage::Tape))
    }

    pub fn access(&self, op: &Op) -> Option<(usize, usize)> {
        self.accesses.get(&op.id()).copied()
    }

    /// Whether the operation works on lanes, and not once before the loop.
    pub fn is_in_lanes(&self, op: &Op) -> bool {
        let result = op.results.first().and_then(|&result| self.forms.of(result));
        self.access(op).is_some() || matches!(result, Some(Floats | Summing))
    }
}

struct Planner<'a> {
    facts: &'a Facts<'a>,
    plan: VectorLoop,
    carried: &'a [Value],
    /// The latest value of each carried sum.
    sums: Vec<Value>,
}

impl Planner<'_> {
    /// The form of the operation's result, if that differs between lanes.
    fn form(&mut self, op: &Op) -> Verdict<Option<LaneForm>> {
        let function = self.facts.function;
        let is_uniform = !self.plan.forms.reach(op)
            && op.args.iter().chain(&op.results).all(|&value| function.is_scalar(value));
        match kind_of(op) {
            OpKind::Tape(TapeOp::Spill(_)) => Ok(None),
            OpKind::Const(_)
            | OpKind::Prim(_)
            | OpKind::Load(_)
            | OpKind::Query(Query::Len | Query::InBounds)
                if is_uniform =>
            {
                Ok(None)
            }
            OpKind::Prim(prim) => self.prim(op, prim).map(Some),
            OpKind::Load(Read::Move)
            | OpKind::Store
            | OpKind::Take
            | OpKind::Clear
            | OpKind::Accumulate
            | OpKind::Query(Query::InBounds) => self.access(op).map(|()| Some(Floats)),
            _ => Err(unsupported(op).at(op)),
        }
    }

    fn prim(&mut self, op: &Op, prim: &Prim) -> Verdict<LaneForm> {
        use Binary::{Add, Div, Mul, Sub};
        let forms: Vec<_> = op.args.iter().map(|&arg| self.plan.forms.of(arg)).collect();
        match (prim, &forms[..]) {
            (Prim::Binary(Add | Sub) | Prim::Wrapping(Add | Sub), [Some(Ramp), None])
            | (Prim::Binary(Add) | Prim::Wrapping(Add), [None, Some(Ramp)]) => Ok(Ramp),
            (Prim::Sum, [Some(Summing), None | Some(Floats)] | [None | Some(Floats), Some(Summing)])
                if let Some(sum) = self.sums.iter_mut().find(|sum| op.args.contains(sum)) =>
            {
                *sum = op.results[0];
                Reason::OtherType(*sum)
                    .unless(self.facts.fits_a_lane(self.plan.element, *sum), op)
                    .map(|()| Summing)
            }
            (Prim::Binary(Add | Sub), _) if let Some(sum) = self.carried_among(&op.args) => {
                Err(Reason::OrderedSum(sum).at(op))
            }
            (Prim::Binary(Add | Sub | Mul | Div) | Prim::Neg, _)
            | (Prim::Float(FloatFn::Sqrt | FloatFn::Abs | FloatFn::Recip), _)
            | (Prim::Sum | Prim::Scale | Prim::Chain | Prim::Curve, _)
            | (Prim::Size | Prim::Report(_) | Prim::Common(_) | Prim::Vanished | Prim::Doubt(_), _) => {
                self.expect_floats(op, &op.args).map(|()| Floats)
            }
            _ if self.facts.is_fixed_power(op) => self.expect_floats(op, &op.args[..1]).map(|()| Floats),
            (Prim::Select, [None, ..]) => self.expect_floats(op, &op.args[1..]).map(|()| Floats),
            _ => Err(Reason::NoVectorInstruction.at(op)),
        }
    }

    /// The carried value that one of `args` is the latest value of.
    fn carried_among(&self, args: &[Value]) -> Option<Value> {
        self.sums.iter().position(|sum| args.contains(sum)).map(|at| self.carried[at])
    }

    fn expect_floats(&self, op: &Op, args: &[Value]) -> Verdict<()> {
        for &arg in args {
            match self.plan.forms.of(arg) {
                Some(Summing) => {
                    return Err(Reason::Recurrence(self.carried_among(&[arg]).unwrap_or(arg)).at(op));
                }
                Some(Ramp) => return Err(Reason::NoVectorInstruction.at(op)),
                _ => Reason::OtherType(arg).unless(self.facts.fits_a_lane(self.plan.element, arg), op)?,
            }
        }
        Ok(())
    }

    fn access(&mut self, op: &Op) -> Verdict<()> {
        let function = self.facts.function;
        let plan = &self.plan;
        let place = &op.places[0];
        let root = place.root;
        self.expect_floats(op, &op.args)?;
        let Some((&Step::Index(start, ty), path)) = place.path.split_last() else {
            return Err(Reason::Scattered(root).at(op));
        };
        let sequence = Place { root, path: path.to_vec(), ty };
        let steps = plan.forms.of(start) == Some(Ramp) && sequence.values().all(|at| !plan.forms.varies(at));
        Reason::Scattered(root).unless(steps, op)?;
        Reason::OtherElements(root).unless(self.facts.is_element(self.plan.element, place.ty), op)?;

        // A shadow that may be too short is made longer, if it can be.
        let is_shadow = function.vars[root].shadow;
        let is_written = is_shadow && !function.is_given_tangent(root) || matches!(op.kind, OpKind::Store);
        let may_be_no_slice = matches!(function.types.kind(ty), Kind::Sequence(Container::Any, _));
        Reason::UnknownContainer(root).unless(is_shadow || !is_written || !may_be_no_slice, op)?;

        let all = &mut self.plan.runs;
        let at = all.iter().position(|runs| runs.sequence.is_same(&sequence)).unwrap_or_else(|| {
            all.push(Runs { sequence, starts: Vec::new(), is_written, is_only_read: true });
            all.len() - 1
        });
        let runs = &mut all[at];
        runs.is_written |= is_written;
        runs.is_only_read &= matches!(kind_of(op), OpKind::Load(_) | OpKind::Query(_));
        let run = runs.starts.iter().position(|&known| known == start).unwrap_or_else(|| {
            runs.starts.push(start);
            runs.starts.len() - 1
        });
        self.plan.accesses.insert(op.id(), (at, run));
        Ok(())
    }
}
