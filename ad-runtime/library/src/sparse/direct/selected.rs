//! The entries of an inverse that lie in the pattern of Cholesky's factor, after Takahashi, Fagan and Chin (1973).
//!
//! The factor is a row of *blocks*: neighbouring columns that have the same rows below their triangle. With the
//! triangle `L₁` and the rest `L₂`, let `D = L₁ L₁ᵀ` and `W = L₂ L₁⁻¹`. If `Z₂₂` is the inverse at those rows, which
//! later blocks hold, then the block's own part of it is
//!
//! ```text
//! Z₂₁ = -Z₂₂ W        Z₁₁ = D⁻¹ - Wᵀ Z₂₁
//! ```

use super::factors::Definite;
use crate::sparse::Csr;
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::sparse::linalg::cholesky::SymbolicCholeskyRaw;
use faer::{Accum, Mat, MatMut, MatRef, Par};

/// Its values are a dense matrix by columns: the triangle's square, and under that the rows `below`.
#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    first_column: usize,
    width: usize,
    below: &'a [u32],
    first_value: usize,
}

pub(super) fn blocks(factor: &Definite) -> impl Iterator<Item = Block<'_>> {
    let symbolic = factor.symbolic.raw();
    let count = match symbolic {
        SymbolicCholeskyRaw::Simplicial(columns) => columns.ncols(),
        SymbolicCholeskyRaw::Supernodal(nodes) => nodes.n_supernodes(),
    };
    (0..count).map(move |at| match symbolic {
        SymbolicCholeskyRaw::Simplicial(columns) => {
            let first_value = columns.col_ptr()[at] as usize;
            let below = &columns.row_idx()[first_value + 1..columns.col_ptr()[at + 1] as usize];
            Block { first_column: at, width: 1, below, first_value }
        }
        SymbolicCholeskyRaw::Supernodal(nodes) => {
            let node = nodes.supernode(at);
            Block {
                first_column: node.start(),
                width: nodes.supernode_end()[at] as usize - node.start(),
                below: node.pattern(),
                first_value: nodes.col_ptr_for_val()[at] as usize,
            }
        }
    })
}

impl Block<'_> {
    fn height(self) -> usize {
        self.width + self.below.len()
    }

    pub fn pivots(self, values: &[f64]) -> impl Iterator<Item = f64> + use<'_> {
        values[self.first_value..].iter().copied().step_by(self.height() + 1).take(self.width)
    }

    /// Its square and its rest, among values that are laid out as the factor's.
    fn halves(self, values: &[f64]) -> (MatRef<'_, f64>, MatRef<'_, f64>) {
        let own = &values[self.first_value..][..self.height() * self.width];
        MatRef::from_column_major_slice(own, self.height(), self.width).split_at_row(self.width)
    }

    fn set(self, values: &mut [f64], square: &Mat<f64>, rest: &Mat<f64>) {
        let own = &mut values[self.first_value..][..self.height() * self.width];
        let whole = MatMut::from_column_major_slice_mut(own, self.height(), self.width);
        let (mut upper, mut lower) = whole.split_at_row_mut(self.width);
        upper.copy_from(square);
        lower.copy_from(rest);
    }

    /// `D⁻¹` and `W`.
    fn parts(self, factor: &Definite) -> (Mat<f64>, Mat<f64>) {
        let (triangle, rest) = self.halves(&factor.values);
        let mut inverse = Mat::zeros(self.width, self.width);
        invert_lower_triangular(inverse.as_mut(), triangle, Par::Seq);
        (product(1.0, inverse.transpose(), inverse.as_ref()), product(1.0, rest, inverse.as_ref()))
    }
}

fn product(factor: f64, left: MatRef<f64>, right: MatRef<f64>) -> Mat<f64> {
    let mut product = Mat::zeros(left.nrows(), right.ncols());
    add_product(&mut product, factor, left, right);
    product
}

fn add_product(sum: &mut Mat<f64>, factor: f64, left: MatRef<f64>, right: MatRef<f64>) {
    matmul(sum.as_mut(), Accum::Add, left, right, factor, Par::Seq);
}

/// Finds entries of the lower triangle among values that are laid out as the factor's.
struct Layout<'a> {
    blocks: Vec<Block<'a>>,
    block_of_column: Vec<usize>,
    /// The factor's row for each of the matrix's.
    renumbered: Vec<usize>,
}

impl<'a> Layout<'a> {
    fn of(factor: &'a Definite) -> Self {
        let blocks: Vec<_> = blocks(factor).collect();
        let each_column = |(at, block): (usize, &Block)| std::iter::repeat_n(at, block.width);
        let block_of_column: Vec<_> = blocks.iter().enumerate().flat_map(each_column).collect();
        let renumbered = match factor.symbolic.perm() {
            Some(permutation) => permutation.arrays().1.iter().map(|&row| row as usize).collect(),
            None => (0..block_of_column.len()).collect(),
        };
        Self { blocks, block_of_column, renumbered }
    }

    fn block_of(&self, column: usize) -> Block<'a> {
        self.blocks[self.block_of_column[column]]
    }

    /// The position of each of the matrix's entries, or of its mirror image.
    fn positions(&self, matrix: &Csr<f64>) -> impl Iterator<Item = usize> {
        matrix.entries().map(|(index, _)| {
            let [i, j] = index.map(|at| self.renumbered[at]);
            let block = self.block_of(i.min(j));
            block.first_value + (i.min(j) - block.first_column) * block.height() + depth(block, i.max(j))
        })
    }

    /// Visits the lower triangle of the submatrix at `rows`, with each entry's index in it and its position.
    fn each_entry(&self, rows: &[u32], mut visit: impl FnMut(usize, usize, usize)) {
        let mut depths = vec![0; rows.len()];
        let mut end_of_block = 0;
        for (j, &column) in rows.iter().enumerate() {
            let column = column as usize;
            let block = self.block_of(column);
            if column >= end_of_block {
                end_of_block = block.first_column + block.width;
                (j..rows.len()).for_each(|i| depths[i] = depth(block, rows[i] as usize));
            }
            let top = block.first_value + (column - block.first_column) * block.height();
            (j..rows.len()).for_each(|i| visit(i, j, top + depths[i]));
        }
    }

    /// The symmetric submatrix at `rows`.
    fn gather(&self, rows: &[u32], values: &[f64]) -> Mat<f64> {
        let mut part = Mat::zeros(rows.len(), rows.len());
        self.each_entry(rows, |i, j, at| {
            part[(i, j)] = values[at];
            part[(j, i)] = values[at];
        });
        part
    }

    fn inverse(&self, factor: &Definite) -> Vec<f64> {
        let mut z = vec![0.0; factor.values.len()];
        for &block in self.blocks.iter().rev() {
            let (mut square, w) = block.parts(factor);
            let rest = product(-1.0, self.gather(block.below, &z).as_ref(), w.as_ref());
            add_product(&mut square, -1.0, w.transpose(), rest.as_ref());
            block.set(&mut z, &square, &rest);
        }
        z
    }
}

/// How far down a block's columns `row` is.
fn depth(block: Block, row: usize) -> usize {
    if row < block.first_column + block.width {
        return row - block.first_column;
    }
    block.width + block.below.binary_search(&(row as u32)).expect("elimination has filled it in")
}

/// The inverse of the factored `matrix`, at the entries of that.
pub(super) fn inverse(factor: &Definite, matrix: &Csr<f64>) -> Vec<f64> {
    let layout = Layout::of(factor);
    let z = layout.inverse(factor);
    layout.positions(matrix).map(|at| z[at]).collect()
}

/// The derivative of that along the symmetric `tangent`: of the elimination, and then of the recurrence.
pub(super) fn tangent(factor: &Definite, tangent: &Csr<f64>) -> Vec<f64> {
    let layout = Layout::of(factor);
    // Each block holds the tangent of what is left of the matrix, then those of `D` and `W`, and last that of `Z`.
    let mut changes = vec![0.0; factor.values.len()];
    layout.positions(tangent).zip(tangent.values()).for_each(|(at, &value)| changes[at] = value);
    for &block in &layout.blocks {
        let (d_inverse, w) = block.parts(factor);
        let (square, rest) = block.halves(&changes);
        let d_tan = Mat::from_fn(block.width, block.width, |i, j| square[(i.max(j), i.min(j))]);
        let mut excess = rest.to_owned();
        add_product(&mut excess, -1.0, w.as_ref(), d_tan.as_ref());
        let mut removed = product(1.0, excess.as_ref(), w.transpose());
        add_product(&mut removed, 1.0, w.as_ref(), rest.transpose());
        layout.each_entry(block.below, |i, j, at| changes[at] -= removed[(i, j)]);
        block.set(&mut changes, &d_tan, &product(1.0, excess.as_ref(), d_inverse.as_ref()));
    }

    let z = layout.inverse(factor);
    for &block in layout.blocks.iter().rev() {
        let (d_inverse, w) = block.parts(factor);
        let (d_tan, w_tan) = block.halves(&changes);
        let mut rest = product(-1.0, layout.gather(block.below, &changes).as_ref(), w.as_ref());
        add_product(&mut rest, -1.0, layout.gather(block.below, &z).as_ref(), w_tan);
        let mut square = product(-1.0, product(1.0, d_inverse.as_ref(), d_tan).as_ref(), d_inverse.as_ref());
        add_product(&mut square, -1.0, w_tan.transpose(), block.halves(&z).1);
        add_product(&mut square, -1.0, w.transpose(), rest.as_ref());
        block.set(&mut changes, &square, &rest);
    }
    layout.positions(tangent).map(|at| changes[at]).collect()
}
