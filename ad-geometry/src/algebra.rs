//! Vectors and matrices, with each sum in the order of its crate.

use crate::object::{Object, vector};
use crate::table::Bits;
use crate::trace::{self, Float, limit_to, number, sum};
use crate::{Family, Form};

/// From this many rows on, nalgebra's `dot` keeps eight sums.
const ROWS_OF_LONG_COLUMN: usize = 8;

impl Object {
    /// Unlike [`sum`], it is never `-0.0`.
    pub fn sum_from_zero(self) -> Float {
        sum([number(0.0)].into_iter().chain(self.floats()))
    }

    pub fn dot(self, other: Self) -> Float {
        let terms = self * other;
        match (self.form.rows, self.form.columns) {
            _ if self.family().is_of_glam() => sum(terms.floats()),
            (2 | 3, 1) => sum(terms.floats()),
            (4, 1) => sum((terms.part(0..2) + terms.part(2..4)).floats()),
            (rows, _) => {
                if rows >= ROWS_OF_LONG_COLUMN {
                    limit_to(Bits::Close);
                }
                terms.sum_from_zero()
            }
        }
    }

    pub fn squared_length(self) -> Float {
        if self.family().is_of_glam() {
            return self.dot(self);
        }
        sum((0..self.form.columns).map(|at| self.column(at).dot(self.column(at))))
    }

    /// It has its slopes over the whole range of floats.
    pub fn careful_length(self) -> Float {
        trace::length(self.squared_length(), &self.floats(), true)
    }

    pub fn length(self) -> Float {
        trace::length(self.squared_length(), &self.floats(), false)
    }

    pub fn normalized(self) -> Self {
        let length = self.squared_length().sqrt();
        if self.family().is_of_glam() { self * (1.0 / length) } else { self / length }
    }

    pub fn lerp(self, other: Self, share: Float) -> Self {
        self * (1.0 - share) + other * share
    }

    /// The component of the cross product that is across these two axes.
    pub fn wedge(self, other: Self, i: usize, j: usize) -> Float {
        self.at(i) * other.at(j) - self.at(j) * other.at(i)
    }

    pub fn cross(self, other: Self) -> Self {
        self.form.holding(&[(1, 2), (2, 0), (0, 1)].map(|(i, j)| self.wedge(other, i, j)))
    }

    pub fn transposed(self) -> Self {
        let Form { family, rows, columns } = self.form;
        Form { family, rows: columns, columns: rows }.filled(&|row, column| self.element(column, row))
    }

    pub fn diagonal(self) -> Self {
        vector(&(0..self.form.rows).map(|at| self.element(at, at)).collect::<Vec<_>>())
    }

    /// The matrix product, which is of the family of `other`.
    pub fn times(self, other: Self) -> Self {
        let terms = |row, column| {
            (0..self.form.columns).map(move |at| self.element(row, at) * other.element(at, column))
        };
        other.form.with_rows(self.form.rows).filled(&|row, column| sum(terms(row, column)))
    }

    /// Without one row and one column.
    pub fn minor(self, row: usize, column: usize) -> Self {
        let skipping = |at: usize, gap| at + usize::from(at >= gap);
        Form::square(Family::Matrix, self.form.rows - 1)
            .filled(&|i, j| self.element(skipping(i, row), skipping(j, column)))
    }

    /// By the first row.
    pub fn determinant(self) -> Float {
        if self.form.rows == 1 {
            return self.float();
        }
        let term = |column| self.element(0, column) * self.minor(0, column).determinant();
        (1..self.form.columns)
            .fold(term(0), |sum, at| if at % 2 == 1 { sum - term(at) } else { sum + term(at) })
    }

    /// The transposed cofactors. nalgebra negates a minor of side 2 by swapping its terms, but for the first.
    pub fn adjugate(self) -> Self {
        self.form.filled(&|row, column| {
            let minor = self.minor(column, row);
            match minor.form.rows {
                _ if (row + column) % 2 == 0 => minor.determinant(),
                2 if column > 0 => minor.column(1).wedge(minor.column(0), 0, 1),
                _ => -minor.determinant(),
            }
        })
    }

    pub fn inverse_matrix(self) -> Self {
        self.adjugate() / self.determinant()
    }

    /// What a homogeneous matrix, or its upper rows, makes of a vector.
    pub fn moved_vector(self, vector: Self) -> Self {
        self.corner(vector.len()).times(vector)
    }

    /// The same for a point, before any division.
    pub fn moved_point(self, point: Self) -> Self {
        self.moved_vector(point) + self.column(point.len()).part(0..point.len())
    }
}
