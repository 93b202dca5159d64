//! The operations on matrices that conjugate their elements, if those are complex.

use super::block::Slopes;
use super::linear;
use crate::buffers::Buffer;
use crate::dense::linear::{Call, Linear, Term};
use crate::dense::number::Number;
use crate::dense::rules::{Dot, Each, MatrixProduct};
use crate::dense::track::Track;

/// The rule `R` of two operands, on the conjugate of the first.
fn on_conjugate<R: Linear, T: Track>(call: &Call<'_, T>) {
    let [a, b] = call.operands else { unreachable!() };
    let floats = Buffer::collect(a.floats.iter().map(|it| it.conjugate()));
    let a = Term { floats: &floats, track: a.track.conjugated(), ..*a };
    R::flow(&Call { operands: &[a, *b], ..*call });
}

linear! {
    Conjugated<const IS_TRANSPOSED: bool> gives => |call, T| {
        let source = Slopes { track: call.operands[0].track.conjugated(), grid: call.operands[0].grid() };
        Slopes::of(&call.result).pass(if IS_TRANSPOSED { source.transposed() } else { source });
    }

    HermitianDot gives, reads Others, complex Alike => |call, T| { on_conjugate::<Each<Dot>, T>(call) }

    HermitianProduct gives, reads Others, complex Alike => |call, T| { on_conjugate::<MatrixProduct<true>, T>(call) }
}
