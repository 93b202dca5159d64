//! The inverse and the determinant of a matrix.

use super::linear;
use crate::buffers::Buffer;
use crate::dense::linear::Call;
use crate::dense::number::Number;
use crate::dense::track::Track;
use std::ops::Mul;

linear! {
    Inverse gives, reads Result, complex Alike, scratch |first, _| first.len() => |call, T| {
        let y = &call.result;
        let grid = call.result.grid();
        let turned = call.result.grid().transposed();
        T::then(
            || call.scratch.add_product(grid, 1.0, (y.floats, grid), (call.operands[0].track, grid)),
            || y.track.add_product(turned, -1.0, (y.floats, turned), (call.scratch, turned)),
        );
    }

    Determinant gives, reads Operands, complex Alike => |call, T| {
        let a = &call.operands[0];
        let n = call.operands[0].grid().rows;
        let to = call.result.track.at(0);
        if n > 3 {
            return add_cofactors(to, a.track, a.floats, n, &|_| 1.0);
        }
        let element = |row: usize, column: usize| a.floats[row % n + n * (column % n)];
        to.add(a.track, n * n, |at| match (n, at % n, at / n) {
            (1, ..) => Number::of(1.0),
            (2, i, j) => element(i + 1, j + 1) * Number::of(if i == j { 1.0 } else { -1.0 }),
            (_, i, j) => element(i + 1, j + 1) * element(i + 2, j + 2) - element(i + 1, j + 2) * element(i + 2, j + 1),
        });
    }
}

/// Adds the slopes of the determinant of a matrix of side `n`, which is at least 2, each times a weight.
pub(super) fn add_cofactors<T: Track>(
    to: T,
    from: T,
    floats: &[T::Number],
    n: usize,
    weight: &dyn Fn(usize) -> f64,
) {
    if !floats.iter().all(|float| float.is_moderate()) {
        let Cofactors { pivots, rest } = Cofactors::of(floats.iter().map(|float| float.unbounded()), n);
        let leading = pivots.iter().copied().reduce(Mul::mul).unwrap_or(Number::of(1.0));
        return to.add_unbounded(from, n * n, &|at| leading * rest[at] * Number::of(weight(at)));
    }
    let Cofactors { pivots, rest } = Cofactors::of(floats.iter().copied(), n);
    let multiply = |product: T::Number, &pivot| Some(product * pivot).filter(|next| next.is_moderate());
    if let Some(leading) = pivots.iter().try_fold(Number::of(1.0), multiply) {
        return to.add(from, n * n, |at| leading * rest[at] * Number::of(weight(at)));
    }
    let leading = pivots.iter().map(|pivot| pivot.unbounded()).reduce(Mul::mul).unwrap_or(Number::of(1.0));
    to.add_unbounded(from, n * n, &|at| leading * (rest[at] * Number::of(weight(at))).unbounded());
}

/// The slopes of a determinant, by columns, are `rest` times the product of the `pivots`.
pub(super) struct Cofactors<N> {
    pivots: Buffer<N>,
    pub rest: Buffer<N>,
}

impl<N: Number> Cofactors<N> {
    /// Elimination with complete pivoting leaves the smallest elements for a last block of side 2, and this
    /// never divides by those. So it holds to second order for a matrix of any rank.
    pub fn of(floats: impl ExactSizeIterator<Item = N>, n: usize) -> Self {
        let mut a = Buffer::collect(floats);
        let mut rows = Buffer::collect(0..n);
        let mut columns = Buffer::collect(0..n);
        let mut pivots = Buffer::default();
        let mut rest = Buffer::collect((0..n * n).map(|_| N::of(0.0)));
        let block = n - 2;
        for k in 0..block {
            let size = |&(i, j): &(usize, usize)| a[i + n * j].value().abs();
            let candidates = (k..n).flat_map(|j| (k..n).map(move |i| (i, j)));
            let (row, column) = candidates.max_by(|p, q| size(p).total_cmp(&size(q))).unwrap_or((k, k));
            (0..n).for_each(|j| a.swap(k + n * j, row + n * j));
            (0..n).for_each(|i| a.swap(i + n * k, i + n * column));
            rows.swap(k, row);
            columns.swap(k, column);
            let pivot = a[k + n * k];
            if pivot.value() == 0.0 {
                // The rank is short by three or more, so every minor is zero, and so is its tangent.
                return Self { pivots, rest };
            }
            pivots.push(if (row == k) == (column == k) { pivot } else { -pivot });
            (k + 1..n).for_each(|i| a[i + n * k] = a[i + n * k] / pivot);
            for j in k + 1..n {
                (k + 1..n).for_each(|i| a[i + n * j] = a[i + n * j] - a[i + n * k] * a[k + n * j]);
            }
        }
        let [[p, q], [r, s]] = [block, block + 1].map(|i| [block, block + 1].map(|j| a[i + n * j]));
        let last = p * s - q * r;
        for unit in 0..n {
            // A column of the inverse, times the determinant of the last block.
            let mut x = Buffer::collect((0..n).map(|i| N::of(f64::from(i == unit))));
            for k in unit..block {
                (k + 1..n).for_each(|i| x[i] = x[i] - a[i + n * k] * x[k]);
            }
            (0..block).for_each(|i| x[i] = x[i] * last);
            let solved = [s * x[block] - q * x[block + 1], p * x[block + 1] - r * x[block]];
            x[block..].copy_from_slice(&solved);
            for k in (0..n).rev() {
                x[k] = if k < block { x[k] / a[k + n * k] } else { x[k] };
                (0..k.min(block)).for_each(|i| x[i] = x[i] - a[i + n * k] * x[k]);
            }
            (0..n).for_each(|k| rest[rows[unit] + n * columns[k]] = x[k]);
        }
        Self { pivots, rest }
    }
}
