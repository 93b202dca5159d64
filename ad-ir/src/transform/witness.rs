//! The witnesses of reverse mode. See Note [Vanished derivatives].
//!
//! A witness is a variable beside a shadow, and `promote` makes SSA of both.

use super::adjoint::Adjoint;
use crate::analysis::{Product, Term, moves};
use crate::ir::{
    Const, Extreme, Op, OpKind, Origin, Place, Prim, Read, Region, Reshape, Storage, Ty, Value, Var,
};

/// The positions of a loop's carried values that have witnesses, each with the variable that carries that.
pub(super) type Carries = Vec<(usize, Place)>;

impl Adjoint<'_> {
    /// Gives `origin` a new witness of zero, if it needs one.
    pub(super) fn open_witness(&mut self, origin: Origin) {
        if let Some(like) = self.vanishing.witness_like(origin) {
            let witness = self.declare_witness(like, None);
            self.witnesses.insert(origin, witness.root);
        }
    }

    fn declare_witness(&mut self, like: Value, init: Option<Value>) -> Place {
        let var = self.s.create(Origin::Value(like), Storage::Local);
        self.s.b.function.vars[var].name = "witness".into();
        self.s.b.declare(var, init)
    }

    fn witness(&mut self, origin: Origin) -> Option<Value> {
        let place = self.s.b.function.place(*self.witnesses.get(&origin)?);
        Some(self.s.peek(&place))
    }

    fn has_witness(&self, value: Value) -> bool {
        self.witnesses.contains_key(&Origin::Value(value))
    }

    fn add_to_witness(&mut self, origin: Origin, size: Value) {
        let Some(&var) = self.witnesses.get(&origin) else { return };
        let function = &mut self.s.b.function;
        let place = function.place(var);
        let ty = function.content(var);
        let kind = if function.types.class(ty) == function.types.class(function.ty(size)) {
            OpKind::Accumulate
        } else {
            OpKind::Reshape(Reshape::Convert)
        };
        self.s.b.effect(kind, &[size], &[&place]);
    }

    fn unary(&mut self, prim: Prim, derivative: Value) -> Value {
        self.s.b.prim(prim, &[derivative], self.s.b.function.ty(derivative))
    }

    /// Adds the witness of `result` to that of `source`, which it is a copy of.
    pub(super) fn pass_witness(&mut self, result: Value, source: Value) {
        if let Some(witness) = self.witness(Origin::Value(result)) {
            self.add_to_witness(Origin::Value(source), witness);
        }
    }

    /// The `adjoint` of `result` through one of its terms. The witness goes with it.
    pub(super) fn back_through(&mut self, result: Value, term: &Term, mut adjoint: Value) -> Value {
        let ty = self.s.b.function.ty(adjoint);
        let witness = self.witness(Origin::Value(result));
        if self.has_witness(term.operand)
            && let Some(passed) = self.witness_through(result, term, adjoint, witness)
        {
            let passed = self.s.when_present(term, passed);
            self.add_to_witness(Origin::Value(term.operand), passed);
        }
        if let (Some(steepness), Some(witness), Some(slope)) = (term.steepness, witness, term.factor) {
            adjoint = self.s.b.prim(Prim::Doubt(steepness), &[adjoint, witness, slope], ty);
        }
        if let (Some(extreme), Some(slope)) = (self.vanishing.hidden.report(result, term), term.factor) {
            adjoint = self.s.b.prim(Prim::Report(extreme), &[adjoint, slope], ty);
        }
        let hidden = &self.vanishing.hidden;
        if term.steepness.is_some() && hidden.high_roots.contains(&result) {
            adjoint = self.s.b.prim(Prim::Report(Extreme::HighRoot), &[adjoint, result], ty);
        }
        let is_curved = term.factors().any(|factor| self.s.b.function.values[factor].tainted);
        let is_step = self.s.b.function.array_calls.steps.contains(&result)
            && !(is_curved && hidden.before_high_roots.contains(&Origin::Value(result)));
        let may_settle =
            term.product == Product::Scale && self.vanishing.may_be_in_doubt(result) && is_curved;
        let product = match may_settle {
            _ if is_step => Product::Chain,
            true => Product::Curve,
            false => term.product,
        };
        let share = self.s.through(&Term { product, ..*term }, adjoint);
        if !self.vanishing.hidden.zeros.watched.contains(&(result, term.operand)) {
            return share;
        }
        self.s.b.prim(Prim::Report(Extreme::Finite), &[share, term.operand], self.s.b.function.ty(share))
    }

    fn witness_through(
        &mut self,
        result: Value,
        term: &Term,
        adjoint: Value,
        witness: Option<Value>,
    ) -> Option<Value> {
        let ty = self.s.b.function.ty(adjoint);
        if self.vanishing.bends(result, term) {
            let size = self.unary(Prim::Size, adjoint);
            return Some(witness.map_or(size, |witness| self.s.b.prim(Prim::Sum, &[witness, size], ty)));
        }
        // Any other slope that is zero is a true zero.
        let Some(factor) = term.factor else { return witness };
        let scaled = self.s.b.prim(Prim::Scale, &[witness?, factor], ty);
        Some(self.unary(Prim::Size, scaled))
    }

    fn add_common_witness(&mut self, value: Value) {
        if self.has_witness(value)
            && let Some(extreme) = self.vanishing.hidden.exposure(value)
            && let Some(shadow) = self.s.of_value(value)
        {
            let adjoint = self.s.peek(&shadow);
            let common = self.unary(Prim::Common(extreme), adjoint);
            self.add_to_witness(Origin::Value(value), common);
        }
    }

    /// See Note [Roots in memory].
    fn witness_spread(&mut self, value: Value) {
        if self.has_witness(value)
            && self.vanishing.hidden.zeros.spread.contains(&value)
            && let Some(shadow) = self.s.of_value(value)
        {
            let adjoint = self.s.peek(&shadow);
            let size = self.unary(Prim::Size, adjoint);
            self.add_to_witness(Origin::Value(value), size);
        }
    }

    /// Reports to the common witness in every direction, if `is_due`.
    pub(super) fn report_if(&mut self, is_due: bool) {
        if is_due {
            let args = ["1.0", "0.0"].map(|digits| self.s.b.constant(Const::Number(digits.into()), Ty::F64));
            self.s.b.prim(Prim::Report(Extreme::Finite), &args, Ty::F64);
            self.s.b.last().traps = true;
        }
    }

    /// Passes witnesses back through what `op` moves or converts, before the adjoints go.
    pub(super) fn witness_moves(&mut self, op: &Op) {
        if self.witnesses.is_empty() {
            return;
        }
        for &result in &op.results {
            self.add_common_witness(result);
            self.witness_spread(result);
        }
        match (&op.kind, &op.args[..]) {
            (OpKind::Prim(_), &[arg]) if !self.s.terms.contains_key(&op.results[0]) => {
                self.pass_witness(op.results[0], arg);
            }
            (OpKind::Declare | OpKind::Store, &[value]) if op.places[0].path.is_empty() => {
                if let Some(shadow) = self.s.of_place(&op.places[0]) {
                    self.read_mark_in(value, &shadow);
                }
            }
            _ => {}
        }
        for (source, target) in moves(op) {
            let Some(mut witness) = self.witness(target) else { continue };
            // A buffer's witness speaks for all its floats, so it counts only those that did vanish.
            if let Origin::Value(float) = target
                && self.s.b.function.is_scalar(float)
                && let Some(shadow) = self.s.of_value(float)
            {
                let adjoint = self.s.peek(&shadow);
                witness = self.s.b.prim(Prim::Vanished, &[adjoint, witness], self.s.b.function.ty(witness));
            }
            self.add_to_witness(source, witness);
        }
    }

    /// The `adjoint` of `value` as other code is given it, marked if and only if it has vanished.
    pub(super) fn marked(&mut self, value: Value, adjoint: Value) -> Value {
        let witness = match (self.witness(Origin::Value(value)), self.vanishing.hidden.exposure(value)) {
            (Some(witness), _) => witness,
            // Its type is not known, and may be a float.
            (None, Some(extreme)) => self.unary(Prim::Common(extreme), adjoint),
            _ if self.s.b.function.is_scalar(value) || self.s.b.function.options.has_strong_zero => {
                self.s.zero(Ty::F64)
            }
            _ => return adjoint,
        };
        self.s.b.prim(Prim::Mark, &[adjoint, witness], self.s.b.function.ty(adjoint))
    }

    /// Marks the shadow that `op` has just given the adjoint of its result to, if that has vanished.
    pub(super) fn leave_mark(&mut self, op: &Op) {
        let Some(&result) = op.results.first().filter(|&&result| self.vanishing.marks_its_source(result))
        else {
            return;
        };
        let source = match op.places.first() {
            Some(place) => self.s.of_place(place),
            None => self.s.of_value(op.args[0]),
        };
        if let Some(source) = source
            && let Some(witness) = self.witness(Origin::Value(result))
        {
            self.s.b.effect(OpKind::Reshape(Reshape::Mark), &[witness], &[&source]);
        }
    }

    /// Notes whether other code has marked `adjoint`, which it gives to `value`.
    pub(super) fn read_mark(&mut self, value: Value, adjoint: Value) {
        if self.has_witness(value) && self.vanishing.may_be_marked(value) {
            let witness = self.unary(Prim::Marked, adjoint);
            self.add_to_witness(Origin::Value(value), witness);
        }
    }

    pub(super) fn read_mark_in(&mut self, value: Value, shadow: &Place) {
        if self.has_witness(value) && self.vanishing.may_be_marked(value) {
            let adjoint = self.s.fetch(OpKind::Load(Read::Move), shadow, self.s.b.function.ty(value));
            self.read_mark(value, adjoint);
        }
    }

    pub(super) fn carry_witnesses(&mut self, op: &Op) -> Carries {
        let mut carries = Carries::new();
        for (at, &carried) in op.regions[0].params[1..].iter().enumerate() {
            if let Some(like) = self.vanishing.witness_like(Origin::Value(carried)) {
                let last = self.witness(Origin::Value(op.results[at + 1]));
                carries.push((at, self.declare_witness(like, last)));
            }
        }
        carries
    }

    pub(super) fn enter_trip(&mut self, body: &Region, carries: &Carries) {
        for (at, carry) in carries {
            let witness = self.s.peek(carry);
            self.add_to_witness(Origin::Value(body.yields[at + 1]), witness);
        }
    }

    pub(super) fn leave_trip(&mut self, body: &Region, carries: &Carries) {
        for (at, carry) in carries {
            self.add_common_witness(body.params[at + 1]);
            if let Some(witness) = self.witness(Origin::Value(body.params[at + 1])) {
                self.s.b.store(carry, witness);
            }
        }
    }

    pub(super) fn leave_loop(&mut self, op: &Op, carries: &Carries) {
        for (at, carry) in carries {
            let witness = self.s.peek(carry);
            self.add_to_witness(Origin::Value(op.inits()[*at]), witness);
        }
    }

    /// Adds each scratch witness of a fused loop to the real one, unless the loop's `sum` is not used.
    pub(super) fn merge_witnesses(&mut self, sum: Value, adjoint: Value, witnesses: &[(Var, Var)]) {
        for &(scratch, real) in witnesses {
            let ty = self.s.b.function.ty(adjoint);
            let size = self.unary(Prim::Size, adjoint);
            let own = self.witness(Origin::Value(sum));
            let scale = own.map_or(size, |own| self.s.b.prim(Prim::Sum, &[size, own], ty));
            let [real, scratch] = [real, scratch].map(|var| self.s.b.function.place(var));
            self.s.b.effect(OpKind::AccumulateScaled, &[scale], &[&real, &scratch]);
        }
    }
}
