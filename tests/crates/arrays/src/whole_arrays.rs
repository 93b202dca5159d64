//! Arrays that are long enough for lanes and for packed products, with rows that end between lanes.

use ndarray::prelude::*;
use pullback::{autodiff, tape};
use std::hint::black_box;

check!(network, diffusion, backwards);

fn table(rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(i, j)| ((i * j + 3 * i + j) as f64).sin())
}

#[autodiff(hessian)]
fn network(x: &[f64]) -> f64 {
    let weights = Array2::from_shape_fn((9, 13), |(i, j)| x[i % 6] * x[j % 5] / 3.0);
    let bias = Array1::from_shape_fn(13, |j| x[j % 6]);
    let hidden = (table(21, 9).dot(&weights) + &bias).tanh();
    let back = hidden.dot(&weights.t()) / (2.0 + weights.sum_axis(Axis(1)).pow2());
    (hidden.dot(&bias) * back.mean_axis(Axis(1)).unwrap()).dot(&hidden).powi(3).sum() / 1e3
}

#[autodiff(hessian)]
#[allow(clippy::reversed_empty_ranges, reason = "in `s!` a negative end counts from the back")]
fn diffusion(x: &[f64]) -> f64 {
    let mut u = table(7, 13) * x[0];
    for _ in 0..3 {
        let bend = &u.slice(s![..-2, 1..-1]) + &u.slice(s![2.., 2..]) - 2.0 * &u.slice(s![1..-1, ..-2]);
        let mut inner = u.slice_mut(s![1..-1, 1..-1]);
        inner += &(x[1] * bend);
        inner *= x[2].cos();
    }
    (1.0 - &u * &u).sin().sum()
}

/// A view may have all the elements of its array, and yet not in their order.
#[autodiff]
fn backwards(x: &[f64]) -> f64 {
    let a = table(5, 6) * aview1(x);
    let mut b = a.slice(s![..;-1, ..]).to_owned() * table(5, 6);
    b.slice_mut(s![..;-2, ..;-1]).assign(&a.slice(s![..3, ..]).sin());
    (b.t().mapv(f64::cos) * table(6, 5)).sum()
}

#[autodiff(wrt(x))]
fn chain_of_sums(x: &Array1<f32>, shift: &Array1<f32>) -> f32 {
    (x + shift - 1.0 + shift + 2.0 - shift).pow2().sum()
}

#[test]
fn single_floats_pass_through_sums() {
    let x = Array1::linspace(0.0, 1.0, 1 << 12);
    assert_eq!(chain_of_sums::grad(&x, &x), 2.0 * (&x + &x - 1.0 + &x + 2.0 - &x));
}

#[autodiff(wrt(x))]
fn weighted(x: &Array1<f64>, weights: &Array1<f64>) -> f64 {
    (x * weights).sum()
}

#[test]
fn a_borrowed_constant_is_not_copied_to_the_tape() {
    let x = Array1::linspace(0.0, 1.0, 1000);
    tape::release();
    assert_eq!(black_box(weighted::grad(&x, &x)), x);
    assert!(tape::peak_bytes() < 1000, "{} bytes", tape::peak_bytes());
}
