//! Data, options, errors and strategies that have no derive, and that no `wrt` leaves out.

use pullback::{Differentiable, autodiff};
use std::collections::HashMap;

#[derive(Clone, Copy)]
enum Kind {
    Soft,
    Hard,
}

struct Options {
    tolerance: f64,
    kind: Kind,
}

#[derive(Debug)]
enum Failure {
    Empty,
    Above(#[allow(dead_code)] f64),
}

type Outcome<T> = Result<T, Failure>;

#[derive(Differentiable)]
struct Model {
    gain: f64,
    kind: Kind,
    options: Options,
    #[autodiff(skip)]
    seconds: Vec<f64>,
}

/// It could not be differentiated.
fn rounded(seconds: &[f64]) -> f64 {
    std::time::Duration::from_secs_f64(seconds[0]).as_secs_f64()
}

#[autodiff]
trait Potential {
    fn energy(&self, r: f64) -> f64;
}

struct Harmonic {
    stiffness: f64,
}

#[autodiff]
impl Potential for Harmonic {
    fn energy(&self, r: f64) -> f64 {
        self.stiffness * r * r
    }
}

struct Generator(u64);

#[autodiff]
impl Generator {
    fn jitter(&mut self, x: f64) -> f64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        x * (self.0 >> 60) as f64
    }
}

#[autodiff]
fn total<P: Potential>(potential: &P, distances: &[f64]) -> f64 {
    distances.iter().map(|&r| potential.energy(r)).sum()
}

#[autodiff]
fn checked(x: &[f64], options: &Options, weights: &HashMap<u8, f64>) -> Outcome<(Kind, f64)> {
    let first = x.first().ok_or(Failure::Empty)?;
    if *first > options.tolerance {
        return Err(Failure::Above(options.tolerance));
    }
    Ok((options.kind, weights[&1] * first.exp()))
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let model = Model {
        gain: x[1],
        kind: Kind::Hard,
        options: Options { tolerance: 9.0, kind: Kind::Soft },
        seconds: vec![0.5],
    };
    let (kind, value) = checked(x, &model.options, &HashMap::from([(1, 0.5)])).unwrap();
    let scaled = match (kind, model.kind) {
        (Kind::Soft, Kind::Hard) => value * model.gain * model.options.tolerance,
        _ => value,
    };
    scaled * rounded(&model.seconds) + total(&Harmonic { stiffness: 3.0 }, x) + Generator(7).jitter(x[2])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3], &[-0.6, 1.2, 0.35]];
