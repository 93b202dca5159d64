//! Follows each carried value through the body, which may only add to it.

use super::*;

/// How the terms of all lanes get into a sum.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Summing {
    /// Each lane has a partial sum, and those are added up after the loop.
    Freely,
    /// An iteration adds one term at most, and a pack's terms are added in order.
    InOrder,
    /// An iteration adds many, which are logged and then added in order.
    FromLog,
}

#[derive(Clone, Copy)]
pub struct Addition {
    pub sum: usize,
    pub term: Value,
    pub negated: bool,
    /// It happens only if this condition has this value.
    pub when: Option<(Value, bool)>,
}

struct Chain<'a> {
    plan: &'a mut Plan,
    sum: usize,
    /// How many uses of its links have been accounted for.
    uses: usize,
    links: HashSet<Value>,
    is_derivative: bool,
}

/// Whether the body of a loop does nothing with its carried values but add to them.
pub fn carries_only_sums(function: &Function, body: &Region) -> bool {
    body.params[1..].iter().all(|&param| function.is_scalar(param))
        && Plan::default().find_sums(function, body).is_some()
}

impl Plan {
    pub(super) fn find_sums(&mut self, function: &Function, body: &Region) -> Option<()> {
        for (sum, &param) in body.params[1..].iter().enumerate() {
            let mut chain = Chain { plan: self, sum, uses: 0, links: HashSet::new(), is_derivative: true };
            let most_terms = chain.region(body, param, sum + 1)?;
            let (Chain { uses, links, is_derivative, .. }, mut all_uses) = (chain, 0);
            body.each_use(&mut |value| all_uses += usize::from(links.contains(&value)));
            let is_its_own = links.into_iter().all(|link| self.forms.insert(link, Form::Summing).is_none());
            (is_its_own && uses == all_uses).then_some(())?;
            self.sums.push(match most_terms {
                _ if is_derivative || function.options.is_fast_math => Summing::Freely,
                0 | 1 => Summing::InOrder,
                _ => Summing::FromLog,
            });
        }
        Some(())
    }
}

impl Chain<'_> {
    /// Follows the sum from `start` to what `region` yields at `end`. Gives the most terms that it gets on
    /// the way, where two stands for any more.
    fn region(&mut self, region: &Region, start: Value, end: usize) -> Option<usize> {
        let (last, terms) = self.ops(region, start)?;
        self.uses += 1;
        (region.yields.get(end) == Some(&last)).then_some(terms)
    }

    fn ops(&mut self, region: &Region, mut current: Value) -> Option<(Value, usize)> {
        self.links.insert(current);
        let chosen: HashSet<_> = (region.ops.iter())
            .filter(|op| matches!(op.kind, OpKind::Prim(Prim::Select)))
            .flat_map(|op| op.args[1..].iter().copied())
            .collect();
        // Additions that were taken out of an `if`, and happen only if a `select` says so.
        let (mut speculated, mut terms) = (HashMap::new(), 0);
        for op in &region.ops {
            let next = match &op.kind {
                OpKind::Prim(Prim::Select) if op.args[1..].iter().any(|arm| self.links.contains(arm)) => {
                    let mut additions = Vec::new();
                    for (arm, holds) in [(op.args[1], true), (op.args[2], false)] {
                        if arm != current {
                            let addition: Addition = speculated.remove(&arm)?;
                            additions.push(Addition { when: Some((op.args[0], holds)), ..addition });
                        }
                    }
                    self.plan.additions.insert(op.results[0], additions);
                    (self.uses, terms) = (self.uses + 2, terms + 1);
                    op.results[0]
                }
                OpKind::Prim(prim) if op.args.contains(&current) => {
                    let addition = self.addition(prim, &op.args, current)?;
                    self.links.insert(op.results[0]);
                    if chosen.contains(&op.results[0]) {
                        speculated.insert(op.results[0], addition);
                        self.plan.additions.insert(op.results[0], Vec::new());
                        continue;
                    }
                    self.plan.additions.insert(op.results[0], vec![addition]);
                    terms += 1;
                    op.results[0]
                }
                OpKind::Loop(_) if let Some(at) = op.inits().iter().position(|&init| init == current) => {
                    self.uses += 1;
                    terms += 2 * self.region(&op.regions[0], op.regions[0].params[at + 1], at + 1)?.min(1);
                    op.results[at + 1]
                }
                OpKind::If if op.regions.iter().any(|arm| uses(arm, current)) => {
                    let (last, then) = self.ops(&op.regions[0], current)?;
                    let at = op.regions[0].yields.iter().position(|&value| value == last)?;
                    self.uses += 1;
                    terms += then.max(self.region(&op.regions[1], current, at)?);
                    op.results[at]
                }
                _ => continue,
            };
            speculated.is_empty().then_some(())?;
            self.links.insert(next);
            current = next;
        }
        speculated.is_empty().then_some((current, terms.min(2)))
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
