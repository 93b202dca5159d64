//! The crate's own `Deref`, `DerefMut` and `AsRef`, wherever rustc calls them.

use pullback::{Differentiable, autodiff};
use signal::Signal;
use std::ops::{Deref, DerefMut};

mod signal {
    use pullback::Differentiable;
    use std::ops::{Deref, DerefMut};

    #[derive(Clone, Differentiable)]
    pub struct Signal(Vec<f64>);

    impl Signal {
        pub fn silent(len: usize) -> Self {
            Self(vec![0.0; len])
        }
    }

    impl Deref for Signal {
        type Target = Vec<f64>;

        fn deref(&self) -> &Self::Target {
            &self.0
        }
    }

    impl DerefMut for Signal {
        fn deref_mut(&mut self) -> &mut Self::Target {
            &mut self.0
        }
    }

    impl AsRef<[f64]> for Signal {
        fn as_ref(&self) -> &[f64] {
            &self.0[1..]
        }
    }
}

#[derive(Clone, Copy, Differentiable)]
struct Metres(f64);

impl Deref for Metres {
    type Target = f64;

    fn deref(&self) -> &f64 {
        &self.0
    }
}

#[derive(Differentiable)]
struct Body {
    mass: f64,
    speed: f64,
}

impl Body {
    fn energy(&self) -> f64 {
        0.5 * self.mass * self.speed * self.speed
    }

    fn push(&mut self, impulse: f64) {
        self.speed += impulse / self.mass;
    }
}

#[derive(Differentiable)]
struct Charged {
    body: Body,
    charge: f64,
}

impl Deref for Charged {
    type Target = Body;

    fn deref(&self) -> &Body {
        &self.body
    }
}

impl DerefMut for Charged {
    fn deref_mut(&mut self) -> &mut Body {
        &mut self.body
    }
}

#[inline(never)]
fn energy(samples: &[f64]) -> f64 {
    samples.iter().map(|v| v * v).sum()
}

fn first(samples: impl AsRef<[f64]>) -> f64 {
    samples.as_ref()[0]
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut signal = Signal::silent(3);
    signal[0] = x[0];
    for (sample, v) in signal.iter_mut().zip(x) {
        *sample += v.sin();
    }
    signal.push(x[4]);
    signal[1..].reverse();
    let tail: &[f64] = signal.as_ref();
    let mut all = vec![tail[1]];
    all.extend_from_slice(&signal);
    let heard = energy(&signal) * first(&signal) + energy(&all) / signal.len() as f64;

    let length = Metres(x[5]);
    let mut particle = Charged { body: Body { mass: 2.0 + x[1], speed: *length }, charge: x[2] };
    particle.push(length.exp());
    particle.mass *= 1.0 + particle.charge.powi(2);
    heard + particle.energy()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
