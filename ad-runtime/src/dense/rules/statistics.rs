//! Reductions whose partials depend on more than one element.

use super::direction::{Direction, sign};
use super::linear;
use crate::buffers::Buffer;
use crate::dense::linear::Call;
use crate::dense::number::Number;
use crate::dense::operand::Family;
use crate::dense::region::Line;
use crate::dense::track::Track;

/// The sum of `a[k] * b[k]`.
#[cfg(feature = "nalgebra")]
#[inline]
pub(super) fn dot<N: Number>(a: &[N], b: &[N]) -> N {
    a.iter().zip(b).fold(N::of(0.0), |sum, (&a, &b)| sum + a * b)
}

/// The elements of the first operand that meet in each of the result, and how many those are.
#[inline]
fn lanes<T: Track>(call: &Call<'_, T>) -> (impl Iterator<Item = Line>, usize) {
    let x = &call.operands[0];
    let [outer, len, inner] =
        call.setting(Family::Axis).map_or([1, x.len(), 1], |axis| x.shape.around(axis[0].index()));
    let line = move |lane| Line { start: lane / inner * len * inner + lane % inner, step: inner as isize };
    ((0..outer * inner).map(line), len)
}

/// Each element less their mean. The mean's own rounding is taken off too, as it may be as large as what is
/// left.
#[inline]
fn deviations<N: Number>(len: usize, element: impl Fn(usize) -> N) -> impl Fn(usize) -> N {
    let share = N::of(1.0 / len as f64);
    let mean = (0..len).fold(N::of(0.0), |sum, at| sum + element(at) * share);
    let error = (0..len).fold(N::of(0.0), |sum, at| sum + (element(at) - mean)) / N::of(len as f64);
    move |at| element(at) - mean - error
}

linear! {
    /// The variance or its root, of all or along an axis, with ndarray's `ddof` if there is one.
    Spread<const IS_ROOT: bool> gives, reads Everything, has_kinks IS_ROOT => |call, T| {
        let x = &call.operands[0];
        let (lines, len) = lanes(call);
        let ddof = call.operands.last().filter(|last| last.family == Family::Scalar);
        let freedom = T::Number::of(len as f64) - ddof.map_or(Number::of(0.0), |ddof| ddof.floats[0]);
        for (lane, line) in lines.enumerate() {
            let to = call.result.track.at(lane);
            let value = call.result.floats[lane];
            let deviation = deviations(len, |at| x.floats[line.at(at)]);
            if IS_ROOT {
                let root = freedom.sqrt();
                let direction = Direction::new(len, &deviation, Some((value * root).value()));
                let shrink = T::Number::of(1.0) / root;
                to.add(x.track.along(line), len, |at| direction.at(at, deviation(at)) * shrink);
            } else {
                let factor = T::Number::of(2.0) / freedom;
                to.add(x.track.along(line), len, |at| deviation(at) * factor);
            }
            if let Some(ddof) = ddof {
                to.add(ddof.track, 1, |_| value / freedom * Number::of(if IS_ROOT { 0.5 } else { 1.0 }));
            }
        }
    }

    /// The product of all elements, or along an axis.
    Product gives, reads Operands, complex Alike => |call, T| {
        let x = &call.operands[0];
        let (lines, len) = lanes(call);
        for (lane, line) in lines.enumerate() {
            let factor = |at| x.floats[line.at(at)];
            add_product_slopes(call.result.track.at(lane), x.track.along(line), len, Number::of(1.0), factor);
        }
    }

    /// The greatest or the least element, or absolute value. Those that tie have equal shares, unless their
    /// tangents break the tie.
    Extreme<const IS_GREATEST: bool, const IS_ABSOLUTE: bool> gives, reads Everything, has_kinks true => |call, T| {
        let x = &call.operands[0];
        let y = call.result.floats[0].value();
        let slope = |x: T::Number| if IS_ABSOLUTE { sign(x) } else { 1.0 };
        let ties = |x: &T::Number| {
            let size = if IS_ABSOLUTE { x.value().abs() } else { x.value() };
            size == y || size.is_nan() && y.is_nan()
        };
        let gain = |x: &T::Number| x.tangent() * slope(*x) * if IS_GREATEST { 1.0 } else { -1.0 };
        let best = || x.floats.iter().filter(|x| ties(x)).map(gain).fold(f64::NEG_INFINITY, f64::max);
        let best = T::Number::HAS_TANGENT.then(best);
        let is_chosen = |x: &T::Number| ties(x) && best.is_none_or(|best| gain(x) == best || gain(x).is_nan());
        let share = 1.0 / x.floats.iter().filter(|x| is_chosen(x)).count() as f64;
        call.result.track.at(0).add(x.track, x.len(), |at| {
            Number::of(if is_chosen(&x.floats[at]) { slope(x.floats[at]) * share } else { 0.0 })
        });
    }
}

/// Adds the slopes of `scale` times the product of some factors. It does not divide, so a factor may be zero.
#[inline]
pub(super) fn add_product_slopes<T: Track>(
    to: T,
    from: T,
    len: usize,
    scale: T::Number,
    factor: impl Fn(usize) -> T::Number,
) {
    if !T::Number::HAS_TANGENT {
        let (others, is_in_range) = products_of_others(len, scale, &factor);
        if is_in_range {
            return to.add(from, len, |at| others[at]);
        }
    }
    let (others, _) = products_of_others(len, scale.unbounded(), |at| factor(at).unbounded());
    to.add_unbounded(from, len, &|at| others[at]);
}

/// For each factor, `scale` times the product of the rest; and whether every value on the way fits an `f64`.
fn products_of_others<N: Number>(len: usize, scale: N, factor: impl Fn(usize) -> N) -> (Buffer<N>, bool) {
    let mut is_in_range = true;
    let mut multiply = |a: N, b: N| {
        let product = a * b;
        is_in_range &= product.value().is_normal() | (a.value() == 0.0) | (b.value() == 0.0);
        product
    };
    let mut before = scale;
    let mut products = Buffer::collect((0..len).map(|at| {
        let next = multiply(before, factor(at));
        std::mem::replace(&mut before, next)
    }));
    let mut after = N::of(1.0);
    for at in (0..len).rev() {
        products[at] = multiply(products[at], after);
        after = multiply(after, factor(at));
    }
    (products, is_in_range)
}
