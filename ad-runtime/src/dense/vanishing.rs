//! What the rules that leave no marks report to the common witness. See the compiler's
//! Note [The common witness].

use super::kernels;
use super::plan::Seen;
use super::track::Store;
use crate::simd::{CommonWitness, Extreme, direction_bit};
use crate::tangent::Real;

/// Reports the directions of `seed`, if a differentiated operand that the rule reads has a float that is
/// extreme. A coefficient may be zero just because of that.
pub fn report_extremes<F: Real, const N: usize>(
    seen: &Seen<'_, N>,
    stores: &[Store<'_, F>; N],
    seed: Store<'_, F>,
    width: usize,
) {
    let mut has_zero = false;
    let mut has_infinity = false;
    for (operand, store) in seen.operands.iter().zip(stores) {
        if !matches!(store, Store::Absent) {
            has_zero |= kernels::has_zero(&operand.floats);
            has_infinity |= kernels::has_infinity(&operand.floats);
        }
    }
    match (has_zero, has_infinity) {
        (false, false) => {}
        (true, false) => report_seeded(Extreme::Finite, seed, width),
        (false, true) => report_seeded(Extreme::Infinite, seed, width),
        (true, true) => report_seeded(Extreme::Either, seed, width),
    }
}

#[inline(never)]
fn report_seeded<F: Real>(extreme: Extreme, seed: Store<'_, F>, width: usize) {
    for direction in 0..width {
        let mut slopes = (direction..).step_by(width).map_while(|at| seed.get(at));
        if slopes.any(|slope| slope.real_into() != 0.0) {
            CommonWitness::report(extreme, direction_bit(direction));
        }
    }
}
