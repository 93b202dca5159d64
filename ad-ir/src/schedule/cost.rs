//! What each way to run a loop is taken to cost, in quarters of a cycle on a core with 512-bit vectors.

use super::kind_of;
use super::lanes::Facts;
use super::packs::{Arithmetic, Packs, WIDTH, Way};
use crate::analysis::{Addition, Summing};
use crate::ir::{Cost, Function, Op, OpKind, Region, Reshape, TapeOp};

/// How many times a loop is taken to run, if that is not written.
const TRIPS: u64 = 16;
/// Entering and leaving a loop.
const LOOP: u64 = 40;
/// An addition to a sum that has to wait for the one before.
const LATENCY: u64 = 12;
/// What a write by each lane costs more in an inner loop, where the scalar loop would go along one row.
const SCATTERED_ROWS: u64 = 56;
/// Finding the lanes that still run a loop.
const MASK: u64 = 12;
/// Keeps the sum of a deep nest's costs from overflowing.
const DEAREST_LOOP: u64 = 1 << 50;

pub fn trips(facts: &Facts, op: &Op) -> u64 {
    op.limit().and_then(|limit| u64::try_from(facts.polynomials.number(limit)?).ok()).unwrap_or(TRIPS)
}

/// An operation that has no regions.
pub fn scalar(function: &Function, op: &Op) -> u64 {
    match kind_of(op) {
        OpKind::Const(_) | OpKind::Tape(TapeOp::Spill(_)) | OpKind::Reshape(Reshape::Lengthen(_)) => 0,
        OpKind::Prim(_) if function.types.is_int(function.ty(op.results[0])) => op.cost().additions(),
        OpKind::Prim(_) if op.cost() == Cost::Division => 16,
        OpKind::Prim(_) => 2 * op.cost().additions(),
        OpKind::Load(_) | OpKind::Query(_) | OpKind::Opaque(_) => 2,
        OpKind::Store | OpKind::Take | OpKind::Clear | OpKind::Accumulate | OpKind::Tape(_) => 5,
        _ => 40,
    }
}

pub fn of_loop(facts: &Facts, op: &Op, iteration: u64) -> u64 {
    LOOP + iteration.saturating_mul(trips(facts, op)).min(DEAREST_LOOP)
}

/// Each arm is taken half of the time.
pub fn of_branch(both_arms: u64) -> u64 {
    2 + both_arms / 2
}

/// A scalar iteration whose operations cost `inside`.
pub fn of_iteration(facts: &Facts, body: &Region, inside: u64) -> u64 {
    let is_chained = body.params[1..].iter().any(|&param| facts.is_exact(param));
    inside.max(if is_chained { LATENCY } else { 1 })
}

/// An iteration of a vector loop.
pub fn in_vectors(scalar: u64) -> u64 {
    scalar / 4
}

/// An iteration's share of its pack. A pack of two vectors is priced as two packs.
pub fn in_packs(facts: &Facts, op: &Op, packs: &Packs) -> u64 {
    let filled = trips(facts, op).min(packs.lanes() as u64) / packs.vectors as u64;
    (LATENCY + packed_region(facts, packs, &op.regions[0])) / filled
}

/// These costs are rough, and packs are more code, so they have to win by a tenth.
pub fn is_clearly_less(packed: u64, scalar: u64) -> bool {
    packed.saturating_mul(10) < scalar.saturating_mul(9)
}

fn packed_region(facts: &Facts, packs: &Packs, region: &Region) -> u64 {
    region.ops.iter().map(|op| packed_op(facts, packs, op)).fold(0, u64::saturating_add)
}

/// What one lane pays for an operation of a section, with the loads of its operands.
fn in_section(function: &Function, op: &Op) -> u64 {
    match op.kind {
        OpKind::Const(_) => 0,
        OpKind::If => {
            of_branch(op.regions.iter().flat_map(|arm| &arm.ops).map(|op| in_section(function, op)).sum())
        }
        _ => scalar(function, op) + 2,
    }
}

fn packed_op(facts: &Facts, packs: &Packs, op: &Op) -> u64 {
    let once = scalar(facts.function, op);
    let by_lane = WIDTH as u64 * (once + 6) + 24;
    if packs.is_serial(op) {
        return WIDTH as u64 * in_section(facts.function, op);
    }
    if let Some(additions) = packs.sums.added_by(op) {
        let cost = |addition: &Addition| match packs.sums.summing[addition.sum] {
            Summing::Freely => 3,
            Summing::InOrder | Summing::FromLog | Summing::InTurn => WIDTH as u64 * LATENCY / 2,
        };
        return additions.iter().map(cost).sum();
    }
    if let Some(arithmetic) = packs.arithmetic(op) {
        return match arithmetic {
            Arithmetic::Ramps => 1,
            Arithmetic::Vector | Arithmetic::Product | Arithmetic::PlusProduct { .. } => 2 * once,
            Arithmetic::Approximate => 64,
            Arithmetic::AllLanes => 6 * once + 8,
            Arithmetic::Gathered => WIDTH as u64 * (once + 1),
            Arithmetic::LiveLanes => by_lane,
        };
    }
    if let Some(way) = packs.way(op) {
        return match way {
            Way::Private if op.places[0].values().any(|index| packs.forms.varies(index)) => by_lane,
            Way::LiveLanes => by_lane,
            Way::Width(_) => once,
            Way::Register(_) => 3,
            Way::Ends => 4 * once,
            Way::Private | Way::Run(_) | Way::Sliced(_) | Way::Integers(_) => 2 * once,
            Way::Row(..) | Way::Column { .. } | Way::Partial(..) => 2 * once,
            Way::Spread { .. } => 20,
            Way::Stride(_) | Way::Gather | Way::InItems { .. } | Way::Total => 24,
        };
    }
    match op.kind {
        OpKind::Loop(_) => {
            let body = &op.regions[0];
            let waiting = body.ops.iter().filter(|op| packs.is_serial(op)).count() as u64;
            let iteration = packed_region(facts, packs, body) + waiting * SCATTERED_ROWS;
            if !packs.is_uneven(op) {
                return of_loop(facts, op, iteration);
            }
            // The lanes wait for the slowest, which is taken to need half as many trips again as the mean.
            LOOP + of_loop(facts, op, (iteration + MASK + 2 * op.inits().len() as u64) / 2 * 3)
        }
        OpKind::If => {
            let both_arms = op.regions.iter().map(|arm| packed_region(facts, packs, arm)).sum();
            if packs.forms.reach(op) { both_arms + 12 } else { of_branch(both_arms) }
        }
        OpKind::Opaque(_) if packs.forms.reach(op) => by_lane,
        _ => once,
    }
}
