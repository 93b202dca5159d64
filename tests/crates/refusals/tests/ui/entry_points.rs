use pullback::{assert_gradient, autodiff};

#[autodiff]
fn pair(x: f64) -> (f64, f64) {
    (x, x * x)
}

fn gradient_of_two_floats() {
    pair::grad(1.0); // error
}

fn not_a_call() {
    assert_gradient!(pair); // error
}

struct Plain(f64);

#[autodiff]
fn parameter_without_the_derive(p: &Plain) -> f64 { // error
    p.0 * p.0
}

#[autodiff]
fn generic<T: num_traits::Float>(x: T) -> T {
    x * x
}

fn other_float<T: num_traits::Float + pullback::Differentiable>(x: T) {
    generic::grad(x); // error
}

fn main() {
    parameter_without_the_derive::grad(&Plain(1.0));
}
