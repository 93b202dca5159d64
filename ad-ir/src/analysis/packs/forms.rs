//! Which values differ between lanes, and how. Anything that a pack cannot do is refused here.

use super::*;

const VECTOR_METHODS: [FloatFn; 4] = [FloatFn::Abs, FloatFn::Max, FloatFn::Min, FloatFn::Sqrt];
pub(super) const APPROXIMATED: [FloatFn; 6] =
    [FloatFn::Exp, FloatFn::Ln, FloatFn::Ln1p, FloatFn::Tanh, FloatFn::Sin, FloatFn::Cos];

struct Pass<'a> {
    plan: &'a mut Plan,
    facts: &'a Facts<'a>,
    body: &'a Region,
    counter: Value,
    /// What has been pushed and not popped, by its tag, with its stretch.
    pushed: HashMap<Value, (Value, usize)>,
    /// The stretch of each block that has been pushed and not popped.
    open_blocks: Vec<usize>,
    /// Counts the arms that only some lanes take, in the order that a pack runs them.
    stretch: usize,
    /// An inner loop's carried value has turned out to vary, so what was made from it has too.
    is_stale: bool,
}

impl Plan {
    pub(super) fn find_forms(&mut self, facts: &Facts, body: &Region) -> Option<()> {
        let counter = body.params[0];
        self.forms.insert(counter, Form::Ramp);
        let mut pass = Pass {
            plan: self,
            facts,
            body,
            counter,
            pushed: HashMap::new(),
            open_blocks: Vec::new(),
            stretch: 0,
            is_stale: true,
        };
        while std::mem::take(&mut pass.is_stale) {
            pass.region(body)?;
            // Lanes lay their residuals out in a way that only they can read.
            (pass.pushed.is_empty() && pass.open_blocks.is_empty()).then_some(())?;
        }
        Some(())
    }
}

impl Pass<'_> {
    fn region(&mut self, region: &Region) -> Option<()> {
        region.ops.iter().try_for_each(|op| self.op(op))
    }

    /// Records that `value` differs between lanes, in no known way.
    fn vary(&mut self, value: Value) -> Option<()> {
        let function = self.facts.function;
        let form = match function.types.kind(function.ty(value)) {
            _ if self.plan.form(value) == Some(Form::Summing) => return Some(()),
            _ if is_f64(function, value) => Form::Floats,
            Kind::Bool => Form::Flags,
            Kind::Int(Some(_)) => Form::Each,
            Kind::Float(Some(FloatType::F32)) => Form::Each,
            _ => return None,
        };
        self.plan.forms.insert(value, form);
        self.plan.polynomials.remove(&value);
        Some(())
    }

    fn op(&mut self, op: &Op) -> Option<()> {
        let (function, varies) = (self.facts.function, self.plan.varies(op));
        let gives_numbers = op.results.iter().all(|&result| function.is_scalar(result));
        let is_private = op.places.first().is_some_and(|place| {
            self.plan.private.contains_key(&place.root)
                || matches!(function.vars[place.root].storage, Storage::Tape)
        });
        if let OpKind::Tape(TapeOp::Reread(_)) = op.kind {
            self.plan.reread.insert(op.places[0].root);
        }
        match kind_of(op) {
            _ if self.plan.additions(op).is_some() => {}
            OpKind::Const(_) => {}
            OpKind::Query(_) if self.plan.table_way(self.facts, self.body, op).is_some() => {}
            OpKind::Declare | OpKind::Retire(_) if is_private => {}
            OpKind::Construct(_)
                if self.plan.declared.values().any(|&(_, len)| op.args.get(1) == Some(&len)) =>
            {
                self.plan.form(op.args[1]).is_none().then_some(())?
            }
            OpKind::Prim(prim) if gives_numbers => self.prim(op, prim)?,
            OpKind::Load(Read::Move | Read::Coerce) | OpKind::Take if gives_numbers && is_private => {
                self.vary(op.results[0])?
            }
            OpKind::Load(Read::Move | Read::Coerce)
            | OpKind::Query(Query::Len | Query::InBounds | Query::HasPayload | Query::Matches(_))
            | OpKind::Store
            | OpKind::Take
            | OpKind::Clear
            | OpKind::Accumulate
                if gives_numbers && op.args.iter().all(|&arg| function.is_scalar(arg)) =>
            {
                op.results.iter().filter(|_| varies).try_for_each(|&result| self.vary(result))?
            }
            OpKind::Opaque(opaque) if op.places.is_empty() && opaque.only_checks() => {
                op.args.iter().all(|&arg| function.is_scalar(arg)).then_some(())?;
                op.results.iter().all(|&result| !function.is_scalar(result)).then_some(())?
            }
            OpKind::Tape(tape) => self.tape(op, tape)?,
            OpKind::If if gives_numbers => {
                if self.pops_from_outside(op) {
                    self.plan.mirrors.insert(op.id());
                }
                for arm in self.plan.arm_order(op) {
                    self.stretch += usize::from(varies);
                    self.region(&op.regions[arm])?;
                }
                for (at, &result) in op.results.iter().enumerate() {
                    if varies || op.regions.iter().any(|arm| self.plan.form(arm.yields[at]).is_some()) {
                        self.vary(result)?;
                    }
                }
            }
            OpKind::Loop(_)
                if gives_numbers
                    && op.runs_to_its_limit()
                    && !function.forks.contains_key(&op.regions[0].id) =>
            {
                self.repeat(op)?
            }
            _ => return None,
        }
        Some(())
    }

    fn pops_from_outside(&self, op: &Op) -> bool {
        let (mut blocks, mut pops) = (0_isize, false);
        for arm in &op.regions {
            arm.walk(&mut |op| match op.kind {
                OpKind::Tape(TapeOp::Pop(Some(tag))) => pops |= self.pushed.contains_key(&tag),
                OpKind::Tape(TapeOp::PushBlock) => blocks += 1,
                OpKind::Tape(TapeOp::PopBlock) => blocks -= 1,
                _ => {}
            });
        }
        pops || blocks < 0
    }

    /// A pack runs both arms of a branch, so what one of them pushed can lie above what the other did.
    fn is_on_top(&self, stretch: usize) -> bool {
        self.pushed.values().map(|(_, other)| other).chain(&self.open_blocks).all(|&other| other <= stretch)
    }

    fn repeat(&mut self, op: &Op) -> Option<()> {
        let body = &op.regions[0];
        self.plan.form(op.args[0]).is_none().then_some(())?;
        let follow = |this: &mut Self, sources: &[Value], is_late: bool| {
            for (at, &source) in sources.iter().enumerate() {
                if this.plan.form(source).is_some() {
                    this.is_stale |= is_late && this.plan.form(body.params[at + 1]).is_none();
                    this.vary(body.params[at + 1])?;
                    this.vary(op.results[at + 1])?;
                }
            }
            Some(())
        };
        follow(self, op.inits(), false)?;
        self.region(body)?;
        follow(self, &body.yields[1..], true)
    }

    fn tape(&mut self, op: &Op, tape: &TapeOp) -> Option<()> {
        match *tape {
            TapeOp::Push(Some(tag)) if self.facts.function.is_scalar(op.args[0]) => {
                self.pushed.insert(tag, (op.args[0], self.stretch));
            }
            TapeOp::Pop(Some(tag)) => {
                let ((pushed, stretch), result) = (self.pushed.remove(&tag)?, op.results[0]);
                self.is_on_top(stretch).then_some(())?;
                match self.plan.form(pushed) {
                    Some(Form::Ramp) => {
                        let steps =
                            self.plan.polynomial(self.facts, pushed).part(|of| of.contains(&self.counter));
                        self.plan
                            .polynomials
                            .insert(result, steps.apply(Binary::Add, &Polynomial::of(result))?);
                        self.plan.forms.insert(result, Form::Ramp);
                    }
                    Some(_) => self.vary(result)?,
                    None => {}
                }
            }
            TapeOp::PushBlock => self.open_blocks.push(self.stretch),
            TapeOp::PopBlock => _ = self.open_blocks.pop().filter(|&stretch| self.is_on_top(stretch))?,
            TapeOp::Spill(var) => _ = self.plan.reread.insert(var),
            _ => return None,
        }
        Some(())
    }

    fn prim(&mut self, op: &Op, prim: &Prim) -> Option<()> {
        let (function, result, varies) = (self.facts.function, op.results[0], self.plan.varies(op));
        if let Some((polynomial, step)) = self.index(op, prim) {
            match step.as_constant() {
                Some(0) => self.plan.forms.remove(&result),
                _ => self.plan.forms.insert(result, Form::Ramp),
            };
            self.plan.polynomials.insert(result, polynomial);
            self.plan.arithmetic.extend(varies.then_some((op.id(), Arithmetic::Ramps)));
            return Some(());
        }
        if !varies {
            return Some(());
        }
        let are_floats = op.args.iter().all(|&arg| is_f64(function, arg));
        let are_flags = op.args.iter().all(|&arg| *function.types.kind(function.ty(arg)) == Kind::Bool);
        let may_be_near = function.options.is_fast_math || !self.facts.exact.contains(&result);
        let may_panic = op.traps
            || matches!(prim, Prim::Forward | Prim::Steps)
            || *prim == Prim::Neg && function.types.is_int(function.ty(result));
        let arithmetic = match prim {
            Prim::Select => Arithmetic::Vector,
            Prim::Binary(op) if are_floats && *op != Binary::Rem => Arithmetic::Vector,
            Prim::Neg | Prim::Sum | Prim::Scale | Prim::Chain | Prim::Curve if are_floats => {
                Arithmetic::Vector
            }
            Prim::Size | Prim::Report(_) | Prim::Common(_) | Prim::Vanished | Prim::Doubt(_)
                if are_floats =>
            {
                Arithmetic::Vector
            }
            Prim::Not | Prim::Binary(Binary::And | Binary::Or | Binary::Xor) if are_flags => {
                Arithmetic::Vector
            }
            Prim::Float(method) if are_floats && VECTOR_METHODS.contains(method) => Arithmetic::Vector,
            Prim::Float(method) if are_floats && may_be_near && APPROXIMATED.contains(method) => {
                Arithmetic::Approximate
            }
            _ if !may_panic && op.cost() < Cost::Series => Arithmetic::AllLanes,
            _ => Arithmetic::LiveLanes,
        };
        self.plan.arithmetic.insert(op.id(), arithmetic);
        self.vary(result)
    }

    /// The result as a polynomial that is linear in the counter, and its step.
    fn index(&self, op: &Op, prim: &Prim) -> Option<(Polynomial, Polynomial)> {
        let (Prim::Binary(binary) | Prim::Wrapping(binary)) = prim else { return None };
        let function = self.facts.function;
        let is_index = |&arg: &Value| {
            function.types.is_usize(function.ty(arg))
                && matches!(self.plan.form(arg), None | Some(Form::Ramp))
        };
        op.args.iter().all(is_index).then_some(())?;
        let [a, b] = [0, 1].map(|at| self.plan.polynomial(self.facts, op.args[at]));
        let polynomial = a.apply(*binary, &b)?;
        let step = polynomial.step(self.counter)?;
        Some((polynomial, step))
    }
}
