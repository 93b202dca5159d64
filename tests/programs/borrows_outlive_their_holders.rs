//! What has been borrowed through a reference stays where it is when that reference is assigned again.

use pullback::{Differentiable, autodiff};

#[derive(Differentiable)]
struct Reader<'a> {
    rest: &'a [f64],
}

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> &'a [f64] {
        let (head, rest) = self.rest.split_at(count);
        self.rest = rest;
        head
    }
}

#[inline(never)]
fn tail(x: &[f64]) -> &[f64] {
    &x[1..]
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut reader = Reader { rest: x };
    let (a, b) = (reader.take(2), reader.take(1));
    let mut rest = tail(x);
    let head = &rest[..2];
    rest = &rest[2..];
    a[0] * a[1] + b[0] * reader.rest[0] + head[0] * rest[0].sin()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
