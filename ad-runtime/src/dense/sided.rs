//! The forward sweep of second order, for a rule that has a kink.
//!
//! # Sides
//!
//! Second order has a direction, so a rule takes a kink on the side that the tangent points to. At the
//! origin, `x.norm()` then has the slope `t / |t|` along the tangent `t`, and its square has the Hessian
//! `2 I`. The reverse sweep sees tangents anyway. This shows them to the forward sweep, so that both take the
//! same side.

use super::linear::{Call, Linear};
use super::number::{Dual, Number};
use super::region::Line;
use super::track::{First, Track};
use super::unbounded::Unbounded;
use crate::buffers::Buffer;
use crate::tangent::Real;

/// Tangents, whose coefficients are made of floats with tangents. Those of the result are not known yet.
#[derive(Clone, Copy)]
struct Sided<'a, F: Copy>(First<'a, F, false>);

/// Runs `R`, which has `N` operands.
pub fn flow<R: Linear, F: Real, const N: usize>(call: &Call<'_, First<'_, F, false>>) {
    let operands: [_; N] = std::array::from_fn(|at| {
        let operand = &call.operands[at];
        Buffer::collect(operand.floats.iter().enumerate().map(|(at, &x)| Dual(x, operand.track.get(at))))
    });
    let result = Buffer::collect(call.result.floats.iter().map(|&y| Dual::of(y)));
    call.run_on::<R, _, N>(Sided, operands.each_ref().map(|floats| &floats[..]), &result);
}

impl<F: Real> Track for Sided<'_, F> {
    type Number = Dual<f64>;
    const IS_REVERSE: bool = false;
    const EPSILON: f64 = First::<F, false>::EPSILON;

    fn read(self, at: usize) -> Option<Dual<f64>> {
        self.0.read(at).map(Dual::of)
    }

    fn increase(self, at: usize, by: Dual<f64>) {
        self.0.increase(at, by.0);
    }

    fn along(self, line: Line) -> Self {
        Self(self.0.along(line))
    }

    fn is_absent(self) -> bool {
        self.0.is_absent()
    }

    fn add(self, from: Self, len: usize, by: impl Fn(usize) -> Dual<f64>) {
        self.0.add(from.0, len, &(|at| by(at).0) as &dyn Fn(usize) -> f64);
    }

    fn add_unbounded(self, from: Self, len: usize, by: &dyn Fn(usize) -> Dual<Unbounded>) {
        self.0.add_unbounded(from.0, len, &|at| by(at).0);
    }

    fn scale(self, len: usize, by: impl Fn(usize) -> Dual<f64>) {
        self.0.scale(len, &(|at| by(at).0) as &dyn Fn(usize) -> f64);
    }
}
