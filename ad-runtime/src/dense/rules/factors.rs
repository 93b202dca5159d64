//! Cholesky factors, and solving with those and with LU factors.
//!
//! The shadow of a factorisation is that of its packed triangles, so a solve costs what the plain one does.
//! The floats of an LU factorisation end with the row of the matrix that each of its rows comes from.

use super::linear;
use super::products::{ADJOINT, PLAIN, Taken};
use super::statistics::add_product_slopes;
use crate::buffers::Buffer;
use crate::dense::linear::{Call, Term};
use crate::dense::number::Number;
use crate::dense::operand::Family;
use crate::dense::track::Track;

/// A triangle of a square matrix.
struct Factor<'a, T: Track> {
    of: Taken<'a, T>,
    is_upper: bool,
    has_unit_diagonal: bool,
}

impl<'a, T: Track> Factor<'a, T> {
    /// The two whose product is the matrix, but for the order of rows.
    fn both(of: &Term<'a, T>) -> [Self; 2] {
        let is_lu = of.family == Family::Lu;
        let upper = Taken::new(of, if is_lu { PLAIN } else { ADJOINT });
        [
            Self { of: Taken::new(of, PLAIN), is_upper: false, has_unit_diagonal: is_lu },
            Self { of: upper, is_upper: true, has_unit_diagonal: false },
        ]
    }

    /// The rows of a column that are in the triangle and off the diagonal.
    fn beside(&self, column: usize) -> std::ops::Range<usize> {
        if self.is_upper { 0..column } else { column + 1..self.of.grid.rows }
    }

    fn pivot(&self, k: usize) -> T::Number {
        if self.has_unit_diagonal { Number::of(1.0) } else { self.of.floats[self.of.grid.at(k, k)] }
    }

    fn times(&self, x: &[T::Number]) -> Buffer<T::Number> {
        let mut y = Buffer::collect((0..x.len()).map(|k| self.pivot(k) * x[k]));
        for (k, &x) in x.iter().enumerate() {
            self.beside(k).for_each(|i| y[i] = y[i] + self.of.floats[self.of.grid.at(i, k)] * x);
        }
        y
    }

    /// Turns the derivatives of a right-hand side into those of the solution `x`.
    fn solve(&self, track: T, x: &[T::Number]) {
        let n = x.len();
        let own = self.of.track;
        T::in_turn(0..n, |step| {
            let k = if self.is_upper { n - 1 - step } else { step };
            let rows = self.beside(k);
            let unknown = track.from(k);
            let rest = track.from(rows.start);
            let column = self.of.grid.column(rows.start, k);
            T::in_turn(0..3, |stage| match stage {
                0 | 1 if self.has_unit_diagonal => {}
                0 => unknown.add(own.from(self.of.grid.at(k, k)), 1, |_| -x[k]),
                1 => unknown.scale(1, |_| T::Number::of(1.0) / self.pivot(k)),
                _ => {
                    rest.add(track.at(k), rows.len(), |at| -self.of.floats[column.at(at)]);
                    rest.add(own.along(column), rows.len(), |_| -x[k]);
                }
            });
        });
    }
}

/// The row of the matrix that the row `at` of its factors comes from.
pub(super) fn source_row<T: Track>(factors: &Term<'_, T>, at: usize) -> usize {
    factors.floats.get(factors.len() + at).map_or(at, |row| row.index())
}

/// Calls `step` with where each column of the result starts, and its floats.
fn each_column<T: Track>(call: &Call<'_, T>, step: impl Fn(usize, &[T::Number])) {
    let n = call.result.grid().rows;
    call.result.floats.chunks(n.max(1)).enumerate().for_each(|(column, x)| step(column * n, x));
}

linear! {
    /// As nalgebra does, this reads only the lower triangle.
    CholeskyFactor gives, reads Result, complex Alike => |call, T| {
        let l = &call.result;
        let grid = call.result.grid();
        let (n, track, at) = (grid.rows, l.track, |row, column| l.floats[grid.at(row, column)]);
        T::in_turn(0..n, |j| {
            let column = track.from(grid.at(j, j));
            let below = track.from(grid.at(j + 1, j));
            T::in_turn(0..4, |stage| match stage {
                0 => {
                    column.pass(call.operands[0].track.from(grid.at(j, j)), n - j);
                    for k in 0..j {
                        let earlier = &l.floats[grid.at(j, k)..][..n - j];
                        column.add(track.from(grid.at(j, k)), n - j, |_| -earlier[0].conjugate());
                        column.add(track.at(grid.at(j, k)).conjugated(), n - j, |i| -earlier[i]);
                    }
                }
                1 => column.scale(1, |_| T::Number::of(0.5) / at(j, j)),
                2 => below.add(track.at(grid.at(j, j)), n - j - 1, |i| -at(j + 1 + i, j)),
                _ => below.scale(n - j - 1, |_| T::Number::of(1.0) / at(j, j)),
            });
        });
    }

    /// Solves for the second operand, or else for the identity.
    Solved gives, reads Everything, complex Alike => |call, T| {
        let (factors, [lower, upper]) = (&call.operands[0], Factor::both(&call.operands[0]));
        each_column(call, |start, x| {
            let track = call.result.track.from(start);
            T::in_turn(0..3, |stage| match (stage, call.operands.get(1)) {
                (0, Some(b)) => (0..x.len()).for_each(|row| track.from(row).pass(b.track.from(start + source_row(factors, row)), 1)),
                (0, None) => {}
                (1, _) => lower.solve(track, &upper.times(x)),
                _ => upper.solve(track, x),
            });
        });
    }

    TriangleSolved<const IS_UPPER: bool, const WAY: u8> gives, reads Everything, complex Alike => |call, T| {
        let [of, b] = call.operands else { unreachable!() };
        let factor = Factor { of: Taken::new(of, WAY), is_upper: IS_UPPER == (WAY == PLAIN), has_unit_diagonal: false };
        each_column(call, |start, x| {
            let track = call.result.track.from(start);
            T::then(|| track.pass(b.track.from(start), x.len()), || factor.solve(track, x));
        });
    }

    CholeskyDeterminant gives, reads Operands, complex Alike => |call, T| {
        let l = &call.operands[0];
        let grid = l.grid();
        let pivot = |k| l.floats[grid.at(k, k)];
        let twice_root = (0..grid.rows).fold(T::Number::of(2.0), |product, k| product * pivot(k).conjugate());
        add_product_slopes(call.result.track.at(0), l.track.along(grid.diagonal()), grid.rows, twice_root, pivot);
    }

    CholeskyLogDeterminant gives, reads Operands, complex Alike => |call, T| {
        let l = &call.operands[0];
        let grid = call.operands[0].grid();
        call.result.track.at(0).add(l.track.along(grid.diagonal()), grid.rows, |k| T::Number::of(2.0) / l.floats[grid.at(k, k)]);
    }
}
