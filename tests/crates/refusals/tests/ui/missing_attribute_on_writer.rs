use pullback::{Differentiable, autodiff};

fn double(x: &mut [f64]) {
    x[0] *= 2.0;
}

#[derive(Differentiable)]
struct Tank(f64);

impl Tank {
    fn drain(&mut self) {
        self.0 *= 0.5;
    }
    fn overflows(&mut self) -> bool {
        self.0 *= 2.0;
        self.0 > 1.0
    }
}

#[autodiff]
fn function(x: &mut [f64]) {
    double(x);
}

#[autodiff]
fn method(tank: &mut Tank) {
    tank.drain();
}

#[autodiff]
fn method_with_a_discrete_result(tank: &mut Tank) -> f64 {
    if tank.overflows() { 1.0 } else { tank.0 }
}

fn main() {}
