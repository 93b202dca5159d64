//! A *sandwich* is `U g(Λ) Vᵀ`, of the values `Λ` of a matrix and its eigenvectors or singular vectors.
//!
//! It is smooth where values repeat, though the vectors are not. So it has bases of its own, which start at those
//! vectors and turn only against other [clusters](super::spectral#repeated-values). In them the matrix is
//! `Λ + E`, where `E` is zero, but has derivatives inside each cluster. To second order
//!
//! ```text
//! g(Λ + E) = g(Λ) + g'(Λ) E + g''(Λ) E² / 2
//! ```
//!
//! The derivatives of `g` come from differentiating it at *probes*: a value plus some elements of `E`. So
//! `g(λ + e) - g(λ - e)` is zero, and has exactly the derivatives of `2 g'(λ) e`. Where no value repeats, the
//! probes are the values.

use super::block::{Block, Scratch, Slopes};
use super::linear;
use super::spectral::{add_mirrored, matrix_of, ties};
use crate::buffers::Buffer;
use crate::dense::linear::{Call, Term};
use crate::dense::number::Number;
use crate::dense::track::Track;

/// The bits of a sandwich's kind. The second and the third say which basis is on its left and on its right.
pub const IS_SYMMETRIC: usize = 1;
const STARTS_WITH_U: usize = 2;
const ENDS_WITH_U: usize = 4;
const HAS_SECOND_ORDER: usize = 8;

/// A place in a square matrix.
type Place = (usize, usize);

type Basis<T> = (Block<<T as Track>::Number>, Slopes<T>);

#[derive(Clone, Copy)]
pub struct Probe {
    pub value: f64,
    /// The elements of `E` that are added to it, each with its factor.
    terms: [(Place, f64); 2],
    /// Where in the upper triangle of `g(Λ + E)` its result goes, and with what weight.
    place: Place,
    weight: f64,
}

/// The values of a decomposition, and which of them count as one.
pub struct Clusters {
    values: Buffer<f64>,
    /// For each, the first of its cluster.
    leaders: Buffer<usize>,
}

impl Clusters {
    /// A function may change quickly between small values, so their distance is measured by their own size.
    pub fn new(values: impl ExactSizeIterator<Item = f64>, epsilon: f64) -> Self {
        let values = Buffer::collect(values);
        let rounding = 32.0 * epsilon * values.iter().fold(0.0, |most, it| it.abs().max(most));
        let are_near = |a: f64, b: f64| (a - b).abs() <= rounding.max(epsilon.cbrt() * a.abs());
        let mut leaders = Buffer::<usize>::default();
        for (at, &value) in values.iter().enumerate() {
            let leader = leaders.iter().copied().find(|&it| are_near(values[it], value));
            leaders.push(leader.unwrap_or(at));
        }
        Self { values, leaders }
    }

    fn joins(&self, i: usize, j: usize) -> bool {
        self.leaders[i] == self.leaders[j]
    }

    pub fn probes(&self, kind: usize) -> Buffer<Probe> {
        let count = self.values.len();
        let mut probes = Buffer::default();
        for place @ (i, j) in
            (0..count).flat_map(|j| (0..=j).map(move |i| (i, j))).filter(|&(i, j)| self.joins(i, j))
        {
            let value = 0.5 * self.values[i] + 0.5 * self.values[j];
            for &sign in if i == j { &[1.0][..] } else { &[1.0, -1.0] } {
                let weight = if i == j { 1.0 } else { 0.5 * sign };
                probes.push(Probe { value, terms: [(place, sign), (place, 0.0)], place, weight });
            }
            // The probe on the diagonal has its own square already.
            let is_between =
                |&k: &usize| kind & HAS_SECOND_ORDER != 0 && self.joins(i, k) && (i, j) != (k, k);
            for k in (0..count).filter(is_between) {
                for [a, b] in [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]] {
                    probes.push(Probe {
                        value,
                        terms: [((i, k), a), ((k, j), b)],
                        place,
                        weight: a * b / 8.0,
                    });
                }
            }
        }
        probes
    }
}

/// What both rules are told after their other operands: the values, and then the kind and the matrix's size.
struct Layout {
    clusters: Clusters,
    kind: usize,
    rows: [usize; 2],
}

impl Layout {
    fn of<T: Track>(call: &Call<'_, T>) -> Self {
        let [.., values, setting] = call.operands else { unreachable!() };
        let [kind, rows, columns] = [0, 1, 2].map(|at| setting.floats[at].index());
        Self {
            clusters: Clusters::new(values.floats.iter().map(|it| it.value()), T::EPSILON),
            kind,
            rows: [rows, columns],
        }
    }

    /// `U` and `V`, with which a list of floats starts, and the derivatives of the probes that follow them.
    fn parts<T: Track>(&self, list: &Term<'_, T>) -> ([Basis<T>; 2], T) {
        let count = self.clusters.values.len();
        let basis = |start: usize, rows| {
            (
                Block::holding(rows, count, &list.floats[start..]),
                Slopes::within(list.track, start, rows, count),
            )
        };
        let [rows, columns] = self.rows;
        ([basis(0, rows), basis(rows * count, columns)], list.track.from((rows + columns) * count))
    }

    /// Which of the two is on the left of the sandwich, and which on its right.
    fn sides(&self) -> [usize; 2] {
        [STARTS_WITH_U, ENDS_WITH_U].map(|bit| usize::from(self.kind & bit == 0))
    }
}

/// Solves `X B + sign B X = C` for `B = Λ + E`, given the solution's `factors` for `E = 0`.
///
/// `E` has only tangents, so one more step is exact. The map is its own transpose.
fn solved<N: Number>(c: &Block<N>, factors: &Block<f64>, sign: f64, e: &Block<N>) -> Block<N> {
    let divided = |c: &Block<N>| Block::new(c.rows, c.rows, |i, j| c[(i, j)] * N::of(factors[(i, j)]));
    let first = divided(c);
    if N::HAS_TANGENT {
        divided(&c.clone().plus(-1.0, &first.times(e)).plus(-sign, &e.times(&first)))
    } else {
        first
    }
}

linear! {
    /// The bases of a matrix, and its probes.
    Probed gives, reads Everything, scratch |first, _| 9 * first.len() => |call, T| {
        let layout = Layout::of(call);
        let Layout { clusters, kind, .. } = &layout;
        let values = &clusters.values;
        let count = values.len();
        let is_symmetric = kind & IS_SYMMETRIC != 0;
        let matrix = matrix_of(&call.operands[0], is_symmetric);
        let ([(u, du), (v, dv)], points) = layout.parts(&call.result);
        let e = u.transposed().times(&matrix.times(&v)).map(|it| it - it.steady());
        let gaps = Block::new(count, count, |i, j| if clusters.joins(i, j) { 0.0 } else { 1.0 / (values[j] - values[i]) });
        let sums = Block::new(count, count, |i, j| if i == j { 0.0 } else { 1.0 / (values[i] + values[j]) });
        let inverse = Block::new(count, count, |i, j| {
            T::Number::of(f64::from(i == j) / values[i]) - e[(i, j)] / Number::of(values[i] * values[j])
        });

        let scratch = Scratch::new(call.scratch);
        let source = Slopes::of(&call.operands[0]);
        let change = if is_symmetric { scratch.take(count, count) } else { source };
        let [moved, moved_back] = [&u, &v].map(|basis| scratch.take(basis.rows, count));
        let [rates, even, together, against] = [(); 4].map(|()| scratch.take(count, count));
        let is_used = |side| kind & HAS_SECOND_ORDER != 0 || layout.sides().contains(&side);
        let add_probe = |(at, probe): (usize, &Probe)| {
            for ((i, j), factor) in probe.terms.into_iter().filter(|term| term.1 != 0.0) {
                points.at(at).add(even.track.at(even.grid.at(i, j)), 1, |_| Number::of(factor));
            }
        };
        // What leaves the span of a basis that is not square.
        let add_outside = |slopes: Slopes<T>, basis: &Block<T::Number>, moved: Slopes<T>, rates: Slopes<T>| {
            let outside = scratch.take(basis.rows, count);
            T::in_order(&[&|| outside.pass(moved), &|| outside.add_left(-1.0, basis, rates), &|| slopes.add_right(1.0, outside, &inverse)]);
        };
        T::in_order(&[
            &|| if is_symmetric { add_mirrored(change, source) },
            &|| moved.add_right(1.0, change, &v),
            &|| if v.rows > count { moved_back.add_right(1.0, change.transposed(), &u) },
            &|| rates.add_left(1.0, &u.transposed(), moved),
            &|| [rates, rates.transposed()].into_iter().for_each(|half| even.add_each(half, &|_, _| Number::of(0.5))),
            &|| clusters.probes(*kind).iter().enumerate().for_each(add_probe),
            &|| together.add_mapped(even, &|c, _| solved(&c, &gaps, -1.0, &e)),
            &|| if !is_symmetric {
                against.add_mapped(rates, &|c, _| solved(&c.transposed().scaled(-0.5).plus(0.5, &c), &sums, 1.0, &e));
            },
            &|| for (side, slopes, basis, sign) in [(0, du, &u, 1.0), (1, dv, &v, -1.0)] {
                if is_used(side) {
                    slopes.add_left(1.0, basis, together);
                    slopes.add_left(sign, basis, against);
                }
            },
            &|| if is_used(0) && u.rows > count { add_outside(du, &u, moved, rates) },
            &|| if is_used(1) && v.rows > count { add_outside(dv, &v, moved_back, rates.transposed()) },
        ]);

        // Rounding would show between values that are in no cluster, and are yet so near.
        let are_tied = ties::<T>(call.operands[call.operands.len() - 2].floats);
        let is_doubtful = |i: usize| (0..i).any(|j| are_tied(i, j) && !clusters.joins(i, j));
        let is_void = |at: usize| [&u, &v].iter().any(|basis| basis.column(at).iter().all(|it| it.value() == 0.0));
        if (0..count).any(|at| is_doubtful(at) || T::Number::HAS_TANGENT && is_void(at)) {
            Slopes::within(call.result.track, 0, call.result.len(), 1).spoil(source);
        }
    }

    /// The sandwich, of what [`Probed`] gives and of the function's results at the probes.
    Sandwiched gives, reads Everything, scratch |first, _| 2 * first.len() => |call, T| {
        let layout = Layout::of(call);
        let count = layout.clusters.values.len();
        let (bases, _) = layout.parts(&call.operands[0]);
        let [(left, of_left), (right, of_right)] = layout.sides().map(|side| &bases[side]);
        let results = &call.operands[1];
        let probes = layout.clusters.probes(layout.kind);
        let places = |probe: &Probe| {
            let (i, j) = probe.place;
            [(i, j), (j, i)].into_iter().take(1 + usize::from(i != j))
        };
        let mut inner = Block::new(count, count, |_, _| T::Number::of(0.0));
        for (probe, &result) in probes.iter().zip(results.floats) {
            places(probe).for_each(|place| inner[place] = inner[place] + result * Number::of(probe.weight));
        }

        let scratch = Scratch::new(call.scratch);
        let of_inner = scratch.take(count, count);
        let half = scratch.take(left.rows, count);
        let add_result = |(at, probe): (usize, &Probe)| {
            for (i, j) in places(probe) {
                of_inner.track.at(of_inner.grid.at(i, j)).add(results.track.at(at), 1, |_| Number::of(probe.weight));
            }
        };
        let result = Slopes::of(&call.result);
        T::in_order(&[
            &|| probes.iter().enumerate().for_each(add_result),
            &|| half.add_left(1.0, left, of_inner),
            &|| half.add_right(1.0, *of_left, &inner),
            &|| result.add_right(1.0, half, &right.transposed()),
            &|| result.add_left(1.0, &left.times(&inner), of_right.transposed()),
        ]);

        // A function with a state of its own may have given the user something else.
        let whole = left.times(&inner).times(&right.transposed());
        if whole.plus(-1.0, &Block::of(&call.result)).size() > T::EPSILON.cbrt() * inner.size() {
            result.spoil(Slopes::within(call.operands[0].track, 0, call.operands[0].len(), 1));
        }
    }
}
