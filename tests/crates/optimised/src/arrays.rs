//! Expressions on ndarray's arrays, whose steps become one pair of loops where the operands fit.

use super::{at_each_width, floats, reports};
use ndarray::{Array1, Array2, ArrayView1, Axis, ShapeBuilder, Zip, s};
use pullback::{assert_gradient, autodiff};
use pullback_ir::Derivative;

#[autodiff(hessian, wrt(x))]
fn broadcasts(x: &Array2<f64>, weights: &Array1<f64>) -> f64 {
    let bias = x.row(0).to_owned();
    let shifted = -(x * x[[0, 0]]) + &bias / weights;
    let scores = (x.dot(&x.t()).dot(x) * 0.1 - shifted).tanh();
    let totals = scores.pow2().sum_axis(Axis(1)).insert_axis(Axis(1));
    (2.0 * &scores / &totals).map(|v| v * v * v).sum()
}

#[autodiff(wrt(x))]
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

#[autodiff(wrt(x))]
fn lanes(x: &Array2<f64>, weights: &Array1<f64>) -> f64 {
    let by_rows: f64 = x.rows().into_iter().map(|row| softened(row) * row[1] + row.dot(weights)).sum();
    let by_columns: f64 = x.axis_iter(Axis(1)).map(|column| (&column - &x.column(0)).dot(&column)).sum();
    by_rows * by_columns
}

#[autodiff(wrt(x))]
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

macro_rules! agree {
    ($($test:ident: $function:ident;)*) => {$(
        #[test]
        fn $test() {
            for (rows, columns) in [(3, 3), (4, 21), (9, 5)] {
                let weights = Array1::from(floats(columns)) + 2.0;
                for x in layouts(rows, columns) {
                    let bits = $function(&x, &weights).to_bits();
                    at_each_width(|| {
                        let values = [$function::value_and_grad(&x, &weights).0, $function::jvp(&x, &weights, &x).0];
                        assert_eq!(values.map(f64::to_bits), [bits; 2], "at {rows} by {columns}");
                    });
                    assert_gradient!($function(&x, &weights));
                }
            }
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
#[should_panic(expected = "ShapeError")]
fn shapes_that_disagree_panic_as_in_ndarray() {
    stencil::grad(&layouts(4, 9)[0], &Array1::ones(5));
}

#[test]
fn the_steps_of_a_stencil_run_in_lanes() {
    let reports = reports(include_str!("arrays.rs"), Derivative::Fused);
    let (_, report) = reports.iter().find(|(name, _)| name == "stencil").unwrap();
    assert_eq!(report.matches("forward sweep in vectors").count(), 4, "{report}");
}
