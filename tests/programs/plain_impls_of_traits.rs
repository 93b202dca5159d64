//! Conversions, sums, indexing and the crate's own traits need no attribute where the types are known.

use pullback::{Differentiable, autodiff};
use std::iter::Sum;
use std::ops::{Index, IndexMut, Range};

#[derive(Clone, Copy, Differentiable)]
struct Joules(f64);

#[derive(Clone, Copy, Differentiable)]
struct Calories(f64);

impl From<Calories> for Joules {
    fn from(heat: Calories) -> Self {
        Self(4.184 * heat.0)
    }
}

impl Sum for Joules {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        Self(parts.map(|part| part.0).sum())
    }
}

#[derive(Clone, Differentiable)]
struct Ring {
    cells: Vec<f64>,
}

impl Index<usize> for Ring {
    type Output = f64;
    fn index(&self, at: usize) -> &f64 {
        &self.cells[at % self.cells.len()]
    }
}

impl IndexMut<usize> for Ring {
    fn index_mut(&mut self, at: usize) -> &mut f64 {
        let count = self.cells.len();
        &mut self.cells[at % count]
    }
}

trait Store {
    fn content(&self) -> f64;

    fn squared(&self) -> f64 {
        self.content() * self.content()
    }
}

impl Store for Joules {
    fn content(&self) -> f64 {
        self.0.sin()
    }
}

trait Softened {
    fn softened(self) -> Self;
    fn mul(self, other: Self) -> Self;
}

impl Softened for f64 {
    fn softened(self) -> f64 {
        self / (1.0 + self * self)
    }

    fn mul(self, other: f64) -> f64 {
        self + other
    }
}

fn fraction(span: Range<f64>, x: f64) -> f64 {
    (x - span.start) / (span.end - span.start)
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut ring = Ring { cells: x.to_vec() };
    ring[4] *= x[0];
    let first: Joules = Calories(ring[1]).into();
    let total: Joules = x.iter().map(|&heat| Joules::from(Calories(heat * heat))).sum();
    first.squared() + total.content() + x[2].softened().mul(x[1]) * fraction(x[0]..x[1], ring[5])
}

pub const POINTS: &[&[f64]] = &[&[0.4, 1.3, 0.55]];
