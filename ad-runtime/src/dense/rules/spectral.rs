//! Eigenvalues and eigenvectors of symmetric matrices, and singular values and vectors.
//!
//! # Repeated values
//!
//! A value's slope is `uᵀ dA v`, for its vectors `u` and `v`. Among equal values those may be any basis, and a
//! function that is symmetric in the values gets the same gradient from each.
//!
//! The vectors turn at a rate that has the gaps between the values in its denominator. In second order that
//! cancels, and loses every digit where a gap is only rounding. So values that are nearly equal form a *cluster*,
//! in which the basis is the one that the tangent splits them along. A symmetric function then has no term for the
//! turns inside the cluster. Any other gets NaN.
//!
//! The vectors themselves have no derivative in a cluster, and give NaN. `sandwiches` does without it.

use super::block::{Block, Scratch, Slopes};
use super::decompose::{ascending, eigen, singular_vectors};
use super::{hermitian, linear};
use crate::buffers::Buffer;
use crate::dense::linear::{Call, Term};
use crate::dense::number::Number;
use crate::dense::region::Shape;
use crate::dense::track::Track;
use std::ops::Range;

/// nalgebra reads only the lower triangle of a symmetric matrix.
pub(super) fn matrix_of<T: Track>(term: &Term<'_, T>, is_symmetric: bool) -> Block<T::Number> {
    let matrix = Block::of(term);
    let mirrored = |row: usize, column: usize| matrix[(row.max(column), row.min(column))];
    if is_symmetric { Block::new(matrix.rows, matrix.rows, mirrored) } else { matrix }
}

fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, it| it.abs().max(most))
}

/// The values of a matrix from the least on, with their vectors.
struct Spectrum {
    values: Buffer<f64>,
    /// Where each is in the result.
    positions: Buffer<usize>,
    left: Block<f64>,
    right: Block<f64>,
    is_symmetric: bool,
}

impl Spectrum {
    fn of(matrix: &Block<f64>, values: &[f64], is_symmetric: bool) -> Self {
        let mut positions = ascending(values);
        if !is_symmetric {
            // Singular values come from the greatest on, also those that are equal.
            positions.chunk_by_mut(|&a, &b| values[a] == values[b]).for_each(<[_]>::reverse);
        }
        let twice = |(_, vectors): (_, Block<f64>)| [vectors.clone(), vectors];
        let [left, right] = if is_symmetric { twice(eigen(matrix)) } else { singular_vectors(matrix) };
        Self {
            values: Buffer::collect(positions.iter().map(|&at| values[at])),
            positions,
            left,
            right,
            is_symmetric,
        }
    }

    /// The range of each value's cluster.
    fn clusters(&self, tolerance: f64) -> Buffer<Range<usize>> {
        let mut clusters = Buffer::default();
        for run in self.values.chunk_by(|a, b| b - a <= tolerance) {
            let start = clusters.len();
            run.iter().for_each(|_| clusters.push(start..start + run.len()));
        }
        clusters
    }

    fn projected(&self, tangent: &Block<f64>) -> Block<f64> {
        self.left.transposed().times(&tangent.times(&self.right))
    }

    /// Takes the basis of each cluster in which the tangent is diagonal.
    fn split(&mut self, tangent: &Block<f64>, clusters: &[Range<usize>]) {
        let rates = self.projected(tangent);
        for (_, cluster) in clusters.iter().enumerate().filter(|(at, it)| it.start == *at && it.len() > 1) {
            let Range { start, .. } = *cluster;
            let mean = |i, j| 0.5 * (rates[(start + i, start + j)] + rates[(start + j, start + i)]);
            let (_, basis) = eigen(&Block::new(cluster.len(), cluster.len(), mean));
            for vectors in [&mut self.left, &mut self.right] {
                let span = start * vectors.rows..cluster.end * vectors.rows;
                let turned =
                    Block::holding(vectors.rows, cluster.len(), &vectors.items[span.clone()]).times(&basis);
                vectors.items[span].copy_from_slice(&turned.items);
            }
        }
    }

    /// The tangents of the vectors `own`, whose partners are `other`, without the turns inside a cluster.
    fn turning(
        &self,
        own: &Block<f64>,
        other: &Block<f64>,
        tangent: &Block<f64>,
        clusters: &[Range<usize>],
    ) -> Block<f64> {
        let moved = tangent.times(other);
        let rates = own.transposed().times(&moved);
        let turns = Block::new(own.columns, own.columns, |i, j| {
            let [a, b] = [self.values[i], self.values[j]];
            let apart =
                if clusters[i].contains(&j) { 0.0 } else { 0.5 * (rates[(i, j)] + rates[(j, i)]) / (b - a) };
            let is_together = self.is_symmetric || a + b == 0.0;
            apart + if is_together { 0.0 } else { 0.5 * (rates[(i, j)] - rates[(j, i)]) / (a + b) }
        });
        let inside = own.times(&turns);
        if self.is_symmetric {
            return inside;
        }
        let outside = moved.plus(-1.0, &own.times(&rates));
        Block::new(own.rows, own.columns, |row, at| inside[(row, at)] + outside[(row, at)] / self.values[at])
    }

    /// Whether the adjoints in each cluster that the tangent splits are those of a symmetric function.
    fn is_met_symmetrically<T: Track>(
        &self,
        adjoints: T,
        tangent: &Block<f64>,
        clusters: &[Range<usize>],
    ) -> bool {
        let rates = self.projected(tangent);
        let adjoint = |at: usize| adjoints.read(self.positions[at]).unwrap_or(Number::of(0.0));
        let size = largest(&self.values);
        let curvature =
            (0..clusters.len()).fold(0.0, |most, at| adjoint(at).tangent().abs().max(most)) / rates.size();
        (1..clusters.len()).filter(|&at| clusters[at].start < at).all(|at| {
            let [a, b] = [at - 1, at].map(|at| adjoint(at).value());
            let is_split = rates[(at, at)] - rates[(at - 1, at - 1)] > 16.0 * T::EPSILON * rates.size();
            let is_rounding = self.values[at] - self.values[at - 1] <= 16.0 * T::EPSILON * size;
            let reach = if is_rounding { size } else { self.values[at].abs() };
            !is_split
                || (a - b).abs() <= 64.0 * T::EPSILON.sqrt() * (a.abs().max(b.abs()) + curvature * reach)
        })
    }
}

/// The slopes of the first `count` floats of the result, which are the values.
pub(super) fn of_values<T: Track>(call: &Call<'_, T>, count: usize, is_symmetric: bool) {
    let matrix = matrix_of(&call.operands[0], is_symmetric);
    let source = Slopes::of(&call.operands[0]);
    let values = Buffer::collect(call.result.floats[..count].iter().map(|it| it.value()));
    let mut spectrum = Spectrum::of(&matrix.map(Number::value), &values, is_symmetric);
    let mut vectors = [&spectrum.left, &spectrum.right].map(|vectors| vectors.map(T::Number::of));
    let tangent = matrix.map(Number::tangent);
    if tangent.size() != 0.0 {
        let tolerance = T::EPSILON.sqrt() * largest(&values);
        let clusters = spectrum.clusters(tolerance);
        spectrum.split(&tangent, &clusters);
        let Spectrum { left, right, .. } = &spectrum;
        vectors =
            [(left, right, &tangent), (right, left, &tangent.transposed())].map(|(own, other, tangent)| {
                let turning = spectrum.turning(own, other, tangent, &clusters);
                // A singular value has a kink at zero, where its vectors are not known.
                let is_void = |at: usize| !is_symmetric && spectrum.values[at] <= tolerance;
                let value = |row, at| if is_void(at) { f64::NAN } else { own[(row, at)] };
                Block::new(own.rows, count, |row, at| {
                    Number::with_tangent(value(row, at), turning[(row, at)])
                })
            });
        if T::IS_REVERSE && !spectrum.is_met_symmetrically(call.result.track, &tangent, &clusters) {
            Slopes::within(call.result.track, 0, count, 1).spoil(source);
        }
    }
    let [left, right] = &vectors;
    for (at, &position) in spectrum.positions.iter().enumerate() {
        for column in 0..matrix.columns {
            let first = if is_symmetric { column } else { 0 };
            let slope = |row: usize| left[(first + row, at)] * right[(column, at)];
            let weight = |row: usize| Number::of(if is_symmetric && row > 0 { 2.0 } else { 1.0 });
            let line = source.track.along(source.grid.column(first, column));
            call.result.track.at(position).add(line, matrix.rows - first, |row| slope(row) * weight(row));
        }
    }
}

/// Whether two values are so near that rounding would show in the derivatives of their vectors.
pub(super) fn ties<T: Track>(values: &[T::Number]) -> impl Fn(usize, usize) -> bool {
    let share = T::EPSILON.powf(if T::Number::HAS_TANGENT { 1.0 / 3.0 } else { 2.0 / 3.0 });
    let tolerance = share * values.iter().fold(0.0, |most, it| it.value().abs().max(most));
    move |i, j| (values[i] - values[j]).value().abs() <= tolerance
}

/// Adds the derivatives of the symmetric or Hermitian matrix whose lower triangle has those in `source`.
pub(super) fn add_mirrored<T: Track>(to: Slopes<T>, source: Slopes<T>) {
    let share =
        |row: usize, column: usize| Number::of(if row == column { 0.5 } else { f64::from(row > column) });
    to.add_each(source, &share);
    to.transposed().add_each(Slopes { track: source.track.conjugated(), ..source }, &share);
}

/// The derivatives of the `eigenvectors` of a matrix, each of which stays across its vector.
pub(super) fn of_eigenvectors<T: Track>(
    source: Slopes<T>,
    values: &[T::Number],
    eigenvectors: &Term<'_, T>,
    scratch: &Scratch<T>,
) {
    let side = values.len();
    let vectors = Block::of(eigenvectors);
    let result = Slopes::of(eigenvectors);
    let are_tied = ties::<T>(values);
    let [symmetric, moved, rates, turns] = [(); 4].map(|()| scratch.take(side, side));
    T::in_order(&[
        &|| add_mirrored(symmetric, source),
        &|| moved.add_right(1.0, symmetric, &vectors),
        &|| rates.add_left(1.0, &vectors.transposed().map(Number::conjugate), moved),
        &|| {
            turns.add_each(rates, &|i, j| {
                if are_tied(i, j) { Number::of(0.0) } else { T::Number::of(1.0) / (values[j] - values[i]) }
            })
        },
        &|| result.add_left(1.0, &vectors, turns),
    ]);
    for at in (0..side).filter(|&at| (0..side).any(|other| other != at && are_tied(at, other))) {
        result.columns(at, 1).spoil(source);
    }
}

/// The two parts of an eigendecomposition.
pub(super) fn values_and_vectors<'a, T: Track>(whole: &Term<'a, T>) -> [Term<'a, T>; 2] {
    let side = whole.parts[0] as usize;
    let (values, floats) = whole.floats.split_at(side);
    [
        Term { shape: Shape::new(&[1, side]), floats: values, ..*whole },
        Term { shape: Shape::new(&[side, side]), floats, track: whole.track.from(side), ..*whole },
    ]
}

/// The left or the right singular vectors.
struct Side<T: Track> {
    vectors: Block<T::Number>,
    /// `None` if they were not asked for.
    slopes: Option<Slopes<T>>,
    /// The derivatives of the matrix, with a row for each of theirs.
    source: Slopes<T>,
    turns: Slopes<T>,
}

impl<T: Track> Side<T> {
    fn flow(&self, other: &Self, values: &[T::Number], scratch: &Scratch<T>) {
        let Some(slopes) = self.slopes else { return };
        let Block { rows, columns: count, .. } = self.vectors;
        let are_tied = ties::<T>(values);
        let [moved, rates] = [scratch.take(rows, count), scratch.take(count, count)];
        // In a cluster only the turns of the two sides against each other are left.
        let rate = |i: usize, j: usize, by: usize, sign: f64| match i == j {
            true => Number::of(0.0),
            false if are_tied(i, j) => T::Number::of(0.5 * sign) / (values[i] + values[j]),
            false => values[by] / (values[j] - values[i]) / (values[j] + values[i]),
        };
        T::in_order(&[
            &|| moved.add_right(1.0, self.source, &other.vectors),
            &|| rates.add_left(1.0, &self.vectors.transposed(), moved),
            &|| self.turns.add_each(rates, &|i, j| rate(i, j, j, 1.0)),
            &|| self.turns.add_each(rates.transposed(), &|i, j| rate(i, j, i, -1.0)),
            &|| slopes.add_left(1.0, &self.vectors, self.turns),
            &|| {
                if rows > count {
                    let divide = || slopes.add_each(moved, &|_, at| T::Number::of(1.0) / values[at]);
                    T::then(|| moved.add_left(-1.0, &self.vectors, rates), divide);
                }
            },
        ]);
    }
}

fn of_singular_vectors<T: Track>(call: &Call<'_, T>, count: usize) {
    let matrix = Block::of(&call.operands[0]);
    let Block { rows, columns, .. } = matrix;
    let source = Slopes::of(&call.operands[0]);
    let [has_left, has_right] = [1, 2].map(|part| call.result.parts[part] > 0);
    let start = count + call.result.parts[1] as usize;
    let values = &call.result.floats[..count];
    let partners = |images: Block<T::Number>| {
        let unit = |row, at: usize| {
            if values[at].value() == 0.0 { Number::of(0.0) } else { images[(row, at)] / values[at] }
        };
        Block::new(images.rows, count, unit)
    };
    let left = has_left.then(|| Block::holding(rows, count, &call.result.floats[count..]));
    let right = has_right.then(|| Block::holding(count, columns, &call.result.floats[start..]).transposed());
    let [left, right] = match (left, right) {
        (Some(left), Some(right)) => [left, right],
        (Some(left), None) => [left.clone(), partners(matrix.transposed().times(&left))],
        (None, Some(right)) => [partners(matrix.times(&right)), right],
        (None, None) => return,
    };
    let is_used = |part: u8| call.result.used_parts >> part & 1 == 1;
    let scratch = Scratch::new(call.scratch);
    let side = |vectors, slopes, source| Side { vectors, slopes, source, turns: scratch.take(count, count) };
    let slopes = Slopes::within(call.result.track, count, rows, count);
    let left = side(left, (has_left && is_used(1)).then_some(slopes), source);
    let slopes = Slopes::within(call.result.track, start, count, columns).transposed();
    let right = side(right, (has_right && is_used(2)).then_some(slopes), source.transposed());
    left.flow(&right, values, &scratch);
    right.flow(&left, values, &scratch);

    // A function of the vectors alone, such as `U Vᵀ`, is smooth if it does not change where they turn together.
    let together = left.turns.read().plus(1.0, &right.turns.read());
    let tolerance = T::EPSILON.sqrt() * left.turns.read().size();
    let may_be_smooth = T::IS_REVERSE && !T::Number::HAS_TANGENT && !is_used(0) && is_used(1) && is_used(2);
    let is_smooth = |i, j| may_be_smooth && (together[(i, j)] - together[(j, i)]).value().abs() <= tolerance;
    let are_tied = ties::<T>(values);
    for at in (0..count)
        .filter(|&at| (0..count).any(|other| other != at && are_tied(at, other) && !is_smooth(at, other)))
    {
        [&left, &right]
            .iter()
            .filter_map(|side| side.slopes)
            .for_each(|slopes| slopes.columns(at, 1).spoil(source));
    }
}

linear! {
    /// Eigenvalues if `IS_SYMMETRIC`, and otherwise singular values.
    SpectralValues<const IS_SYMMETRIC: bool> gives, reads Everything,
        on_pairs |call| hermitian::of_values(call, IS_SYMMETRIC), has_kinks true, scratch |first, _| 3 * first.len() => |call, T| {
        of_values(call, call.result.len(), IS_SYMMETRIC);
    }

    /// The same, followed by their vectors.
    Spectral<const IS_SYMMETRIC: bool> gives, reads Everything,
        on_pairs hermitian::of_decomposition, has_kinks true, scratch |first, _| 8 * first.len() => |call, T| {
        let count = call.result.parts[0] as usize;
        if call.result.used_parts & 1 == 1 {
            of_values(call, count, IS_SYMMETRIC);
        }
        if call.result.used_parts > 1 && IS_SYMMETRIC {
            let [values, vectors] = values_and_vectors(&call.result);
            of_eigenvectors(Slopes::of(&call.operands[0]), values.floats, &vectors, &Scratch::new(call.scratch));
        } else if call.result.used_parts > 1 {
            of_singular_vectors(call, count);
        }
    }
}
