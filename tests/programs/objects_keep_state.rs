//! Generic steppers behind `&mut dyn`, with outputs and a callback.

use pullback::{Differentiable, autodiff};

#[autodiff]
trait Stepper<State> {
    fn step(&mut self, state: &mut State, force: &dyn Fn(f64) -> f64);
}

#[derive(Clone, Differentiable)]
struct Momentum {
    decay: f64,
    velocity: f64,
}

#[autodiff]
impl Stepper<[f64; 2]> for Momentum {
    fn step(&mut self, state: &mut [f64; 2], force: &dyn Fn(f64) -> f64) {
        self.velocity = self.decay * self.velocity + force(state[0]);
        state[0] += 0.1 * self.velocity;
        state[1] += state[0].sin();
    }
}

#[autodiff]
fn descend(stepper: &mut dyn Stepper<[f64; 2]>, start: f64, stiffness: f64) -> f64 {
    let mut state = [start, 0.0];
    for _ in 0..4 {
        stepper.step(&mut state, &|at| -stiffness * at);
    }
    state[1]
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut momentum = Momentum { decay: x[0], velocity: x[1] };
    descend(&mut momentum, x[2], x[3]).sin() * momentum.velocity
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25], &[-0.6, 1.2, 0.35, -0.85]];
