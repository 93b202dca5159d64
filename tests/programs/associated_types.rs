//! A model trait with an associated state type and constant.

use pullback::{Differentiable, autodiff};

#[autodiff]
trait System {
    type State;
    const DT: f64;
    fn start(&self) -> Self::State;

    fn step(&self, s: &mut Self::State);

    fn read(s: &Self::State) -> f64;

    fn run(&self, n: usize) -> f64 {
        let mut s = self.start();
        for _ in 0..n {
            self.step(&mut s);
        }
        Self::read(&s) * Self::DT
    }
}

#[derive(Clone, Differentiable)]
struct Decay {
    k: f64,
}

#[derive(Clone, Differentiable)]
struct Osc {
    w: f64,
    q0: f64,
}

#[autodiff]
impl System for Decay {
    type State = f64;
    const DT: f64 = 0.1;
    fn start(&self) -> f64 {
        1.0
    }

    fn step(&self, s: &mut f64) {
        *s -= Self::DT * self.k * *s;
    }

    fn read(s: &f64) -> f64 {
        *s
    }
}

#[autodiff]
impl System for Osc {
    type State = [f64; 2];
    const DT: f64 = 0.05;
    fn start(&self) -> Self::State {
        [self.q0, 0.0]
    }

    fn step(&self, s: &mut Self::State) {
        s[1] -= Self::DT * self.w * s[0];
        s[0] += Self::DT * s[1];
    }

    fn read(s: &Self::State) -> f64 {
        s[0]
    }
}

#[autodiff]
fn twice<S: System>(s: &S) -> f64 {
    s.run(3) + s.run(5) / S::DT
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    twice(&Decay { k: x[0] }) * twice(&Osc { w: x[1], q0: x[2] })
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
