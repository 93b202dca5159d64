//! A struct's own `abs`, `max`, `len` and `sum`.

use pullback::{Differentiable, autodiff};

#[derive(Clone, Copy, Differentiable)]
struct V {
    a: f64,
    b: f64,
}

#[autodiff]
impl V {
    fn abs(self) -> f64 {
        self.a.hypot(self.b)
    }
    fn max(self, o: V) -> V {
        V { a: self.a.max(o.a), b: self.b.max(o.b) }
    }
    fn len(&self) -> f64 {
        self.a * self.b
    }
    fn sum(&self) -> f64 {
        self.a + self.b
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let v = V { a: x[0], b: x[1] };
    let w = V { a: x[2], b: x[3] };
    v.max(w).abs() + v.len() * w.sum()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
