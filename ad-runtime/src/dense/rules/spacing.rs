//! Vectors whose elements, or their logarithms, are evenly spaced.

use super::linear;
use crate::dense::linear::Call;
use crate::dense::number::Number;
use crate::dense::track::Track;

/// How much of the start and of the end there is in an element of the result.
fn shares<T: Track>(call: &Call<'_, T>, at: usize) -> [T::Number; 2] {
    let share = at as f64 / call.result.len().saturating_sub(1).max(1) as f64;
    [1.0 - share, share].map(Number::of)
}

linear! {
    Linspace gives => |call, T| {
        for (end, operand) in call.operands[..2].iter().enumerate() {
            call.result.track.add(operand.track.at(0), call.result.len(), |at| shares(call, at)[end]);
        }
    }

    /// From the first operand on, in steps of the third.
    Progression gives => |call, T| {
        call.result.track.pass(call.operands[0].track.at(0), call.result.len());
        call.result.track.add(call.operands[2].track.at(0), call.result.len(), |at| Number::of(at as f64));
    }

    /// Powers of the first operand.
    Logspace gives, reads Everything => |call, T| {
        let [base, ends @ .., _] = call.operands else { unreachable!() };
        let y = &call.result;
        let logarithm = (base.floats[0] * Number::of(base.floats[0].value().signum())).ln();
        let exponent = |at| shares(call, at)[0] * ends[0].floats[0] + shares(call, at)[1] * ends[1].floats[0];
        y.track.add(base.track.at(0), y.len(), |at| y.floats[at] * exponent(at) / base.floats[0]);
        for (end, operand) in ends.iter().enumerate() {
            y.track.add(operand.track.at(0), y.len(), |at| y.floats[at] * logarithm * shares(call, at)[end]);
        }
    }

    Geomspace gives, reads Everything => |call, T| {
        let y = &call.result;
        for (end, operand) in call.operands[..2].iter().enumerate() {
            y.track.add(operand.track.at(0), y.len(), |at| y.floats[at] * shares(call, at)[end] / operand.floats[0]);
        }
    }
}
