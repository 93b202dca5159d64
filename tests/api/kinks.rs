//! Conventions at kinks, and the true derivatives of smooth functions that are written through them.

use approx::assert_relative_eq;
use ndarray::array;
use pullback::autodiff;

/// The macro cannot see what it is, so the runtime's rules serve.
type Unseen = f64;

#[test]
fn a_tie_goes_half_to_each() {
    #[autodiff]
    fn ties(a: f64, b: f64) -> f64 {
        a.max(b) + 4.0 * b.min(a) + 16.0 * a.max(f64::NAN)
    }
    #[autodiff]
    fn unseen(a: Unseen, b: Unseen) -> Unseen {
        a.max(b) + b.min(a)
    }
    assert_eq!(ties::grad(1.0, 1.0), (18.5, 2.5));
    assert_eq!(ties::jvp_batch(1.0, 1.0, [1.0, 0.0], [0.0, 1.0]).1, [18.5, 2.5]);
    assert_eq!(unseen::grad(1.0, 1.0), (1.0, 1.0));
    assert_eq!(unseen::jvp(1.0, 1.0, 1.0, 0.0).1, 1.0);
}

#[test]
fn the_stable_logistic_loss_is_right_at_zero() {
    #[autodiff(hessian)]
    fn softplus(x: f32) -> f32 {
        x.max(0.0) + (-x.abs()).exp().ln_1p()
    }
    #[autodiff(hessian)]
    fn log_add_exp(a: Unseen, b: Unseen) -> Unseen {
        a.max(b) + (-(a - b).abs()).exp().ln_1p()
    }
    assert_eq!(softplus::grad(0.0), 0.5);
    assert_eq!(softplus::grad_and_hvp(0.0, -1.0), (0.5, -0.25));
    assert_eq!(log_add_exp::grad(1.0, 1.0), (0.5, 0.5));
    assert_eq!(log_add_exp::hessian(1.0, 1.0), array![[0.25, -0.25], [-0.25, 0.25]]);
}

#[test]
fn abs_takes_the_side_that_a_test_of_the_sign_puts_zero_on() {
    #[autodiff(hessian)]
    fn sigmoid(x: f64) -> f64 {
        let small = (-x.abs()).exp();
        if x >= 0.0 { 1.0 / (1.0 + small) } else { small / (1.0 + small) }
    }
    #[autodiff]
    fn odd(x: f64, y: f64, z: f64) -> f64 {
        let sign = if x > 0.0 { 1.0 } else { -1.0 };
        sign * x.abs().ln_1p() + y.signum() * y.abs().sin() + z.abs().tanh().copysign(z)
    }
    #[autodiff]
    fn at_odds(x: f64) -> f64 {
        let sign = if x > 0.0 { 1.0 } else { -1.0 };
        sign * x.abs() + 2.0 * x.signum() * x.abs()
    }
    #[autodiff]
    fn unrelated(x: f64, y: f64) -> f64 {
        x.abs() + if x > 0.0 { y } else { 2.0 * y }
    }
    assert_eq!(sigmoid::grad_and_hvp(0.0, 1.0), (0.25, 0.0));
    assert_eq!(odd::grad(0.0, 0.0, 0.0), (1.0, 1.0, 1.0));
    assert_eq!(odd::jvp(-0.0, -0.0, -0.0, 1.0, 2.0, 4.0).1, 7.0);
    assert!(at_odds::grad(0.0).is_nan());
    assert_eq!((at_odds::grad(-0.0), at_odds::grad(1.0)), (3.0, 3.0));
    assert_eq!(unrelated::grad(0.0, 1.0), (0.0, 2.0));
}

#[test]
fn second_order_keeps_the_gradient_of_first_order() {
    #[autodiff(hessian)]
    fn corners(a: f64, b: f64) -> f64 {
        a.abs() + 2.0 * a.max(b) + 4.0 * a.hypot(b)
    }
    assert_eq!(corners::grad_and_hvp(0.0, 0.0, 1.0, -2.0).0, corners::grad(0.0, 0.0));
}

#[test]
fn hubers_loss_has_its_curvature_at_the_solution() {
    #[autodiff(hessian)]
    fn huber(residuals: &[f64]) -> f64 {
        let loss = |size: f64| if size <= 1.0 { 0.5 * size * size } else { size - 0.5 };
        residuals.iter().map(|residual| loss(residual.abs())).sum()
    }
    #[autodiff(hessian)]
    fn of_a_sum(x: &[f64]) -> f64 {
        x.iter().map(|x| x.sin()).sum::<f64>().abs().powi(2)
    }
    assert_eq!(of_a_sum::hvp(&[0.0, 0.0], &[2.0, -3.0]), [-2.0, -2.0]);
    assert_eq!(huber::hvp(&[0.0, 0.0, 3.0], &[2.0, -3.0, 1.0]), [2.0, -3.0, 0.0]);
}

#[test]
fn smooth_functions_of_a_length_have_their_hessians_at_the_origin() {
    #[autodiff(hessian)]
    fn by_hypot(a: f64, b: f64) -> f64 {
        a.hypot(b).cos()
    }
    #[autodiff(hessian)]
    fn unseen(a: Unseen, b: Unseen) -> Unseen {
        a.hypot(b).cos()
    }
    #[autodiff(hessian)]
    fn by_root(a: f64, b: f64) -> f64 {
        let length = (a * a + 3.0 * b * b).sqrt();
        length.exp() + (-length).exp() + length.powi(3)
    }
    #[autodiff(hessian)]
    fn by_loop(x: &[f64]) -> f64 {
        x.iter().map(|x| x.powi(2)).sum::<f64>().sqrt().cos()
    }
    assert_eq!(by_hypot::hessian(0.0, 0.0), array![[-1.0, 0.0], [0.0, -1.0]]);
    assert_relative_eq!(by_hypot::hvp(0.0, 0.0, 3.0, 4.0).1, -4.0);
    assert_eq!(unseen::hessian(0.0, 0.0), array![[-1.0, 0.0], [0.0, -1.0]]);
    assert_eq!(by_root::hessian(0.0, 0.0), array![[2.0, 0.0], [0.0, 6.0]]);
    assert_eq!(by_loop::grad_and_hvp(&[0.0; 3], &[1.0, 2.0, -2.0]), (vec![0.0; 3], vec![-1.0, -2.0, 2.0]));
}

#[autodiff]
mod nested {
    pub fn huber(x: f64) -> f64 {
        if x.abs() <= 1.0 { 0.5 * x.abs().powi(2) } else { x.abs() - 0.5 }
    }

    pub fn huber_slope(x: f64) -> f64 {
        huber::grad(x)
    }

    pub fn cone(a: f64, b: f64) -> f64 {
        a.hypot(b).cos()
    }

    pub fn cone_slope(a: f64, b: f64) -> f64 {
        cone::grad(a, b).1
    }
}

#[test]
fn a_nested_derivative_is_right_or_nan_at_a_kink() {
    assert_eq!(nested::huber_slope::value_and_grad(0.0), (0.0, 1.0));
    assert_eq!(nested::huber_slope::jvp(0.0, -1.0).1, -1.0);
    assert!(nested::cone_slope::grad(0.0, 0.0).1.is_nan());
    assert_relative_eq!(nested::cone_slope::grad(0.0, 1e-9).1, -1.0);
}
