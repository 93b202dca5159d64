//! The mathematics of rotations that both crates have. A quaternion's floats are `x, y, z, w`.

use crate::object::{Object, vector};
use crate::table::Bits;
use crate::trace::{self, Float, epsilon, limit_to, number};
use crate::{Family, Form};
use std::f64::consts::PI;

pub const VERSOR: Form = Form::column(Family::Versor, 4);
pub const SPACE: Form = Form::square(Family::Rotation, 3);
pub const PLANE: Form = Form::square(Family::Rotation, 2);
pub const VECTOR: Form = Form::column(Family::Matrix, 3);

/// Below this, each series has two derivatives to the last digit. Above it, no closed form loses many.
const SMALL_SQUARE: f64 = 1.0 / 256.0;
/// `sin x / x`, `cos x`, `atan x / x` and `asin x / x`, by `x²`.
const SINC: [f64; 6] = [1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0, -1.0 / 39_916_800.0];
const COSINE: [f64; 6] = [1.0, -1.0 / 2.0, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0, -1.0 / 3_628_800.0];
const ARCTANGENT: [f64; 8] =
    [1.0, -1.0 / 3.0, 1.0 / 5.0, -1.0 / 7.0, 1.0 / 9.0, -1.0 / 11.0, 1.0 / 13.0, -1.0 / 15.0];
const ARCSINE: [f64; 4] = [1.0, 1.0 / 6.0, 3.0 / 40.0, 5.0 / 112.0];
/// `acos(1 - x)²`.
const SQUARED_ARCCOSINE: [f64; 8] =
    [0.0, 2.0, 1.0 / 3.0, 4.0 / 45.0, 1.0 / 35.0, 16.0 / 1575.0, 8.0 / 2079.0, 32.0 / 21_021.0];

/// `sin x / x` and `cos x`, as smooth functions of `x²`.
fn sinc_and_cosine(square: Float) -> [Float; 2] {
    limit_to(Bits::Close);
    let both =
        square.below(SMALL_SQUARE).branch(&|| vec![square.series(&SINC), square.series(&COSINE)], &|| {
            let x = square.sqrt();
            vec![x.sin() / x, x.cos()]
        });
    [both[0], both[1]]
}

impl Object {
    pub fn imaginary(self) -> Self {
        self.part(0..3)
    }

    pub fn conjugate(self) -> Self {
        self.form.joining(&[-self.imaginary(), self.at(3).into()])
    }

    pub fn hamilton(self, other: Self) -> Self {
        let [x, y, z, w] = self.first();
        let [a, b, c, d] = other.first();
        self.form.holding(&[
            w * a + x * d + y * c - z * b,
            w * b - x * c + y * d + z * a,
            w * c + x * b - y * a + z * d,
            w * d - x * a - y * b - z * c,
        ])
    }

    /// The product of two complex numbers, which is of the form of `other`.
    pub fn complex_product(self, other: Self) -> Self {
        let [a, b] = self.first();
        let [c, d] = other.first();
        other.form.holding(&[a * c - b * d, a * d + b * c])
    }

    /// The vector `v` for which a matrix less its transpose is `[v]×`.
    pub fn skew(self) -> Self {
        vector(&[(2, 1), (0, 2), (1, 0)].map(|(i, j)| self.element(i, j) - self.element(j, i)))
    }
}

pub fn axis(at: usize) -> Object {
    VECTOR.filled(&|row, _| number(f64::from(row == at)))
}

pub fn versor_about(axis: Object, half_angle: Float) -> Object {
    VERSOR.joining(&[axis * half_angle.sin(), half_angle.cos().into()])
}

/// The exponential of the quaternion with this imaginary part.
pub fn exponential(imaginary: Object) -> Object {
    let [sinc, cosine] = sinc_and_cosine(imaginary.squared_length());
    VERSOR.joining(&[imaginary * sinc, cosine.into()])
}

/// The imaginary part of a quaternion's logarithm.
pub fn logarithm(quaternion: Object) -> Object {
    limit_to(Bits::Close);
    let imaginary = quaternion.imaginary();
    let w = quaternion.at(3);
    let square = imaginary.squared_length();
    let is_small = square.below(w * w * SMALL_SQUARE) & w.above(0.0);
    imaginary
        * is_small.either(&|| (square / (w * w)).series(&ARCTANGENT) / w, &|| {
            let length = square.sqrt();
            length.atan2(w) / length
        })
}

/// The scaled axis of the turn that has this cosine, and whose sine is the length of `sine`.
///
/// The angle follows from the cosine, but near zero that has no digits. The sine then serves, which is the same
/// among rotations.
pub fn scaled_axis_of(sine: Object, cosine: Float) -> Object {
    limit_to(Bits::Close);
    let square = sine.squared_length();
    let is_small = square.below(epsilon().cbrt()) & cosine.above(0.0);
    sine * is_small.either(&|| square.series(&ARCSINE), &|| cosine.acos() / square.sqrt())
}

/// An `angle` that a crate has found as the arccosine of `cosine`, with slopes that fit its rounding.
///
/// At 0 and at π it has a kink, where it is the length of `sine`. That counts as zero there.
pub fn arccosine(angle: Float, cosine: Float, sine: &dyn Fn() -> Object) -> Float {
    let is_inside = angle.above(0.0) & angle.below(PI * (1.0 - 2.0 * epsilon()));
    is_inside.either(&|| angle.cos().with_slopes_of(cosine).acos(), &|| {
        let opening = sine().map(&|it| it - it.frozen());
        trace::length(opening.dot(opening), &opening.floats(), false) * cosine.signum()
    })
}

/// The point at `share` of the arc between two unit vectors, the cosine of whose angle is given.
pub fn along_arc(from: Object, to: Object, cosine: Float, share: Float) -> Object {
    let gap = 1.0 - cosine;
    let square = gap.below(SMALL_SQUARE).either(&|| gap.series(&SQUARED_ARCCOSINE), &|| {
        let angle = cosine.acos();
        angle * angle
    });
    let [whole, _] = sinc_and_cosine(square);
    let weight = |share: Float| share * sinc_and_cosine(share * share * square)[0] / whole;
    from * weight(1.0 - share) + to * weight(share)
}

/// The same for quaternions, the short way round.
pub fn along_short_arc(from: Object, to: Object, share: Float) -> Object {
    let cosine = from.dot(to);
    let sign = number(0.0).at_most(cosine).sign();
    along_arc(from, to * sign, cosine * sign, share)
}

pub fn plane_matrix(cosine: Float, sine: Float) -> Object {
    PLANE.holding(&[cosine, sine, -sine, cosine])
}

/// `diagonal I + outer v vᵀ + skew [v]×`.
pub fn matrix_about(v: Object, diagonal: Float, outer: Float, skew: Float) -> Object {
    SPACE.filled(&|row, column| {
        let shared = outer * v.at(row) * v.at(column);
        match (row + 3 - column) % 3 {
            0 => shared + diagonal,
            1 => shared + skew * v.at(3 - row - column),
            _ => shared - skew * v.at(3 - row - column),
        }
    })
}

/// Rodrigues' formula, without `1 - cos`, which would cancel at a small angle.
pub fn matrix_of_axis_angle(axis: Object, angle: Float) -> Object {
    let half_sine = (angle * 0.5).sin();
    matrix_about(axis, angle.cos(), half_sine * (half_sine + half_sine), angle.sin())
}

/// A turn about one of the three axes.
pub fn matrix_about_axis(at: usize, angle: Float) -> Object {
    let plane = plane_matrix(angle.cos(), angle.sin());
    SPACE.filled(&|row, column| match [row, column].map(|it| (it + 2 - at) % 3) {
        [i @ 0..2, j @ 0..2] => plane.element(i, j),
        _ => number(f64::from(row == column)),
    })
}

/// The quaternion of a rotation matrix, by the formula in which the part at `pivot` is a square root.
pub fn versor_of_matrix(matrix: Object, pivot: usize) -> Object {
    limit_to(Bits::Close);
    let signed =
        |at| if pivot == 3 || pivot == at { matrix.element(at, at) } else { -matrix.element(at, at) };
    let square = 1.0 + signed(0) + signed(1) + signed(2);
    let skew = matrix.skew();
    let products = VERSOR.filled(&|at, _| match (at, pivot) {
        _ if at == pivot => square,
        (3, axis) | (axis, 3) => skew.at(axis),
        _ => matrix.element(at, pivot) + matrix.element(pivot, at),
    });
    products * (0.5 / square.sqrt())
}
