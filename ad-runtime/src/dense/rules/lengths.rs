//! Lengths and distances, and vectors over their lengths.

use super::direction::{Direction, largest};
use super::linear;
use crate::dense::linear::Call;
use crate::dense::number::Number;
use crate::dense::track::Track;

/// A part of the vector whose length is taken.
#[inline(always)]
fn part<N: Number>(head: &[N], tail: Option<&[N]>, at: usize) -> N {
    tail.map_or(head[at], |tail| head[at] - tail[at])
}

/// It is out of line, so that the usual case stays small.
#[inline(never)]
fn careful_direction<N: Number>(head: &[N], tail: Option<&[N]>, length: f64) -> Direction {
    Direction::new(head.len(), |at| part(head, tail, at), Some(length))
}

#[inline(always)]
fn add_slopes<T: Track>(call: &Call<'_, T>, unit: impl Fn(usize) -> T::Number) {
    let to = call.result.track.at(0);
    to.add(call.operands[0].track, call.operands[0].len(), &unit);
    if let Some(other) = call.operands.get(1) {
        to.add(other.track, other.len(), |at| -unit(at));
    }
}

linear! {
    /// The length of the first operand, less the second if there is one.
    Length gives, reads Everything, complex AsReals, has_kinks true => |call, T| {
        let head = call.operands[0].floats;
        let tail = call.operands.get(1).map(|tail| tail.floats);
        let length = call.result.floats[0];
        // Within these bounds not even an `f32` has lost digits to its squares.
        if !T::Number::HAS_TANGENT && (1e-15..1e15).contains(&length.value()) {
            return add_slopes(call, |at| part(head, tail, at) / length);
        }
        let direction = careful_direction(head, tail, length.value());
        add_slopes(call, |at| direction.at(at, part(head, tail, at)));
    }

    /// The tangent is `(t - u (u · t)) / r`. The largest part of `u` is kept out of that sum, since its own
    /// slope `1 - u²` would cancel.
    Normalized gives, reads Operands, complex AsReals, scratch |_, _| 1 => |call, T| {
        let x = &call.operands[0];
        let len = x.len();
        if len == 0 {
            return;
        }
        let direction = Direction::new(len, |at| x.floats[at], None);
        let unit = |at: usize| direction.at(at, x.floats[at]);
        let pivot = largest(len, |at| x.floats[at]);
        let others = |at: usize| if at == pivot { Number::of(0.0) } else { unit(at) };
        let shrink = T::Number::of(1.0) / direction.length(x.floats);
        let rest = (0..len).map(others).fold(T::Number::of(0.0), |sum, other| sum + other * shrink * other);
        let leading = -unit(pivot) * shrink;
        let to = call.result.track;
        to.add(x.track, len, |at| if at == pivot { rest } else { shrink });
        to.add(x.track.at(pivot), len, |at| others(at) * leading);
        let along = call.scratch.at(0);
        T::then(|| along.add(x.track, len, others), || to.add(along, len, |at| -unit(at) * shrink));
    }
}
