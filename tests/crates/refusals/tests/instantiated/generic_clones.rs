//! A derivative clones a generic type whose `Clone` is in another file.

#[path = "elsewhere/clone.rs"]
mod clone;

use pullback::{Differentiable, autodiff};

#[derive(Differentiable)]
struct Particle<T> {
    position: T,
    force: T,
}

#[autodiff]
fn cloned(x: f64) -> f64 {
    let particle = Particle { position: x, force: x };
    particle.clone().force + particle.position
}

fn main() {
    cloned::grad(1.0);
}
