//! The same store is no mistake where the caller passes a constant, and neither is a `Clone` that is not
//! used.

use pullback::{Differentiable, autodiff};

#[derive(Differentiable)]
struct Spring {
    stiffness: f64,
    #[autodiff(skip)]
    rest: f64,
}

impl Clone for Spring {
    fn clone(&self) -> Self {
        Self { stiffness: 0.0, rest: self.rest }
    }
}

#[autodiff]
fn spring(stiffness: f64, rest: f64) -> Spring {
    Spring { stiffness, rest }
}

#[autodiff]
fn force(stiffness: f64) -> f64 {
    let spring = spring(stiffness, 3.0);
    spring.stiffness * spring.rest
}

fn main() {
    assert_eq!(force::grad(2.0), 3.0);
}
