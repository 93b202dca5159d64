//! A trait with an argument, implemented for numbers and for references, only in part with the attribute.

use pullback::{Differentiable, autodiff};

#[autodiff]
trait Feed<Input> {
    type Reading;
    fn feed(&mut self, input: Input) -> Self::Reading;
}

#[autodiff]
trait Level {
    fn level(&self) -> f64;
}

#[derive(Differentiable)]
struct Sample {
    low: f64,
    high: f64,
}

#[autodiff]
impl Level for Sample {
    fn level(&self) -> f64 {
        self.low * self.high
    }
}

#[derive(Differentiable)]
struct Lag {
    gain: f64,
    state: f64,
}

#[derive(Debug)]
struct Unstable;

type Result<T> = std::result::Result<T, Unstable>;

fn settled(steps: usize) -> Result<f64> {
    if steps == 0 { Err(Unstable) } else { Ok(band_width() / steps as f64) }
}

impl Lag {
    fn new(gain: f64, steps: usize) -> Result<Self> {
        Ok(Self { gain, state: settled(steps)? })
    }
}

#[autodiff]
impl Feed<f64> for Lag {
    type Reading = f64;
    fn feed(&mut self, input: f64) -> f64 {
        self.state += self.gain * (input - self.state);
        self.state
    }
}

#[autodiff]
impl<T: Level> Feed<&T> for Lag {
    type Reading = f64;
    fn feed(&mut self, input: &T) -> Self::Reading {
        self.feed(input.level()) * input.level()
    }
}

struct Tolerance(f64);

struct Band {
    width: f64,
}

impl Feed<f64> for Tolerance {
    type Reading = Option<Band>;
    fn feed(&mut self, input: f64) -> Option<Band> {
        Some(Band { width: self.0 * input })
    }
}

fn keep_least(least: &mut Option<f64>, value: f64) -> bool {
    let is_less = least.is_none_or(|least| value < least);
    if is_less {
        *least = Some(value);
    }
    is_less
}

fn band_width() -> f64 {
    Tolerance(0.1).feed(2.0).map_or(0.0, |band| band.width)
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut lag = Lag::new(x[0], 2).unwrap();
    let mut least = None;
    let mut has_fallen = false;
    let mut sample = Sample { low: x[1], high: x[2] };
    for &value in x {
        sample.low += value;
        let reading = lag.feed(&sample) + lag.feed(value);
        has_fallen |= keep_least(&mut least, reading);
    }
    if has_fallen { least.unwrap() * lag.state } else { 0.0 }
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3], &[-0.6, 1.2, 0.35]];
