//! A derivative clones a type whose `Clone` is no plain copy.

use pullback::{Differentiable, autodiff};

#[derive(Differentiable)]
struct Particle {
    position: f64,
    force: f64,
}

impl Clone for Particle {
    fn clone(&self) -> Self {
        Self { position: self.position, force: 0.0 }
    }
}

#[derive(Clone, Differentiable)]
struct Cloud {
    particles: Vec<Particle>,
}

#[autodiff]
fn inside_another(x: f64) -> f64 {
    let cloud = Cloud { particles: vec![Particle { position: x, force: x }] };
    cloud.clone().particles[0].force
}

fn main() {
    inside_another::grad(1.0);
}
