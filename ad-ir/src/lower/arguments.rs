//! What can be said of the arguments of calls once lowering is done.

use super::inference::Inference;
use crate::Source;
use crate::ir::{
    Builder, Call, Callee, Function, Kind, Op, OpKind, Pass, Passing, Place, Read, Step, Storage, Ty,
};
use std::rc::Rc;

pub fn settle(function: &mut Function, source: &Source, inference: &Inference) {
    function.rewrite(|b, mut op| {
        if let Some(call) = op.call().filter(|_| b.function.values[op.results[0]].tainted) {
            type_arrays(&mut b.function, inference, &op, call);
            if gives_receiver_away(&b.function, source, &op, call) {
                move_receiver(b, &mut op);
            }
        }
        b.push(op);
    });
}

/// An array has the floats of the list that it is made of, and of the arrays that it meets in arithmetic.
fn type_arrays(function: &mut Function, inference: &Inference, op: &Op, call: &Call) {
    let result = function.ty(op.results[0]);
    let result = if let Kind::Result(made, _) = *function.types.kind(result) { made } else { result };
    let given: Vec<Ty> = op.args.iter().map(|&arg| function.ty(arg)).collect();
    let types = &mut function.types;
    let element = |types: &_, ty| inference.dynamic_array(types, ty).map(|(_, element)| element);
    for &ty in &given {
        // It is no float, so its shadow has no marks to keep.
        if element(types, ty).is_some() && matches!(call.callee, Callee::Function(_) | Callee::Method(..)) {
            types.presume(ty, Kind::Named(None));
        }
    }
    let is_open = |&made: &Ty| types.is_unknown(made) || matches!(types.kind(made), Kind::Float(None));
    let Some(made) = element(types, result).filter(is_open) else { return };
    types.presume(made, Kind::Owned);
    let is_by_array = match &call.callee {
        Callee::Operator(_) => true,
        Callee::Associated { path, .. } => crate::syntax::last_name(&path.path).starts_with("from"),
        _ => false,
    };
    for ty in given.into_iter().chain(op.places.iter().map(|place| place.ty)).filter(|_| is_by_array) {
        if let Some(float) = element(types, ty).or(types.element(ty)).filter(|&it| types.is_float(it)) {
            types.unify(made, float);
        }
    }
}

/// Whether the call is of a method that takes `self` by value to change it or to give it back, as a builder's
/// do, or that cannot be copied. Any other receiver is lent, and a method that needs to own it makes a copy.
fn gives_receiver_away(function: &Function, source: &Source, op: &Op, call: &Call) -> bool {
    let (Callee::Method(name, _), Some(Pass::Borrow(at, _))) =
        (&call.callee, call.arguments.first().map(|it| &it.pass))
    else {
        return false;
    };
    let receiver = &op.places[*at];
    let kind = function.types.kind(receiver.ty);
    let own = source.own_type(kind).zip(source.sight).filter(|_| is_movable(function, receiver));
    let method =
        own.and_then(|(ty, sight)| sight.method(ty, &name.to_string()).filter(|&it| sight.is_inherent(it)));
    let signature = method.and_then(|method| source.sight?.signature(method));
    signature.as_ref().and_then(syn::Signature::receiver).is_some_and(|this| {
        matches!(this.kind, syn::ReceiverKind::Value)
            && (this.mutability.is_some()
                || own.is_some_and(|(ty, sight)| sight.holds_objects(ty))
                || function.types.kind(function.ty(op.results[0])) == kind)
    })
}

/// Whether generated code can move out of `place` by naming it.
fn is_movable(function: &Function, place: &Place) -> bool {
    match function.vars[place.root].storage {
        Storage::Local | Storage::Param(_, Passing::Owned) => {
            place.path.iter().all(|step| matches!(step, Step::Field(_)))
        }
        Storage::Deferred => place.path.is_empty(),
        _ => false,
    }
}

fn move_receiver(b: &mut Builder, op: &mut Op) {
    let OpKind::Call(call) = &mut op.kind else { return };
    let receiver = &mut Rc::make_mut(call).arguments[0];
    let Pass::Borrow(at, _) = receiver.pass else { return };
    receiver.pass = Pass::Value(op.args.len());
    op.args.push(b.compute(OpKind::Load(Read::Move), &[], &[&op.places[at]], op.places[at].ty));
    op.drop_unused_places();
}
