//! `vjp = ..` and `jvp = ..`, called directly and from differentiated code.

use crate::panic_message;
use pullback::{assert_gradient, autodiff};

/// The compiler would refuse this body.
#[autodiff(vjp = norm_vjp, jvp = norm_jvp)]
fn norm(x: &[f64]) -> f64 {
    f64::from_bits(x.iter().map(|x| x * x).sum::<f64>().sqrt().to_bits())
}

fn norm_vjp(x: &[f64], norm: &f64, seed: f64) -> Vec<f64> {
    x.iter().map(|x| seed * x / norm).collect()
}

fn norm_jvp(x: &[f64], x_tan: &[f64]) -> (f64, f64) {
    (norm(x), x.iter().zip(x_tan).map(|(x, x_tan)| x * x_tan).sum::<f64>() / norm(x))
}

#[test]
fn entry_points_use_the_rules() {
    assert_eq!(norm::value_and_grad(&[3.0, 4.0]), (5.0, vec![0.6, 0.8]));
    assert_eq!(norm::jvp(&[3.0, 4.0], &[5.0, 0.0]), (5.0, 3.0));
}

#[test]
fn a_rule_sees_its_argument_as_it_was_at_the_call() {
    #[autodiff]
    fn overwrites(x: &[f64]) -> f64 {
        let mut y = x.to_vec();
        let before = norm(&y);
        y[0] = before * y[1];
        norm(&y)
    }
    assert_gradient!(overwrites(&[3.0, 4.0]));
}

#[test]
fn a_result_that_is_not_used_contributes_nothing() {
    #[autodiff]
    fn guarded(x: &[f64]) -> f64 {
        let length = norm(x);
        if length > 0.0 { length } else { x[0] }
    }
    assert_eq!(guarded::grad(&[0.0, 0.0]), [1.0, 0.0]);
}

#[test]
fn a_gradient_of_the_wrong_length_from_a_rule_panics() {
    #[autodiff(vjp = too_short)]
    fn first(x: &[f64]) -> f64 {
        x[0]
    }
    fn too_short(_: &[f64], _: &f64, seed: f64) -> Vec<f64> {
        vec![seed]
    }
    assert_eq!(
        panic_message(|| first::grad(&[1.0, 2.0])),
        "`x` has length 2, but its gradient from the custom rule has length 1"
    );
}
