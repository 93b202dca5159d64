//! The places at which a float with a derivative meets one of the crate's types that has no derive, or
//! whose `Index` has no attribute.

use crate::analysis::Activity;
use crate::hash::HashSet;
use crate::ir::{Callee, Constructor, Function, Kind, Mutability, Op, OpKind, Pass, Place, Step, Ty};
use crate::resolve::ItemId;
use crate::{Cause, Refusal, Source};
use std::cell::LazyCell;

/// A call that is given a derivative, and makes or changes such a type. Only the callee knows whether it
/// keeps the float.
pub struct Entrance {
    pub site: u32,
    pub ty: ItemId,
}

/// Refuses a float with a derivative that is put into a type without the derive. Gives the calls that may do so,
/// and the types that need a shadow all the same.
pub(crate) fn check_underived(
    source: &Source,
    function: &Function,
) -> Result<(Vec<Entrance>, Vec<ItemId>), Refusal> {
    let types = &function.types;
    let activity = LazyCell::new(|| Activity::of(function));
    let underived = |ty: Ty| source.own_type(types.kind(ty)).zip(source.underived(types.kind(ty)));
    let has_floats = |ty: Ty| types.is_transparent(ty) && types.may_hold_floats(ty);
    let stores_floats = |op: &Op| op.args.iter().any(|&it| has_floats(function.ty(it)) && activity.value(it));
    let holder = |place: &Place| place.outermost_record(function).and_then(|(ty, _)| underived(ty));

    refuse_plain_indexing(source, function, &activity)?;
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
    losses.first().map_or(Ok((entrances, underived_in_tuples(source, function))), |&(span, ty, name)| {
        Err(Refusal { error: syn::Error::new(span, advice(name)), cause: Cause::Underived(ty) })
    })
}

/// The types without the derive that stand in a tuple with a differentiated value, and so need a shadow.
fn underived_in_tuples(source: &Source, function: &Function) -> Vec<ItemId> {
    let types = &function.types;
    let mut found = Vec::new();
    function.body.walk(&mut |op| {
        for &result in op.results.iter().filter(|&&it| function.values[it].tainted) {
            let Kind::Tuple(parts) = types.kind(function.ty(result)) else { continue };
            let kinds = parts.iter().map(|&part| types.kind(part));
            found.extend(
                kinds.filter(|it| source.underived(it).is_some()).filter_map(|it| source.own_type(it)),
            );
        }
    });
    found
}

/// Refuses an index into a type whose `Index` or `IndexMut` lacks the attribute.
fn refuse_plain_indexing(
    source: &Source,
    function: &Function,
    activity: &LazyCell<Activity, impl FnOnce() -> Activity>,
) -> Result<(), Refusal> {
    let Some(sight) = source.sight else { return Ok(()) };
    let mut asked = HashSet::default();
    let mut plain = None;
    function.body.walk(&mut |op| {
        let places = op.places.iter().filter(|_| !matches!(op.kind, OpKind::Opaque(_) | OpKind::Query(_)));
        for (place, step) in places.flat_map(|place| place.path.iter().map(move |step| (place, step))) {
            let of_trait = if function.indexing(step) == Mutability::Unique { "IndexMut" } else { "Index" };
            if let Step::Index(_, container) = *step
                && let Some(ty) = source.own_type(function.types.kind(container))
                && activity.place(function, place)
                && asked.insert((ty, of_trait))
                && let Some(block) = sight.plain_indexing(ty, of_trait)
                && sight.hosted_indexing(ty).is_empty()
            {
                plain.get_or_insert((op.span, of_trait, block));
            }
        }
    });
    plain.map_or(Ok(()), |(span, of_trait, block)| {
        let advice = format!(
            "this index has no derivative; put `#[autodiff]` on the `impl {of_trait}` ({})",
            sight.place_of(block)
        );
        Err(Refusal { error: syn::Error::new(span, advice), cause: Cause::Underived(block) })
    })
}

pub(super) fn advice(name: &str) -> String {
    format!(
        "a differentiated value is put into a `{name}`, which cannot carry its derivative; put \
         `#[derive(Differentiable)]` on `{name}`, or store `stop_gradient(..)`"
    )
}
