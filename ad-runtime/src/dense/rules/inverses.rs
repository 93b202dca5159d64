//! The inverse and the determinant of a matrix.

use super::*;
use crate::buffers::Buffer;

linear! {
    Inverse gives, reads Result, scratch |first, _| first.len() => |call, T| {
        let (y, grid, turned) = (&call.result, call.result.grid(), call.result.grid().transposed());
        T::then(
            || call.scratch.add_product(grid, 1.0, (y.floats, grid), (call.operands[0].track, grid)),
            || y.track.add_product(turned, -1.0, (y.floats, turned), (call.scratch, turned)),
        );
    }

    Determinant gives, reads Operands => |call, T| {
        let (a, n, to) = (&call.operands[0], call.operands[0].grid().rows, call.result.track.at(0));
        if n > 3 {
            let cofactors = cofactors(a.floats, n);
            return to.add(a.track, n * n, |at| cofactors[at]);
        }
        let element = |row: usize, column: usize| a.floats[row % n + n * (column % n)];
        to.add(a.track, n * n, |at| match (n, at % n, at / n) {
            (1, ..) => Number::of(1.0),
            (2, i, j) => element(i + 1, j + 1) * Number::of(if i == j { 1.0 } else { -1.0 }),
            (_, i, j) => element(i + 1, j + 1) * element(i + 2, j + 2) - element(i + 1, j + 2) * element(i + 2, j + 1),
        });
    }
}

/// The slopes of the determinant, by columns.
///
/// Elimination with complete pivoting leaves the smallest pivot for last, and this never divides by that
/// one. So it holds for a singular matrix too, where the determinant times the inverse does not.
fn cofactors<N: Number>(floats: &[N], n: usize) -> Buffer<N> {
    let mut a = Buffer::collect(floats.iter().copied());
    let (mut rows, mut columns) = (Buffer::collect(0..n), Buffer::collect(0..n));
    let mut leading = N::of(1.0);
    for k in 0..n - 1 {
        let size = |&(i, j): &(usize, usize)| a[i + n * j].value().abs();
        let candidates = (k..n).flat_map(|j| (k..n).map(move |i| (i, j)));
        let (row, column) = candidates.max_by(|p, q| size(p).total_cmp(&size(q))).unwrap_or((k, k));
        (0..n).for_each(|j| a.swap(k + n * j, row + n * j));
        (0..n).for_each(|i| a.swap(i + n * k, i + n * column));
        rows.swap(k, row);
        columns.swap(k, column);
        let pivot = a[k + n * k];
        if pivot.value() == 0.0 {
            // Every minor is zero. Their tangents are too, unless the rank is short by exactly two.
            let tangent = if k == n - 2 { f64::NAN } else { 0.0 };
            return Buffer::collect((0..n * n).map(|_| N::with_tangent(0.0, tangent)));
        }
        leading = leading * if (row == k) == (column == k) { pivot } else { -pivot };
        (k + 1..n).for_each(|i| a[i + n * k] = a[i + n * k] / pivot);
        for j in k + 1..n {
            (k + 1..n).for_each(|i| a[i + n * j] = a[i + n * j] - a[i + n * k] * a[k + n * j]);
        }
    }
    let last = a[n * n - 1];
    let mut cofactors = Buffer::collect((0..n * n).map(|_| N::of(0.0)));
    for unit in 0..n {
        // A column of the inverse, times the last pivot.
        let mut x = Buffer::collect((0..n).map(|i| N::of(f64::from(i == unit))));
        for k in unit..n {
            (k + 1..n).for_each(|i| x[i] = x[i] - a[i + n * k] * x[k]);
        }
        (0..n - 1).for_each(|i| x[i] = x[i] * last);
        for k in (0..n).rev() {
            x[k] = if k < n - 1 { x[k] / a[k + n * k] } else { x[k] };
            (0..k).for_each(|i| x[i] = x[i] - a[i + n * k] * x[k]);
        }
        (0..n).for_each(|k| cofactors[rows[unit] + n * columns[k]] = leading * x[k]);
    }
    cofactors
}
