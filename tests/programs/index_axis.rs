//! Index by an enum.

use pullback::{Differentiable, autodiff};

use std::ops::{Index, IndexMut};
#[derive(Clone, Copy)]
enum Axis {
    X,
    Y,
}
#[derive(Clone, Copy, Differentiable)]
struct V {
    x: f64,
    y: f64,
}
#[autodiff]
impl Index<Axis> for V {
    type Output = f64;
    fn index(&self, a: Axis) -> &f64 {
        match a {
            Axis::X => &self.x,
            Axis::Y => &self.y,
        }
    }
}
#[autodiff]
impl IndexMut<Axis> for V {
    fn index_mut(&mut self, a: Axis) -> &mut f64 {
        match a {
            Axis::X => &mut self.x,
            Axis::Y => &mut self.y,
        }
    }
}
#[autodiff(reverse, forward)]
pub fn f(x: &[f64]) -> f64 {
    let mut v = V { x: x[0], y: x[1] };
    for a in [Axis::X, Axis::Y] {
        v[a] *= v[Axis::X];
    }
    v.y
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
