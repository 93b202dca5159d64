//! `mem::take`, `replace` and `swap` on buffers, rows and fields.

use pullback::{Differentiable, autodiff};

use std::mem;
#[derive(Clone, Differentiable)]
struct State {
    now: Vec<f64>,
    before: Vec<f64>,
    t: f64,
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut s = State { now: x[..3].to_vec(), before: x[3..].to_vec(), t: x[0] };
    for _ in 0..3 {
        let mut next = mem::take(&mut s.before);
        for i in 0..3 {
            next[i] = s.now[(i + 1) % 3].sin() * s.t - next[i];
        }
        s.before = mem::replace(&mut s.now, next);
        mem::swap(&mut s.t, &mut s.now[1]);
    }

    s.now[0] * s.before[2] + s.t
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
