use pullback::{Differentiable, autodiff};

/// What it makes is out of sight, as another crate's code is. For an `impl` that takes an attribute on the call.
macro_rules! unseen {
    ($($item:item)*) => { $($item)* };
}

unseen! {
    fn square(x: f64) -> f64 {
        x * x
    }
    fn cube(x: f64) -> f64 {
        x * x * x
    }
}

#[derive(Clone, Copy, Differentiable)]
struct Ohms(f64);

#[rustfmt::skip] unseen! {
    impl Ohms {
        fn of(value: f64) -> Self {
            Self(value)
        }
        fn power(&self, current: f64) -> f64 {
            self.0 * current * current
        }
    }
}

#[autodiff]
fn function(x: f64) -> f64 {
    square(x) + 1.0 // error
}

#[autodiff]
fn function_in_a_loop(x: &[f64]) -> f64 {
    x.iter().map(|x| cube(*x) + cube(2.0 * x)).sum() // error
}

#[autodiff]
fn method(r: &Ohms, current: f64) -> f64 {
    r.power(current) // error
}

#[autodiff]
fn the_same_callees_again(r: &Ohms, x: f64) -> f64 {
    square(x) * r.power(x)
}

#[autodiff]
fn associated_function(x: f64) -> f64 {
    Ohms::of(x).0 // error
}

#[autodiff]
fn twice(f: impl Fn(f64) -> f64, x: f64) -> f64 {
    f(f(x))
}

#[autodiff]
fn passed_by_name(x: f64) -> f64 {
    twice(square, x) // error
}

unseen! {
    fn at_one(f: impl Fn(f64) -> f64) -> f64 {
        f(1.0)
    }
}

#[autodiff]
fn handed_a_closure(x: f64) -> f64 {
    at_one(|y| x * y) // error
}

fn main() {}
