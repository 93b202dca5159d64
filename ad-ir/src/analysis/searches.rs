//! Finds the loops that look for the greatest or least of a run of floats. Most iterations change nothing,
//! which can be seen for a whole block of them at once.

use super::{Polynomial, Polynomials};
use crate::ir::*;

pub struct Search {
    pub sequence: Place,
    pub start: Polynomial,
    pub best: Value,
    /// An iteration changes nothing if comparing its float with `best` in this way gives this.
    pub is_idle: (Binary, bool),
}

impl Search {
    pub fn of(function: &Function, polynomials: &Polynomials, op: &Op) -> Option<Self> {
        function.allows(Optimisation::Searches).then_some(())?;
        let body = &op.regions[0];
        let mut work = body.ops.iter().filter(|op| match &op.kind {
            OpKind::Prim(Prim::Wrapping(_)) | OpKind::Const(_) => false,
            kind => !matches!(kind, OpKind::Prim(Prim::Select)),
        });
        let load = work
            .next()
            .filter(|load| op.runs_to_its_limit() && matches!(load.kind, OpKind::Load(Read::Move)))?;
        let (test, after) = (work.next()?, work.collect::<Vec<_>>());
        let (OpKind::Prim(prim), &[a, b]) = (&test.kind, &test.args[..]) else { return None };
        let (best, x) = if body.params.contains(&a) { (a, b) } else { (b, a) };
        let at = body.params.iter().position(|&param| param == best).filter(|_| x == load.results[0])?;
        // The `select`s keep what is carried if this condition has this value.
        let (is_idle, condition) = match (prim, &after[..]) {
            (Prim::Binary(binary @ (Binary::Gt | Binary::Ge | Binary::Lt | Binary::Le)), []) if x == a => {
                ((*binary, false), (test.results[0], false))
            }
            (Prim::Float(extremum @ (FloatFn::Max | FloatFn::Min)), [same])
                if test.results[0] == body.yields[at] =>
            {
                (matches!(same.kind, OpKind::Prim(Prim::Binary(Binary::Eq)))
                    && same.args == [body.yields[at], best])
                .then_some(())?;
                (
                    (if *extremum == FloatFn::Max { Binary::Lt } else { Binary::Gt }, true),
                    (same.results[0], true),
                )
            }
            _ => return None,
        };
        let is_kept = |(&param, next): (&Value, &Value)| {
            let keeps =
                |op: &Op| op.args[0] == condition.0 && op.args[if condition.1 { 1 } else { 2 }] == param;
            param == best && condition.1
                || body.ops.iter().any(|op| {
                    matches!(op.kind, OpKind::Prim(Prim::Select)) && op.results == [*next] && keeps(op)
                })
        };
        let ((sequence, index), inner) = (load.places[0].float_at(function)?, body.definitions());
        let start = polynomials.inside(index, &inner).apply(Binary::Sub, &Polynomial::of(body.params[0]))?;
        let is_steady = start.has_only(|value| !inner.contains(&value))
            && sequence.values().all(|value| !inner.contains(&value))
            && !function.vars[sequence.root].shadow;
        (is_steady && body.params.iter().zip(&body.yields).skip(1).all(is_kept)).then_some(Self {
            sequence,
            start,
            best,
            is_idle,
        })
    }
}
