//! Rotations and quaternions. Each is a formula of a few floats, which is differentiated on dual numbers.
//!
//! A formula agrees with nalgebra's off the unit sphere too, so that gradients by an axis or a quaternion
//! are those of the function as it runs. A quaternion's floats are `i, j, k, w`, and a matrix's go by
//! columns.

use super::statistics::dot;
use crate::dense::linear::{Call, Linear, Reads, Term};
use crate::dense::number::{Dual, Number};
use crate::dense::track::Track;
use crate::tangent::No;

/// The most floats in the operands together, or in the result.
const MOST: usize = 9;

pub trait Formula: 'static {
    const IS_LINEAR: bool;

    /// `x` has the operands' floats, one after another.
    fn at<N: Number>(x: &[N]) -> [N; MOST];
}

type Evaluation<N> = fn(&[N]) -> [N; MOST];

pub struct ByFormula<F>(F);

impl<F: Formula> Linear for ByFormula<F> {
    type Writes = No;
    const READS: Reads = if F::IS_LINEAR { Reads::Nothing } else { Reads::Operands };

    #[inline]
    fn flow<T: Track>(call: &Call<'_, T>) {
        differentiate(call, F::at);
    }
}

fn differentiate<T: Track>(call: &Call<'_, T>, formula: Evaluation<Dual<T::Number>>) {
    let mut x = [Dual::<T::Number>::of(0.0); MOST];
    for (slot, &float) in x.iter_mut().zip(call.operands.iter().flat_map(|operand| operand.floats)) {
        slot.0 = float;
    }
    let len = call.operands.iter().map(Term::len).sum();
    let inputs = call.operands.iter().flat_map(|operand| (0..operand.len()).map(|at| operand.track.at(at)));
    for (at, track) in inputs.enumerate().filter(|(_, track)| !track.is_absent()) {
        let mut x = x;
        x[at].1 = Number::of(1.0);
        let y = formula(&x[..len]);
        call.result.track.add(track, call.result.len(), |at| y[at].1);
    }
}

macro_rules! formulas {
    ($($(#[$doc:meta])* $name:ident $($linear:ident)? |$x:ident| $value:expr;)*) => {$(
        $(#[$doc])*
        pub enum $name {}

        impl Formula for $name {
            const IS_LINEAR: bool = !stringify!($($linear)?).is_empty();

            #[inline]
            fn at<N: Number>($x: &[N]) -> [N; MOST] {
                padded($value)
            }
        }
    )*};
}

#[inline]
fn padded<N: Number, const LEN: usize>(floats: [N; LEN]) -> [N; MOST] {
    std::array::from_fn(|at| floats.get(at).copied().unwrap_or(N::of(0.0)))
}

#[inline]
fn first<N: Copy, const LEN: usize>(floats: &[N]) -> [N; LEN] {
    std::array::from_fn(|at| floats[at])
}

#[inline]
fn cross<N: Number>(a: [N; 3], b: [N; 3]) -> [N; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

#[inline]
fn hamilton<N: Number>(a: [N; 4], b: [N; 4]) -> [N; 4] {
    let across = cross(first(&a), first(&b));
    let [i, j, k] = [0, 1, 2].map(|at| a[3] * b[at] + b[3] * a[at] + across[at]);
    [i, j, k, a[3] * b[3] - dot(&a[..3], &b[..3])]
}

#[inline]
fn rotated<N: Number>(axis: [N; 3], w: N, v: [N; 3]) -> [N; 3] {
    let t = cross(axis, v).map(|t| t + t);
    let turned = cross(axis, t);
    [0, 1, 2].map(|at| t[at] * w + turned[at] + v[at])
}

/// `diagonal * I + outer * v vᵀ + skew * [v]×`.
#[inline]
fn about<N: Number>(v: [N; 3], diagonal: N, outer: N, skew: N) -> [N; 9] {
    std::array::from_fn(|at| {
        let row = at % 3;
        let column = at / 3;
        let shared = outer * v[row] * v[column];
        match (row + 3 - column) % 3 {
            0 => shared + diagonal,
            1 => shared + skew * v[3 - row - column],
            _ => shared - skew * v[3 - row - column],
        }
    })
}

/// The unit quaternion that turns about `v` by its length. A series keeps it smooth at zero.
fn versor_of<N: Number>(v: [N; 3]) -> [N; 4] {
    let square = dot(&v, &v) * N::of(0.25);
    let series = |ratios: [f64; 4]| {
        ratios.iter().rfold(N::of(1.0), |tail, &ratio| N::of(1.0) - square * tail / N::of(ratio))
    };
    let (sinc, w) = match square.value() < 1e-3 {
        true => (series([6.0, 20.0, 42.0, 72.0]), series([2.0, 12.0, 30.0, 56.0])),
        false => (square.sqrt().sin() / square.sqrt(), square.sqrt().cos()),
    };
    let [i, j, k] = v.map(|v| v * sinc * N::of(0.5));
    [i, j, k, w]
}

fn matrix_of<N: Number>(q: [N; 4]) -> [N; 9] {
    about(first(&q), q[3] * q[3] - dot(&q[..3], &q[..3]), N::of(2.0), q[3] + q[3])
}

fn euler<N: Number>(angles: &[N]) -> [N; 4] {
    let turn = |axis: usize| {
        let half = angles[axis] * N::of(0.5);
        std::array::from_fn(|at| {
            if at == 3 {
                half.cos()
            } else if at == axis {
                half.sin()
            } else {
                N::of(0.0)
            }
        })
    };
    hamilton(turn(2), hamilton(turn(1), turn(0)))
}

formulas! {
    Hamilton |x| hamilton(first(x), first(&x[4..]));
    Conjugate linear |x| [-x[0], -x[1], -x[2], x[3]];
    /// From `w, i, j, k`.
    RealPartFirst linear |x| [x[1], x[2], x[3], x[0]];
    Rotated |x| rotated(first(x), x[3], first(&x[4..]));
    RotatedBack |x| rotated(first(x), -x[3], first(&x[4..]));
    MatrixOfVersor |x| matrix_of(first(x));
    VersorOfEuler |x| euler(x);
    MatrixOfEuler |x| matrix_of(euler(x));
    VersorOfScaledAxis |x| versor_of(first(x));
    /// In the plane it takes an angle.
    MatrixOfScaledAxis |x| match *x {
        [angle] => padded([angle.cos(), angle.sin(), -angle.sin(), angle.cos()]),
        _ => matrix_of(versor_of(first(x))),
    };
    VersorOfAxisAngle |x| {
        let half = x[3] * N::of(0.5);
        [x[0] * half.sin(), x[1] * half.sin(), x[2] * half.sin(), half.cos()]
    };
    MatrixOfAxisAngle |x| {
        // `1 - cos` would cancel at a small angle.
        let sine = (x[3] * N::of(0.5)).sin();
        about(first(x), x[3].cos(), sine * (sine + sine), x[3].sin())
    };
    CrossMatrix linear |x| about(first(x), N::of(0.0), N::of(0.0), N::of(1.0));
}
