//! `hvp` and `hessian`.

use crate::floats;
use pullback::ndarray::array;
use pullback::special::{digamma, erf, ln_gamma, log_sum_exp, logistic, softplus};
use pullback::{Differentiable, assert_gradient, autodiff};
use std::ops::Mul;

#[autodiff(hessian)]
fn monomial(x: &[f64], scale: f64) -> f64 {
    scale * x[0] * x[0] * x[1].powi(3)
}

#[test]
fn a_polynomial_has_its_exact_hessian() {
    let expected = array![[8.0, 12.0, 16.0], [12.0, 6.0, 12.0], [16.0, 12.0, 0.0]];
    assert_eq!(monomial::hessian(&[1.0, 2.0], 0.5), expected);
    assert_eq!(monomial::hvp(&[1.0, 2.0], 0.5, &[1.0, 0.0], 2.0), (vec![40.0, 36.0], 16.0));
}

#[autodiff(hessian)]
fn square(x: f64) -> f64 {
    x * x
}

#[autodiff(hessian)]
fn flat_at_zero(x: f64) -> f64 {
    let unused = x.sqrt();
    if x > 1.0 { unused } else { square(x.sin()) }
}

#[test]
fn a_zero_adjoint_keeps_its_tangent_and_an_unused_value_gives_nothing() {
    assert_eq!(flat_at_zero::hvp(0.0, 1.0), 2.0);
}

#[derive(Clone, Copy, Differentiable)]
struct Complex(f64, f64);

#[autodiff(hessian)]
impl Mul for Complex {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        Self(self.0 * other.0 - self.1 * other.1, self.0 * other.1 + self.1 * other.0)
    }
}

#[autodiff(hessian)]
trait Energy {
    fn energy(&self) -> f64;
    fn weight(&self, beta: f64) -> f64 {
        (-beta * self.energy()).exp()
    }
}

#[autodiff(hessian)]
impl Energy for Complex {
    fn energy(&self) -> f64 {
        (*self * *self).0.hypot(self.1)
    }
}

#[autodiff(hessian)]
fn smooth(values: &mut [f64], by: impl Fn(f64) -> f64) {
    for at in 1..values.len() {
        values[at] = by(values[at] * values[at - 1]);
    }
}

#[autodiff(hessian)]
fn across_calls(x: &[f64], out: &mut [f64]) -> f64 {
    out.copy_from_slice(x);
    smooth(out, |value| (value + x[0]).tanh());
    smooth(out, square);
    Complex(out[1], out[3]).weight(x[2])
}

#[test]
fn second_derivatives_cross_calls_closures_operators_and_traits() {
    assert_gradient!(across_calls(&floats(4), &mut [0.0; 4]));
    assert_gradient!(Complex(0.3, 0.7).weight(1.5));
}

#[autodiff(hessian)]
fn with_special_functions(x: &[f64]) -> f64 {
    erf(x[0]) * ln_gamma(x[1]) + digamma(x[2] * x[0]) + logistic(x[0]) * softplus(x[1]) * log_sum_exp(x)
}

#[test]
fn special_functions_have_second_derivatives() {
    assert_gradient!(with_special_functions(&[0.4, 2.5, -1.2]));
}

#[autodiff(hessian, vjp = cube_vjp, jvp = cube_jvp)]
fn cube(x: f64) -> f64 {
    x * x * x
}

#[autodiff(forward)]
fn cube_vjp(x: f64, y: &f64, seed: f64) -> f64 {
    3.0 * y / x * seed
}

fn cube_jvp(x: f64, tangent: f64) -> (f64, f64) {
    (cube(x), 3.0 * x * x * tangent)
}

#[test]
fn a_custom_rule_is_differentiated_by_its_own_attribute() {
    assert_eq!(cube::hvp(2.0, 1.0), 12.0);
}

#[autodiff]
fn cubed(x: f64) -> f64 {
    x * square(x)
}

#[autodiff(hessian)]
fn calls_a_formula(x: f64) -> f64 {
    cubed(2.0 * x)
}

#[test]
fn a_formula_has_a_second_derivative_for_its_callers_without_the_option() {
    assert_eq!(calls_a_formula::hvp(1.5, 1.0), 72.0);
}

#[test]
fn the_gradient_comes_with_the_product_from_one_pass() {
    #[autodiff(reverse, hessian)]
    fn weighted_cubes(x: &[f64], weight: f64) -> f64 {
        x.iter().map(|x| weight * x * x * x).sum()
    }
    let (gradient, product) = weighted_cubes::grad_and_hvp(&[1.0, 2.0], 0.5, &[1.0, 10.0], 2.0);
    assert_eq!(gradient, (vec![1.5, 6.0], 9.0));
    assert_eq!(product, (vec![9.0, 84.0], 123.0));
}
