//! Expressions on ndarray's arrays, whose steps become one pair of loops where the operands fit.

#![allow(clippy::reversed_empty_ranges, clippy::type_complexity, reason = "`s!` counts from the end")]

use super::{at_each_width, floats, reports};
use ndarray::{Array1, Array2, ArrayView1, Axis, ShapeBuilder, Zip, array, s};
use pullback::autodiff;
use pullback_ir::Derivative;

#[autodiff(reverse, wrt(x))]
fn broadcasts(x: &Array2<f64>, weights: &Array1<f64>) -> f64 {
    let bias = x.row(0).to_owned();
    let shifted = -(x * x[[0, 0]]) + &bias / weights;
    let scores = (x.dot(&x.t()).dot(x) * 0.1 - shifted).tanh();
    let totals = scores.pow2().sum_axis(Axis(1)).insert_axis(Axis(1));
    (2.0 * &scores / &totals).map(|v| v * v * v).sum()
}

#[autodiff(reverse, wrt(x))]
fn stencil(x: &Array2<f64>, weights: &Array1<f64>) -> f64 {
    let mut u = x.clone();
    for _ in 0..3 {
        let across = &u.slice(s![1.., 2..]) - &u.slice(s![1.., ..-2]);
        let rate = across * u.slice(s![..-1, 1..-1]) + &u.slice(s![1.., 1..-1]) * &weights.slice(s![2..]);
        u.slice_mut(s![1.., 1..-1]).scaled_add(0.1, &rate);
        u *= 0.9;
    }
    (&u * &u).sum()
}

fn softened(row: ArrayView1<f64>) -> f64 {
    let top = row.fold(0.0, |top, &v| 0.5 * top + v);
    row.mapv(|v| (v - top).exp()).sum()
}

#[autodiff(reverse, wrt(x))]
fn lanes(x: &Array2<f64>, weights: &Array1<f64>) -> f64 {
    let by_rows: f64 = x.rows().into_iter().map(|row| softened(row) * row[1] + row.dot(weights)).sum();
    let by_columns: f64 = x.axis_iter(Axis(1)).map(|column| (&column - &x.column(0)).dot(&column)).sum();
    by_rows * by_columns
}

#[autodiff(reverse, wrt(x))]
fn updates(x: &Array2<f64>, weights: &Array1<f64>) -> f64 {
    let mut u = x.clone();
    let mut order = 0.0;
    for turn in 0..2 {
        let old = &u.row(turn) * 0.5;
        u.row_mut(turn).assign(&(&x.row(1) * weights));
        u.row_mut(2).zip_mut_with(&(old + 1.0), |u, &old| *u *= old);
        Zip::from(u.slice_mut(s![1.., ..])).and(x.slice(s![..-1, ..])).for_each(|u, &x| {
            *u += x * x;
            order = 0.5 * order + *u;
        });
        u.mapv_inplace(|u| u / (2.0 + order * order));
    }
    for mut row in u.rows_mut() {
        row[0] *= row[1];
    }
    order + u.iter().sum::<f64>()
}

/// One matrix in several layouts, of which only the first fits.
fn layouts(rows: usize, columns: usize) -> [Array2<f64>; 3] {
    let standard = Array2::from_shape_vec((rows, columns), floats(rows * columns)).unwrap();
    let mut by_columns = Array2::zeros((rows, columns).f());
    let mut backwards = standard.clone();
    backwards.invert_axis(Axis(1));
    by_columns.assign(&standard);
    backwards.assign(&standard);
    [standard, by_columns, backwards]
}

type Plain = fn(&Array2<f64>, &Array1<f64>) -> f64;

/// Checks the value's bits, and the gradient against differences.
fn check(plain: Plain, value_and_grad: fn(&Array2<f64>, &Array1<f64>) -> (f64, Array2<f64>)) {
    for (rows, columns) in [(3, 3), (4, 21), (9, 5)] {
        let weights = Array1::from(floats(columns)) + 2.0;
        for x in layouts(rows, columns) {
            let moved = |at, step: f64| {
                let mut x = x.clone();
                x[at] += step;
                plain(&x, &weights)
            };
            let expected = Array2::from_shape_fn(x.dim(), |at| (moved(at, 1e-6) - moved(at, -1e-6)) / 2e-6);
            let largest = expected.fold(0.0, |largest, slope| slope.abs().max(largest));
            at_each_width(|| {
                let (value, gradient) = value_and_grad(&x, &weights);
                assert_eq!(value.to_bits(), plain(&x, &weights).to_bits(), "at {rows} by {columns}");
                let agrees = Zip::from(&gradient).and(&expected).all(|a, b| (a - b).abs() < 1e-6 * largest);
                assert!(agrees, "{gradient} is not {expected}");
            });
        }
    }
}

macro_rules! agree {
    ($($test:ident: $function:ident;)*) => {$(
        #[test]
        fn $test() {
            check($function, |x, weights| $function::value_and_grad(x, weights));
        }
    )*};
}

agree! {
    operands_are_broadcast: broadcasts;
    slices_of_one_array_overlap: stencil;
    rows_and_columns_are_reduced: lanes;
    arrays_change_in_place_and_in_order: updates;
}

#[test]
fn forward_mode_and_second_order_have_the_loops_too() {
    #[autodiff(hessian)]
    fn cubes(x: &Array1<f64>) -> f64 {
        (x * 2.0).powi(3).sum()
    }
    let x = array![1.0, -2.0, 0.5];
    assert_eq!(cubes::jvp(&x, &array![1.0, 1.0, 0.0]), (-55.0, 120.0));
    assert_eq!(cubes::hvp(&x, &array![1.0, 1.0, 2.0]), array![48.0, -96.0, 48.0]);
}

#[test]
fn zeros_meet_infinite_slopes_as_they_do_without_loops() {
    #[autodiff(reverse, wrt(x))]
    fn at_zero(x: &Array1<f64>, is_length: bool) -> f64 {
        if is_length {
            let squares = (x * 2.0).pow2();
            return (squares.sqrt() + 1.0).pow2().sum() + squares[1];
        }
        let roots = (x * 4.0).sqrt();
        (&roots * &roots).sum() + roots[1]
    }
    let x = array![0.0, 4.0];
    assert_eq!(at_zero::grad(&x, true), array![0.0, 68.0]);
    let gradient = at_zero::grad(&x, false);
    assert!(gradient[0].is_nan() && gradient[1] == 4.5, "{gradient}");
}

#[test]
#[should_panic(expected = "ShapeError")]
fn shapes_that_disagree_panic_as_in_ndarray() {
    stencil::grad(&layouts(4, 9)[0], &Array1::ones(5));
}

#[test]
fn the_steps_of_a_stencil_run_in_lanes() {
    let reports = reports(include_str!("arrays.rs"), Derivative::Fused);
    let (_, report) = reports.iter().find(|(name, _)| name == "stencil").unwrap();
    assert_eq!(report.matches("forward sweep in vectors").count(), 5, "{report}");
}
