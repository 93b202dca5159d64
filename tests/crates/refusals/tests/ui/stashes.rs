//! Functions without a rule that keep a float, or its bits, where another gives it back as a constant.

#![allow(dead_code)]

use pullback::{Differentiable, autodiff};
use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

struct State {
    calls: usize,
    best: f64,
}

static STATE: Mutex<State> = Mutex::new(State { calls: 0, best: 0.0 });

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap()
}

fn improves(x: f64) -> bool {
    let mut state = STATE.lock().unwrap();
    state.best = x;
    true
}

#[autodiff]
fn type_shows_no_float(x: f64) -> f64 {
    if improves(x) { state().best } else { 0.0 } // error
}

struct Recorder;
struct Other;

impl Recorder {
    fn note(&self, x: f64) {
        state().best = x;
    }
}

impl Other {
    fn note(&self, _: f64) {}
}

fn is_noted(x: f64) -> bool {
    Recorder.note(x);
    true
}

#[autodiff]
fn name_that_others_share(x: f64) -> f64 {
    if is_noted(x) { state().best } else { 0.0 } // error
}

#[autodiff]
fn in_an_assertion(x: f64) -> f64 {
    assert!(improves(x)); // error
    state().best
}

struct Log {
    values: Arc<Mutex<Vec<f64>>>,
}

impl Log {
    fn add(&self, x: f64) -> usize {
        let mut values = self.values.lock().unwrap();
        values.push(x);
        values.len() - 1
    }
    fn at(&self, index: usize) -> f64 {
        self.values.lock().unwrap()[index]
    }
}

#[autodiff]
fn lock_in_a_struct(x: f64, log: &Log) -> f64 {
    log.at(log.add(x)) // error
}

type Trail = RefCell<Vec<State>>;

thread_local! {
    static TRAIL: Trail = const { RefCell::new(Vec::new()) };
}

fn leaves_trail(best: f64) -> bool {
    TRAIL.with(|trail| trail.borrow_mut().push(State { calls: 0, best }));
    true
}

#[autodiff]
fn on_this_thread(x: f64) -> f64 {
    if leaves_trail(x) { TRAIL.with_borrow(|trail| trail[0].best) } else { 0.0 } // error
}

static WORD: AtomicU64 = AtomicU64::new(0);

fn is_published(x: f64) -> bool {
    WORD.store(bits(x), Relaxed);
    true
}

#[autodiff]
fn in_an_atomic(x: f64) -> f64 {
    if is_published(x) { f64::from_bits(WORD.load(Relaxed)) } else { 0.0 } // error
}

#[derive(Clone, Copy, Differentiable)]
struct Packed(u64);

impl Packed {
    fn of(x: f64) -> Self {
        Self(bits(x))
    }
    fn value(self) -> f64 {
        f64::from_bits(self.0)
    }
}

#[autodiff]
fn bits_in_a_type(x: f64) -> f64 {
    Packed::of(x).value() * x // error
}

fn bits(x: f64) -> u64 {
    x.to_bits()
}

#[autodiff]
fn bits_for_a_caller(x: f64) -> u64 {
    bits(x) // error
}

macro_rules! recorder {
    ($name:ident) => {
        fn $name(x: f64) -> bool {
            STATE.lock().unwrap().best = x;
            true
        }
    };
}
recorder!(is_recorded);

#[autodiff]
fn made_by_a_macro(x: f64) -> f64 {
    if is_recorded(x) { state().best } else { 0.0 } // error
}

static READS: AtomicU64 = AtomicU64::new(0);

struct Rotating([f64; 2]);

impl std::ops::Index<usize> for Rotating {
    type Output = f64;
    fn index(&self, at: usize) -> &f64 {
        &self.0[(at + READS.fetch_add(1, Relaxed) as usize) % 2]
    }
}

#[autodiff(wrt(x))]
fn read_with_an_effect(x: f64, table: &Rotating) -> f64 {
    table[0] * x // error
}

struct Ticket(f64);

impl Clone for Ticket {
    fn clone(&self) -> Self {
        Self(self.0 + READS.fetch_add(1, Relaxed) as f64)
    }
}

#[autodiff(wrt(x))]
fn cloned_with_an_effect(x: &[f64], tickets: &[Ticket]) -> f64 {
    tickets.iter().cloned().zip(x).map(|(ticket, x)| ticket.0 * x).sum() // error
}

fn main() {}
