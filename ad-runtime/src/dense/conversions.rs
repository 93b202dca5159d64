//! `into` between arrays and the small vectors, points and matrices that hold the same floats in order.

use crate::rules::moves::{moves, prelude::*};
use crate::rules::via;
use crate::tangent::Real;
use nalgebra::{Point, SVector, Scalar};

/// Adds the slopes of `from` to those of `to`, which has as many, along every direction.
#[inline(always)]
fn add_slopes<F: Real>(to: &mut impl Shadow, from: &impl Shadow) {
    let slopes = from.flat_slopes::<F>();
    for (sum, term) in to.flat_slopes_mut::<F>(slopes.len()).iter_mut().zip(slopes) {
        sum.add_shadow(*term);
    }
}

macro_rules! in_order {
    ($($a:ty => $b:ty;)*) => {
        moves!($([T: Real + Scalar, const N: usize] via::From: $a => $b, gives $b, lent ShadowOf<$a, D> {
            From::from,
            |_, tangent| {
                let mut shadow = Shadow::shapeless();
                add_slopes::<T>(&mut shadow, tangent);
                shadow
            },
            |seed, loan| if let Some(adjoint) = loan.write() {
                add_slopes::<T>(adjoint, &seed);
            },
        })*);
    };
}
in_order! {
    [T; N] => SVector<T, N>;
    SVector<T, N> => [T; N];
    [T; N] => Point<T, N>;
    Point<T, N> => [T; N];
    SVector<T, N> => Point<T, N>;
}
