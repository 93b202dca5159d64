//! The eigenvalues of a matrix that need not be symmetric.
//!
//! Each keeps the determinant of `A - λ I` at zero, so its slopes are the cofactors of that over their trace.

use super::block::{Block, Slopes};
use super::inverses::Cofactors;
use super::linear;
use super::spectral::ties;
use crate::dense::linear::Call;
use crate::dense::number::Number;
use crate::dense::track::Track;

/// Those of one eigenvalue of a matrix whose side is at least 2.
fn slopes<N: Number>(matrix: &Block<N>, value: N) -> Block<N> {
    let side = matrix.rows;
    let unit = 1.0 / matrix.size();
    let shifted = matrix.clone().plus(-1.0, &Block::identity(side).map(|it: N| it * value)).scaled(unit);
    let cofactors = Block::holding(side, side, &Cofactors::of(shifted.items.iter().copied(), side).rest);
    let trace = (0..side).fold(N::of(0.0), |sum, at| sum + cofactors[(at, at)]);
    cofactors.map(|it| it / trace)
}

linear! {
    /// One that is repeated has no derivative.
    Eigenvalues gives, reads Everything, complex Alike => |call, T| {
        let matrix = Block::of(&call.operands[0]);
        let source = Slopes::of(&call.operands[0]);
        let values = call.result.floats;
        if values.len() < 2 {
            return call.result.track.pass(source.track, values.len());
        }
        let are_tied = ties::<T>(values);
        let reach = T::EPSILON.powf(0.25);
        for (at, &value) in values.iter().enumerate() {
            let slopes = slopes(&matrix, value);
            // Rounding splits a defective eigenvalue much further, and its slopes are then huge.
            let is_split_from = |other: usize| {
                slopes.size() * reach > 1.0 && (value - values[other]).value().abs() <= reach * matrix.size()
            };
            if (0..values.len()).any(|other| other != at && (are_tied(at, other) || is_split_from(other))) && !T::IS_PATTERN {
                Slopes::within(call.result.track, at, 1, 1).spoil(source);
            } else {
                call.result.track.at(at).add(source.track, slopes.items.len(), |at| slopes.items[at]);
            }
        }
    }
}
