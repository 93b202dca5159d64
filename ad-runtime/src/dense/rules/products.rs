//! Products of vectors and matrices.

use super::{linear, whole};
use crate::buffers::Buffer;
use crate::dense::linear::{Call, Term};
use crate::dense::number::Number;
use crate::dense::operand::Family;
use crate::dense::region::{Grid, each_line};
use crate::dense::track::Track;
use std::borrow::Cow;

/// `result = a * b`, each with its own layout.
#[inline]
fn product<T: Track>(
    (result, to): (T, Grid),
    (a, left): (&Term<'_, T>, Grid),
    (b, right): (&Term<'_, T>, Grid),
) {
    result.add_product(to, 1.0, (a.floats, left), (b.track, right));
    result.add_product(to.transposed(), 1.0, (b.floats, right.transposed()), (a.track, left.transposed()));
}

/// A factor that is zero just here does not settle a tangent that is NaN, as that of an eigenvector is where its
/// eigenvalue is repeated. So that goes to its whole row of the product.
pub(super) fn keep_nans<T: Track>((result, to): (T, Grid), (left, grid): (T, Grid), right: &[T::Number]) {
    if T::IS_REVERSE || !right.iter().any(|float| float.value() == 0.0) {
        return;
    }
    let is_nan = |row, column| left.read(grid.at(row, column)).is_some_and(|it| it.value().is_nan());
    for row in (0..grid.rows).filter(|&row| (0..grid.columns).any(|column| is_nan(row, column))) {
        (0..to.columns).for_each(|column| result.increase(to.at(row, column), Number::of(f64::NAN)));
    }
}

/// The ways in which a rule takes a matrix.
pub const PLAIN: u8 = 0;
pub const TRANSPOSED: u8 = 1;
pub const ADJOINT: u8 = 2;

pub type Gemm = Updated<PLAIN, PLAIN>;

/// A matrix as a rule takes it.
pub(super) struct Taken<'a, T: Track> {
    pub floats: Cow<'a, [T::Number]>,
    pub track: T,
    pub grid: Grid,
}

impl<'a, T: Track> Taken<'a, T> {
    pub fn new(term: &Term<'a, T>, way: u8) -> Self {
        let conjugates = || term.floats.iter().map(|it| it.conjugate()).collect();
        Self {
            floats: if way == ADJOINT && term.is_complex { conjugates() } else { term.floats.into() },
            track: if way == ADJOINT { term.track.conjugated() } else { term.track },
            grid: if way == PLAIN { term.grid() } else { term.grid().transposed() },
        }
    }
}

/// `y = alpha a b + beta y`, of the operands `y, alpha, a, b, beta`.
fn updated<T: Track>(call: &Call<'_, T>, ways: [u8; 2]) {
    let [y, alpha, a, b, beta] = call.operands else { unreachable!() };
    let [a, b] = [Taken::new(a, ways[0]), Taken::new(b, ways[1])];
    let to = y.grid();
    let scaled =
        |factor: &Taken<'_, T>| Buffer::collect(factor.floats.iter().map(|&it| it * alpha.floats[0]));
    let product = |row, column| {
        let terms =
            (0..a.grid.columns).map(|at| a.floats[a.grid.at(row, at)] * b.floats[b.grid.at(at, column)]);
        terms.fold(T::Number::of(0.0), |sum, term| sum + term)
    };
    let add_terms = || {
        y.track.add_product(to, 1.0, (&scaled(&a), a.grid), (b.track, b.grid));
        y.track.add_product(
            to.transposed(),
            1.0,
            (&scaled(&b), b.grid.transposed()),
            (a.track, a.grid.transposed()),
        );
        y.track.add(beta.track.at(0), y.len(), |at| y.floats[at]);
        for column in (0..to.columns).filter(|_| !alpha.track.is_absent()) {
            y.track.along(to.column(0, column)).add(alpha.track.at(0), to.rows, |row| product(row, column));
        }
    };
    T::then(|| y.track.scale(y.len(), |_| beta.floats[0]), add_terms);
}

linear! {
    Updated<const LEFT: u8, const RIGHT: u8> writes, reads Operands, complex Alike => |call, T| {
        updated(call, [LEFT, RIGHT]);
    }

    /// The first operand is transposed if `IS_TRANSPOSED`, or if it is a vector of ndarray's.
    MatrixProduct<const IS_TRANSPOSED: bool> gives, reads Others, complex Alike => |call, T| {
        let [a, b] = call.operands else { unreachable!() };
        let are_vectors = a.family == Family::Array && a.shape.rank == 1 && b.shape.rank == 1;
        if are_vectors && !a.track.is_absent() && !b.track.is_absent() {
            for (own, other) in [(a, b), (b, a)] {
                call.result.track.at(0).add_slopes(own.track, own.len(), true, |at| other.floats[at]);
            }
            return;
        }
        let left = if IS_TRANSPOSED || a.shape.rank == 1 { a.grid().transposed() } else { a.grid() };
        let to = if a.family == Family::Array { Grid::by_rows(left.rows, b.grid().columns) } else { call.result.grid() };
        product((call.result.track, to), (a, left), (b, b.grid()));
        if a.family != Family::Array && !a.track.is_absent() && !b.track.is_absent() {
            keep_nans((call.result.track, to), (a.track, left), b.floats);
            keep_nans((call.result.track, to.transposed()), (b.track, b.grid().transposed()), a.floats);
        }
    }

    /// The cross product, or in the plane its last component.
    Cross gives, reads Others, complex Alike => |call, T| {
        let ([a, b], len) = (call.operands, call.result.len()) else { unreachable!() };
        for at in 0..len {
            let next = (at + 4 - len) % 3;
            let last = (at + 5 - len) % 3;
            for (own, other, sign) in [(a, b, 1.0), (b, a, -1.0)] {
                for (i, j, sign) in [(next, last, sign), (last, next, -sign)] {
                    call.result.track.from(at).add(own.track.from(i), 1, |_| other.floats[j] * Number::of(sign));
                }
            }
        }
    }

    Kronecker gives, reads Others, complex Alike => |call, T| {
        let ([a, b], to) = (call.operands, call.result.grid()) else { unreachable!() };
        let outer = a.grid();
        let inner = b.grid();
        for (i, j) in (0..outer.rows).flat_map(|i| (0..outer.columns).map(move |j| (i, j))) {
            for column in 0..inner.columns {
                let block = call.result.track.along(to.column(i * inner.rows, j * inner.columns + column));
                block.add(a.track.at(outer.at(i, j)), inner.rows, |row| b.floats[inner.at(row, column)]);
                block.add(b.track.along(inner.column(0, column)), inner.rows, |_| a.floats[outer.at(i, j)]);
            }
        }
    }

    Trace gives => |call, T| {
        let grid = call.operands[0].grid();
        call.result.track.at(0).pass(call.operands[0].track.along(grid.diagonal()), grid.rows);
    }

    /// The mean of a matrix and its transpose, or its adjoint.
    Symmetric<const IS_ADJOINT: bool> gives => |call, T| {
        let (track, positions) = whole(&call.operands[0]);
        let other = if IS_ADJOINT { track.conjugated() } else { track };
        for (track, from) in [(track, positions), (other, positions.reversed())] {
            each_line([positions, from], |[to, from], len| call.result.track.along(to).add(track.along(from), len, |_| Number::of(0.5)));
        }
    }

    /// `y = a * x + b * y`.
    Axpy writes, reads Operands, complex Alike => |call, T| {
        let [y, a, x, b] = call.operands else { unreachable!() };
        T::then(|| y.track.scale(y.len(), |_| b.floats[0]), || {
            y.track.add(x.track, y.len(), |_| a.floats[0]);
            y.track.add(a.track.at(0), y.len(), |at| x.floats[at]);
            y.track.add(b.track.at(0), y.len(), |at| y.floats[at]);
        });
    }
}
