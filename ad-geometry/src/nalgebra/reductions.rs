//! The rarer sums over the rows or the columns of a matrix, and convolutions.

use crate::object::{Object, vector};
use crate::table::{Section, formulas};
use crate::trace::{Float, sum};

/// A column of what `reduce` makes of each column.
fn of_columns(m: Object, reduce: fn(Object) -> Float) -> Object {
    vector(&(0..m.form.columns).map(|at| reduce(m.column(at))).collect::<Vec<_>>())
}

fn total(v: Object) -> Float {
    sum(v.floats())
}

fn mean(v: Object) -> Float {
    total(v) / v.len().max(1) as f64
}

fn variance(v: Object) -> Float {
    mean((v - mean(v)).map(&|it| it * it))
}

fn product(v: Object) -> Float {
    v.fold(&|a, b| a * b).unwrap_or_else(|| 1.0.into())
}

/// So many elements of the full convolution, from `first` on.
fn convolution(v: Object, kernel: Object, first: isize, len: usize) -> Object {
    let term = |at: usize, tap: usize| {
        let source = at.checked_add_signed(first - tap as isize).filter(|&source| source < v.len())?;
        Some(v.at(source) * kernel.at(tap))
    };
    v.form.with_rows(len).filled(&|at, _| sum((0..kernel.len()).filter_map(|tap| term(at, tap))))
}

pub const FORMULAS: &[Section] = formulas! {
    Matrix {
        Reads Close {
            row_sum_tr |m| of_columns(m, total);
            row_mean_tr |m| of_columns(m, mean);
            row_variance |m| of_columns(m, variance).transposed();
            row_variance_tr |m| of_columns(m, variance);
            column_variance |m| of_columns(m.transposed(), variance);
            row_product |m| of_columns(m, product).transposed();
            row_product_tr |m| of_columns(m, product);
            column_product |m| of_columns(m.transposed(), product);
            one_norm |m| of_columns(m.map(&Float::abs), total).fold(&Float::max)?;
            convolve_full |v, kernel| convolution(v, kernel, 0, v.len() + kernel.len() - 1);
            convolve_valid |v, kernel| convolution(v, kernel, kernel.len() as isize - 1, (v.len() + 1).checked_sub(kernel.len())?);
            convolve_same |v, kernel| convolution(v, kernel, kernel.len() as isize - 2, v.len());
        }
    }
};
