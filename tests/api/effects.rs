//! Derivatives have the plain function's side effects and panics.

use crate::panic_message;
use pullback::autodiff;
use std::cell::RefCell;

thread_local!(static LOG: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) });

/// The result depends on the calls so far, so recomputing it would show in the gradient too.
fn note(event: usize) -> f64 {
    LOG.with_borrow_mut(|log| {
        log.push(event);
        log.len() as f64
    })
}

fn logged<R>(call: impl FnOnce() -> R) -> (R, Vec<usize>) {
    (call(), LOG.take())
}

#[autodiff]
fn noisy_square(x: f64) -> f64 {
    note(100) * x * x
}

#[autodiff]
fn noisy(x: &[f64]) -> f64 {
    let _unused = note(50) * x[0];
    let sum: f64 = x.iter().enumerate().map(|(i, x)| note(i) * noisy_square(*x)).sum();
    note(60);
    sum
}

#[test]
fn side_effects_happen_once_and_in_order() {
    let (x, gradient) = ([1.0, 2.0], vec![12.0, 80.0]);
    let (value, log) = logged(|| noisy(&x));
    assert_eq!(log, [50, 0, 100, 1, 100, 60]);
    assert_eq!(logged(|| noisy::grad(&x)), (gradient.clone(), log.clone()));
    assert_eq!(logged(|| noisy::vjp(&x, 0.0)), ((value, vec![0.0; 2]), log.clone()));
    assert_eq!(logged(|| noisy::jvp(&x, &[1.0, 1.0])), ((value, 92.0), log.clone()));

    #[autodiff]
    fn caller(x: &[f64]) -> f64 {
        noisy(x)
    }
    assert_eq!(logged(|| caller::grad(&x)), (gradient, log));
}

#[test]
fn a_constant_behind_mut_advances_once() {
    #[autodiff]
    fn counted(x: &[f64], calls: &mut u32) -> f64 {
        let mut product = 1.0;
        for x in x {
            *calls += 1;
            product *= x * f64::from(*calls);
        }
        product
    }
    let mut calls = 0;
    assert_eq!(counted::grad(&[3.0, 5.0], &mut calls), [10.0, 6.0]);
    assert_eq!(calls, 2);
}

#[autodiff]
fn fragile(x: &[f64], at: usize, divisor: usize) -> f64 {
    let mut product = 1.0;
    for factor in x {
        assert!(*factor > 0.0, "{factor} is not positive");
        product *= factor;
    }
    let _unused = (x[at], at / divisor);
    product
}

#[test]
fn a_derivative_panics_where_the_function_does_and_later_ones_are_right() {
    for (x, at, divisor) in [([2.0, 3.0, -1.0], 0, 1), ([2.0, 3.0, 4.0], 3, 1), ([2.0, 3.0, 4.0], 0, 0)] {
        let expected = panic_message(|| fragile(&x, at, divisor));
        assert_eq!(panic_message(|| fragile::jvp(&x, at, divisor, &x)), expected);
        assert_eq!(panic_message(|| fragile::grad(&x, at, divisor)), expected);
        assert_eq!(fragile::grad(&[5.0, 7.0], 0, 1), [7.0, 5.0]);
    }
}

#[test]
fn a_vector_loop_that_runs_past_the_end_panics() {
    #[autodiff]
    #[allow(clippy::needless_range_loop)]
    fn squares(x: &[f64], len: usize) -> f64 {
        let mut sum = 0.0;
        for i in 0..len {
            sum += x[i] * x[i];
        }
        sum
    }
    let x = [1.0; 20];
    assert_eq!(panic_message(|| squares::grad(&x, 21)), panic_message(|| squares(&x, 21)));
    assert_eq!(squares::grad(&x, 20), [2.0; 20]);
}

#[test]
fn a_gradient_may_be_taken_while_another_is_being_recorded() {
    fn slope() -> f64 {
        fragile::grad(&[5.0, 7.0], 0, 1)[0]
    }
    #[autodiff]
    fn outer(x: &[f64]) -> f64 {
        x.iter().fold(1.0, |product, x| product * x * slope())
    }
    assert_eq!(outer::grad(&[2.0, 3.0]), [147.0, 98.0]);
}
