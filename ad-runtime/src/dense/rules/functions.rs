//! Powers and the exponential of a matrix.
//!
//! The transpose of the derivative of a power series at `A` is its derivative at `Aᵀ`.

use super::block::{Block, Slopes};
use super::linear;
use crate::dense::linear::Call;
use crate::dense::number::Number;
use crate::dense::track::Track;

/// With a norm of up to 1/4, so many terms of the series have every digit of two derivatives.
const TERMS: u32 = 14;

/// A matrix, and its derivative along one direction.
#[derive(Clone)]
struct Moving<N>(Block<N>, Block<N>);

impl<N: Number> Moving<N> {
    fn identity(side: usize) -> Self {
        Self(Block::identity(side), Block::new(side, side, |_, _| N::of(0.0)))
    }

    fn times(&self, other: &Self) -> Self {
        Self(self.0.times(&other.0), self.1.times(&other.0).plus(1.0, &self.0.times(&other.1)))
    }

    fn scaled(&self, factor: f64) -> Self {
        Self(self.0.scaled(factor), self.1.scaled(factor))
    }

    /// By scaling and squaring.
    fn exp(&self) -> Self {
        let side = self.0.rows;
        let norm =
            (0..side).map(|at| self.0.column(at).iter().map(|it| it.value().abs()).sum()).fold(0.0, f64::max);
        let halvings = (4.0 * norm).log2().ceil().clamp(0.0, 1100.0) as i32;
        let small = self.scaled(0.5_f64.powi(halvings));
        let series = (1..=TERMS).rev().fold(Self::identity(side), |tail, term| {
            let Self(value, slope) = small.times(&tail).scaled(1.0 / f64::from(term));
            Self(value.plus(1.0, &Block::identity(side)), slope)
        });
        (0..halvings).fold(series, |power, _| power.times(&power))
    }

    fn pow(&self, exponent: usize) -> Self {
        (0..usize::BITS - exponent.leading_zeros()).rev().fold(Self::identity(self.0.rows), |power, bit| {
            let square = power.times(&power);
            if exponent >> bit & 1 == 1 { square.times(self) } else { square }
        })
    }
}

fn of_series<T: Track>(call: &Call<'_, T>, series: &dyn Fn(Moving<T::Number>) -> Moving<T::Number>) {
    let matrix = Block::of(&call.operands[0]);
    Slopes::of(&call.result).add_mapped(Slopes::of(&call.operands[0]), &|slopes, is_transposed| {
        series(Moving(if is_transposed { matrix.transposed() } else { matrix.clone() }, slopes)).1
    });
}

linear! {
    Exponential gives, reads Operands, complex Alike => |call, T| { of_series(call, &|matrix| matrix.exp()) }

    Power gives, reads Operands, complex Alike => |call, T| {
        of_series(call, &|matrix| matrix.pow(call.operands[1].floats[0].index()));
    }

}
