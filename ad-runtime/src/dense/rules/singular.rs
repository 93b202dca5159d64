//! What is made of eigenvalues or singular values and their vectors: the matrix again, its pseudo-inverse, and
//! its polar factors.

use super::block::{Block, Scratch, Slopes};
use super::decompose::eigen;
use super::linear;
use super::products::keep_nans;
use crate::dense::linear::{Call, Term};
use crate::dense::number::Number;
use crate::dense::track::Track;

/// A matrix and its derivatives.
type Varying<T> = (Block<<T as Track>::Number>, Slopes<T>);

/// The two factors of a decomposition that are beside its values.
fn sides<T: Track>(factors: &Term<'_, T>) -> [Varying<T>; 2] {
    let [count, left, right, _] = factors.parts.map(|len| len as usize);
    let factor = |start: usize, rows, columns| {
        (
            Block::holding(rows, columns, &factors.floats[start..]),
            Slopes::within(factors.track, start, rows, columns),
        )
    };
    let first = factor(count, left / count.max(1), count);
    let second = if right == 0 { transposed(&first) } else { factor(count + left, count, right / count) };
    [first, second]
}

fn transposed<T: Track>((block, slopes): &Varying<T>) -> Varying<T> {
    (block.transposed(), slopes.transposed())
}

/// The result is `left diag(weights) right`. `weight` gives a value's weight, and the slope of that.
fn sandwich<T: Track>(
    call: &Call<'_, T>,
    [left, right]: [&Varying<T>; 2],
    inner: Slopes<T>,
    weight: &dyn Fn(T::Number) -> [T::Number; 2],
) {
    let factors = &call.operands[0];
    let Block { rows: count, columns, .. } = right.0;
    let weight = |at: usize| weight(factors.floats[at]);
    let result = Slopes::of(&call.result);
    let weighted = Block::new(count, columns, |at, column| weight(at)[0] * right.0[(at, column)]);
    let by_values =
        |column| inner.column(column).add(factors.track, count, |at| weight(at)[1] * right.0[(at, column)]);
    T::in_order(&[
        &|| inner.add_each(right.1, &|at, _| weight(at)[0]),
        &|| (0..columns).for_each(by_values),
        &|| result.add_left(1.0, &left.0, inner),
        &|| result.add_right(1.0, left.1, &weighted),
    ]);
}

/// Solves `S X + X S = C` for a positive definite `S`.
struct Sylvester<N> {
    matrix: Block<N>,
    vectors: Block<N>,
    sums: Block<f64>,
}

impl<N: Number> Sylvester<N> {
    fn new(matrix: Block<N>) -> Self {
        let (values, vectors) = eigen(&matrix.map(N::value));
        let sums = Block::new(matrix.rows, matrix.rows, |i, j| values[i] + values[j]);
        Self { matrix, vectors: vectors.map(N::of), sums }
    }

    /// The eigenvectors have no tangents, so those of the solution come from one more step.
    fn solve(&self, right: &Block<N>) -> Block<N> {
        let step = |right: &Block<N>| {
            let back = self.vectors.transposed();
            let turned = back.times(&right.times(&self.vectors));
            let divided =
                Block::new(turned.rows, turned.rows, |i, j| turned[(i, j)] / N::of(self.sums[(i, j)]));
            self.vectors.times(&divided.times(&back))
        };
        let first = step(right);
        let rest =
            right.clone().plus(-1.0, &self.matrix.times(&first)).plus(-1.0, &first.times(&self.matrix));
        first.plus(1.0, &step(&rest))
    }
}

/// The orthogonal polar factor of a matrix that has no more columns than rows.
fn orthogonal_factor<T: Track>((a, source): &Varying<T>, (r, result): &Varying<T>, scratch: &Scratch<T>) {
    let side = a.columns;
    let stretch = r.transposed().times(a);
    let sylvester = Sylvester::new(stretch.clone().plus(1.0, &stretch.transposed()).scaled(0.5));
    let inverse = sylvester.solve(&Block::identity(side).scaled(2.0));
    let [half, change] = [(); 2].map(|()| scratch.take(side, side));
    let rest = scratch.take(a.rows, side);
    T::in_order(&[
        &|| half.add_left(1.0, &a.transposed(), *source),
        &|| change.add_mapped(half, &|half, _| sylvester.solve(&half.transposed().plus(1.0, &half))),
        &|| rest.pass(*source),
        &|| rest.add_left(-1.0, r, change),
        &|| result.add_right(1.0, rest, &inverse),
    ]);
}

/// The same for its pseudo-inverse.
fn pseudo_inverse<T: Track>((a, source): &Varying<T>, (x, result): &Varying<T>, scratch: &Scratch<T>) {
    let side = a.columns;
    let back = x.transposed();
    let projection = x.times(a);
    let [inner, outer] = [(); 2].map(|()| scratch.take(side, side));
    let [across, beyond] = [(); 2].map(|()| scratch.take(side, a.rows));
    T::in_order(&[
        &|| inner.add_left(1.0, x, *source),
        &|| outer.add_right(1.0, source.transposed(), a),
        &|| across.pass(source.transposed()),
        &|| across.add_right(-1.0, outer, x),
        &|| beyond.add_right(1.0, inner.transposed(), x),
        &|| result.add_right(-1.0, inner, x),
        &|| result.add_left(1.0, &x.times(&back), across),
        &|| result.add_left(1.0, &Block::identity(side).plus(-1.0, &projection), beyond),
    ]);
    // That holds while each singular value that is left out is zero.
    let left_out = a.times(&projection).plus(-1.0, a);
    let tolerance = 64.0 * T::EPSILON * (a.size() * x.size()).max(1.0) * a.rows as f64;
    let speed = |block: &Block<T::Number>| block.map(Number::tangent).size();
    if left_out.size() > tolerance * a.size() || speed(&left_out) > tolerance.sqrt() * speed(a) {
        result.spoil(*source);
    }
}

linear! {
    Recomposed gives, reads Operands, scratch |first, _| first.len() => |call, T| {
        let [left, right] = &sides(&call.operands[0]);
        let inner = Scratch::new(call.scratch).take(right.0.rows, right.0.columns);
        sandwich(call, [left, right], inner, &|value| [value, Number::of(1.0)]);
        let values = &call.operands[0].floats[..right.0.rows];
        keep_nans((call.result.track, call.result.grid()), (left.1.track, left.1.grid), values);
    }

    /// Solves for the second operand, or else for the identity. The last is the greatest value that is left out.
    SvdSolved gives, reads Operands, scratch |_, result| 2 * result.len() => |call, T| {
        let [u, v_t] = &sides(&call.operands[0]);
        let least = call.operands[call.operands.len() - 1].floats[0].value();
        let weight = |value: T::Number| {
            let weight = if value.value() > least { T::Number::of(1.0) / value } else { Number::of(0.0) };
            [weight, -weight * weight]
        };
        let scratch = Scratch::new(call.scratch);
        let [inner, projected] = [(); 2].map(|()| scratch.take(v_t.0.rows, call.result.grid().columns));
        let u_t = transposed(u);
        let [_, b, _] = call.operands else { return sandwich(call, [&transposed(v_t), &u_t], inner, &weight) };
        T::in_order(&[
            &|| projected.add_left(1.0, &u_t.0, Slopes::of(b)),
            &|| projected.add_right(1.0, u_t.1, &Block::of(b)),
            &|| sandwich(call, [&transposed(v_t), &(u_t.0.times(&Block::of(b)), projected)], inner, &weight),
        ]);
    }

    PseudoInverse gives, reads Everything, scratch |first, _| 4 * first.len() => |call, T| {
        let [a, x] = [&call.operands[0], &call.result].map(|term| (Block::of(term), Slopes::of(term)));
        let [a, x] = if a.0.rows < a.0.columns { [transposed(&a), transposed(&x)] } else { [a, x] };
        pseudo_inverse(&a, &x, &Scratch::new(call.scratch));
    }

    /// `A = P R`, as `P` and then `R`. It is smooth where singular values are equal.
    Polar gives, reads Everything, scratch |first, _| 4 * first.len() => |call, T| {
        let a = (Block::of(&call.operands[0]), Slopes::of(&call.operands[0]));
        let Block { rows, columns, .. } = a.0;
        let scratch = Scratch::new(call.scratch);
        let r = (Block::holding(rows, columns, &call.result.floats[rows * rows..]), scratch.take(rows, columns));
        let stretch = Slopes::within(call.result.track, 0, rows, rows);
        T::in_order(&[
            &|| match rows < columns {
                true => orthogonal_factor(&transposed(&a), &transposed(&r), &scratch),
                false => orthogonal_factor(&a, &r, &scratch),
            },
            &|| Slopes::within(call.result.track, rows * rows, rows, columns).pass(r.1),
            &|| stretch.add_right(1.0, a.1, &r.0.transposed()),
            &|| stretch.add_left(1.0, &a.0, r.1.transposed()),
        ]);
    }
}
