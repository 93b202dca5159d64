//! The places at which a float with a derivative meets one of the crate's types that has no derive.

use crate::analysis::Activity;
use crate::ir::{Callee, Constructor, Function, Mutability, Op, OpKind, Pass, Place, Ty};
use crate::resolve::ItemId;
use crate::{Cause, Refusal, Source};
use std::cell::LazyCell;

/// A call that is given a derivative, and makes or changes such a type. Only the callee knows whether it
/// keeps the float.
pub struct Entrance {
    pub site: u32,
    pub ty: ItemId,
}

/// Refuses a float with a derivative that is put into a type without the derive.
pub(crate) fn check_underived(source: &Source, function: &Function) -> Result<Vec<Entrance>, Refusal> {
    let types = &function.types;
    let activity = LazyCell::new(|| Activity::of(function));
    let underived = |ty: Ty| source.own_type(types.kind(ty)).zip(source.underived(types.kind(ty)));
    let has_floats = |ty: Ty| types.is_transparent(ty) && types.may_hold_floats(ty);
    let stores_floats = |op: &Op| op.args.iter().any(|&it| has_floats(function.ty(it)) && activity.value(it));
    let holder = |place: &Place| place.outermost_record(function).and_then(|(ty, _)| underived(ty));

    let mut losses = Vec::new();
    let mut entrances = Vec::new();
    function.body.walk(&mut |op| {
        let made = op.results.first().and_then(|&result| underived(function.ty(result)));
        let lost_in = match &op.kind {
            OpKind::Construct(Constructor::Record(..)) => {
                made.filter(|_| stores_floats(op) && activity.value(op.results[0]))
            }
            OpKind::Store | OpKind::Insert => holder(&op.places[0]).filter(|_| stores_floats(op)),
            OpKind::Call(call) => {
                // A receiver is lent uniquely in case its method asks for that.
                let receivers = usize::from(matches!(call.callee, Callee::Method(..)));
                let lent = |arguments: std::ops::RangeFrom<usize>| {
                    call.arguments[arguments].iter().filter_map(|argument| match argument.pass {
                        Pass::Borrow(at, Mutability::Unique) => Some(&op.places[at]),
                        _ => None,
                    })
                };
                let is_given = || activity.is_given_floats(function, op);
                let entered = made.or_else(|| lent(0..).find_map(|place| underived(place.ty)));
                entrances
                    .extend(entered.filter(|_| is_given()).map(|(ty, _)| Entrance { site: call.site, ty }));
                let mut written = lent(receivers..).filter(|place| has_floats(place.ty));
                written
                    .find_map(|place| holder(place).filter(|_| activity.place(function, place) && is_given()))
            }
            _ => None,
        };
        losses.extend(lost_in.map(|(ty, name)| (op.span, ty, name)));
    });
    losses.first().map_or(Ok(entrances), |&(span, ty, name)| {
        Err(Refusal { error: syn::Error::new(span, advice(name)), cause: Cause::Underived(ty) })
    })
}

pub(super) fn advice(name: &str) -> String {
    format!(
        "a differentiated value is put into a `{name}`, which cannot carry its derivative; put \
         `#[derive(Differentiable)]` on `{name}`, or store `stop_gradient(..)`"
    )
}
