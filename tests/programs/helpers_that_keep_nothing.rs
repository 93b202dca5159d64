//! Helpers that give an index or a `bool` may read statics and locks, count in them, and hash a float's bits.

use pullback::autodiff;
use std::sync::{Mutex, OnceLock, RwLock};

struct Settings {
    tolerance: f64,
    calls: usize,
}

static SETTINGS: Mutex<Settings> = Mutex::new(Settings { tolerance: 0.75, calls: 0 });
static KNOTS: OnceLock<Vec<f64>> = OnceLock::new();
static LARGEST: Mutex<f64> = Mutex::new(0.0);

fn knots() -> &'static [f64] {
    KNOTS.get_or_init(|| vec![0.5, 1.0, 2.0])
}

fn tolerance() -> f64 {
    SETTINGS.lock().unwrap().tolerance
}

fn is_small(x: f64) -> bool {
    let settings = SETTINGS.lock().unwrap();
    x.abs() < settings.tolerance
}

fn largest(x: &[f64]) -> usize {
    let mut settings = SETTINGS.lock().unwrap();
    settings.calls += x.len();
    (0..x.len()).max_by(|&a, &b| x[a].total_cmp(&x[b])).unwrap()
}

fn segment(x: f64) -> usize {
    knots().partition_point(|&knot| knot < x)
}

/// Nothing that is differentiated reads what it keeps.
fn is_watched(x: f64) -> bool {
    let mut largest = LARGEST.lock().unwrap();
    *largest = largest.max(x);
    true
}

struct Limits {
    upper: RwLock<f64>,
}

impl Limits {
    fn admits(&self, x: f64) -> bool {
        x < *self.upper.read().unwrap()
    }
    fn upper(&self) -> f64 {
        *self.upper.read().unwrap()
    }
}

fn bucket(x: f64) -> usize {
    (x.floor().to_bits() % 2) as usize
}

fn sign(x: f64) -> u64 {
    x.to_bits() >> 63
}

fn power_of_two(exponent: u64) -> f64 {
    f64::from_bits((1023 + exponent) << 52)
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let limits = Limits { upper: RwLock::new(5.0) };
    let scale = if is_small(x[0]) { tolerance() } else { knots()[segment(x[1])] };
    let bound = if limits.admits(x[1]) && is_watched(x[1]) { limits.upper() } else { 1.0 };
    scale * bound * x[largest(x)] * x[bucket(x[0])] * power_of_two(sign(x[2]))
}

pub const POINTS: &[&[f64]] = &[&[0.7, 1.3, 0.4], &[1.1, 0.6, -1.7]];
