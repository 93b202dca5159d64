//! Entry points of functions whose closures take no float.

use pullback::{Differentiable, assert_gradient, autodiff};

#[autodiff(test(&[1.0, 2.0], |at| at as f64))]
fn misfit(x: &[f64], data: impl Fn(usize) -> f64) -> f64 {
    (0..x.len()).map(|at| (x[at] - data(at)).powi(2)).sum()
}

#[test]
fn the_closure_is_a_constant_in_every_entry_point() {
    let (x, data) = ([3.0, 5.0], vec![1.0, 2.0]);
    assert_eq!(misfit::value_and_grad(&x, |at| data[at]), (13.0, vec![4.0, 6.0]));
    assert_eq!(misfit::vjp(&x, |at| data[at], 0.5).1, [2.0, 3.0]);
    assert_eq!(misfit::jvp(&x, |at| data[at], &[1.0, 1.0]).1, 10.0);
    let mut gradient = [9.0; 2];
    misfit::grad_into(&x, move |at| data[at], &mut gradient);
    assert_eq!(gradient, [4.0, 6.0]);
}

#[test]
fn a_closure_with_state_is_called_once_for_each_call_written() {
    #[autodiff]
    fn noisy<Draw>(x: f64, draw: &mut Draw) -> f64
    where
        Draw: FnMut() -> f64 + ?Sized,
    {
        x * draw() * draw()
    }
    let mut state = 1.0;
    let mut draw = || {
        state += 1.0;
        state
    };
    assert_eq!(noisy::grad(1.0, &mut draw), 6.0);
    assert_eq!(noisy::jvp(1.0, &mut draw, 1.0).1, 20.0);
}

#[test]
fn a_closure_may_be_passed_in_any_way() {
    #[autodiff]
    fn product<F: FnOnce(&str) -> Vec<f64>>(
        x: f64,
        once: F,
        object: &(dyn Fn(usize, bool) -> f64 + Sync),
        pointer: fn(u8) -> f64,
        mut counter: impl FnMut() -> usize,
    ) -> Vec<f64> {
        vec![x * once("a")[counter()] * object(3, true) * pointer(5)]
    }
    let owned = vec![2.0];
    assert_eq!(product::vjp(1.0, |_| owned, &|at, _| at as f64, f64::from, || 0, vec![1.0]).1, 30.0);
    assert_gradient!(product(1.0, |_| vec![2.0], &|at, _| at as f64, f64::from, || 0));
}

#[test]
fn methods_take_closures_too() {
    #[derive(Clone, Differentiable)]
    struct Line(f64);
    #[autodiff]
    trait Model {
        fn at(&self, time: &impl Fn(usize) -> f64) -> f64;
    }
    #[autodiff]
    impl Model for Line {
        fn at(&self, time: &impl Fn(usize) -> f64) -> f64 {
            self.0 * time(1)
        }
    }
    assert_eq!(Line(2.0).at_grad(&|_| 7.0).0, 7.0);
    assert_gradient!(Line(2.0).at(&|_| 7.0));
}

#[autodiff(hessian)]
fn product_at(first: impl Fn(f64) -> f64, second: impl Fn(f64) -> f64, at: f64) -> f64 {
    first(at) * second(at)
}

#[autodiff(hessian)]
fn captured_twice(x: &[f64], scale: f64) -> f64 {
    let local = x[0] * scale;
    product_at(|t| x[0] * t + local, |t| x[1] * scale * t - local, x[1])
}

#[test]
fn two_closures_of_one_call_may_capture_the_same_values() {
    // That is (x₀ x₁ + x₀ s) (x₁² s - x₀ s).
    assert_eq!(captured_twice::grad(&[1.0, 2.0], 3.0), (vec![30.0, 69.0], 24.0));
    pullback::assert_gradient!(captured_twice(&[1.0, 2.0], 3.0));
}
