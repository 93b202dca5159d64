use pullback::{Differentiable, autodiff};

/// What it makes is out of sight, as another crate's code is. For an `impl` that takes an attribute on the call.
macro_rules! unseen {
    ($($item:item)*) => { $($item)* };
}

unseen! {
    fn double(x: &mut [f64]) {
        x[0] *= 2.0;
    }
}

#[derive(Differentiable)]
struct Tank(f64);

#[rustfmt::skip] unseen! {
    impl Tank {
        fn drain(&mut self) {
            self.0 *= 0.5;
        }
        fn overflows(&mut self) -> bool {
            self.0 *= 2.0;
            self.0 > 1.0
        }
    }
}

#[autodiff]
fn function(x: &mut [f64]) {
    double(x); // error
}

#[autodiff]
fn method(tank: &mut Tank) {
    tank.drain(); // error
}

#[autodiff]
fn method_with_a_discrete_result(tank: &mut Tank) -> f64 {
    if tank.overflows() { 1.0 } else { tank.0 } // error
}

fn main() {}
