//! Three of the objectives in echidna, which records operations on a tape as they run.
//!
//! echidna gets the fastest spelling found for it. Constants stay plain floats, off the tape, and
//! a long sum is differentiated a block at a time, so that the tape stays in cache. Where there is
//! no such sum, the tape is recorded before the clock starts, and replayed.

#![allow(clippy::needless_range_loop, reason = "the loops match those of the problems")]

mod gmm;
mod llsq;
mod lse;

use std::ops::Range;

use echidna::{Reverse64, Scalar};
use pullback_benches::problems::{gmm::Gmm, llsq::Llsq, lse::Lse};
use pullback_benches::workload::Size;

pub trait Taped: Sync {
    fn value_and_grad(&self) -> ValueAndGrad<'_>;
}

/// The benchmark input of this size, if its problem is written for echidna.
pub fn generate(size: Size) -> Option<Box<dyn Taped>> {
    Some(match size {
        Size::Gmm { d, k, n } => Box::new(Gmm::generate(d, k, n)),
        Size::Llsq { n, m } => Box::new(Llsq::generate(n, m)),
        Size::Lse { n } => Box::new(Lse::generate(n)),
        _ => return None,
    })
}

/// Computes the value and the gradient, as often as it is called.
type ValueAndGrad<'a> = Box<dyn FnMut() -> (f64, Vec<f64>) + 'a>;

fn zero() -> Reverse64 {
    Reverse64::constant(0.0)
}

/// Differentiates a sum of `count` terms, of which `partial_sum` adds up a range.
fn sum_in_blocks<'a>(
    x: Vec<f64>,
    count: usize,
    block: usize,
    partial_sum: impl Fn(&[Reverse64], Range<usize>) -> Reverse64 + 'a,
) -> ValueAndGrad<'a> {
    Box::new(move || {
        let (mut value, mut gradient) = (0.0, vec![0.0; x.len()]);
        for start in (0..count).step_by(block) {
            let taped = |x: &[Reverse64]| {
                let sum = partial_sum(x, start..count.min(start + block));
                value += sum.value();
                sum
            };
            for (total, entry) in gradient.iter_mut().zip(echidna::grad(taped, &x)) {
                *total += entry;
            }
        }
        (value, gradient)
    })
}
