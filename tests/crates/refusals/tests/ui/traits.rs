use pullback::{Differentiable, autodiff};

#[autodiff]
trait Shape {
    fn area(&self) -> f64 {
        0.0
    }
}

#[derive(Differentiable)]
struct Circle(f64);

#[autodiff(reverse)]
impl Shape for Circle {
    fn area(&self) -> f64 { // error
        3.0 * self.0 * self.0
    }
}

#[autodiff]
impl Shape for str {} // error

fn main() {}
