//! Ways by which a differentiated float could come back as a constant.

#![allow(dead_code)]

use pullback::{Differentiable, autodiff};
use std::cell::Cell;
use std::sync::Mutex;

fn magnitude_bits(x: f64) -> u64 {
    x.to_bits() & !(1 << 63)
}

#[autodiff]
fn bits_from_a_helper(x: f64) -> f64 {
    let bytes = magnitude_bits(x).to_le_bytes();
    f64::from_le_bytes(bytes) // error
}

#[derive(Differentiable)]
struct Point {
    x: f64,
}

#[autodiff]
fn bits_of_a_field(point: &Point) -> u64 {
    point.x.to_bits() // error
}

#[autodiff]
fn bits_of_the_mantissa(x: f64) -> f64 {
    (x.to_bits() >> 51) as f64 // error
}

fn bytes_of(x: f64) -> [u8; 8] {
    x.to_le_bytes()
}

#[autodiff]
fn bytes_from_a_helper(x: f64) -> f64 {
    f64::from_le_bytes(bytes_of(x)) // error
}

fn number_in(text: &str) -> f64 {
    text.parse().unwrap()
}

#[autodiff]
fn through_text(x: f64) -> f64 {
    let text = format!("{x:e}");
    number_in(&text) * x // error
}

#[autodiff]
fn channel_in_an_assertion(x: f64) -> f64 {
    let (sender, receiver) = std::sync::mpsc::channel::<f64>();
    assert!(sender.send(x).is_ok()); // error
    receiver.recv().unwrap()
}

fn keep(cell: &Cell<f64>, x: f64) -> f64 {
    cell.set(x);
    x
}

#[autodiff]
fn cell_in_a_print(x: f64) -> f64 {
    let last = Cell::new(0.0);
    println!("{}", keep(&last, x)); // error
    last.get()
}

#[autodiff]
fn cell_in_a_comparator(mut x: Vec<f64>) -> f64 {
    let last = Cell::new(0.0);
    x.sort_by(|a, b| keep(&last, *a).total_cmp(b)); // error
    last.get()
}

static LAST: Mutex<f64> = Mutex::new(0.0);

fn lock_up(lock: &Mutex<f64>, x: f64) -> bool {
    *lock.lock().unwrap() = x;
    true
}

#[autodiff]
fn static_in_an_assertion(x: f64) -> f64 {
    debug_assert!(lock_up(&LAST, x)); // error
    *LAST.lock().unwrap()
}

#[autodiff]
fn lock_in_a_test(x: f64) -> f64 {
    if lock_up(&LAST, x) { *LAST.lock().unwrap() } else { 0.0 } // error
}

struct Counted {
    scale: f64,
    reads: Cell<usize>,
}

impl std::ops::Deref for Counted {
    type Target = f64;
    fn deref(&self) -> &f64 {
        self.reads.set(self.reads.get() + 1);
        &self.scale
    }
}

#[autodiff(wrt(x))]
fn deref_with_an_effect(x: f64, counted: &Counted) -> f64 {
    **counted * x // error
}

#[derive(Differentiable)]
struct Table {
    values: Vec<f64>,
    #[autodiff(skip)]
    reads: Cell<usize>,
}

#[autodiff]
impl std::ops::Index<usize> for Table {
    type Output = f64;
    fn index(&self, at: usize) -> &f64 {
        self.reads.set(self.reads.get() + 1); // error
        &self.values[at]
    }
}

#[derive(Differentiable)]
struct Noisy(f64);

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("dropped");
    }
}

#[autodiff]
fn late_destructor(x: f64) -> f64 {
    let y = {
        let noisy = Noisy(x); // error
        noisy.0
    };
    println!("after the block");
    y
}

fn encoded(x: f64) -> u64 {
    x.to_bits()
}

fn decoded(bits: u64) -> f64 {
    f64::from_bits(bits)
}

#[autodiff]
fn through_two_helpers(x: f64) -> f64 {
    decoded(encoded(x)) * x // error
}

fn main() {}
