//! Makes points, and watches what a call does at one.

use super::case::Point;
use super::effects::{Effect, take_log};
use crate::Dual;
use std::panic::{AssertUnwindSafe, catch_unwind};

impl<T: Copy> Point<T> {
    pub(super) fn map<U>(&self, change: impl Fn(T) -> U) -> Point<U> {
        let run = |floats: &[T]| floats.iter().copied().map(&change).collect();
        let Self { x, w, a, c, m, out } = self;
        Point { x: run(x), w: run(w), a: change(*a), c: run(c), m: *m, out: run(out) }
    }
}

impl Point {
    /// Its floats are the same in both precisions.
    pub(super) fn filled(n: usize, m: usize, mut next: impl FnMut() -> f32) -> Self {
        let mut run = |len| (0..len).map(|_| next().into()).collect::<Vec<_>>();
        Self { x: run(n), w: run(n * m), a: run(1)[0], c: run(n), m, out: run(n) }
    }

    /// The floats that are differentiated.
    pub(super) fn inputs(&self) -> impl Iterator<Item = f64> {
        self.x.iter().chain(&self.w).chain([&self.a]).chain(&self.out).copied()
    }

    pub(super) fn unit(&self, at: usize) -> Self {
        let mut unit = self.map(|_| 0.0);
        let floats = unit.x.iter_mut().chain(&mut unit.w).chain([&mut unit.a]).chain(&mut unit.out);
        floats.skip(at).take(1).for_each(|float| *float = 1.0);
        unit
    }

    pub(super) fn along(&self, first: &Self, second: &Self) -> Point<Dual> {
        let run = |of: fn(&Self) -> &[f64]| -> Vec<_> {
            (0..of(self).len()).map(|at| Dual::input(of(self)[at], of(first)[at], of(second)[at])).collect()
        };
        let a = Dual::input(self.a, first.a, second.a);
        let c = self.c.iter().copied().map(Dual::of).collect();
        Point { x: run(|it| &it.x), w: run(|it| &it.w), a, c, m: self.m, out: run(|it| &it.out) }
    }
}

/// What a call did: its result unless it panicked, what it left in `out`, and its effects.
pub struct Outcome<R, T> {
    pub result: Result<R, String>,
    pub out: Vec<T>,
    pub effects: Vec<Effect>,
}

pub fn observe<R, T>(mut point: Point<T>, call: impl FnOnce(&mut Point<T>) -> R) -> Outcome<R, T> {
    let result = catch_unwind(AssertUnwindSafe(|| call(&mut point))).map_err(|panic| crate::message(&*panic));
    Outcome { result, out: point.out, effects: take_log() }
}
