//! The memory that a gradient needs. Tapes and counts are per thread, so tests do not interfere.

use crate::floats;
use pullback::{autodiff, tape};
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
fn assert_no_further_allocations(plain: fn(&[f64]) -> f64, grad_into: fn(&[f64], &mut [f64]) -> f64) {
    let (x, mut gradient) = (floats(500), vec![0.0; 500]);
    grad_into(&x, &mut gradient);
    let allowed = allocation_counter::measure(|| _ = black_box(plain(&x))).count_total;
    let made = allocation_counter::measure(|| _ = black_box(grad_into(&x, &mut gradient))).count_total;
    assert!(made <= allowed, "the gradient allocates {made} times, and the function {allowed}");
}

#[test]
fn a_warm_gradient_does_not_allocate_its_tape() {
    assert_no_further_allocations(linear, linear::grad_into);
    assert_no_further_allocations(sum_of_recurrences, sum_of_recurrences::grad_into);
    assert_no_further_allocations(recurrence, recurrence::grad_into);
}

#[test]
fn a_warm_gradient_does_not_allocate_the_shadow_of_a_buffer() {
    assert_no_further_allocations(with_a_buffer_and_a_call, with_a_buffer_and_a_call::grad_into);
}
