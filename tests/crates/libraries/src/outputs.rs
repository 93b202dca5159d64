//! Custom rules of functions that write to a `&mut`.

use pullback::{assert_gradient, autodiff};

/// Multiplies each of `y` by `a`, and gives their sum before.
#[autodiff(vjp = scale_vjp, jvp = scale_jvp, hessian)]
fn scale(a: f64, y: &mut [f64], calls: &mut usize) -> f64 {
    *calls += 1;
    let sum = y.iter().sum();
    y.iter_mut().for_each(|y| *y *= a);
    sum
}

#[autodiff]
fn scale_vjp(a: f64, y: &[f64], _: &usize, _: &f64, seed: f64, _: &[f64], y_seed: &mut [f64]) -> f64 {
    let gradient = y.iter().zip(&*y_seed).map(|(y, seed)| y * seed).sum();
    y_seed.iter_mut().for_each(|it| *it = *it * a + seed);
    gradient
}

fn scale_jvp(a: f64, y: &mut [f64], calls: &mut usize, a_tan: f64, y_tan: &mut [f64]) -> (f64, f64) {
    let sum_tan = y_tan.iter().sum();
    y_tan.iter_mut().zip(&*y).for_each(|(tan, y)| *tan = *tan * a + y * a_tan);
    (scale(a, y, calls), sum_tan)
}

#[autodiff(vjp = append_vjp, jvp = append_jvp, hessian)]
fn append(list: &mut Vec<f64>, x: f64) {
    list.push(x * x);
}

#[allow(clippy::ptr_arg, reason = "a rule takes the types of its function")]
#[autodiff]
fn append_vjp(_: &Vec<f64>, x: f64, _: &(), _: &Vec<f64>, seed: &mut Vec<f64>) -> f64 {
    2.0 * x * seed.pop().unwrap()
}

fn append_jvp(list: &mut Vec<f64>, x: f64, list_tan: &mut Vec<f64>, x_tan: f64) -> ((), ()) {
    list_tan.push(2.0 * x * x_tan);
    (append(list, x), ())
}

#[autodiff(hessian)]
fn simulate(x: &[f64]) -> f64 {
    let mut state = x.to_vec();
    let mut calls = 0;
    let mut total = scale(x[0].cos(), &mut state[1..], &mut calls);
    #[checkpoint(2)]
    for _ in 0..5 {
        total += state[state.len() - 1];
        append(&mut state, total.sin());
    }
    total + calls as f64 * state.iter().map(|y| y * y).sum::<f64>()
}

#[test]
fn what_is_written_carries_its_derivative() {
    assert_gradient!(simulate(&[0.4, 1.3, -0.7]));
    assert_eq!(simulate::value_and_grad(&[0.4, 1.3]).0, simulate(&[0.4, 1.3]));
}

#[test]
fn the_shadow_of_an_output_is_its_seed_and_then_its_adjoint() {
    let mut shadow = [1.0, 10.0];
    let (_, gradient) = scale::vjp(3.0, &mut [2.0, 5.0], &mut 0, 0.5, &mut shadow);
    assert_eq!((gradient, shadow), (52.0, [3.5, 30.5]));
}
