//! The forward sweep now, and the reverse sweep later and as often as wanted.

use crate::{floats, panic_message};
use pullback::{Differentiable, autodiff};
use std::cell::Cell;

#[autodiff]
fn waves(x: &[f64], scale: f64) -> Vec<f64> {
    let mut y = x.to_vec();
    for at in 1..y.len() {
        y[at] = if y[at] > 0.0 { (y[at - 1] * x[at]).sin() } else { scale * y[at] };
    }
    y
}

#[test]
fn it_outlives_the_arguments_and_agrees_with_vjp_each_time() {
    for len in [3, 1000] {
        let (value, pull) = waves::pullback(&floats(len), 2.0);
        for seed in [floats(len), vec![1.0; len], floats(len)] {
            assert_eq!((value.clone(), pull(seed.clone())), waves::vjp(&floats(len), 2.0, seed));
        }
    }
}

#[test]
fn the_function_runs_once() {
    #[autodiff]
    fn scaled(x: f64, next: impl Fn() -> f64) -> f64 {
        x * next()
    }
    let calls = Cell::new(0);
    let (_, pull) = scaled::pullback(1.0, || f64::from(calls.replace(calls.get() + 1) + 3));
    assert_eq!(([1.0, 2.0].map(pull), calls.get()), ([3.0, 6.0], 1));
}

#[test]
fn what_a_custom_rule_keeps_serves_every_call() {
    #[derive(Clone, Differentiable)]
    struct Gain(f32);
    #[autodiff]
    impl Gain {
        #[autodiff(vjp = Self::rule)]
        fn apply(&self, x: &[f32]) -> Vec<f32> {
            x.iter().map(|x| self.0 * x).collect()
        }
    }
    impl Gain {
        fn rule(&self, x: &[f32], _: &[f32], seed: Vec<f32>) -> (GainTangent, Vec<f32>) {
            (GainTangent(x[0] * seed[0]), vec![self.0 * seed[0]])
        }
    }
    let (_, pull) = Gain(2.0).apply_pullback(&[3.0]);
    assert_eq!((pull(vec![1.0]).0.0, pull(vec![2.0]).1), (3.0, vec![4.0]));
}

#[test]
fn a_seed_of_the_wrong_shape_panics_and_spoils_nothing() {
    let (_, pull) = waves::pullback(&[1.0, -1.0], 2.0);
    assert_eq!(panic_message(|| pull(vec![1.0])), "`result` has length 2, but its seed has length 1");
    assert_eq!(pull(vec![1.0, 1.0]), (vec![1.0, 2.0], -1.0));
}
