//! Follows each value that a loop carries through its body, which may only add to it.
//!
//! The iterations of such a loop can be shared out among lanes or threads. The values that a sum has on its
//! way through the body are its *links*.

use super::{Reason, Verdict};
use crate::hash::{HashMap, HashSet};
use crate::ir::{Binary, Function, Op, OpKind, Prim, Region, Value};

/// How the terms of several iterations may be put together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Summing {
    /// In any order, so each lane can have a partial sum.
    Freely,
    /// In order. An iteration adds one term at most.
    InOrder,
    /// In order. An iteration adds many terms, which have to be logged first.
    FromLog,
    /// Not at all: each iteration has to be given what the one before has left.
    InTurn,
}

#[derive(Clone, Copy)]
pub struct Addition {
    /// The position of the sum among the carried values.
    pub sum: usize,
    pub term: Value,
    pub negated: bool,
    /// It happens only if this condition has this value.
    pub when: Option<(Value, bool)>,
}

#[derive(Clone, Default)]
pub struct CarriedSums {
    /// For each carried value.
    pub summing: Vec<Summing>,
    pub links: HashSet<Value>,
    /// What has been added to make each link that is the result of arithmetic.
    additions: HashMap<Value, Vec<Addition>>,
}

/// Whether a loop with this body does nothing with its carried values but add to them.
pub fn carries_only_sums(function: &Function, body: &Region) -> bool {
    let mut sums = CarriedSums::default();
    let mut carried = body.params[1..].iter().enumerate();
    carried.all(|(at, &param)| function.is_scalar(param) && sums.follow(function, body, at).is_ok())
}

/// The operation that does something else with a sum, if a single one does.
type Culprit<'a> = Option<&'a Op>;

impl CarriedSums {
    pub fn of(function: &Function, op: &Op) -> Verdict<Self> {
        let body = &op.regions[0];
        let mut sums = Self::default();
        for (at, &param) in body.params[1..].iter().enumerate() {
            let followed = sums.follow(function, body, at);
            followed.map_err(|culprit| Reason::Recurrence(param).at(culprit.unwrap_or(op)))?;
        }
        Ok(sums)
    }

    /// Each carried value of `body` that is no sum, or is not `wanted` as one, is [`Summing::InTurn`].
    pub fn among(function: &Function, body: &Region, is_wanted: impl Fn(Value, Summing) -> bool) -> Self {
        let mut sums = Self::default();
        for (at, &param) in body.params[1..].iter().enumerate() {
            let mut more = sums.clone();
            if more.follow(function, body, at).is_ok() && is_wanted(param, more.summing[at]) {
                sums = more;
            } else {
                sums.summing.push(Summing::InTurn);
            }
        }
        sums
    }

    /// What `op` adds, if it is arithmetic on a sum.
    pub fn added_by(&self, op: &Op) -> Option<&[Addition]> {
        self.additions.get(op.results.first()?).map(Vec::as_slice)
    }

    fn follow<'a>(&mut self, function: &Function, body: &'a Region, sum: usize) -> Result<(), Culprit<'a>> {
        let additions = &mut self.additions;
        let mut chain = Chain { additions, sum, uses: 0, links: HashSet::default(), is_derivative: true };
        let most_terms = chain.region(body, body.params[sum + 1], sum + 1)?;
        let Chain { uses, links, is_derivative, .. } = chain;

        let mut all_uses = 0;
        body.each_use(&mut |value| all_uses += usize::from(links.contains(&value)));
        if uses != all_uses || !links.is_disjoint(&self.links) {
            let reads_a_link = |op: &Op| op.operands().any(|operand| links.contains(&operand));
            return Err(body.ops.iter().find(|op| reads_a_link(op) && self.added_by(op).is_none()));
        }
        self.links.extend(links);
        self.summing.push(match most_terms {
            _ if is_derivative || function.options.is_fast_math => Summing::Freely,
            0 | 1 => Summing::InOrder,
            _ => Summing::FromLog,
        });
        Ok(())
    }
}

/// One sum, as far as it has been followed.
struct Chain<'s> {
    additions: &'s mut HashMap<Value, Vec<Addition>>,
    sum: usize,
    /// How many uses of its links have been accounted for.
    uses: usize,
    links: HashSet<Value>,
    is_derivative: bool,
}

/// Stands for any number of terms but none and one.
const MANY: usize = 2;

impl Chain<'_> {
    /// Follows the sum from `start` to what `region` yields at `end`. Gives the most terms that it gets on
    /// the way.
    fn region<'a>(&mut self, region: &'a Region, start: Value, end: usize) -> Result<usize, Culprit<'a>> {
        let (last, terms) = self.ops(region, start)?;
        self.uses += 1;
        if region.yields.get(end) == Some(&last) { Ok(terms) } else { Err(None) }
    }

    /// Gives the last link in `region`, and the most terms up to it.
    fn ops<'a>(&mut self, region: &'a Region, mut current: Value) -> Result<(Value, usize), Culprit<'a>> {
        self.links.insert(current);
        let selects = region.ops.iter().filter(|op| matches!(op.kind, OpKind::Prim(Prim::Select)));
        let selected: HashSet<_> = selects.flat_map(|op| op.args[1..].iter().copied()).collect();
        // Additions that were taken out of an `if`, and happen only if a `select` says so.
        let mut speculated = HashMap::default();
        let mut terms = 0;
        for op in &region.ops {
            let next = match &op.kind {
                OpKind::Prim(Prim::Select) if op.args[1..].iter().any(|arm| self.links.contains(arm)) => {
                    let mut additions = Vec::new();
                    for (arm, holds) in [(op.args[1], true), (op.args[2], false)] {
                        if arm != current {
                            let addition: Addition = speculated.remove(&arm).ok_or(op)?;
                            additions.push(Addition { when: Some((op.args[0], holds)), ..addition });
                        }
                    }
                    self.additions.insert(op.results[0], additions);
                    self.uses += 2;
                    terms += 1;
                    op.results[0]
                }
                OpKind::Prim(prim) if op.args.contains(&current) => {
                    let addition = self.addition(prim, &op.args, current).ok_or(op)?;
                    let result = op.results[0];
                    self.links.insert(result);
                    if selected.contains(&result) {
                        speculated.insert(result, addition);
                        self.additions.insert(result, Vec::new());
                        continue;
                    }
                    self.additions.insert(result, vec![addition]);
                    terms += 1;
                    result
                }
                OpKind::Loop(_) if let Some(at) = op.inits().iter().position(|&init| init == current) => {
                    let body = &op.regions[0];
                    self.uses += 1;
                    terms += MANY * self.region(body, body.params[at + 1], at + 1)?.min(1);
                    op.results[at + 1]
                }
                OpKind::If if op.regions.iter().any(|arm| uses(arm, current)) => {
                    let (last, then) = self.ops(&op.regions[0], current)?;
                    let at = op.regions[0].yields.iter().position(|&value| value == last).ok_or(op)?;
                    self.uses += 1;
                    terms += then.max(self.region(&op.regions[1], current, at)?);
                    op.results[at]
                }
                _ => continue,
            };
            if !speculated.is_empty() {
                return Err(Some(op));
            }
            self.links.insert(next);
            current = next;
        }
        if speculated.is_empty() { Ok((current, terms.min(MANY))) } else { Err(None) }
    }

    fn addition(&mut self, prim: &Prim, args: &[Value], current: Value) -> Option<Addition> {
        let (term, negated) = match (prim, args) {
            (Prim::Sum | Prim::Binary(Binary::Add), &[a, b]) => (if a == current { b } else { a }, false),
            (Prim::Binary(Binary::Sub), &[a, b]) if a == current => (b, true),
            _ => return None,
        };
        self.is_derivative &= *prim == Prim::Sum;
        self.uses += 1;
        Some(Addition { sum: self.sum, term, negated, when: None })
    }
}

fn uses(region: &Region, value: Value) -> bool {
    let mut is_used = false;
    region.each_use(&mut |used| is_used |= used == value);
    is_used
}
