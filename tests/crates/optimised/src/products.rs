//! Nests that multiply matrices.

use crate::{assert_close, assert_reported, floats};
use pullback::autodiff;

const M: usize = 17;
const K: usize = 18;
const N: usize = 19;

#[autodiff(wrt(x))]
fn by_dots(x: &[f64], m: usize, k: usize, n: usize) -> f64 {
    let (a, b) = x.split_at(m * k);
    let mut c = vec![1.0; m * n];
    for i in 0..m {
        for j in 0..n {
            let mut dot = 0.0;
            for p in 0..k {
                dot += a[i * k + p] * b[p * n + j];
            }
            c[i * n + j] = dot;
        }
    }
    c[1..].iter().map(|c| c.sin()).sum()
}

#[autodiff(fast_math, wrt(x))]
fn by_rows(x: &[f64], m: usize, k: usize, n: usize) -> f64 {
    let mut c = vec![0.0; m * n];
    for i in 0..m {
        for p in 0..k {
            let factor = x[i * k + p];
            for j in 0..n {
                c[i * n + j] += factor * x[m * k + p * n + j];
            }
        }
    }
    c[1..].iter().map(|c| c.sin()).sum()
}

#[test]
fn each_function_here_goes_to_matrixmultiply() {
    assert_reported(include_str!("products.rs"), "as a matrix product");
}

#[test]
fn both_orders_have_the_gradient_of_forward_mode() {
    let x = floats(M * K + K * N);
    let expected = crate::slopes!(by_dots(x, M, K, N));
    let (value, gradient) = by_dots::value_and_grad(&x, M, K, N);
    assert_eq!(value.to_bits(), by_dots(&x, M, K, N).to_bits());
    assert_close(&gradient, &expected);
    assert_close(&by_dots::pullback(&x, M, K, N).1(1.0), &expected);
    let (near, gradient) = by_rows::value_and_grad(&x, M, K, N);
    assert_close(&[near], &[value]);
    assert_close(&gradient, &expected);
}

#[test]
fn an_infinite_factor_does_not_reach_an_element_that_is_not_used() {
    let mut x = floats(M * K + K * N);
    x[0] = f64::INFINITY;
    // That spoils the first row of the product, whose first element nothing reads.
    assert!(by_dots::grad(&x, M, K, N)[M * K].is_finite());
}
