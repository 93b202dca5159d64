//! An enum that changes its own variant through `//! xmut self`.

use pullback::{Differentiable, autodiff};

#[derive(Clone, Copy, Differentiable)]
enum Ph {
    Solid(f64),
    Liquid { t: f64, v: f64 },
}

#[autodiff]
impl Ph {
    fn heat(&mut self, q: f64) {
        match self {
            Ph::Solid(t) if *t + q > 1.0 => *self = Ph::Liquid { t: *t * q, v: q },
            Ph::Solid(t) => *t += q * q,
            Ph::Liquid { t, v } => {
                *v *= *t;
                if q < 0.0 {
                    *self = Ph::Solid(*v + q);
                }
            }
        }
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut p = Ph::Solid(x[0]);
    let mut s = 0.0;
    for &q in x {
        p.heat(q);
        let (Ph::Solid(t) | Ph::Liquid { t, .. }) = p;
        s += t * q;
    }
    s
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
