//! Finds a method whose name is misspelt.
//!
//! The methods of the standard library are not all known. So a name counts only if it is one slip away from
//! one that the receiver has, and nothing in the crate or in its imports could declare it.

use super::mistake;
use crate::ir::{Callee, Container, FloatFn, FloatType, Function, Kind, Op, Pass};
use crate::library::{self, catalogue};
use crate::resolve::{Sight, is_near_miss};
use crate::{Refusal, Source};
use pullback_rules::dense;

/// Whether `name` seems to be a slip for one of the methods that have derivatives built in.
pub fn is_misspelt(sight: &Sight, name: &str) -> bool {
    const LOWERED_APART: [&str; 7] = ["sum", "product", "collect", "len", "iter_mut", "sort_by", "unzip"];
    let is_known = library::is_method(name)
        || FloatFn::method(name).is_some()
        || dense::is_method(name)
        || LOWERED_APART.contains(&name);
    let built_in = || catalogue().into_iter().flat_map(|(_, names)| names).chain(LOWERED_APART);
    !is_known && built_in().any(|meant| is_near_miss(name, meant)) && sight.only_calls(name)
}

/// Looks at the calls in a prepared function.
pub(super) fn find(source: &Source, function: &Function) -> Result<(), Refusal> {
    let Some(sight) = source.sight else { return Ok(()) };
    let misspelt = |op: &Op| {
        let call = op.call().filter(|call| call.guide.as_ref().is_none_or(|it| it.helpers.is_empty()))?;
        let (Callee::Method(name, _), &Pass::Borrow(at, _)) = (&call.callee, &call.arguments.first()?.pass)
        else {
            return None;
        };
        let text = name.to_string();
        let mut kind = function.types.kind(op.places[at].ty);
        while let Kind::Ref(target) = kind {
            kind = function.types.kind(*target);
        }
        let is_slip = match kind {
            Kind::Float(None | Some(FloatType::F32 | FloatType::F64))
            | Kind::Sequence(Container::Vec | Container::Slice | Container::Array, _) => {
                !source.is_generic() && is_misspelt(sight, &text) && !sight.may_see_foreign_traits()
            }
            _ => source.own_type(kind).is_some_and(|ty| {
                !sight.has_method(ty, &text)
                    && sight.member_names(ty).any(|meant| is_near_miss(&text, meant))
                    && !["Deref", "Iterator"].iter().any(|it| sight.implements(ty, it))
                    && sight.only_calls(&text)
            }),
        };
        is_slip.then(|| mistake(name.span(), format!("no method `{name}` with a derivative was found")))
    };
    let mut first = None;
    function.body.walk(&mut |op| first = first.take().or_else(|| misspelt(op)));
    first.map_or(Ok(()), Err)
}
