//! Runs a rule for a Jacobian's pattern, where a derivative says only that it is there.

use super::linear::{Call, Linear};
use super::region::Line;
use super::track::{First, Track};
use super::unbounded::Unbounded;
use crate::tangent::Real;

/// Derivatives that pass through every step unchanged, since a coefficient that is zero here need not be
/// elsewhere.
#[derive(Clone, Copy)]
struct Reach<'a, F: Copy, const IS_REVERSE: bool>(First<'a, F, IS_REVERSE>);

/// Runs `R`, which has `N` operands.
pub fn flow<R: Linear, F: Real, const IS_REVERSE: bool, const N: usize>(
    call: &Call<'_, First<'_, F, IS_REVERSE>>,
) {
    call.run_on::<R, _, N>(Reach, std::array::from_fn(|at| call.operands[at].floats), call.result.floats);
}

impl<F: Real, const IS_REVERSE: bool> Track for Reach<'_, F, IS_REVERSE> {
    type Number = f64;
    const IS_REVERSE: bool = IS_REVERSE;
    const EPSILON: f64 = First::<F, IS_REVERSE>::EPSILON;
    const IS_PATTERN: bool = true;

    fn read(self, at: usize) -> Option<f64> {
        Some(self.0.get(at)).filter(|&slope| slope != 0.0)
    }

    fn increase(self, at: usize, by: f64) {
        self.0.increase(at, by);
    }

    fn along(self, line: Line) -> Self {
        Self(self.0.along(line))
    }

    fn is_absent(self) -> bool {
        self.0.is_absent()
    }

    fn add(self, from: Self, len: usize, _: impl Fn(usize) -> f64) {
        self.0.pass(from.0, len);
    }

    fn add_unbounded(self, from: Self, len: usize, _: &dyn Fn(usize) -> Unbounded) {
        self.0.pass(from.0, len);
    }

    fn scale(self, _: usize, _: impl Fn(usize) -> f64) {}

    fn clear(self, len: usize) {
        self.0.clear(len);
    }
}
