//! Chooses, in each nest, between packs across an outer loop, vectors along the innermost, and neither.
//!
//! Costs are in quarters of a cycle, on a core with 512-bit vectors.

use super::*;
use crate::analysis::{VectorLoop, exact_values};

/// How many times a loop is taken to run, if that is not written.
const TRIPS: u64 = 16;
const LOOP: u64 = 40;
/// An addition to a sum that has to wait for the one before.
const LATENCY: u64 = 12;
/// Larger bodies stay scalar, so that planning them and compiling them again stay quick.
const MOST_OPS: usize = 1200;

/// The plan for each loop that is best run in packs, by its body.
#[derive(Default)]
pub struct Packed(HashMap<RegionId, Plan>);

impl Packed {
    pub fn of(function: &Function, polynomials: &Polynomials) -> Self {
        let mut packed = Self::default();
        if function.body.any(&mut |op| op.runs_to_its_limit()) {
            packed.region(&Facts { function, polynomials, exact: exact_values(function) }, &function.body);
        }
        packed
    }

    pub fn take(&mut self, body: RegionId) -> Option<Plan> {
        self.0.remove(&body)
    }

    /// The cost of `region`, with the best choice for each loop in it.
    fn region(&mut self, facts: &Facts, region: &Region) -> u64 {
        let cost = |op: &Op| match op.kind {
            OpKind::Loop(_) => LOOP + self.iteration(facts, op).saturating_mul(trips(facts, op)).min(1 << 50),
            _ if op.regions.is_empty() => scalar(facts.function, op),
            _ => 2 + op.regions.iter().map(|arm| self.region(facts, arm)).sum::<u64>() / 2,
        };
        region.ops.iter().map(cost).fold(0, u64::saturating_add)
    }

    fn iteration(&mut self, facts: &Facts, op: &Op) -> u64 {
        let body = &op.regions[0];
        let is_chained = body.params[1..].iter().any(|&param| facts.exact.contains(&param));
        let scalar = self.region(facts, body).max(if is_chained { LATENCY } else { 1 });
        if !op.runs_to_its_limit()
            || trips(facts, op) < WIDTH as u64 / 2
            || op.size() > MOST_OPS
            || facts.function.forks.contains_key(&body.id)
        {
            return scalar;
        }
        let plan = Plan::of(facts, op);
        // Sums that overlap would fail the vector loop's check each time.
        let overlaps = plan.as_ref().is_some_and(|plan| !plan.spreads.is_empty());
        if !overlaps && VectorLoop::of(facts.function, op).is_some() {
            return scalar / 4;
        }
        let Some(plan) = plan else { return scalar };
        // A pack of two vectors is priced as two packs.
        let filled = trips(facts, op).min(plan.lanes() as u64) / plan.vectors as u64;
        let packed = (LATENCY + plan.cost(facts, body)) / filled;
        if packed.saturating_mul(10) >= scalar.saturating_mul(9) {
            return scalar;
        }
        body.walk(&mut |inner| inner.regions.iter().for_each(|region| _ = self.0.remove(&region.id)));
        self.0.insert(body.id, plan);
        packed
    }
}

fn trips(facts: &Facts, op: &Op) -> u64 {
    op.limit().and_then(|limit| u64::try_from(facts.polynomials.number(limit)?).ok()).unwrap_or(TRIPS)
}

fn scalar(function: &Function, op: &Op) -> u64 {
    match kind_of(op) {
        OpKind::Const(_) | OpKind::Tape(TapeOp::Spill(_)) => 0,
        OpKind::Prim(_) if function.types.is_int(function.ty(op.results[0])) => op.cost().additions(),
        OpKind::Prim(_) if op.cost() == Cost::Division => 16,
        OpKind::Prim(_) => 2 * op.cost().additions(),
        OpKind::Load(_) | OpKind::Query(_) | OpKind::Opaque(_) => 2,
        OpKind::Store | OpKind::Take | OpKind::Clear | OpKind::Accumulate | OpKind::Tape(_) => 5,
        _ => 40,
    }
}

impl Plan {
    /// The cost of `region` for a whole pack.
    fn cost(&self, facts: &Facts, region: &Region) -> u64 {
        region.ops.iter().map(|op| self.op_cost(facts, op)).fold(0, u64::saturating_add)
    }

    fn op_cost(&self, facts: &Facts, op: &Op) -> u64 {
        let once = scalar(facts.function, op);
        let live_lanes = WIDTH as u64 * (once + 6) + 24;
        if let Some(additions) = self.additions(op) {
            let cost = |addition: &Addition| match self.sums[addition.sum] {
                Summing::Freely => 3,
                Summing::InOrder | Summing::FromLog => WIDTH as u64 * LATENCY / 2,
            };
            return additions.iter().map(cost).sum();
        }
        match (self.arithmetic(op), self.way(op), &op.kind) {
            (Some(Arithmetic::Ramps), ..) => 1,
            (Some(Arithmetic::Vector), ..) => 2 * once,
            (Some(Arithmetic::Approximate), ..) => 64,
            (Some(Arithmetic::AllLanes), ..) => 6 * once + 8,
            (Some(Arithmetic::LiveLanes), ..) | (_, Some(Way::LiveLanes), _) => live_lanes,
            (_, Some(Way::Private), _) if op.places[0].values().any(|index| self.form(index).is_some()) => {
                live_lanes
            }
            (_, Some(Way::Register(_)), _) => 3,
            (_, Some(Way::Column { .. } | Way::Integers(_)), _) => 2 * once,
            (_, Some(Way::Private | Way::Run(_) | Way::Row(..) | Way::Partial(..)), _) => 2 * once,
            (_, Some(Way::Gather(_) | Way::Total), _) => 24,
            (_, Some(Way::Spread { .. }), _) => 20,
            (.., OpKind::Loop(_)) => {
                LOOP + self.cost(facts, &op.regions[0]).saturating_mul(trips(facts, op)).min(1 << 50)
            }
            (.., OpKind::If) => {
                let both = op.regions.iter().map(|arm| self.cost(facts, arm)).sum::<u64>();
                if self.varies(op) { both + 12 } else { both / 2 + 2 }
            }
            (.., OpKind::Opaque(_)) if self.varies(op) => live_lanes,
            _ => once,
        }
    }
}
