//! The angle between two vectors, and that of a rotation. Near 0 and π each is a length, and has its kink.

use super::direction::{Direction, largest, sign};
use super::linear;
use super::statistics::dot;
use crate::buffers::Buffer;
use crate::dense::linear::Call;
use crate::dense::number::Number;
use crate::dense::track::Track;
use std::f64::consts::PI;

/// Up to this cosine, the sine that follows from it has its digits.
const BLUNT_COSINE: f64 = 0.99;

/// The sine of an angle that `acos` gave. It is zero at both ends, though π is rounded.
fn computed_sine(angle: f64) -> f64 {
    if angle >= PI { 0.0 } else { angle.sin() }
}

/// `a * b - c * d`, whose value has all its digits, by Kahan's method.
fn difference_of_products<N: Number>([a, b, c, d]: [N; 4]) -> N {
    let rounded = c.value() * d.value();
    let value = a.value().mul_add(b.value(), -rounded) - c.value().mul_add(d.value(), -rounded);
    N::with_tangent(value, (a * b - c * d).tangent())
}

/// One of the two vectors of an angle, times a power of two that brings it near 1.
struct Arm<N> {
    parts: Buffer<N>,
    pivot: usize,
    scale: N,
    length: N,
}

impl<N: Number> Arm<N> {
    fn new(floats: &[N]) -> Self {
        let pivot = largest(floats.len(), |at| floats[at]);
        let (_, exponent) = libm::frexp(floats.get(pivot).map_or(0.0, |part| part.value()));
        let scale = N::of(libm::scalbn(1.0, -exponent.max(f64::MIN_EXP)));
        let parts = Buffer::collect(floats.iter().map(|&part| part * scale));
        Self { length: dot(&parts, &parts).sqrt(), parts, pivot, scale }
    }

    /// The part of the unit vector along `other` that is across this one. Its length is the angle's sine.
    /// With `are_parallel`, only its tangent is kept.
    fn across(&self, other: &Self, are_parallel: bool) -> Buffer<N> {
        let leading = self.parts[self.pivot];
        // A multiple of this arm is taken off exactly, and what is left is far from parallel to it.
        let mut rest = Buffer::collect(self.parts.iter().zip(other.parts.iter()).map(|(&own, &part)| {
            let wedge = difference_of_products([part, leading, other.parts[self.pivot], own]);
            if are_parallel { N::with_tangent(0.0, wedge.tangent()) } else { wedge }
        }));
        let along = dot(&self.parts, &rest) / dot(&self.parts, &self.parts);
        for (part, &own) in rest.iter_mut().zip(self.parts.iter()) {
            *part = (*part - own * along) / (leading * other.length);
        }
        rest
    }

    /// Adds the angle's slopes by this arm, which closes it by moving along `towards`.
    fn add_slopes<T: Track<Number = N>>(&self, to: T, from: T, towards: &[N], computed_sine: Option<f64>) {
        let direction = Direction::new(towards.len(), |at| towards[at], computed_sine);
        to.add(from, towards.len(), |at| -direction.at(at, towards[at]) / self.length * self.scale);
    }
}

/// The slopes of the angle between vectors of any length, however near to parallel they are.
#[inline(never)]
fn careful_angle<T: Track>(call: &Call<'_, T>) {
    let [a, b] = call.operands else { unreachable!() };
    let to = call.result.track.at(0);
    let [first, second] = [a, b].map(|operand| Arm::new(operand.floats));
    if first.length.value() == 0.0 || second.length.value() == 0.0 {
        // The angle is 0 there. A pattern has these entries all the same.
        return call.operands.iter().for_each(|arm| to.add(arm.track, arm.len(), |_| Number::of(0.0)));
    }
    let cosine = (dot(&first.parts, &second.parts) / (first.length * second.length)).value();
    let mut computed = (cosine.abs() > BLUNT_COSINE).then(|| computed_sine(call.result.floats[0].value()));
    let towards_second = first.across(&second, false);
    let is_at_kink = computed == Some(0.0) || towards_second.iter().all(|part| part.value() == 0.0);
    if T::Number::HAS_TANGENT && is_at_kink {
        let mut opening = first.across(&second, true);
        if opening.iter().any(|part| part.tangent() != 0.0) {
            // Both arms get one direction, since that is only rounding if they turn together.
            first.add_slopes(to, a.track, &opening, None);
            opening.iter_mut().for_each(|part| *part = *part * Number::of(-cosine.signum()));
            return second.add_slopes(to, b.track, &opening, None);
        }
        computed = None;
    }
    first.add_slopes(to, a.track, &towards_second, computed);
    second.add_slopes(to, b.track, &second.across(&first, false), computed);
}

/// The slopes of `atan2(|v|, x)` by `v` and by `x`.
fn polar_slopes<N: Number>(v: [N; 3], x: N, is_at_kink: bool) -> ([N; 3], N) {
    let direction = Direction::new(3, |at| v[at], is_at_kink.then_some(0.0));
    let length = direction.length(&v);
    let square = length * length + x * x;
    (std::array::from_fn(|at| direction.at(at, v[at]) * x / square), -length / square)
}

/// For each axis, the element of a matrix that grows in a turn about it, and the one that shrinks.
const SKEW_PAIRS: [[usize; 2]; 3] = [[5, 7], [6, 2], [1, 3]];

/// The slopes of the angle of a rotation in space, which nalgebra finds from the trace.
///
/// Where the cosine rounds to ±1 that formula has no finite slope. The sine then comes from the skew part,
/// which gives the same derivatives along every path among rotations.
fn spatial_slopes<N: Number>(matrix: &[N], angle: N, epsilon: f64) -> [N; 9] {
    let half = N::of(0.5);
    let cosine = (matrix[0] + matrix[4] + matrix[8] - N::of(1.0)) * half;
    let skew = SKEW_PAIRS.map(|[grows, shrinks]| (matrix[grows] - matrix[shrinks]) * half);
    let skew_square = dot(&skew, &skew).value();
    let is_rotation = (skew_square + cosine.value().powi(2) - 1.0).abs() < 32.0 * epsilon;
    // Second order keeps to the computed angle: see `direction`.
    let trusts_skew = is_rotation && !N::HAS_TANGENT;
    let is_at_kink = computed_sine(angle.value()) == 0.0;
    let (by_skew, by_cosine) = if is_at_kink || trusts_skew && skew_square < 16.0 * epsilon {
        polar_slopes(skew, cosine, is_at_kink)
    } else {
        let sine = if trusts_skew { N::of(skew_square.sqrt()) } else { angle.sin() };
        ([N::of(0.0); 3], N::of(-1.0) / sine)
    };
    let mut slopes = [by_cosine * half; 9];
    for ([grows, shrinks], slope) in SKEW_PAIRS.into_iter().zip(by_skew) {
        slopes[grows] = slope * half;
        slopes[shrinks] = -slope * half;
    }
    slopes
}

linear! {
    /// The angle between two vectors.
    Angle gives, reads Everything, has_kinks true => |call, T| {
        let [a, b] = call.operands else { unreachable!() };
        let squares = [a, b].map(|arm| dot(arm.floats, arm.floats));
        let lengths = (squares[0] * squares[1]).sqrt();
        let cosine = dot(a.floats, b.floats) / lengths;
        let is_plain = cosine.value().abs() <= BLUNT_COSINE && squares.iter().all(|square| square.is_moderate());
        if T::Number::HAS_TANGENT || !is_plain {
            return careful_angle(call);
        }
        let sine = (T::Number::of(1.0) - cosine * cosine).sqrt();
        for (own, other, square) in [(a, b, squares[0]), (b, a, squares[1])] {
            let slope = |at: usize| (cosine * own.floats[at] / square - other.floats[at] / lengths) / sine;
            call.result.track.at(0).add(own.track, own.len(), slope);
        }
    }

    /// `2 atan2(|i, j, k|, |w|)`.
    AngleOfVersor gives, reads Everything, has_kinks true => |call, T| {
        let &[i, j, k, w] = call.operands[0].floats else { unreachable!() };
        let side = T::Number::of(sign(w));
        let ([i, j, k], w) = polar_slopes([i, j, k], w * side, call.result.floats[0].value() == 0.0);
        let halves = [i, j, k, w * side];
        call.result.track.at(0).add(call.operands[0].track, 4, |at| halves[at] + halves[at]);
    }

    AngleOfMatrix gives, reads Everything, has_kinks true => |call, T| {
        let matrix = &call.operands[0];
        let to = call.result.track.at(0);
        if let &[cosine, sine, _, _] = matrix.floats {
            let square = cosine * cosine + sine * sine;
            return to.add(matrix.track, 2, |at| [-sine, cosine][at] / square);
        }
        let slopes = spatial_slopes(matrix.floats, call.result.floats[0], T::EPSILON);
        to.add(matrix.track, 9, |at| slopes[at]);
    }
}
