//! Objects of a trait with two associated types, one of them constant, and a generic `impl` that passes them on.

use pullback::{Differentiable, autodiff};

#[autodiff]
trait Process {
    type State: Clone;
    type Order;
    fn start(&self) -> Self::State;
    fn order(&self) -> Self::Order;
    fn step(&self, state: &mut Self::State, time: f64);
    fn run(&self, steps: usize) -> Self::State {
        let mut state = self.start();
        for _ in 0..steps {
            self.step(&mut state, 0.1);
        }
        state
    }
}

#[derive(Clone, Differentiable)]
struct Motion {
    place: f64,
    speed: f64,
}

#[derive(Differentiable)]
struct Spring(f64);

#[derive(Differentiable)]
struct Twice<Inner>(Inner);

#[autodiff]
impl Process for Spring {
    type State = Motion;
    type Order = u8;
    fn start(&self) -> Motion {
        Motion { place: 1.0, speed: self.0 }
    }
    fn order(&self) -> u8 {
        2
    }
    fn step(&self, state: &mut Motion, time: f64) {
        state.speed -= self.0 * state.place * time;
        state.place += state.speed * time;
    }
}

#[autodiff]
impl<Inner: Process> Process for Twice<Inner> {
    type State = Inner::State;
    type Order = u8;
    fn start(&self) -> Inner::State {
        self.0.start()
    }
    fn order(&self) -> u8 {
        3
    }
    fn step(&self, state: &mut Inner::State, time: f64) {
        self.0.step(state, time);
        self.0.step(state, time);
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let processes: Vec<Box<dyn Process<State = Motion, Order = u8>>> =
        vec![Box::new(Spring(x[0])), Box::new(Twice(Spring(x[1])))];
    let mut total = 0.0;
    for process in &processes {
        let mut state = process.run(3);
        process.step(&mut state, x[2]);
        total += state.place * state.speed * f64::from(process.order());
    }
    total
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3], &[-0.6, 1.2, 0.35]];
