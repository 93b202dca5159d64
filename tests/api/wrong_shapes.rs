//! A tangent, seed or buffer of the wrong length panics before anything is written.

use crate::panic_message;
use pullback::autodiff;

#[autodiff]
fn blend(a: &[f64], b: &[f64], out: &mut [f64]) -> f64 {
    out[0] = a[0] * b[0];
    out[0]
}

const A: &[f64] = &[2.0];
const B: &[f64] = &[3.0, 4.0];

#[test]
fn a_tangent() {
    let (mut out, mut shadow) = ([7.0], [8.0]);
    let message = panic_message(|| blend::jvp(A, B, &mut out, &[1.0], &[1.0; 3], &mut shadow));
    assert_eq!(message, "`b` has length 2, but its tangent has length 3");
    assert_eq!((out, shadow), ([7.0], [8.0]));
}

#[test]
fn a_gradient_buffer() {
    let (mut out, mut a_grad, mut b_grad) = ([7.0], [8.0], [9.0]);
    let message = panic_message(|| blend::grad_into(A, B, &mut out, &mut a_grad, &mut b_grad));
    assert_eq!(message, "`b` has length 2, but its gradient has length 1");
    assert_eq!((out, a_grad, b_grad), ([7.0], [8.0], [9.0]));
}

#[test]
fn the_shadow_of_an_output() {
    let (mut out, mut shadow) = ([7.0], [8.0; 2]);
    let message = panic_message(|| blend::vjp(A, B, &mut out, 1.0, &mut shadow));
    assert_eq!(message, "`out` has length 1, but its shadow has length 2");
    let message = panic_message(|| blend::jvp(A, B, &mut out, A, B, &mut shadow));
    assert_eq!(message, "`out` has length 1, but its tangent has length 2");
    assert_eq!((out, shadow), ([7.0], [8.0; 2]));
}

#[test]
fn a_seed() {
    #[autodiff]
    fn squares(x: &[f64]) -> Vec<f64> {
        x.iter().map(|x| x * x).collect()
    }
    let message = panic_message(|| squares::vjp(B, vec![1.0]));
    assert_eq!(message, "`result` has length 2, but its seed has length 1");
    assert_eq!(squares::vjp(B, vec![1.0, 1.0]).1, [6.0, 8.0]);
}

#[test]
fn a_part_of_a_tangent() {
    #[autodiff]
    fn corner(rows: &[Vec<f64>]) -> f64 {
        rows[0][0]
    }
    let message = panic_message(|| corner::jvp(&[vec![1.0], vec![2.0]], &[vec![1.0], vec![]]));
    assert_eq!(message, "`rows[1]` has length 1, but its tangent has length 0");
}
