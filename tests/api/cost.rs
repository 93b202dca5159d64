//! The memory that a gradient needs. Tapes and counts are per thread, so tests do not interfere.

use crate::floats;
use pullback::{Differentiable, autodiff, tape};
use std::hint::black_box;

#[autodiff(reverse)]
fn linear(x: &[f64]) -> f64 {
    let mut average = 0.0;
    for x in x {
        average = 0.5 * average + 3.0 * x;
    }
    average
}

/// Each term needs a tape, but only until its own adjoint has run.
#[autodiff(reverse)]
fn sum_of_recurrences(x: &[f64]) -> f64 {
    let mut sum = 0.0;
    for &start in x {
        let mut state = start;
        for _ in 0..5 {
            state = (state * start).sin();
        }
        sum += state;
    }
    sum
}

#[autodiff(reverse)]
fn recurrence(x: &[f64]) -> f64 {
    x.iter().fold(1.0, |state, x| (state * x).cos())
}

#[autodiff(reverse)]
fn with_a_buffer_and_a_call(x: &[f64]) -> f64 {
    let mut buffer = vec![0.0; x.len()];
    for (slot, x) in buffer.iter_mut().zip(x) {
        *slot = x.exp();
    }
    recurrence(&buffer) * buffer[0]
}

fn tape_bytes(gradient: fn(&[f64]) -> Vec<f64>, len: usize) -> usize {
    tape::release();
    gradient(&floats(len));
    tape::peak_bytes()
}

#[test]
fn a_linear_loop_has_no_tape() {
    assert_eq!(tape_bytes(linear::grad, 1000), 0);
}

#[test]
fn the_tape_of_a_sum_does_not_grow_with_its_terms() {
    assert_eq!(tape_bytes(sum_of_recurrences::grad, 10_000), tape_bytes(sum_of_recurrences::grad, 10));
}

#[test]
fn the_tape_of_a_recurrence_grows_and_can_be_released() {
    assert!((8_000..=17_000).contains(&tape_bytes(recurrence::grad, 1000)), "{}", tape::peak_bytes());
    tape::release();
    assert_eq!(tape::peak_bytes(), 0);
}

#[track_caller]
fn assert_no_allocation(mut call: impl FnMut()) {
    call();
    assert_eq!(allocation_counter::measure(call).count_total, 0);
}

#[track_caller]
fn assert_gradient_does_not_allocate(grad_into: fn(&[f64], &mut [f64]) -> f64) {
    let (x, mut gradient) = (floats(500), vec![0.0; 500]);
    assert_no_allocation(|| _ = black_box(grad_into(&x, &mut gradient)));
}

#[test]
fn a_warm_gradient_does_not_allocate_its_tape() {
    assert_gradient_does_not_allocate(linear::grad_into);
    assert_gradient_does_not_allocate(sum_of_recurrences::grad_into);
    assert_gradient_does_not_allocate(recurrence::grad_into);
}

#[autodiff]
fn differences(x: &[f64]) -> Vec<f64> {
    x.windows(2).map(|pair| (pair[1] - pair[0]).sin()).collect()
}

#[autodiff]
fn doubled(mut x: Vec<f64>) -> Vec<f64> {
    let mut copy = Vec::with_capacity(x.len());
    for &value in &x {
        copy.push(value * value);
    }
    x.extend(copy.clone());
    x
}

#[derive(Differentiable)]
struct Rows {
    rows: Vec<Vec<f64>>,
}

#[autodiff]
fn outer(x: &[f64]) -> Rows {
    let mut rows = vec![vec![0.0; 3]; 3];
    for at in 0..9 {
        rows[at / 3][at % 3] = x[at / 3] * x[at % 3];
    }
    Rows { rows }
}

#[autodiff]
fn with_fresh_buffers(x: &[f64]) -> f64 {
    let (mut state, mut total) = (x.to_vec(), 0.0);
    for _ in 0..20 {
        state = differences(&state);
        let longer = doubled(state[..10].to_vec());
        total += longer[15] * outer(&longer).rows[1][2].exp();
    }
    total
}

#[test]
fn a_warm_gradient_does_not_allocate_buffers_either() {
    assert_gradient_does_not_allocate(with_a_buffer_and_a_call::grad_into);
    assert_gradient_does_not_allocate(with_fresh_buffers::grad_into);
}

#[autodiff(reverse)]
fn second_differences(x: &[f64]) -> Vec<f64> {
    differences(&differences(x))
}

#[test]
fn eval_into_reuses_the_storage_that_it_is_given() {
    let (x, mut out) = (floats(50), Vec::with_capacity(60));
    let storage = out.as_ptr();
    assert_no_allocation(|| differences::eval_into(&x, &mut out));
    assert_eq!((&out, out.as_ptr()), (&differences(&x), storage));
    assert_no_allocation(|| second_differences::eval_into(&x, &mut out));
    assert_eq!((&out, out.as_ptr()), (&second_differences(&x), storage));
}
