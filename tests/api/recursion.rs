//! Deep recursion, on the small stack of a test's thread.

use crate::{floats, panic_message};
use approx::assert_relative_eq;
use pullback::{Differentiable, autodiff};

#[autodiff(hessian)]
fn even(x: &[f64], len: usize) -> f64 {
    if len == 0 { 0.0 } else { odd(&x[1..], len - 1) + x[0].sin() }
}

#[autodiff(hessian)]
fn odd(x: &[f64], len: usize) -> f64 {
    if len == 0 { 0.0 } else { even(&x[1..], len - 1) + x[0].sin() }
}

#[test]
fn ten_thousand_calls_deep_in_every_mode() {
    let x = floats(10_000);
    // A panic at the bottom comes up through all of them.
    assert!(panic_message(|| even::grad(&x, x.len() + 1)).contains("out of"));

    let slopes: Vec<_> = x.iter().map(|x| x.cos()).collect();
    assert_eq!(even::grad(&x, x.len()), slopes);
    assert_relative_eq!(
        even::jvp(&x, x.len(), &vec![1.0; x.len()]).1,
        slopes.iter().sum(),
        max_relative = 1e-12
    );
    assert_eq!(even::hvp(&x, x.len(), &x), Vec::from_iter(x.iter().map(|x| -x.sin() * x)));
}

fn on_a_small_stack(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(128 << 10).spawn(work).unwrap().join().unwrap();
}

#[derive(Differentiable)]
struct Chain {
    rate: f64,
}

#[autodiff(hessian)]
impl Chain {
    fn down(&self, x: f64, depth: u32) -> f64 {
        if depth == 0 { x } else { self.up(x, depth - 1) + self.rate * x }
    }

    fn up(&self, x: f64, depth: u32) -> f64 {
        self.down(x, depth)
    }
}

#[autodiff(hessian)]
trait Nested {
    fn total(&self, x: f64, depth: u32) -> f64;
}

#[autodiff(hessian)]
impl Nested for Chain {
    fn total(&self, x: f64, depth: u32) -> f64 {
        if depth == 0 { x } else { self.total(x, depth - 1) + self.rate * x }
    }
}

#[autodiff(hessian)]
fn apply(x: f64, f: impl Fn(f64) -> f64) -> f64 {
    f(x)
}

#[autodiff(hessian)]
fn through_a_closure(x: f64, depth: u32) -> f64 {
    if depth == 0 { x } else { apply(x, |x| through_a_closure(x, depth - 1)) + 2.0 * x }
}

#[autodiff(hessian)]
fn three_ways(x: f64, depth: u32) -> f64 {
    let chain = Chain { rate: 2.0 };
    x * (chain.down(x, depth) + chain.total(x, depth) + through_a_closure(x, depth))
}

#[test]
fn methods_traits_and_closures_recurse_on_a_small_thread() {
    on_a_small_stack(|| {
        let curvature = 6.0 * (1.0 + 2.0 * 5000.0);
        assert_eq!(three_ways::grad(1.0, 5000), curvature);
        assert_eq!(three_ways::jvp(1.0, 5000, 1.0).1, curvature);
        assert_eq!(three_ways::hvp(1.0, 5000, 1.0), curvature);
    });
}
