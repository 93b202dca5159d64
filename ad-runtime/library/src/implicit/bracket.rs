//! Closes in on a change of sign, on constants.
//!
//! Differentiated code cannot hand its closure to plain code, so the caller evaluates the function
//! wherever [`Bracket::next`] asks.

use super::error::{Error, FUNCTION_VALUE, check_finite};

/// How many guesses may fail to halve the bracket before it is bisected. Since it holds fewer than
/// 2⁶⁴ floats, no search takes more than 64 times one more than this.
const PATIENCE: u32 = 3;

/// A point on the function's graph.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub x: f64,
    pub y: f64,
}

pub(super) struct Bracket {
    low: Sample,
    high: Sample,
    /// The two samples nearest to zero, the nearer first.
    best: [Sample; 2],
    /// The width in floats when it was last halved, and the guesses made since.
    halved_to: u64,
    guesses: u32,
}

impl Bracket {
    pub fn new(a: Sample, b: Sample) -> Result<Self, Error> {
        check_finite(FUNCTION_VALUE, &[a.y, b.y])?;
        if a.y.min(b.y) > 0.0 || a.y.max(b.y) < 0.0 {
            return Err(Error::NoSignChange);
        }
        let (low, high) = if a.x <= b.x { (a, b) } else { (b, a) };
        let best = if a.y.abs() <= b.y.abs() { [a, b] } else { [b, a] };
        Ok(Self { low, high, best, halved_to: rank(low.x).abs_diff(rank(high.x)), guesses: 0 })
    }

    /// Where to sample next, unless the root is known to the last bit.
    pub fn next(&self) -> Option<f64> {
        let low = self.low.x;
        let high = self.high.x;
        if self.best[0].y == 0.0 || low.next_up() >= high {
            return None;
        }
        let [a, b] = self.best;
        let secant = a.x - a.y / (a.y - b.y) * (a.x - b.x);
        let guess = if self.guesses >= PATIENCE {
            from_rank(rank(low).midpoint(rank(high)))
        } else if (low..=high).contains(&secant) {
            secant
        } else {
            low.midpoint(high)
        };
        // A guess that has converged on one end steps past it, which brings the other end in.
        Some(guess.clamp(low.next_up(), high.next_down()))
    }

    pub fn narrow(&mut self, sample: Sample) -> Result<(), Error> {
        check_finite(FUNCTION_VALUE, &[sample.y])?;
        if (sample.y < 0.0) == (self.low.y < 0.0) {
            self.low = sample;
        } else {
            self.high = sample;
        }
        if sample.y.abs() <= self.best[0].y.abs() {
            self.best = [sample, self.best[0]];
        } else if sample.y.abs() <= self.best[1].y.abs() {
            self.best[1] = sample;
        }
        let width = rank(self.low.x).abs_diff(rank(self.high.x));
        self.guesses += 1;
        if width <= self.halved_to.div_ceil(2) {
            (self.halved_to, self.guesses) = (width, 0);
        }
        Ok(())
    }

    pub fn root(&self) -> Sample {
        if self.low.y.abs() <= self.high.y.abs() { self.low } else { self.high }
    }
}

/// Numbers the floats in order, from zero.
fn rank(x: f64) -> i64 {
    let magnitude = x.abs().to_bits().cast_signed();
    if x < 0.0 { -magnitude } else { magnitude }
}

fn from_rank(rank: i64) -> f64 {
    f64::from_bits(rank.unsigned_abs()).copysign(rank as f64)
}
