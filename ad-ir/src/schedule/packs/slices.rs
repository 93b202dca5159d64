//! Finds the runs of floats that every iteration goes through, which are sliced once, before the loop.
//!
//! The packs then check no bounds of their own and grow no shadow, so they make no call that would take their
//! vectors out of registers.

use super::memory::only_reads;
use super::{Planner, Way};
use crate::analysis::Polynomial;
use crate::hash::HashSet;
use crate::ir::{Binary, Op, OpKind, Place, Storage, TapeOp, Var};

/// The runs of one sequence. They may overlap.
pub struct Slices {
    pub sequence: Place,
    /// It is borrowed uniquely, as a shadow always is.
    pub is_written: bool,
    pub runs: Vec<Extent>,
}

/// `step` floats for each iteration but the last, and `last` for that.
#[derive(PartialEq)]
pub struct Extent {
    pub start: Polynomial,
    pub step: usize,
    pub last: usize,
}

/// A position among the slices of a plan, and among the runs there.
#[derive(Clone, Copy)]
pub struct Sliced {
    pub sequence: usize,
    pub run: usize,
}

impl Planner<'_> {
    /// Threads share the `shared` shadows, which cannot be made longer.
    pub(super) fn find_slices(&mut self, shared: &HashSet<Var>) {
        let body = self.body;
        let function = self.facts.function;
        let mut found = Vec::new();
        for op in &body.ops {
            let Some((sequence, extent)) = self.extent(op) else { continue };
            let root = &function.vars[sequence.root];
            let is_rival = |other: &Op| {
                let is_near = |place: &Place| {
                    place.root == sequence.root && (root.shadow || !place.is_apart_from(sequence))
                };
                // A tape is borrowed as a whole, and the user's code asks it whether to run.
                let is_on_tape = matches!(other.kind, OpKind::Tape(ref tape) if !matches!(tape, TapeOp::Spill(_) | TapeOp::Reread(_)))
                    || matches!(other.kind, OpKind::Opaque(_))
                    || other
                        .places
                        .iter()
                        .any(|place| matches!(function.vars[place.root].storage, Storage::Tape));
                other.places.iter().any(is_near) || matches!(root.storage, Storage::Tape) && is_on_tape
            };
            let is_written = root.shadow || body.any(&mut |other| is_rival(other) && !only_reads(other));
            let is_alike = |other: &Op| self.extent(other).is_some_and(|(own, _)| own.is_same(sequence));
            let is_alone = body.ops.iter().all(|other| is_alike(other) || !other.any(&mut |it| is_rival(it)));
            let can_be_written = is_alone
                && !shared.contains(&sequence.root)
                && !function.is_given_tangent(sequence.root)
                && !matches!(root.storage, Storage::Callback);
            if !is_written || can_be_written {
                found.push((op, sequence.clone(), is_written, extent));
            }
        }
        // A shadow is made as long as its runs only once the primal is known to have them.
        found.sort_by_key(|(_, sequence, ..)| function.vars[sequence.root].shadow);
        for (op, sequence, is_written, extent) in found {
            let sliced = self.slice(sequence, is_written, extent);
            match self.plan.way(op) {
                Some(&Way::Spread { at, .. }) => _ = self.plan.sliced_spreads.insert(at, sliced),
                _ => _ = self.plan.ways.insert(op.id(), Way::Sliced(sliced)),
            }
        }
    }

    fn slice(&mut self, sequence: Place, is_written: bool, extent: Extent) -> Sliced {
        let all = &mut self.plan.slices;
        let at = all.iter().position(|known| known.sequence.is_same(&sequence)).unwrap_or_else(|| {
            all.push(Slices { sequence, is_written, runs: Vec::new() });
            all.len() - 1
        });
        let runs = &mut all[at].runs;
        let run = runs.iter().position(|known| *known == extent).unwrap_or_else(|| {
            runs.push(extent);
            runs.len() - 1
        });
        Sliced { sequence: at, run }
    }

    /// What `op`, which is at the top of the body, reaches in all iterations together, if that is a run.
    fn extent(&self, op: &Op) -> Option<(&Place, Extent)> {
        let (sequence, position, step, last) = match self.plan.way(op).filter(|_| !self.plan.is_serial(op))? {
            Way::Run(address) if address.window.is_none() => {
                (&address.sequence, self.polynomial(address.index), 1, 1)
            }
            &Way::Spread { at, .. } => {
                let spread = &self.plan.spreads[at];
                let offset = |op: &Op| match self.plan.way(op) {
                    Some(&Way::Spread { at: own, offset }) if own == at => Some(offset),
                    _ => None,
                };
                let farthest = self.body.ops.iter().filter_map(offset).max()?;
                (&spread.sequence, spread.start.clone(), spread.step.as_constant()? as usize, farthest + 1)
            }
            _ => return None,
        };
        let steps = Polynomial::of(self.counter).apply(Binary::Mul, &Polynomial::constant(step as i32))?;
        let start = position.apply(Binary::Sub, &steps)?;
        (self.is_invariant(&start) && self.is_fixed(sequence))
            .then_some((sequence, Extent { start, step, last }))
    }
}
