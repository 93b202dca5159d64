use pullback::{Differentiable, autodiff};

/// What a macro makes is out of the attribute's sight, as another crate's code is.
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

unseen! {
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
