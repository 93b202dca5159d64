//! ndarray's whole-array operations.

use ndarray::prelude::*;
use ndarray::{Order, concatenate, stack};
use pullback::autodiff;

check!(broadcasting, statistics, products, layouts, joins, functions, large_product, checkpointed);

#[autodiff(hessian)]
fn broadcasting(x: &[f64]) -> f64 {
    let a = Array::from_shape_vec((2, 3), x.to_vec()).unwrap();
    let column = array![[x[0]], [2.0]];
    let mut b = (&a - &column) / (&a * &a + 1.0) * x[1];
    b *= &a.row(1);
    b /= 2.0 + x[2];
    b -= &(-&column);
    b.scaled_add(x[3], &a);
    (1.0 / (3.0 + &b.pow2())).sum()
}

#[autodiff(hessian)]
fn statistics(x: &[f64]) -> f64 {
    let a = Array2::from_shape_vec((3, 2).f(), x.to_vec()).unwrap();
    let standard = (&a - &a.mean_axis(Axis(0)).unwrap()) / a.std_axis(Axis(0), 1.0);
    standard[(0, 1)] * a.var(0.0) + a.product() + a.product_axis(Axis(1)).dot(&a.var_axis(Axis(1), 0.5))
}

#[autodiff]
fn products(x: &[f64]) -> f64 {
    let a = ArrayView::from_shape((2, 3), x).unwrap();
    let (u, v) = (arr1(&[x[0], 0.5]), Array1::linspace(x[1], x[2], 3));
    let gram = a.t().dot(&a) + Array2::from_diag(&v) + Array2::<f64>::eye(a.ncols());
    u.dot(&a).dot(&gram.dot(&v)) + gram.triu(1).sum() * gram.tril(-1).dot(&gram).diag().sum()
}

#[autodiff]
fn layouts(x: &[f64]) -> f64 {
    let cube = Array::from_iter(x.iter().chain(x).enumerate().map(|(k, v)| v * k as f64));
    let cube = cube.into_shape_with_order((2, 3, 2)).unwrap().permuted_axes([2, 0, 1]);
    let weights = Array::range(1.0, 7.0, 1.0);
    let part = cube.slice(s![..;-1, 1, ..]);
    let by_columns = part.to_shape((6, Order::ColumnMajor)).unwrap();
    let last = cube.shape()[2] - 1;
    by_columns.dot(&weights)
        + part.flatten().dot(&weights).sin()
        + cube.index_axis(Axis(2), last).select(Axis(0), &[1, 1, 0]).reversed_axes()[[1, 2]]
        + cube.slice(s![.., .., ..last]).sum_axis(Axis(1)).into_dyn()[[0, 1]]
        + cube.diff(2, Axis(2)).pow2().sum()
}

#[autodiff]
fn joins(x: &[f64]) -> f64 {
    let (a, b) = (aview1(&x[..3]), x[3..].iter().map(|v| v.exp()).collect::<Array1<f64>>());
    let pair = stack![Axis(1), a, b];
    let wide = concatenate(Axis(1), &[pair.view(), pair.slice(s![.., ..1])]).unwrap();
    let tall = stack(Axis(0), &[a, a.view()]).unwrap();
    let mut filled = Array2::zeros(tall.dim());
    filled.assign(&b);
    let total = tall.dot(&wide) * filled + Array::from_elem(3, x[5]).broadcast((2, 3)).unwrap();
    total.indexed_iter().map(|((i, j), v)| v * (1 + i + 3 * j) as f64).sum()
}

#[autodiff(hessian)]
fn functions(x: &[f64]) -> f64 {
    let a = Array1::from(x.to_vec());
    let positive = a.abs().sqrt() + a.exp().ln_1p();
    (positive.powf(x[0]) + a.tanh().powi(3) + a.clamp(-0.5, x[5]).hypot(x[1])).mean().unwrap()
}

/// Long enough for matrixmultiply.
#[autodiff]
fn large_product(x: &[f64]) -> f64 {
    let a = Array2::from_shape_fn((17, 19), |(i, j)| (x[(i + j) % 6] * i as f64).sin());
    let b = Array2::from_shape_fn((18, 19), |(i, j)| (x[i * j % 6] + j as f64).cos());
    a.dot(&b.t()).mapv(|v| v * v).sum() / 100.0
}

#[autodiff]
fn checkpointed(x: &[f64]) -> f64 {
    let w = Array2::from_shape_vec((2, 2), x[..4].to_vec()).unwrap();
    let mut state = array![x[4], x[5]];
    #[checkpoint(2)]
    for _ in 0..7 {
        state = w.dot(&state).mapv(f64::sin) + &state * 0.5;
    }
    state.sum()
}

#[test]
fn a_zero_factor_leaves_the_slope_of_a_product() {
    #[autodiff(reverse)]
    fn product(a: &Array1<f64>) -> f64 {
        a.product()
    }
    assert_eq!(product::grad(&array![2.0, 0.0, 3.0]), array![0.0, 6.0, 0.0]);
}

#[test]
fn an_unused_element_contributes_zero_where_its_slope_is_infinite() {
    #[autodiff]
    fn second_root(a: &Array1<f64>) -> f64 {
        a.sqrt()[1]
    }
    assert_eq!(second_root::grad(&array![0.0, 4.0]), array![0.0, 0.25]);
}
