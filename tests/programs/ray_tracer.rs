//! Shapes hit by rays, with optional hits and the nearest chosen.

use pullback::{Differentiable, autodiff};
use std::ops::{Add, Mul, Sub};

#[derive(Clone, Copy, Differentiable)]
struct V([f64; 3]);

#[autodiff]
impl Add for V {
    type Output = V;
    fn add(self, o: V) -> V {
        V(std::array::from_fn(|i| self.0[i] + o.0[i]))
    }
}

#[autodiff]
impl Sub for V {
    type Output = V;
    fn sub(self, o: V) -> V {
        self + o * -1.0
    }
}

#[autodiff]
impl Mul<f64> for V {
    type Output = V;
    fn mul(self, k: f64) -> V {
        V(self.0.map(|c| c * k))
    }
}

#[autodiff]
impl V {
    const UP: V = V([0.0, 1.0, 0.0]);
    fn dot(&self, o: &V) -> f64 {
        (0..3).map(|i| self.0[i] * o.0[i]).sum()
    }

    fn unit(self) -> V {
        self * (1.0 / self.dot(&self).sqrt())
    }
}

#[derive(Clone, Differentiable)]
enum Shape {
    Sphere { c: V, r: f64 },
    Floor(f64),
}

#[derive(Clone, Differentiable)]
struct Hit {
    t: f64,
    n: V,
    id: usize,
}

#[autodiff]
impl Shape {
    fn hit(&self, d: V, id: usize) -> Option<Hit> {
        match *self {
            Shape::Sphere { c, r } => {
                let b = d.dot(&c);
                let q = b * b - c.dot(&c) + r * r;
                (q > 0.0).then(|| {
                    let t = b - q.sqrt();
                    Hit { t, n: (d * t - c).unit(), id }
                })
            }
            Shape::Floor(h) => Some(Hit { t: h / d.0[1], n: V::UP, id }).filter(|h| h.t > 0.0),
        }
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let scene = [Shape::Sphere { c: V([x[0], x[1], 4.0]), r: 2.0 + x[2] * 0.1 }, Shape::Floor(x[3] - 3.0)];
    let light = V([x[4], 1.0, -1.0]).unit();
    let mut s = 0.0;
    for k in -3..=3 {
        let d = V([0.1, 0.31 * f64::from(k) + 0.01, 1.0]).unit();
        let Some(Hit { t, n, id }) =
            scene.iter().enumerate().filter_map(|(i, s)| s.hit(d, i)).min_by(|a, b| a.t.total_cmp(&b.t))
        else {
            continue;
        };
        s += [0.8, 0.3][id] * n.dot(&light).max(0.0) / t;
    }
    s
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
