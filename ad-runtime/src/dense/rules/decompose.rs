//! Eigenvectors and singular vectors, for the rules of operations that give only the values.

use super::block::Block;
use crate::buffers::Buffer;

/// No matrix with finite elements comes near these.
const MOST_STEPS_PER_VALUE: usize = 60;
const MOST_SWEEPS: usize = 40;

/// The positions of `values`, from the least on.
pub fn ascending(values: &[f64]) -> Buffer<usize> {
    let mut order = Buffer::collect(0..values.len());
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]).then(a.cmp(&b)));
    order
}

fn reordered(block: &Block<f64>, order: &[usize]) -> Block<f64> {
    Block::new(block.rows, block.columns, |row, column| block[(row, order[column])])
}

/// So that no square leaves the range of floats.
fn near_one(block: &Block<f64>) -> (Block<f64>, f64) {
    let size = Some(block.size()).filter(|&size| size > 0.0).unwrap_or(1.0);
    (block.map(|it| it / size), size)
}

/// A rotation in the plane of two axes.
#[derive(Clone, Copy)]
struct Turn {
    axes: [usize; 2],
    cosine: f64,
    sine: f64,
}

impl Turn {
    /// The one that takes `(x, y)` to the first axis.
    fn onto_first(axes: [usize; 2], x: f64, y: f64) -> Self {
        let length = x.hypot(y);
        if length == 0.0 {
            Self { axes, cosine: 1.0, sine: 0.0 }
        } else {
            Self { axes, cosine: x / length, sine: y / length }
        }
    }

    /// Turns the pairs of items that `place` finds for each of `others` and each axis.
    #[inline]
    fn apply(
        self,
        block: &mut Block<f64>,
        others: std::ops::Range<usize>,
        place: impl Fn(usize, usize) -> (usize, usize),
    ) {
        for other in others {
            let [p, q] = self.axes.map(|axis| place(other, axis));
            let [x, y] = [block[p], block[q]];
            block[p] = self.cosine * x + self.sine * y;
            block[q] = self.cosine * y - self.sine * x;
        }
    }

    fn columns(self, block: &mut Block<f64>) {
        self.apply(block, 0..block.rows, |row, column| (row, column));
    }

    /// Both sides of a symmetric matrix, whose two lines are zero outside `span`.
    fn both_sides(self, block: &mut Block<f64>, span: std::ops::Range<usize>) {
        self.apply(block, span.clone(), |row, column| (row, column));
        self.apply(block, span, |column, row| (row, column));
    }
}

/// The eigenvalues of a symmetric matrix, from the least on, and its eigenvectors.
///
/// Rotations make it tridiagonal, and then chase the bulges of QR steps with Wilkinson's shift.
pub fn eigen(matrix: &Block<f64>) -> (Buffer<f64>, Block<f64>) {
    let side = matrix.rows;
    let (mut a, size) = near_one(matrix);
    let mut vectors = Block::identity(side);
    for column in 0..side {
        for row in (column + 2..side).rev() {
            let turn = Turn::onto_first([row - 1, row], a[(row - 1, column)], a[(row, column)]);
            turn.both_sides(&mut a, column..side);
            turn.columns(&mut vectors);
        }
    }
    let is_split = |a: &Block<f64>, at: usize| {
        a[(at, at - 1)].abs() <= f64::EPSILON * (a[(at, at)].abs() + a[(at - 1, at - 1)].abs()) + 1e-150
    };
    for _ in 0..MOST_STEPS_PER_VALUE * side {
        let Some(end) = (1..side).rfind(|&at| !is_split(&a, at)) else { break };
        let start = (1..end).rfind(|&at| is_split(&a, at)).unwrap_or(0);
        let below = a[(end, end - 1)];
        let half_gap = 0.5 * (a[(end - 1, end - 1)] - a[(end, end)]);
        let shift = a[(end, end)] - below * below / (half_gap + half_gap.hypot(below).copysign(half_gap));
        for at in start..end {
            let [x, y] = if at == start {
                [a[(at, at)] - shift, a[(at + 1, at)]]
            } else {
                [a[(at, at - 1)], a[(at + 1, at - 1)]]
            };
            let turn = Turn::onto_first([at, at + 1], x, y);
            turn.both_sides(&mut a, at.saturating_sub(1).max(start)..(at + 3).min(end + 1));
            turn.columns(&mut vectors);
            if at > start {
                a[(at + 1, at - 1)] = 0.0;
                a[(at - 1, at + 1)] = 0.0;
            }
        }
    }
    let values = Buffer::collect((0..side).map(|at| a[(at, at)] * size));
    let order = ascending(&values);
    (Buffer::collect(order.iter().map(|&at| values[at])), reordered(&vectors, &order))
}

/// The left and the right singular vectors, from the least value on. For a value of zero, one of the two is zero.
///
/// Those of the square of the matrix are near, and Jacobi's rotations of its columns give them their digits.
pub fn singular_vectors(matrix: &Block<f64>) -> [Block<f64>; 2] {
    if matrix.rows < matrix.columns {
        let [right, left] = singular_vectors(&matrix.transposed());
        return [left, right];
    }
    let (a, _) = near_one(matrix);
    let (_, mut right) = eigen(&a.transposed().times(&a));
    let mut left = a.times(&right);
    let dot =
        |left: &Block<f64>, i, j| left.column(i).iter().zip(left.column(j)).map(|(a, b)| a * b).sum::<f64>();
    for _ in 0..MOST_SWEEPS {
        let mut has_turned = false;
        for (i, j) in (0..a.columns).flat_map(|j| (0..j).map(move |i| (i, j))) {
            let [first, mixed, second] = [dot(&left, i, i), dot(&left, i, j), dot(&left, j, j)];
            if mixed.abs() > 8.0 * f64::EPSILON * (first * second).sqrt() + 1e-150 {
                let half_gap = 0.5 * (first - second);
                let turn = Turn::onto_first(
                    [i, j],
                    half_gap.abs() + half_gap.hypot(mixed),
                    mixed * half_gap.signum(),
                );
                turn.columns(&mut left);
                turn.columns(&mut right);
                has_turned = true;
            }
        }
        if !has_turned {
            break;
        }
    }
    let values = Buffer::collect((0..a.columns).map(|at| dot(&left, at, at).sqrt()));
    let unit = |row, column| if values[column] > 1e-70 { left[(row, column)] / values[column] } else { 0.0 };
    let order = ascending(&values);
    [reordered(&Block::new(a.rows, a.columns, unit), &order), reordered(&right, &order)]
}
