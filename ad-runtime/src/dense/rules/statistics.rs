//! Reductions whose partials depend on more than one element.

use super::*;
use crate::buffers::Buffer;

/// The sum of `a[k] * b[k]`.
#[inline]
pub(super) fn dot<N: Number>(a: &[N], b: &[N]) -> N {
    a.iter().zip(b).fold(N::of(0.0), |sum, (&a, &b)| sum + a * b)
}

linear! {
    /// The variance or its root, of all or along an axis, with ndarray's `ddof` if there is one.
    Spread<const IS_ROOT: bool> gives, reads Everything => |call, T| {
        let (x, y) = (&call.operands[0], &call.result);
        let [outer, len, inner] = call.setting(Family::Axis).map_or([1, x.len(), 1], |axis| x.shape.around(axis[0].index()));
        let ddof = call.operands.last().filter(|last| last.family == Family::Scalar);
        let freedom = T::Number::of(len as f64) - ddof.map_or(Number::of(0.0), |ddof| ddof.floats[0]);
        for lane in 0..outer * inner {
            let line = Line { start: lane / inner * len * inner + lane % inner, step: inner as isize };
            let sum = (0..len).fold(T::Number::of(0.0), |sum, at| sum + x.floats[line.at(at)]);
            let (mean, value) = (sum / Number::of(len as f64), y.floats[lane]);
            let slope = |at| {
                let half = (x.floats[line.at(at)] - mean) / freedom;
                if IS_ROOT { direction(half, value) } else { half + half }
            };
            y.track.at(lane).add(x.track.along(line), len, slope);
            let by_ddof = |_| value / freedom * Number::of(if IS_ROOT { 0.5 } else { 1.0 });
            ddof.into_iter().for_each(|ddof| y.track.at(lane).add(ddof.track, 1, by_ddof));
        }
    }

    /// The product of all elements, or along an axis.
    Product gives, reads Operands => |call, T| {
        let x = &call.operands[0];
        let [outer, len, inner] = call.setting(Family::Axis).map_or([1, x.len(), 1], |axis| x.shape.around(axis[0].index()));
        for lane in 0..outer * inner {
            let line = Line { start: lane / inner * len * inner + lane % inner, step: inner as isize };
            let others = products_of_others(len, |at| x.floats[line.at(at)]);
            call.result.track.at(lane).add(x.track.along(line), len, |at| others[at]);
        }
    }

    /// The greatest or the least element, or absolute value. The first wins a tie.
    Extreme<const IS_ABSOLUTE: bool> gives, reads Everything => |call, T| {
        let (x, y) = (&call.operands[0], call.result.floats[0].value());
        let is_chosen = |x: &T::Number| y == if IS_ABSOLUTE { x.value().abs() } else { x.value() };
        if let Some(at) = x.floats.iter().position(is_chosen) {
            let sign = if IS_ABSOLUTE { direction(x.floats[at].value(), y) } else { 1.0 };
            call.result.track.add(x.track.from(at), 1, |_| Number::of(sign));
        }
    }

    Normalized gives, reads Everything, scratch |_, _| 1 => |call, T| {
        let (x, y, along) = (&call.operands[0], &call.result, call.scratch.at(0));
        let shrink = T::Number::of(1.0) / dot(x.floats, y.floats);
        y.track.add(x.track, x.len(), |_| shrink);
        T::then(|| along.add(x.track, x.len(), |at| y.floats[at]), || y.track.add(along, x.len(), |at| -y.floats[at] * shrink));
    }

    /// The angle between two vectors.
    Angle gives, reads Everything => |call, T| {
        let [a, b] = call.operands else { unreachable!() };
        let lengths = (dot(a.floats, a.floats) * dot(b.floats, b.floats)).sqrt();
        if lengths.value() == 0.0 {
            return;
        }
        let (cosine, sine) = (dot(a.floats, b.floats) / lengths, call.result.floats[0].sin());
        for (own, other) in [(a, b), (b, a)] {
            let square = dot(own.floats, own.floats);
            let slope = |at: usize| direction(cosine * own.floats[at] / square - other.floats[at] / lengths, sine);
            call.result.track.at(0).add(own.track, own.len(), slope);
        }
    }
}

/// For each factor, the product of the rest. It does not divide, so a factor may be zero.
pub(super) fn products_of_others<N: Number>(len: usize, factor: impl Fn(usize) -> N) -> Buffer<N> {
    let (mut before, mut after) = (N::of(1.0), N::of(1.0));
    let mut products = Buffer::collect((0..len).map(|at| {
        let next = before * factor(at);
        std::mem::replace(&mut before, next)
    }));
    for at in (0..len).rev() {
        (products[at], after) = (products[at] * after, after * factor(at));
    }
    products
}
