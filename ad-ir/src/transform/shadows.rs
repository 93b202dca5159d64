//! What both modes do with shadows. Every active value and variable gets a shadow variable, and
//! `promote` then turns those of floats into SSA.

use crate::analysis::{Activity, Corner, Handovers, Product, Term, Terms};
use crate::ir::{
    Binary, Builder, Call, Const, Constructor, Function, Op, OpKind, Order, Origin, Pass, Phase, Place, Prim,
    Query, Read, Region, Reshape, Step, Storage, Table, Ty, Value, Var,
};
use std::rc::Rc;

pub struct Shadows<'a> {
    pub b: Builder,
    pub activity: &'a Activity,
    pub terms: &'a Terms,
    pub vars: Table<Origin, Var>,
    pub handovers: Handovers,
    order: Order,
}

impl<'a> Shadows<'a> {
    /// Takes the body out of `function`.
    pub fn new(
        mut function: Function,
        activity: &'a Activity,
        terms: &'a Terms,
        order: Order,
    ) -> (Self, Region) {
        let handovers = Handovers::of(&function);
        let body = std::mem::take(&mut function.body);
        (Self { b: Builder::new(function), activity, terms, vars: Table::default(), handovers, order }, body)
    }

    /// A new variable for derivatives of `origin`.
    pub fn create(&mut self, origin: Origin, storage: Storage) -> Var {
        self.b.function.new_shadow(origin, self.order, storage, self.b.span)
    }

    pub fn var(&mut self, origin: Origin) -> Var {
        if !self.vars.contains(origin) {
            let storage = match origin {
                Origin::Var(var) if !self.b.function.is_local(var) => {
                    self.b.function.vars[var].storage.clone()
                }
                _ => Storage::Local,
            };
            let var = self.create(origin, storage);
            self.vars.insert(origin, var);
        }
        self.vars[origin]
    }

    /// The shadow of `value`, if it is active.
    pub fn of_value(&mut self, value: Value) -> Option<Place> {
        let var = self.activity.value(value).then(|| self.var(Origin::Value(value)))?;
        Some(self.b.function.place(var))
    }

    fn of_var(&mut self, var: Var) -> Option<Var> {
        self.activity.var(var).then(|| self.var(Origin::Var(var)))
    }

    pub fn of_place(&mut self, place: &Place) -> Option<Place> {
        let root = self.activity.place(&self.b.function, place).then(|| self.var(Origin::Var(place.root)))?;
        // An index that is no number may not be fit for the tape, so its location says it all.
        let step = |step: &Step| match *step {
            Step::Located(index, location, access) if !self.b.function.is_scalar(index) => {
                Step::Located(location, location, access)
            }
            _ => step.clone(),
        };
        Some(Place { root, path: place.path.iter().map(step).collect(), ty: place.ty })
    }

    /// Reads `shadow`, by a load or a take, for a consumer of the primal type `consumer`.
    pub fn fetch(&mut self, how: OpKind, shadow: &Place, consumer: Ty) -> Value {
        let types = &mut self.b.function.types;
        let ty = types.shadow(if types.is_float(shadow.ty) { shadow.ty } else { consumer });
        self.b.compute(how, &[], &[shadow], ty)
    }

    pub fn peek(&mut self, shadow: &Place) -> Value {
        self.fetch(OpKind::Load(Read::Move), shadow, shadow.ty)
    }

    pub fn take(&mut self, shadow: &Place) -> Value {
        self.fetch(OpKind::Take, shadow, shadow.ty)
    }

    pub fn add(&mut self, shadow: &Place, term: Value) {
        self.b.effect(OpKind::Accumulate, &[term], &[shadow]);
        if self.b.function.types.is_float(shadow.ty) {
            self.check(shadow);
        }
    }

    /// Stops at a derivative in `shadow` that is not finite, if the function asks for that.
    pub fn check(&mut self, shadow: &Place) {
        if self.b.function.options.checks_finite {
            let derivative = self.peek(shadow);
            self.b.effect(OpKind::Query(Query::Finite), &[derivative], &[]);
            self.b.last().traps = true;
        }
    }

    /// Pushes a call, and checks the shadows that it may have written to.
    pub fn push_call(&mut self, op: Op) {
        let written = op.written(&self.b.function).filter(|place| self.b.function.vars[place.root].shadow);
        let written: Vec<_> = written.cloned().collect();
        self.b.push(op);
        written.iter().for_each(|shadow| self.check(shadow));
    }

    pub fn zero(&mut self, primal: Ty) -> Value {
        let ty = self.b.function.types.shadow(primal);
        self.b.constant(Const::Zero, ty)
    }

    /// `derivative` through `term`. A term is its own transpose, so this serves both modes.
    pub fn through(&mut self, term: &Term, derivative: Value) -> Value {
        let ty = self.b.function.ty(derivative);
        let mut product = derivative;
        for factor in term.factors() {
            let prim = match term.product {
                Product::Scale => Prim::Scale,
                Product::Curve => Prim::Curve,
                Product::Chain => Prim::Chain,
            };
            product = self.b.prim(prim, &[product, factor], ty);
        }
        if term.negated {
            product = self.b.prim(Prim::Neg, &[product], ty);
        }
        product = self.when_present(term, product);
        match term.corner {
            Some(corner) => self.round(corner, derivative, product),
            None => product,
        }
    }

    /// `derivative` if `term` is there, and zero if not.
    pub fn when_present(&mut self, term: &Term, derivative: Value) -> Value {
        let Some((condition, holds)) = term.when else { return derivative };
        let zero = self.zero(self.b.function.ty(derivative));
        if holds {
            self.b.select(condition, derivative, zero)
        } else {
            self.b.select(condition, zero, derivative)
        }
    }

    /// `product`, which is `derivative` times a slope, with what it needs at `corner` to be differentiated
    /// again.
    fn round(&mut self, corner: Corner, derivative: Value, product: Value) -> Value {
        let ty = self.b.function.ty(derivative);
        match corner {
            Corner::Kink { is_there, slope_beside } => {
                let beside = self.b.prim(Prim::Chain, &[derivative, slope_beside], ty);
                let carrier = self.b.select(is_there, beside, product);
                self.b.prim(Prim::Alike, &[product, carrier], ty)
            }
            // The adjoint over twice the length is 0/0, which is the quotient of their tangents.
            Corner::Origin { is_there, twice_speed } => {
                let zero = self.zero(ty);
                let has_vanished = self.b.test(Binary::Eq, derivative, zero);
                let has_limit = self.b.test(Binary::And, is_there, has_vanished);
                let tangent = self.b.prim(Prim::Tangent, &[derivative], ty);
                let limit = self.b.prim(Prim::Binary(Binary::Div), &[tangent, twice_speed], ty);
                self.b.select(has_limit, limit, product)
            }
        }
    }

    pub fn swap(&mut self, op: &Op) {
        let first = self.of_place(&op.places[0]);
        let second = self.of_place(&op.places[1]);
        let function = &self.b.function;
        let is_buffer = |place: &Place| {
            place.path.is_empty() && function.is_local(place.root) && function.types.is_vec_of_f64(place.ty)
        };
        if let (Some(first), Some(second)) = (&first, &second)
            && is_buffer(first)
            && is_buffer(second)
        {
            return self.b.effect(OpKind::Swap, &[], &[first, second]);
        }
        let taken = [&first, &second].map(|shadow| shadow.as_ref().map(|shadow| self.take(shadow)));
        for (shadow, term) in [second, first].into_iter().zip(taken) {
            if let Some((shadow, term)) = shadow.zip(term) {
                self.add(&shadow, term);
            }
        }
    }

    /// The part of the shadow `whole` that the constructor's argument `at` goes to, if it has one of its own.
    pub fn part(&mut self, op: &Op, at: usize, whole: &Place) -> Option<Place> {
        let step = match &op.kind {
            OpKind::Construct(Constructor::Tuple) => Step::Field(syn::Member::Unnamed(at.into())),
            OpKind::Construct(Constructor::Array | Constructor::Vec) => {
                Step::Index(self.b.usize(at), whole.ty)
            }
            OpKind::Construct(Constructor::Record(path, members, _)) => {
                Step::Variant(path.clone(), members[at].clone())
            }
            _ => return None,
        };
        Some(whole.then(step, self.b.function.ty(op.args[at])))
    }

    /// Adds `from`, the shadow of a conversion's operand `at` or result, to `to`, the shadow of the other.
    pub fn convert(&mut self, op: &Op, at: usize, from: &Place, to: &Place, is_forward: bool) {
        let reshape = match &op.kind {
            OpKind::Construct(Constructor::Boxed(_) | Constructor::Converted | Constructor::Closure(_)) => {
                let term = self.fetch(OpKind::Take, from, to.ty);
                return self.add(to, term);
            }
            OpKind::Prim(Prim::Coerce) | OpKind::Construct(Constructor::Spread | Constructor::Gathered) => {
                let term = self.fetch(OpKind::Load(Read::Move), from, to.ty);
                return self.add(to, term);
            }
            OpKind::Prim(_) => Reshape::Convert,
            OpKind::Construct(Constructor::RepeatArray(_) | Constructor::RepeatVec) if is_forward => {
                Reshape::RepeatItem
            }
            OpKind::Construct(Constructor::RepeatArray(_) | Constructor::RepeatVec) => Reshape::SumItems,
            OpKind::Construct(Constructor::Failure) => Reshape::Error,
            OpKind::Construct(Constructor::Mapped) if at > 0 => Reshape::Error,
            _ => Reshape::Regroup,
        };
        let mut args = vec![self.peek(from)];
        args.extend((!matches!(reshape, Reshape::Convert | Reshape::Error)).then(|| op.args[1]));
        self.b.effect(OpKind::Reshape(reshape), &args, &[to]);
    }

    /// `op` in another phase. Each active argument's shadow is among its places, unless it is an
    /// adjoint that a record has no use for.
    pub fn call(&mut self, op: &Op, call: &Call, phase: Phase) -> Op {
        let mut call = Call { phase, ..call.clone() };
        let mut places = op.places.clone();
        let [own, adjoint, second] =
            [self.order, Order::Adjoint, Order::AdjointTangent].map(|order| order as usize);
        for argument in &mut call.arguments {
            let shadow = match &mut argument.pass {
                Pass::Value(at) => {
                    let value = op.args[*at];
                    argument.is_spent = self.handovers.is_spent(value);
                    let original = self.handovers.original(value).filter(|_| self.activity.value(value));
                    original.cloned().and_then(|place| self.of_place(&place)).or_else(|| self.of_value(value))
                }
                Pass::Borrow(at, _) | Pass::Native(at) => self.of_place(&op.places[*at]),
                Pass::Closure(_, parameters) => {
                    for (var, shadows) in parameters {
                        shadows[second] = shadows[adjoint].and_then(|adjoint| self.of_var(adjoint));
                        shadows[own] = self.of_var(*var);
                    }
                    None
                }
                Pass::Function(_) | Pass::Gone => None,
            };
            argument.active |= shadow.is_some();
            let shadow = shadow.filter(|_| phase != Phase::Record || self.order == Order::Tangent);
            let of_adjoint = argument.loans[adjoint].and_then(|at| self.of_place(&op.places[at]));
            for (order, shadow) in [(own, shadow), (second, of_adjoint)] {
                argument.loans[order] = shadow.is_some().then_some(places.len());
                places.extend(shadow);
            }
        }
        Op {
            args: op.args.clone(),
            places,
            results: op.results.clone(),
            ..Op::new(OpKind::Call(Rc::new(call)), op.span)
        }
    }
}
