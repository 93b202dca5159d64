//! Elements of arrays and of their views, in loops and in every layout.

use nalgebra::{DMatrix, DVector};
use ndarray::prelude::*;
use pullback::{autodiff, tape};
use std::hint::black_box;

fn floats(len: usize) -> Vec<f64> {
    (0..len).map(|at| 0.3 + 0.6 * (at as f64).sin()).collect()
}

/// The same matrix by rows, by columns, backwards and with gaps.
fn layouts(rows: usize, columns: usize) -> [Array2<f64>; 4] {
    let by_rows = Array2::from_shape_vec((rows, columns), floats(rows * columns)).unwrap();
    let mut others = [
        Array2::zeros((rows, columns).f()),
        Array2::zeros((rows, columns)).slice_move(s![..;-1, ..;-1]),
        Array2::zeros((rows + 1, 2 * columns)).slice_move(s![1.., ..;2]),
    ];
    others.iter_mut().for_each(|other| other.assign(&by_rows));
    let [by_columns, backwards, with_gaps] = others;
    [by_rows, by_columns, backwards, with_gaps]
}

#[autodiff(hessian, wrt(a))]
fn indexed(a: &Array2<f64>, weights: &Array2<f64>) -> f64 {
    let mut total = 0.0;
    for i in 0..a.nrows() {
        for j in 1..a.ncols() {
            total += (a[[i, j]] - a[(i, j - 1)] * weights[[i, j]]).powi(2);
        }
    }
    total
}

#[autodiff(hessian, wrt(a))]
fn lines(a: &Array2<f64>, weights: &Array2<f64>) -> f64 {
    let mut total = 0.0;
    for i in 0..a.nrows() {
        let row = a.row(i);
        for j in 0..row.len() {
            total += row[j] * weights.row(i)[j] * a.column(0)[i] * a.t()[[j, 0]];
        }
        total += a.row(i).iter().zip(weights.row(i)).map(|(a, weight)| (a * weight).sin()).sum::<f64>();
    }
    total
}

#[autodiff(hessian, wrt(a))]
fn slices(a: &Array2<f64>, weights: &Array2<f64>) -> f64 {
    let inner = a.slice(s![1.., 1..]);
    let mut total = 0.0;
    for i in 0..a.nrows() - 1 {
        let backwards = a.slice(s![i, ..;-1]);
        for j in 0..a.ncols() - 1 {
            total += inner[[i, j]] * backwards[j] * weights[[i, j]] + inner.row(i)[j] * a.diag()[1];
        }
    }
    for row in a.rows() {
        total += row[0] * row.iter().map(|v| v * v).sum::<f64>();
    }
    total
}

#[autodiff(hessian, wrt(a))]
fn written(a: &Array2<f64>, weights: &Array2<f64>) -> f64 {
    let mut u = a.clone();
    for i in 1..u.nrows() {
        for j in 0..u.ncols() {
            u[[i, j]] += weights[[i, j]] * u[[i - 1, j]].sin();
        }
        let mut rest = u.slice_mut(s![i, 1..]);
        for j in 1..rest.len() {
            rest[j] *= rest[j - 1].cos();
        }
        u.column_mut(0)[i] *= a[[0, 0]];
    }
    u.iter().enumerate().map(|(at, v)| at as f64 * v).sum()
}

#[autodiff(hessian)]
#[inline(never)]
fn entry(a: ArrayView2<f64>, i: usize) -> f64 {
    a[[i, 1]].sin() * a[[0, i]]
}

#[autodiff(hessian, wrt(a))]
fn passed(a: &Array2<f64>, weights: &Array2<f64>) -> f64 {
    (0..a.nrows()).map(|i| entry(a.view(), i) * entry(weights.view(), i)).sum()
}

macro_rules! in_every_layout {
    ($($program:ident),*) => {
        mod in_every_layout {
            $(#[test]
            fn $program() {
                let all = super::layouts(4, 19);
                let expected = super::$program::grad(&all[0], &all[0]);
                for (a, weights) in all.iter().zip(&all).chain(all.iter().zip(all.iter().rev())) {
                    pullback::assert_gradient!(super::$program(a, weights));
                    let errors = super::$program::grad(a, weights) - &expected;
                    assert!(errors.iter().all(|error| error.abs() < 1e-10), "{errors}");
                }
            })*
        }
    };
}
in_every_layout!(indexed, lines, slices, written, passed);

check!(matrices, three_axes);

#[autodiff(hessian)]
fn matrices(x: &[f64]) -> f64 {
    let mut m = DMatrix::from_fn(11, 3, |i, j| x[i % 6] * x[j]);
    let v = DVector::from_column_slice(x);
    let mut total = 0.0;
    for j in 0..m.ncols() {
        for i in 1..m.nrows() {
            m[(i, j)] += m[(i - 1, j)].sin() * v[j];
            total += m.column(j)[i] * m.row(i)[0] * m[i + j] + m.view((1, 1), (10, 2))[(i - 1, j / 2)];
        }
        m.row_mut(2)[j] *= v.rows(2, 3)[j];
    }
    total + m.column_iter().map(|column| column[2] * column[3]).sum::<f64>()
}

#[autodiff(hessian)]
fn three_axes(x: &[f64]) -> f64 {
    let mut cube = Array3::from_shape_fn((2, 3, 4), |(i, j, k)| x[i + j] * x[k + 2]).reversed_axes();
    cube[[3, 1, 0]] *= cube[[0, 2, 1]];
    let sheet = cube.index_axis(Axis(0), 3);
    (0..3).map(|j| cube[[j + 1, j, j / 2]].sin() * sheet[[j, 0]]).sum()
}

#[autodiff]
fn at(a: &Array2<f64>, i: usize, j: usize) -> f64 {
    a[[i, j]]
}

#[autodiff]
fn in_row(a: &Array2<f64>, i: usize, j: usize) -> f64 {
    a.row(i)[j]
}

#[autodiff]
fn in_block(a: &Array2<f64>, i: usize, j: usize) -> f64 {
    a.slice(s![..2, ..3])[[i, j]]
}

#[test]
fn each_coordinate_is_checked_against_its_own_axis() {
    let [exact, larger] = [Array2::ones((2, 3)), Array2::ones((4, 5))];
    type Gradient = fn(&Array2<f64>, usize, usize) -> Array2<f64>;
    let programs: [(Gradient, _); 3] =
        [(at::grad, &exact), (in_row::grad, &exact), (in_block::grad, &larger)];
    for (gradient, a) in programs {
        assert_eq!(gradient(a, 1, 2)[[1, 2]], 1.0);
        for (i, j) in [(0, 3), (2, 0), (usize::MAX / 3 + 1, 0)] {
            assert!(std::panic::catch_unwind(|| gradient(a, i, j)).is_err(), "at {i}, {j}");
        }
    }
}

#[autodiff]
fn through_views(a: &Array2<f64>) -> f64 {
    let mut total = 0.0;
    for i in 0..3 {
        total += a.column(0)[i] * a.t()[[1, i]] * a.slice(s![1.., ..])[[i, 0]] * entry(a.view(), i / 2);
    }
    total
}

#[test]
fn a_view_that_is_only_indexed_has_no_shadow() {
    let a = Array2::ones((100_000, 2));
    tape::release();
    let bytes = allocation_counter::measure(|| _ = black_box(through_views::grad(&a))).bytes_total;
    let gradient = size_of::<f64>() * a.len();
    assert!((bytes as usize) < gradient + gradient / 4, "{bytes} bytes for a gradient of {gradient}");
}
