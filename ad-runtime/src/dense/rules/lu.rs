//! LU factors, of a matrix of any shape and rank.
//!
//! # Void pivots
//!
//! Below a pivot of zero the multipliers have no derivative, though the determinant has one. So those
//! multipliers count as constants, and their place in the shadow goes to what elimination then leaves below
//! the pivot: elements of the upper factor that are zero, but have derivatives. That is a smooth
//! factorisation again. Second order would lose all its digits to a pivot that is only rounding, so there
//! such a one is void too.

use super::factors::{Solved, source_row};
use super::inverses::add_cofactors;
use super::linear;
use super::statistics::add_product_slopes;
use crate::buffers::Buffer;
use crate::dense::linear::{Call, Term};
use crate::dense::number::Number;
use crate::dense::region::Grid;
use crate::dense::track::Track;

/// Both factors in one matrix.
struct Packed<'a, T: Track> {
    floats: &'a [T::Number],
    track: T,
    grid: Grid,
    /// The columns whose pivots are void, in order.
    voids: Buffer<usize>,
}

impl<'a, T: Track> Packed<'a, T> {
    fn of(term: &Term<'a, T>) -> Self {
        let Term { floats, track, .. } = *term;
        let grid = term.grid();
        let mut packed = Self { floats, track, grid, voids: Buffer::default() };
        let size = |row, column| floats[grid.at(row, column)].value().abs();
        for k in 0..packed.steps() {
            let cancelled = || (0..k).map(|j| size(k, j) * size(j, k)).sum::<f64>();
            let rounding = if T::Number::HAS_TANGENT { 64.0 * T::EPSILON * cancelled() } else { 0.0 };
            if size(k, k) <= rounding {
                packed.voids.push(k);
            }
        }
        packed
    }

    /// How many pivots have rows below them.
    fn steps(&self) -> usize {
        self.grid.columns.min(self.grid.rows.saturating_sub(1))
    }

    /// An element of the upper factor.
    fn upper(&self, row: usize, column: usize) -> T::Number {
        let float = self.floats[self.grid.at(row, column)];
        if row <= column {
            return float;
        }
        if self.voids.contains(&column) { float - float.steady() } else { Number::of(0.0) }
    }

    /// Takes multiples of the row `k` from those below it.
    fn eliminate(&self, k: usize) {
        let Self { track, grid, .. } = *self;
        let len = grid.rows - k - 1;
        let below = |column| track.from(grid.at(k + 1, column));
        let multipliers = &self.floats[grid.at(k + 1, k)..][..len];
        let is_void = self.voids.contains(&k);
        let subtract = |column| {
            let own = track.at(grid.at(k, column));
            match is_void {
                true => below(column).add(own, len, |at| -multipliers[at].steady()),
                false => below(column).add(own, len, |at| -multipliers[at]),
            }
        };
        T::in_turn(0..3, |stage| match stage {
            0 => subtract(k),
            1 if is_void => {}
            1 => below(k).scale(len, |_| T::Number::of(1.0) / self.upper(k, k)),
            _ => {
                let earlier = self.voids.iter().copied().take_while(|&void| void < k);
                for column in earlier.chain(k + 1..grid.columns) {
                    if !is_void {
                        let factor = -self.upper(k, column);
                        below(column).add(below(k), len, |_| factor);
                    }
                    subtract(column);
                }
            }
        });
    }
}

fn undefined<N: Number>(_: usize) -> N {
    N::of(f64::NAN)
}

linear! {
    /// Gaussian elimination, linearised about the factors that it gave.
    LuFactors gives, reads Result, complex Alike, has_kinks true => |call, T| {
        let lu = Packed::of(&call.result);
        let permute = || (0..lu.grid.rows).for_each(|row| {
            let source = call.operands[0].track.along(lu.grid.row(source_row(&call.result, row), 0));
            lu.track.along(lu.grid.row(row, 0)).pass(source, lu.grid.columns);
        });
        T::then(permute, || T::in_turn(0..lu.steps(), |k| lu.eliminate(k)));
    }

    /// The upper factor, or the lower one, whose diagonal is constant. From a void pivot on they have no
    /// derivative, unless the elements below it stay zero.
    LuTriangle<const IS_UPPER: bool> gives, reads Operands, complex Alike, has_kinks true, scratch |_, _| 1 => |call, T| {
        let lu = Packed::of(&call.operands[0]);
        let grid = call.result.grid();
        let rows = |column: usize| if IS_UPPER { 0..grid.rows.min(column + 1) } else { column + 1..grid.rows };
        let to = |row, column| call.result.track.from(grid.at(row, column));
        for column in 0..grid.columns {
            let rows = rows(column);
            to(rows.start, column).pass(lu.track.from(lu.grid.at(rows.start, column)), rows.len());
        }
        let Some(&first) = lu.voids.first() else { return };
        let upset = call.scratch.at(0);
        T::then(
            || lu.voids.iter().for_each(|&k| upset.add(lu.track.from(lu.grid.at(k + 1, k)), lu.grid.rows - k - 1, undefined)),
            || (first..grid.columns).for_each(|column| {
                let rows = rows(column).start.max(first)..rows(column).end;
                to(rows.start, column).add(upset, rows.len(), undefined);
            }),
        );
    }

    /// With a void pivot the solution is only rounding, and has no derivative.
    LuSolved gives, reads Everything, complex Alike, has_kinks true, scratch |_, _| 1 => |call, T| {
        let lu = Packed::of(&call.operands[0]);
        if lu.voids.is_empty() {
            return Solved::flow(call);
        }
        let upset = call.scratch.at(0);
        T::then(
            || call.operands.iter().for_each(|operand| upset.add(operand.track, operand.len(), undefined)),
            || call.result.track.add(upset, call.result.len(), undefined),
        );
    }

    LuDeterminant gives, reads Operands, complex Alike, has_kinks true => |call, T| {
        let factors = &call.operands[0];
        let lu = Packed::of(factors);
        let n = lu.grid.rows;
        let disorder = (0..n).flat_map(|j| (0..j).filter(move |&i| source_row(factors, i) > source_row(factors, j)));
        let sign = if disorder.count() % 2 == 0 { 1.0 } else { -1.0 };
        let to = call.result.track.at(0);
        if lu.voids.is_empty() {
            return add_product_slopes(to, lu.track.along(lu.grid.diagonal()), n, Number::of(sign), |k| lu.upper(k, k));
        }
        let upper = Buffer::collect((0..n * n).map(|at| lu.upper(at % n, at / n)));
        let is_upper = |at: usize| at % n <= at / n || lu.voids.contains(&(at / n));
        add_cofactors(to, lu.track, &upper, n, &|at| if is_upper(at) { sign } else { 0.0 });
    }
}
