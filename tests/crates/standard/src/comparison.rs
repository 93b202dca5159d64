//! Runs a case and its derivatives side by side.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

const ORDINARY: [f64; 7] = [0.7, -1.3, 2.1, 0.45, 1.9, -0.6, 1.15];
/// Differences say nothing here, so only the values are compared.
const AWKWARD: [&[f64]; 3] =
    [&[0.0, -0.0, 0.0, -0.0], &[1.0, 2.0, 1.0, 2.0, -2.0, 1.0], &[1.0, f64::NAN, -1.0, f64::INFINITY, 0.5]];
/// `n` takes each value below this.
const COUNTS: usize = 9;

thread_local! {
    static TICKS: Cell<u32> = const { Cell::new(0) };
}

/// A constant with an effect: each call gives another weight.
pub fn tick() -> f64 {
    TICKS.set(TICKS.get() + 1);
    1.0 + f64::from(TICKS.get()).sqrt()
}

/// What `run` gives unless it panics, and how often it has ticked.
fn observed<T>(run: impl FnOnce() -> T) -> (Option<T>, u32) {
    TICKS.set(0);
    (catch_unwind(AssertUnwindSafe(run)).ok(), TICKS.get())
}

/// Rust does not say which NaN an operation gives.
fn bits(value: f64) -> u64 {
    if value.is_nan() { f64::NAN.to_bits() } else { value.to_bits() }
}

pub fn compare(
    plain: fn(&[f64], usize) -> f64,
    reverse: fn(&[f64], usize) -> (f64, Vec<f64>),
    forward: fn(&[f64], usize, &[f64]) -> (f64, f64),
) {
    let ordinary = (0..=ORDINARY.len()).map(|len| (&ORDINARY[..len], true));
    let mut has_slopes = false;
    for (x, is_smooth) in ordinary.chain(AWKWARD.map(|x| (x, false))) {
        for n in 0..COUNTS {
            let along: Vec<_> = (1..=x.len()).map(|at| (at as f64).sin()).collect();
            let (value, ticks) = observed(|| plain(x, n));
            let (by_reverse, reverse_ticks) = observed(|| reverse(x, n));
            let (by_forward, forward_ticks) = observed(|| forward(x, n, &along));
            let values = [by_reverse.as_ref().map(|found| found.0), by_forward.map(|found| found.0)];
            assert_eq!(
                values.map(|found| found.map(bits)),
                [value.map(bits); 2],
                "{values:?} is not {value:?} at {x:?}, {n}"
            );
            assert_eq!([reverse_ticks, forward_ticks], [ticks; 2], "ticks at {x:?}, {n}");
            let (Some((_, gradient)), Some((_, tangent)), true) = (by_reverse, by_forward, is_smooth) else {
                continue;
            };
            let slopes: Vec<_> = (0..x.len()).map(|at| difference(plain, x, n, at)).collect();
            let tolerance = 1e-6 * slopes.iter().fold(1.0, |most: f64, slope| most.max(slope.abs()));
            let slope_along: f64 = slopes.iter().zip(&along).map(|(slope, along)| slope * along).sum();
            let is_close = |(found, slope): (&f64, &f64)| (found - slope).abs() <= tolerance;
            assert!(
                gradient.iter().zip(&slopes).all(is_close),
                "{gradient:?} is not {slopes:?} at {x:?}, {n}"
            );
            assert!(is_close((&tangent, &slope_along)), "{tangent} is not {slope_along} at {x:?}, {n}");
            has_slopes |= slopes.iter().any(|slope| *slope != 0.0);
        }
    }
    assert!(has_slopes, "the case never depends on `x`");
}

fn difference(plain: fn(&[f64], usize) -> f64, x: &[f64], n: usize, at: usize) -> f64 {
    const STEP: f64 = 1e-6;
    let moved = |by: f64| {
        let mut x = x.to_vec();
        x[at] += by;
        observed(|| plain(&x, n)).0.expect("it does not panic so near to where it did not")
    };
    (moved(STEP) - moved(-STEP)) / (2.0 * STEP)
}
