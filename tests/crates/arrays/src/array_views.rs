//! Writes through ndarray's mutable views.

use ndarray::prelude::*;
use pullback::autodiff;

check!(blocks, elements, helpers, constant_views, iterators, slices, subscripts);

#[autodiff(hessian)]
fn blocks(x: &[f64]) -> f64 {
    let mut u = Array2::<f64>::ones((4, 4));
    u.diag_mut().assign(&aview1(&x[..4]));
    let mut block = u.slice_mut(s![1.., ..;-2]);
    block *= x[4];
    block.row_mut(1).fill(x[5]);
    let total = block.sum();
    block.column_mut(0).mapv_inplace(|v| v * total);
    u.dot(&u).sum()
}

/// Iterating over it has made a sequence of it, as far as the macro can tell.
#[autodiff]
fn subscripts(x: &[f64]) -> f64 {
    let mut u = ArrayView2::from_shape((2, 3), x).unwrap().t().to_owned();
    for mut row in u.rows_mut() {
        row[0] *= row[1];
    }
    (0..2).map(|column| u[[0, column]].sin()).sum()
}

#[autodiff]
fn elements(x: &[f64]) -> f64 {
    let mut u = Array2::<f64>::zeros((3, 3));
    for (i, mut row) in u.axis_iter_mut(Axis(0)).enumerate() {
        for j in 0..row.len() {
            row[j] = x[i] * x[j + 3];
        }
    }
    let mut corner = u.slice_mut(s![..2;-1, 1..]);
    corner[[0, 1]] += corner[(1, 0)].sin();
    for v in corner.iter_mut() {
        *v *= *v;
    }
    u.t().iter().enumerate().map(|(k, v)| k as f64 * v).sum()
}

#[autodiff]
fn rates(y: ArrayView1<f64>, mut dy: ArrayViewMut1<f64>) {
    dy[0] = y[0] * y[1];
    dy[1] += y.sum();
    scale(&mut dy, y[0]);
    shift(dy, y[1]);
}

#[autodiff]
fn scale(v: &mut ArrayViewMut1<f64>, factor: f64) {
    *v *= factor * v.sum();
}

#[autodiff]
fn shift(mut v: ArrayViewMut1<f64>, by: f64) {
    v += by;
}

#[autodiff]
fn square(v: &mut ArrayRef1<f64>) {
    v.mapv_inplace(|v| v * v);
}

#[autodiff]
fn helpers(x: &[f64]) -> f64 {
    let y = ArrayView2::from_shape((2, 3), x).unwrap();
    let mut dy = Array2::<f64>::ones((2, 3));
    for j in 0..3 {
        rates(y.column(j), dy.column_mut(j));
    }
    square(&mut dy.row_mut(1));
    dy.sum()
}

/// No derivative reaches these, so they are rustc's own.
#[autodiff]
fn constant_views(x: &[f64]) -> f64 {
    let mut counts = Array2::<usize>::zeros((2, 3));
    let mut first = counts.row_mut(0);
    first.swap(0, 1);
    first += 2;
    first[2] = 5;
    counts.iter().map(|&k| x[k] * k as f64).sum()
}

#[autodiff]
fn iterators(x: &[f64]) -> f64 {
    let mut a = Array2::<f64>::zeros((2, 3).f());
    for (a, x) in a.iter_mut().zip(x) {
        *a = x.sin();
    }
    for ((i, j), v) in a.indexed_iter_mut() {
        *v *= x[i + j];
    }
    let mut total = 0.0;
    for v in a.row(1) {
        total = total * 0.5 + v;
    }
    total + a.outer_iter().map(|row| row.iter().fold(f64::MIN, |m, &v| m.max(v))).sum::<f64>()
}

#[autodiff]
fn alternating(v: &[f64]) -> f64 {
    v.iter().fold(0.0, |sum, v| v * v - sum)
}

#[autodiff]
fn slices(x: &[f64]) -> f64 {
    let mut a = Array2::from_shape_vec((2, 3), x.to_vec()).unwrap();
    a.as_slice_mut().unwrap()[4] *= x[0];
    alternating(a.as_slice().unwrap()) * alternating(&a.column(1).to_vec())
}

#[test]
fn a_view_that_is_a_parameter_is_an_output() {
    let (y, mut dy) = (array![2.0, 3.0], array![[0.0, 9.0], [1.0, 9.0]]);
    pullback::assert_gradient!(rates(y.view(), dy.column_mut(0)));
    let mut tangent = array![1.0, 2.0];
    shift::jvp(dy.column_mut(0), 0.5, 10.0, &mut tangent);
    assert_eq!((dy, tangent), (array![[0.5, 9.0], [1.5, 9.0]], array![11.0, 12.0]));
}

#[test]
#[should_panic(expected = "out of bounds")]
fn an_index_past_a_view_panics_though_the_array_has_it() {
    #[autodiff(reverse)]
    fn overrun(x: f64, at: usize) -> f64 {
        let mut a = Array2::<f64>::zeros((2, 2));
        a.row_mut(0)[at] = x;
        a.sum()
    }
    overrun::grad(1.0, 2);
}

#[autodiff(wrt(x))]
fn with_views_of_temporaries(x: &Array1<f64>, c: &[f64]) -> f64 {
    let mut v = x.clone();
    v.slice_mut(s![1..]).assign(&Array1::from(c.to_vec()).slice(s![..2]));
    v.dot(x) + x.dot(&Array2::<f64>::eye(3).t().row(1))
}

#[test]
fn a_constant_view_may_be_of_a_temporary() {
    let gradient = with_views_of_temporaries::grad(&Array1::from(vec![1.0, 2.0, 3.0]), &[5.0, 7.0, 9.0]);
    assert_eq!(gradient.to_vec(), [2.0, 6.0, 7.0]);
}
