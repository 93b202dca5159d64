//! Finds the loops that look for the greatest or least of a run of floats. Most iterations change nothing,
//! which can be seen for a whole block of them at once.

use super::lanes::Facts;
use crate::analysis::{Polynomial, Reason, Verdict};
use crate::ir::{Binary, FloatFn, Loop, Op, OpKind, Optimisation, Place, Prim, Read, Region, Value};

pub struct Search {
    pub sequence: Place,
    pub start: Polynomial,
    pub best: Value,
    /// An iteration changes nothing if comparing its float with `best` in this way gives this.
    pub is_idle: (Binary, bool),
}

/// How the body compares its float with the best so far.
struct Comparison {
    best: Value,
    is_idle: (Binary, bool),
    /// What the `select`s of the carried values test.
    condition: Value,
    /// `best` goes through `max` or `min`, and the condition holds if it stays. Otherwise it holds if it does
    /// not.
    is_extremum: bool,
}

impl Search {
    pub(super) fn of(facts: &Facts, op: &Op) -> Verdict<Self> {
        let function = facts.function;
        Reason::SwitchedOff.unless(function.allows(Optimisation::Searches), op)?;
        Reason::StopsEarly.unless(op.runs_to_its_limit(), op)?;
        Reason::NotASearch.unless(matches!(op.kind, OpKind::Loop(Loop { reversed: false, .. })), op)?;
        let body = &op.regions[0];
        let is_work =
            |op: &&Op| !matches!(op.kind, OpKind::Const(_) | OpKind::Prim(Prim::Wrapping(_) | Prim::Select));
        let work: Vec<_> = body.ops.iter().filter(is_work).collect();
        let [load @ Op { kind: OpKind::Load(Read::Move), .. }, test, after @ ..] = &work[..] else {
            return Err(Reason::NotASearch.at(op));
        };
        let comparison =
            Comparison::of(body, load.results[0], test, after).ok_or(Reason::NotASearch.at(test))?;
        for (&param, &next) in body.params.iter().zip(&body.yields).skip(1) {
            Reason::Recurrence(param).unless(comparison.keeps(body, param, next), op)?;
        }

        let root = load.places[0].root;
        let scattered = Reason::Scattered(root).at(load);
        let (sequence, index) =
            load.places[0].float_at(function).ok_or(Reason::OtherElements(root).at(load))?;
        let inner = body.definitions();
        let position = facts.polynomials.inside(index, &inner);
        let start = position.apply(Binary::Sub, &Polynomial::of(body.params[0])).ok_or(scattered)?;
        let is_invariant = |value: Value| !inner.contains(&value);
        if !start.has_only(is_invariant) || !sequence.values().all(is_invariant) {
            return Err(scattered);
        }
        Reason::NotASearch.unless(!function.vars[root].shadow, load)?;
        Ok(Self { sequence, start, best: comparison.best, is_idle: comparison.is_idle })
    }
}

impl Comparison {
    /// `x` is the iteration's float, and `after` is the work that follows `test`.
    fn of(body: &Region, x: Value, test: &Op, after: &[&Op]) -> Option<Self> {
        let (OpKind::Prim(prim), &[a, b]) = (&test.kind, &test.args[..]) else { return None };
        let (best, other) = if body.params.contains(&a) { (a, b) } else { (b, a) };
        let at = body.params.iter().position(|&param| param == best).filter(|_| other == x)?;
        let result = test.results[0];
        match (prim, after) {
            (&Prim::Binary(order @ (Binary::Gt | Binary::Ge | Binary::Lt | Binary::Le)), []) if x == a => {
                Some(Self { best, is_idle: (order, false), condition: result, is_extremum: false })
            }
            (Prim::Float(extremum @ (FloatFn::Max | FloatFn::Min)), [same])
                if result == body.yields[at]
                    && matches!(same.kind, OpKind::Prim(Prim::Binary(Binary::Eq)))
                    && same.args == [result, best] =>
            {
                let order = if *extremum == FloatFn::Max { Binary::Lt } else { Binary::Gt };
                Some(Self { best, is_idle: (order, true), condition: same.results[0], is_extremum: true })
            }
            _ => None,
        }
    }

    /// Whether an idle iteration leaves the carried value `param` as it is, in `next`.
    fn keeps(&self, body: &Region, param: Value, next: Value) -> bool {
        let idle_arm = if self.is_extremum { 1 } else { 2 };
        let selects_it = |op: &Op| {
            matches!(op.kind, OpKind::Prim(Prim::Select))
                && op.results == [next]
                && op.args[0] == self.condition
                && op.args[idle_arm] == param
        };
        param == self.best && self.is_extremum || body.ops.iter().any(selects_it)
    }
}
