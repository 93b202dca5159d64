//! Calls that stay calls, and go through the callee's rule if they get a derivative.

use super::callable::outputs_of_closure;
use super::constant::Licence;
use crate::names::CONTESTED;

use super::floatless::Floatless;
use super::method::MethodName;
use super::val::{Env, UNIT, Val};
use super::{Flow, Lowerer, constant, method};
use crate::ir::{
    Argument, Call, Callee, Kind, Mutability, Op, OpKind, Operator, Origin, Pass, Phase, Place, Step, Ty,
};

use crate::syntax::{Passing, Role, Signature};
use pullback_rules::dense::{self, Use};

use std::rc::Rc;
use syn::{Expr, parse_quote};

/// Whether `val` is a reference that overlaps `place`, or a closure that captures one.
fn may_borrow(val: &Val, place: &Place) -> bool {
    match val {
        Val::Place(other) => !other.is_apart_from(place),
        Val::Ref(target, _) => may_borrow(target, place),
        Val::Closure(closure) => {
            let (captured, _) =
                constant::free_variables(&Expr::Closure(closure.syntax.clone()), &closure.env);
            captured.iter().any(|(_, val, _)| may_borrow(val, place))
        }
        _ => false,
    }
}

impl Lowerer<'_> {
    pub(super) fn operator_call(&mut self, operator: Operator, operands: Vec<Val>) -> Flow<Val> {
        if let Some(val) = self.small_operator(operator, &operands)? {
            return Ok(val);
        }
        let element = operands.iter().find_map(|mut val| {
            while let Val::Ref(target, _) = val {
                val = target;
            }
            self.array_element(self.type_of(val)?)
        });
        let ty = match element {
            Some(_) => self.infer().array(element),
            None if let Some(declared) = self.declared_operator_result(operator, &operands) => declared,
            None => self.types().add(Kind::Owned),
        };
        if let Some(left) = self.type_of(&operands[0]).filter(|_| !self.b.function.mixes_operands) {
            self.inference.note_alike(&self.b.function.types, ty, left);
        }
        // An operand with a lower-case name is a constant, and no function.
        let operand =
            |val| if let Val::Function(_) = val { self.materialize(val).map(Val::Ssa) } else { Ok(val) };
        let operands = operands.into_iter().map(operand).collect::<Flow<_>>()?;
        let result = self.call_with_rule(Callee::Operator(operator), operands, ty)?;
        Ok(if let Operator::Assign(_) = operator { UNIT } else { result })
    }

    pub(super) fn method_with_rule(
        &mut self,
        method: MethodName,
        target: Val,
        through: Option<Mutability>,
        args: Vec<Val>,
    ) -> Flow<Val> {
        let MethodName { ident: method, turbofish, .. } = method;
        let kind = if method::is_arithmetic(&method.to_string()) { Kind::Owned } else { Kind::Unknown };
        let name = &*method.to_string();
        let derived = self.type_of(&target).and_then(|ty| self.infer().derived_array(ty, name));
        let turbofish = turbofish.cloned();
        let derived = derived.or_else(|| self.declared_method_result(&target, name));
        let ty = derived.unwrap_or_else(|| self.types().add(kind));
        if !self.is_tainted(&target)
            && !args.iter().any(|arg| self.is_tainted(arg))
            && !self.may_make_closures(name, &args)
        {
            let names: Vec<_> = (0..args.len()).map(|at| format!("argument{at}")).collect();
            let operands = names.iter().map(|name| quote::format_ident!("{name}"));
            let mut env = Env::library();
            names.iter().zip(args).for_each(|(name, arg)| env.bind(name, arg));
            env.bind("receiver", through.map_or(target.clone(), |mutability| target.borrowed(mutability)));
            let call = parse_quote!(receiver.#method #turbofish(#(#operands),*));
            return self.within(env, |this| this.opaque(&call, None, Licence::Anything)).map(Val::Ssa);
        }
        self.on_each(target, &mut |this, target| {
            let place = this.in_memory(target)?;
            // It may be a `&mut` from constant code, which then fails to have a shadow.
            if this.variables.is_temporary(place.root)
                && args.iter().any(|arg| this.is_tainted(arg))
                && (CONTESTED.contains(&name) || dense::has(name, Use::Writes))
            {
                this.b.function.receivers.insert(Origin::Var(place.root));
            }
            // Nothing says whether it takes `&mut self`, so it is given that wherever Rust would allow it.
            let is_shared_too = args.iter().any(|arg| may_borrow(arg, &place));
            let is_own = this.source.has_own_method(&this.kind(place.ty), name);
            let shares = (dense::has(name, Use::Shares) || name == "shape") && !is_own;
            if shares {
                this.views.note_shared(place.root);
            }
            let is_array = this.array_element(place.ty).is_some() || this.views.may_be_shared(place.root);
            let only_reads = shares || is_array && dense::is_method(name) && !dense::has(name, Use::Writes);
            let is_mutable = through != Some(Mutability::Shared)
                && !only_reads
                && this.b.function.vars[place.root].mutable
                && !is_shared_too
                && !this.is_in_shared_entry(&place)
                && !this.must_share(&place, name, args.len())
                && this.enclosing.receivers.iter().all(|pending| pending.is_apart_from(&place))
                && !this.is_scalar(place.ty);
            let receiver =
                Val::Place(place).borrowed(if is_mutable { Mutability::Unique } else { Mutability::Shared });
            this.call_with_rule(
                Callee::Method(method.clone(), turbofish.clone()),
                [&[receiver], &args[..]].concat(),
                ty,
            )
        })
    }

    pub(super) fn callback_signature(&self, position: usize) -> &Signature {
        match &self.source.signature.parameters[position].role {
            Role::Callback(signature) => signature,
            _ => self.source.signature,
        }
    }

    pub(super) fn call_back(&mut self, position: usize, mut args: Vec<Val>) -> Flow<Val> {
        let signature = self.callback_signature(position).clone();
        for (parameter, arg) in signature.parameters.iter().zip(&mut args) {
            // A closure cannot make room in a lazy shadow, so it is lent a window of the slice's length.
            if parameter.slice_element().is_some() {
                *arg = match arg.clone() {
                    Val::Place(place) if self.is_closure_parameter(&place) => continue,
                    borrow @ Val::Ref(..) => borrow,
                    other => {
                        let is_output = parameter.passing == Passing::Unique;
                        let mutability = if is_output { Mutability::Unique } else { Mutability::Shared };
                        self.temporary(other)?.borrowed(mutability)
                    }
                };
                *arg = self.ascribe(arg.clone(), &parameter.ty())?;
            }
        }
        let name = self.source.signature.parameters[position].name.clone();
        let ty = self.infer().written(&signature.result);
        self.call_with_rule(Callee::Callback(name), args, ty)
    }

    /// A mutable view among the arguments is passed as an array, and put back afterwards.
    pub(super) fn call_with_rule(&mut self, callee: Callee, mut args: Vec<Val>, ty: Ty) -> Flow<Val> {
        if let lodged @ [_, ..] = &self.lodged_among(&callee, &args)[..] {
            return self.call_with_lodged(callee, args, lodged, ty);
        }
        if let Some(result) = self.call_by_places(&callee, &args, ty)? {
            return Ok(result);
        }
        self.keep_callee_private(&callee)?;
        let floatless = self.floatless_result(&callee, &args);
        if floatless == Some(Floatless::Iterator) {
            return self.call_for_indices(&callee, args);
        }
        let mut copies = Vec::new();
        let mut viewed = vec![None; args.len()];
        for (arg, viewed) in args.iter_mut().zip(&mut viewed) {
            let (view, passing) = match &*arg {
                Val::View(view) if !matches!(callee, Callee::Operator(_)) => (view.clone(), Passing::Owned),
                Val::Ref(target, Mutability::Unique) if let Val::View(view) = &**target => {
                    (view.clone(), Passing::Unique)
                }
                _ => continue,
            };
            let copy = self.open(&view)?;
            (*arg, *viewed) = (copy.clone().borrowed(Mutability::Unique), Some(passing));
            copies.push((view, copy));
        }
        let result = self.push_call(callee, args, &viewed, ty)?;
        copies.into_iter().try_for_each(|(view, copy)| self.close(&view, copy))?;
        if floatless == Some(Floatless::Range) { self.constant_range(result) } else { Ok(result) }
    }

    pub(super) fn push_call(
        &mut self,
        callee: Callee,
        mut args: Vec<Val>,
        viewed: &[Option<Passing>],
        mut ty: Ty,
    ) -> Flow<Val> {
        // Either way the rule has another signature than the plain function, which cannot stand in for it.
        let makes_closures =
            self.pass_closures(&callee, &mut args, &mut ty)? || !self.lodged_among(&callee, &args).is_empty();
        self.note_boxed_result(&callee, &args, ty);
        let watchers = self.watchers_among(&callee, &args);
        let is_tainted = makes_closures
            || matches!(callee, Callee::Callback(_))
            || args.iter().any(|arg| self.is_tainted(arg));
        self.refuse_kept_floats(&callee, &args)?;
        let guide = if is_tainted { self.guide(&callee, &args) } else { None };
        let gives_bits = is_tainted && self.may_give_bits(&callee, &args, ty);
        let mut op = Op::new(OpKind::Seed, self.b.span);
        let mut arguments = Vec::new();
        let has_closures = is_tainted && args.iter().any(Val::is_callable);
        let declarations = if has_closures { self.declarations(&callee, &args) } else { Vec::new() };
        for (position, (arg, &viewed)) in args.into_iter().zip(viewed).enumerate() {
            let stand_in = self.stand_in(&arg);
            let is_receiver = position == 0 && matches!(callee, Callee::Method(..));
            let arg = if is_receiver || self.env.in_library { arg } else { self.with_both_references(arg)? };
            let pass = match arg.is_callable() && is_tainted {
                true => self.pass_callable(&mut op, arg, &outputs_of_closure(&declarations, position))?,
                false => self.pass(&mut op, arg)?,
            };
            let is_optional = match (&pass, &callee) {
                (_, Callee::Operator(_)) => false,
                (&Pass::Value(at), _) => matches!(self.kind(self.ty(op.args[at])), Kind::Option(_)),
                _ => false,
            };
            arguments.push(Argument {
                pass,
                is_optional,
                viewed,
                span: self.b.span,
                loans: [None; 3],
                active: false,
                again: false,
                is_spent: false,
                stand_in,
            });
        }
        // It may turn out to be a plain store, with no callee to ask for a shadow.
        let is_assignment = matches!(callee, Callee::Operator(Operator::Assign(_)));
        let writes = is_assignment
            || matches!(&callee, Callee::Method(name, _) if dense::has(&name.to_string(), Use::Writes));
        for (_, argument) in
            arguments.iter().enumerate().filter(|(at, _)| is_tainted && watchers >> at.min(&63) & 1 == 0)
        {
            if let Pass::Borrow(at, Mutability::Unique) = argument.pass
                && (is_assignment || self.can_taint(op.places[at].root))
            {
                let place = op.places[at].clone();
                // What is still constant may be a mutable view that constant code has made.
                let may_be_view = writes
                    && !self.b.function.vars[place.root].tainted
                    && self.b.function.is_local(place.root);
                if may_be_view
                    || place.path.iter().any(|step| {
                        is_assignment || matches!(step, Step::Deref | Step::Run(_) | Step::Range(..))
                    })
                {
                    self.b.function.receivers.insert(Origin::Var(place.root));
                }
                self.taint(&place)?;
            }
        }
        let result = self.b.function.new_value(ty);
        self.b.function.values[result].tainted = is_tainted;
        let call = Call {
            site: result.into_raw().into(),
            callee,
            arguments,
            phase: Phase::Plain,
            is_second: false,
            gives_bits,
            makes_closures,
            stated: None,
            guide,
        };
        self.b.push(Op { kind: OpKind::Call(Rc::new(call)), results: vec![result], ..op });
        if is_tainted {
            self.note_array_call();
        }
        Ok(Val::Ssa(result))
    }

    /// A reference to a constant reference stays one, since it may be the `&K` of a generic function.
    fn with_both_references(&mut self, arg: Val) -> Flow<Val> {
        match &arg {
            Val::Ref(inner, Mutability::Shared)
                if let Val::Ref(target, Mutability::Shared) = &**inner
                    && matches!(**target, Val::Place(_))
                    && self.may_be_own(target)
                    && !self.is_tainted(&arg) =>
            {
                Ok(Val::Place(self.variable("reference", (**inner).clone(), false, None)?)
                    .borrowed(Mutability::Shared))
            }
            _ => Ok(arg),
        }
    }

    fn pass(&mut self, op: &mut Op, arg: Val) -> Flow<Pass> {
        match arg {
            Val::Place(place) if self.is_closure_parameter(&place) => {
                op.places.push(place);
                return Ok(Pass::Native(op.places.len() - 1));
            }
            Val::Ref(ref target, mutability) => match (self.resolve((**target).clone())?, mutability) {
                (Val::Either(..), _) => {}
                (Val::Ref(..) | Val::Iter(_), Mutability::Unique) if !matches!(**target, Val::Ref(..)) => {
                    return self.refuse(
                        "the derivative cannot follow a reference or an iterator that a \
                         call moves along; pass an index in its place",
                    );
                }
                (Val::Ref(inner, inner_mutability), _) => {
                    let mutability =
                        if mutability == Mutability::Shared { mutability } else { inner_mutability };
                    return self.pass(op, Val::Ref(inner, mutability));
                }
                (target, _) => {
                    op.places.push(self.in_memory(target)?);
                    return Ok(Pass::Borrow(op.places.len() - 1, mutability));
                }
            },
            _ => {}
        }
        op.args.push(self.materialize(arg)?);
        Ok(Pass::Value(op.args.len() - 1))
    }
}
