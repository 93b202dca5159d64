//! Finds the operations that run for one lane after another, in a *section* at the end of their region.
//!
//! Where iterations may touch the same memory, as in `force[a] += f; force[b] -= f`, those accesses and what
//! depends on them keep the loop's order, and only the rest runs side by side. So does what depends on a
//! carried value that is no sum. Writes that lanes cannot do
//! together join the section too, so that each lane finds its items once.

use super::memory::only_reads;
use super::{Planner, Way};
use crate::analysis::{Declined, Reason, Summing, Verdict};
use crate::ir::{Op, OpKind, Query, Region, Storage, Value};
use crate::schedule::kind_of;

impl Planner<'_> {
    /// Whether the order of two accesses can matter.
    pub(super) fn conflict(&self, a: &Op, b: &Op) -> bool {
        let commute = only_reads(a) && only_reads(b)
            || matches!((&a.kind, &b.kind), (OpKind::Accumulate, OpKind::Accumulate));
        let [a_place, b_place] = [a, b].map(|op| &op.places[0]);
        // Each iteration has its own slots in the blocks of the tape, and no write of a number changes a length.
        let is_exempt = matches!(self.facts.function.vars[a_place.root].storage, Storage::Tape)
            || [a, b].iter().any(|op| matches!(kind_of(op), OpKind::Query(Query::Len | Query::InBounds)));
        !commute && !is_exempt && self.facts.may_overlap(a_place, b_place)
    }

    /// Puts in the section all that depends on the values which the loop `op` carries, and that are no sums.
    pub(super) fn carry_in_turn(&mut self, op: &Op) -> Verdict<()> {
        let body = self.body;
        for (at, &param) in body.params[1..].iter().enumerate() {
            if self.plan.sums.summing[at] == Summing::InTurn {
                let declined = Reason::Recurrence(param).at(op);
                Reason::Recurrence(param).unless(self.facts.function.is_scalar(param), op)?;
                self.extend_section(body, users(body, &[param]).collect(), declined)?;
            }
        }
        Ok(())
    }

    /// Puts `writer` in the section.
    pub(super) fn keep_in_order(&mut self, writer: &Op) -> Verdict<()> {
        let declined = Reason::Overlap(writer.places[0].root).at(writer);
        let home = home_of(self.body, writer).ok_or(declined)?;
        self.extend_section(home, home.ops.iter().filter(|op| op.id() == writer.id()).collect(), declined)
    }

    /// Puts the `pending` operations of `home` in its section, with all that has to follow them there.
    fn extend_section<'r>(
        &mut self,
        home: &'r Region,
        mut pending: Vec<&'r Op>,
        declined: Declined,
    ) -> Verdict<()> {
        // Two sections would each take all lanes before the other took any.
        if *self.plan.ordered_region.get_or_insert(home.id) != home.id {
            return Err(declined);
        }
        self.plan.is_ordered = true;
        while let Some(op) = pending.pop() {
            if self.plan.is_serial(op) {
                continue;
            }
            let is_yielded = home.id != self.body.id && home.yields.iter().any(|it| op.results.contains(it));
            if is_yielded || op.any(&mut |op| !self.suits_a_section(op)) {
                return Err(declined);
            }
            op.walk(&mut |op| _ = self.plan.serial.insert(op.id()));
            pending.extend(users(home, &op.results));
            let meets = |other: &Op| {
                !other.places.is_empty()
                    && op.any(&mut |op| !op.places.is_empty() && self.conflict(op, other))
            };
            let is_at_home = |other: &Op| home.any(&mut |own| own.id() == other.id());
            if self.body.any(&mut |other| meets(other) && !is_at_home(other)) {
                return Err(declined);
            }
            pending.extend(home.ops.iter().filter(|other| other.any(&mut |other| meets(other))));
        }
        Ok(())
    }

    fn suits_a_section(&self, op: &Op) -> bool {
        let function = self.facts.function;
        let is_plain = match kind_of(op) {
            OpKind::Opaque(_) => true,
            OpKind::Const(_) | OpKind::Prim(_) | OpKind::Load(_) | OpKind::Query(_) => {
                function.is_on_scalars(op)
            }
            // Its arms are printed as they are outside a pack, where a parameter may not have been passed again.
            OpKind::If => function.is_on_scalars(op) && !op.any(&mut |op| matches!(op.kind, OpKind::Tape(_))),
            OpKind::Store | OpKind::Take | OpKind::Clear | OpKind::Accumulate => function.is_on_scalars(op),
            _ => false,
        };
        let links = &self.plan.sums.links;
        let yields = op.regions.iter().flat_map(|arm| &arm.yields);
        is_plain
            && !op.args.iter().chain(&op.results).chain(yields).any(|value| links.contains(value))
            && op.places.iter().all(|place| !self.plan.private.contains_key(&place.root))
    }

    /// Puts off each write by one lane after another, unless something later in its region has to see it.
    pub(super) fn put_off_writes(&mut self, region: &Region) {
        let mut later: Vec<&Op> = Vec::new();
        for op in region.ops.iter().rev() {
            if self.plan.is_serial(op) {
                continue;
            }
            op.regions.iter().for_each(|inner| self.put_off_writes(inner));
            let can_wait = matches!(self.plan.way(op), Some(Way::LiveLanes))
                && op.results.is_empty()
                && !later.iter().any(|other| self.conflict(op, other));
            if can_wait {
                self.plan.serial.insert(op.id());
            } else {
                op.walk(&mut |inner| later.extend((!inner.places.is_empty()).then_some(inner)));
            }
        }
    }
}

/// The operations of `region` that use one of `values`, or have one inside that does.
fn users<'r>(region: &'r Region, values: &[Value]) -> impl Iterator<Item = &'r Op> {
    region.ops.iter().filter(move |op| {
        let mut is_user = op.operands().any(|operand| values.contains(&operand));
        op.regions.iter().for_each(|inner| inner.each_use(&mut |used| is_user |= values.contains(&used)));
        is_user
    })
}

/// The region that has `op`, unless that is in an inner loop.
fn home_of<'r>(region: &'r Region, op: &Op) -> Option<&'r Region> {
    region.ops.iter().find_map(|own| match own.kind {
        _ if own.id() == op.id() => Some(region),
        OpKind::If => own.regions.iter().find_map(|arm| home_of(arm, op)),
        _ => None,
    })
}
