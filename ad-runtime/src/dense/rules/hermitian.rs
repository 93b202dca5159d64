//! The operations on matrices that conjugate their elements, if those are complex, and the spectra of those.

use super::block::{Block, Scratch, Slopes};
use super::{linear, spectral};
use crate::buffers::Buffer;
use crate::dense::linear::{Call, Linear, Term};
use crate::dense::number::Number;
use crate::dense::planar::OverComplex;
use crate::dense::region::Shape;
use crate::dense::rules::{Dot, Each, MatrixProduct};
use crate::dense::track::Track;

/// The rule `R` of two operands, on the conjugate of the first.
fn on_conjugate<R: Linear, T: Track>(call: &Call<'_, T>) {
    let [a, b] = call.operands else { unreachable!() };
    let floats = Buffer::collect(a.floats.iter().map(|it| it.conjugate()));
    let a = Term { floats: &floats, track: a.track.conjugated(), ..*a };
    R::flow(&Call { operands: &[a, *b], ..*call });
}

/// The eigenvalues or the singular values of a complex matrix. The real matrix that acts on pairs as it does has
/// each of them twice.
pub(super) fn of_values<T: Track>(call: &Call<'_, T>, is_hermitian: bool) {
    let [matrix, values] = [&call.operands[0], &call.result];
    let [columns, rows, ..] = matrix.shape.lengths;
    // The float that is at each place of the real matrix, and its factor.
    let origin = |row: usize, column: usize| {
        let is_imaginary = (row + column) % 2 == 1;
        let factor = match is_imaginary {
            true if is_hermitian && row / 2 == column / 2 => 0.0,
            true if column % 2 == 1 => -1.0,
            _ => 1.0,
        };
        (2 * (column / 2 * rows + row / 2) + usize::from(is_imaginary), T::Number::of(factor))
    };
    let real = Block::new(2 * rows, 2 * columns, |row, column| {
        let (at, factor) = origin(row, column);
        matrix.floats[at] * factor
    });
    let twice = Block::new(values.len(), 2, |at, _| values.floats[at]);
    let scratch = Scratch::new(call.scratch);
    let [of_real, of_twice] = [&real, &twice].map(|block| scratch.take(block.rows, block.columns));
    let term = |like: &Term<'_, T>, block, slopes: Slopes<T>| {
        let block: &Block<_> = block;
        Term { shape: Shape::new(&[block.columns, block.rows]), ..like.with(&block.items, slopes.track) }
    };
    let embed = |place: usize| {
        let (at, factor) = origin(place % real.rows, place / real.rows);
        of_real.track.at(place).add(matrix.track.at(at), 1, |_| factor);
    };
    let inner =
        Call { operands: &[term(matrix, &real, of_real)], result: term(values, &twice, of_twice), ..*call };
    T::in_order(&[
        &|| (0..real.items.len()).for_each(embed),
        &|| spectral::of_values(&inner, twice.items.len(), is_hermitian),
        &|| {
            (0..2).for_each(|copy| values.track.add(of_twice.column(copy), values.len(), |_| Number::of(0.5)))
        },
    ]);
}

/// The eigenvalues of a Hermitian matrix, followed by its eigenvectors.
pub(super) fn of_decomposition<T: Track>(call: &Call<'_, T>) {
    let matrix = call.operands[0];
    let [values, vectors] = spectral::values_and_vectors(&call.result);
    if call.result.used_parts & 1 == 1 {
        of_values(&Call { result: values, ..*call }, true);
    }
    if call.result.used_parts > 1 {
        OverComplex::<HermitianVectors, 2>::flow(&Call {
            operands: &[matrix, values],
            result: Term { is_complex: true, ..vectors },
            scratch: call.scratch.from(6 * matrix.len()),
            ..*call
        });
    }
}

linear! {
    /// Of a matrix and its eigenvalues. nalgebra keeps the first element of each vector that is not zero real.
    HermitianVectors gives, reads Everything, complex Alike => |call, T| {
        let [matrix, values] = call.operands else { unreachable!() };
        let vectors = Block::of(&call.result);
        let slopes = Slopes::of(&call.result);
        let scratch = Scratch::new(call.scratch);
        let phases = scratch.take(values.len(), 1).track;
        let keep_phase = |at: usize| {
            let vector = vectors.column(at);
            let pivot = vector.iter().position(|it| it.value().abs() > T::EPSILON.sqrt()).unwrap_or(0);
            let element = slopes.track.at(slopes.grid.at(pivot, at));
            let half = T::Number::of(0.5) / vector[pivot];
            T::in_order(&[
                &|| phases.at(at).add(element, 1, |_| half),
                &|| phases.at(at).add(element.conjugated(), 1, |_| -half.conjugate()),
                &|| slopes.column(at).add(phases.at(at), vector.len(), |row| -vector[row]),
            ]);
        };
        // The adjoints are changed in place, which nothing reads afterwards.
        T::then(
            || spectral::of_eigenvectors(Slopes::of(matrix), values.floats, &call.result, &scratch),
            || (0..values.len()).for_each(keep_phase),
        );
    }

    Conjugated<const IS_TRANSPOSED: bool> gives => |call, T| {
        let source = Slopes { track: call.operands[0].track.conjugated(), grid: call.operands[0].grid() };
        Slopes::of(&call.result).pass(if IS_TRANSPOSED { source.transposed() } else { source });
    }

    HermitianDot gives, reads Others, complex Alike => |call, T| { on_conjugate::<Each<Dot>, T>(call) }

    HermitianProduct gives, reads Others, complex Alike => |call, T| { on_conjugate::<MatrixProduct<true>, T>(call) }
}
