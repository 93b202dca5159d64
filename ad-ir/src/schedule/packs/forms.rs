//! Which values differ between lanes, and how. Any operation that a pack cannot do is declined here.

use super::{Arithmetic, Planner};
use crate::analysis::{Polynomial, Reason, Verdict};
use crate::ir::{
    Binary, Cost, FloatFn, Kind, Loop, Op, OpKind, Prim, Query, Read, Region, Reshape, Storage, TapeOp, Value,
};
use crate::schedule::lanes::{LaneForm, kind_of, unsupported};
use std::collections::BTreeMap;

/// Whether the runtime has a vector function for `op`.
pub(super) fn is_series(op: &Op) -> bool {
    use FloatFn::{Cos, Exp, Hypot, Ln, Ln1p, Sin, Tanh};
    matches!(op.kind, OpKind::Prim(Prim::Float(Exp | Ln | Ln1p | Tanh | Sin | Cos | Hypot)))
}

impl Planner<'_> {
    pub(super) fn find_forms(&mut self, op: &Op) -> Verdict<()> {
        let body = self.body;
        let mut pass = Pass { planner: self, stack: Stack::default(), is_stale: true };
        while std::mem::take(&mut pass.is_stale) {
            pass.region(body)?;
            // Lanes lay their residuals out in a way that only they can read.
            Reason::Tape.unless(pass.stack.values.is_empty() && pass.stack.blocks.is_empty(), op)?;
        }
        Ok(())
    }
}

/// What has been pushed and not popped, and in which arm.
#[derive(Default)]
struct Stack {
    /// By tag.
    values: BTreeMap<Value, (Value, usize)>,
    blocks: Vec<usize>,
    /// Counts the arms that only some lanes take, in the order that a pack runs them.
    arm: usize,
}

impl Stack {
    /// A pack runs both arms of a branch, so what one of them pushed can lie above what the other did.
    fn is_on_top(&self, arm: usize) -> bool {
        self.values.values().map(|(_, other)| other).chain(&self.blocks).all(|&other| other <= arm)
    }

    /// Whether the arms of `branch` pop what is here already.
    fn is_popped_by(&self, branch: &Op) -> bool {
        let mut blocks = 0_isize;
        let mut pops = false;
        branch.walk(&mut |op| match op.kind {
            OpKind::Tape(TapeOp::Pop(Some(tag))) => pops |= self.values.contains_key(&tag),
            OpKind::Tape(TapeOp::PushBlock(_)) => blocks += 1,
            OpKind::Tape(TapeOp::PopBlock(_)) => blocks -= 1,
            _ => {}
        });
        pops || blocks < 0
    }
}

struct Pass<'p, 'a> {
    planner: &'p mut Planner<'a>,
    stack: Stack,
    /// An inner loop's carried value has turned out to vary, so what was made from it has too.
    is_stale: bool,
}

impl Pass<'_, '_> {
    fn region(&mut self, region: &Region) -> Verdict<()> {
        region.ops.iter().try_for_each(|op| self.op(op))
    }

    fn varies(&self, value: Value) -> bool {
        self.planner.plan.forms.varies(value)
    }

    /// Records that `value`, which `op` makes, differs between lanes in no known way.
    fn vary(&mut self, value: Value, op: &Op) -> Verdict<()> {
        let facts = self.planner.facts;
        let form = match facts.function.types.kind(facts.function.ty(value)) {
            _ if self.planner.form(value) == Some(LaneForm::Summing) => return Ok(()),
            _ if facts.fits_a_lane(self.planner.plan.element, value) => LaneForm::Floats,
            Kind::Bool => LaneForm::Flags,
            Kind::Int(Some(_)) | Kind::Float(Some(_)) => LaneForm::Each,
            _ => return Err(Reason::OtherType(value).at(op)),
        };
        self.planner.plan.forms.set(value, Some(form));
        self.planner.polynomials.remove(&value);
        Ok(())
    }

    fn op(&mut self, op: &Op) -> Verdict<()> {
        let function = self.planner.facts.function;
        if self.planner.plan.is_serial(op)
            || self.planner.plan.sums.added_by(op).is_some()
            || matches!(kind_of(op), OpKind::Query(_)) && self.planner.table_way(op).is_some()
        {
            return Ok(());
        }
        let plan = &self.planner.plan;
        let gives_numbers = op.results.iter().all(|&result| function.is_scalar(result));
        let takes_numbers = op.args.iter().all(|&arg| function.is_scalar(arg));
        let is_private = op.places.first().is_some_and(|place| {
            plan.private.contains_key(&place.root)
                || matches!(function.vars[place.root].storage, Storage::Tape)
        });
        match kind_of(op) {
            OpKind::Const(_) | OpKind::Reshape(Reshape::Lengthen(_)) => Ok(()),
            OpKind::Declare | OpKind::Retire(_) if is_private => Ok(()),
            OpKind::Construct(_) if plan.declared.values().any(|(_, len)| op.args.get(1) == Some(len)) => {
                Reason::Aggregate.unless(!self.varies(op.args[1]), op)
            }
            OpKind::Opaque(opaque) if op.places.is_empty() && opaque.only_checks() => {
                let gives_nothing = op.results.iter().all(|&result| !function.is_scalar(result));
                Reason::ConstantCode.unless(takes_numbers && gives_nothing, op)
            }
            OpKind::Tape(tape) => self.tape(op, tape),
            OpKind::Call(_) | OpKind::Opaque(_) => Err(unsupported(op).at(op)),
            _ if !gives_numbers => Err(Reason::Aggregate.at(op)),
            OpKind::Prim(prim) => self.prim(op, prim),
            OpKind::Load(Read::Move | Read::Coerce) | OpKind::Take if is_private => {
                self.vary(op.results[0], op)
            }
            OpKind::Load(Read::Move | Read::Coerce)
            | OpKind::Query(Query::Len | Query::InBounds | Query::HasPayload | Query::Matches(_))
            | OpKind::Store
            | OpKind::Take
            | OpKind::Clear
            | OpKind::Accumulate
                if takes_numbers =>
            {
                let varies = plan.forms.reach(op);
                op.results.iter().filter(|_| varies).try_for_each(|&result| self.vary(result, op))
            }
            OpKind::If => self.branch(op),
            OpKind::Loop(_) => self.repeat(op),
            _ => Err(unsupported(op).at(op)),
        }
    }

    fn branch(&mut self, op: &Op) -> Verdict<()> {
        let diverges = self.varies(op.args[0]);
        if self.stack.is_popped_by(op) {
            self.planner.plan.mirrors.insert(op.id());
        }
        for arm in self.planner.plan.arm_order(op) {
            self.stack.arm += usize::from(diverges);
            self.region(&op.regions[arm])?;
        }
        for (at, &result) in op.results.iter().enumerate() {
            if diverges || op.regions.iter().any(|arm| self.varies(arm.yields[at])) {
                self.vary(result, op)?;
            }
        }
        Ok(())
    }

    fn repeat(&mut self, op: &Op) -> Verdict<()> {
        let body = &op.regions[0];
        Reason::InnerLoop.unless(!self.planner.facts.function.forks.contains_key(&body.id), op)?;
        let counts_down = matches!(op.kind, OpKind::Loop(Loop { reversed: true, .. }));
        Reason::UnevenInnerLoop.unless(!counts_down || op.runs_to_its_limit(), op)?;
        // The lanes share the counter, so those with a lower limit join such a loop late.
        if counts_down && self.planner.plan.is_uneven(op) {
            body.params[1..].iter().try_for_each(|&param| self.vary(param, op))?;
        }
        self.carry(op, op.inits())?;
        self.region(body)?;
        self.is_stale |= self.carry(op, &body.yields[1..])?;
        if self.planner.plan.is_uneven(op) {
            op.results.iter().try_for_each(|&result| self.vary(result, op))?;
        }
        Ok(())
    }

    /// Makes each carried value of a loop vary if its source does. Says whether that is news.
    fn carry(&mut self, op: &Op, sources: &[Value]) -> Verdict<bool> {
        let mut is_news = false;
        for ((&source, &param), &result) in
            sources.iter().zip(&op.regions[0].params[1..]).zip(&op.results[1..])
        {
            if self.varies(source) {
                is_news |= !self.varies(param);
                self.vary(param, op)?;
                self.vary(result, op)?;
            }
        }
        Ok(is_news)
    }

    fn tape(&mut self, op: &Op, tape: &TapeOp) -> Verdict<()> {
        let stack = &mut self.stack;
        let out_of_order = Reason::Tape.at(op);
        match *tape {
            TapeOp::Push(Some(tag)) if self.planner.facts.function.is_scalar(op.args[0]) => {
                stack.values.insert(tag, (op.args[0], stack.arm));
            }
            TapeOp::Pop(Some(tag)) => {
                let top = stack.values.remove(&tag).filter(|&(_, arm)| stack.is_on_top(arm));
                let (pushed, _) = top.ok_or(out_of_order)?;
                self.pop(op, pushed)?;
            }
            TapeOp::PushBlock(float) if !self.planner.facts.is_element(self.planner.plan.element, float) => {
                return Err(out_of_order);
            }
            TapeOp::PushBlock(_) => stack.blocks.push(stack.arm),
            TapeOp::PopBlock(_) => {
                _ = stack.blocks.pop().filter(|&arm| stack.is_on_top(arm)).ok_or(out_of_order)?
            }
            TapeOp::Spill(_) => {}
            _ => return Err(Reason::Aggregate.at(op)),
        }
        Ok(())
    }

    /// What is popped varies as what was pushed did.
    fn pop(&mut self, op: &Op, pushed: Value) -> Verdict<()> {
        let result = op.results[0];
        let planner = &mut *self.planner;
        match planner.form(pushed) {
            Some(LaneForm::Ramp) => {
                let steps = planner.polynomial(pushed).part(|factors| factors.contains(&planner.counter));
                let popped = steps.apply(Binary::Add, &Polynomial::of(result)).ok_or(Reason::Tape.at(op))?;
                planner.polynomials.insert(result, popped);
                planner.plan.forms.set(result, Some(LaneForm::Ramp));
                Ok(())
            }
            Some(_) => self.vary(result, op),
            None => Ok(()),
        }
    }

    fn prim(&mut self, op: &Op, prim: &Prim) -> Verdict<()> {
        let result = op.results[0];
        let varies = self.planner.plan.forms.reach(op);
        if let Some((polynomial, step)) = self.linear_index(op, prim) {
            let planner = &mut *self.planner;
            planner.plan.forms.set(result, (step.as_constant() != Some(0)).then_some(LaneForm::Ramp));
            planner.polynomials.insert(result, polynomial);
            if varies {
                planner.plan.arithmetic.insert(op.id(), Arithmetic::Ramps);
            }
        } else if varies {
            let arithmetic = self.arithmetic(op, prim);
            self.planner.plan.arithmetic.insert(op.id(), arithmetic);
            self.vary(result, op)?;
        }
        Ok(())
    }

    fn arithmetic(&self, op: &Op, prim: &Prim) -> Arithmetic {
        use FloatFn::{Abs, Ceil, Floor, Max, Min, Powi, Recip, Round, RoundTiesEven, Sqrt, Trunc};
        let facts = self.planner.facts;
        let function = facts.function;
        let result = op.results[0];
        let is_float = |&value: &Value| facts.fits_a_lane(self.planner.plan.element, value);
        let are_floats = op.args.iter().all(is_float);
        let are_flags = op.args.iter().all(|&arg| *function.types.kind(function.ty(arg)) == Kind::Bool);
        let has_instruction = match prim {
            Prim::Select => true,
            Prim::Not | Prim::Binary(Binary::And | Binary::Or | Binary::Xor) if are_flags => true,
            Prim::Binary(binary) => are_floats && *binary != Binary::Rem,
            Prim::Neg | Prim::Sum | Prim::Scale | Prim::Chain | Prim::Curve => are_floats,
            Prim::Size | Prim::Report(_) | Prim::Common(_) | Prim::Vanished | Prim::Doubt(_) => are_floats,
            Prim::Float(Abs | Max | Min | Sqrt | Recip | Floor | Ceil | Trunc | Round | RoundTiesEven) => {
                are_floats
            }
            Prim::Float(Powi) => is_float(&result) && facts.is_fixed_power(op),
            Prim::Ascribe(_) => are_floats && is_float(&result),
            _ => false,
        };
        let may_panic = op.traps
            || matches!(prim, Prim::Forward | Prim::Steps)
            || *prim == Prim::Neg && function.types.is_int(function.ty(result));
        if has_instruction {
            Arithmetic::Vector
        } else if are_floats && is_series(op) && (function.options.is_fast_math || !facts.is_exact(result)) {
            Arithmetic::Approximate
        } else if op.cost() < Cost::Series {
            if may_panic { Arithmetic::Gathered } else { Arithmetic::AllLanes }
        } else {
            Arithmetic::LiveLanes
        }
    }

    /// The result as a polynomial that is linear in the counter, and its step.
    fn linear_index(&self, op: &Op, prim: &Prim) -> Option<(Polynomial, Polynomial)> {
        let (Prim::Binary(binary) | Prim::Wrapping(binary)) = prim else { return None };
        let planner = &*self.planner;
        let function = planner.facts.function;
        let is_index = |&arg: &Value| {
            function.types.is_usize(function.ty(arg))
                && matches!(planner.form(arg), None | Some(LaneForm::Ramp))
        };
        if !op.args.iter().all(is_index) {
            return None;
        }
        let polynomial = planner.polynomial(op.args[0]).apply(*binary, &planner.polynomial(op.args[1]))?;
        let step = polynomial.step(planner.counter)?;
        Some((polynomial, step))
    }
}
