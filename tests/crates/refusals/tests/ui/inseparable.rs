//! Borrows and iterators in calls that cannot be inlined, and the crate's own `Iterator` and `Deref`.

use pullback::{Differentiable, autodiff};

fn last(x: &mut [f64]) -> &mut f64 {
    if x.len() == 1 { &mut x[0] } else { last(&mut x[1..]) }
}

#[autodiff]
fn recursive(x: &mut [f64]) {
    *last(x) *= 2.0; // error
}

struct Halves(f64);

impl Iterator for Halves {
    type Item = f64;

    fn next(&mut self) -> Option<f64> {
        self.0 /= 2.0;
        Some(self.0)
    }

    fn nth(&mut self, _: usize) -> Option<f64> {
        Some(self.0)
    }
}

#[autodiff]
fn replaced_method(x: f64) -> f64 {
    Halves(x).skip(1).take(2).sum() // error
}

#[derive(Differentiable)]
struct Buffers {
    front: Vec<f64>,
    back: Vec<f64>,
}

impl std::ops::Deref for Buffers {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.front
    }
}

impl std::ops::DerefMut for Buffers {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.back
    }
}

#[autodiff]
fn two_targets(buffers: &mut Buffers) {
    buffers[0] *= 2.0; // error
}

#[autodiff]
fn endless_choice(x: f64) -> f64 {
    let items: Box<dyn Iterator<Item = f64>> =
        if x > 0.0 { Box::new(std::iter::repeat(x)) } else { Box::new([x].into_iter()) }; // error
    items.take(2).sum()
}

#[autodiff]
fn left_out(x: &[f64]) -> f64 {
    x.to_vec().leak()[0] // error
}

fn main() {}
