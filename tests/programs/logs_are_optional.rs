//! An `Option<&mut _>` that is chosen at run time and passed on.

use pullback::{Differentiable, autodiff};

#[derive(Differentiable)]
struct Cache {
    v: Option<f64>,
    hist: Vec<f64>,
}

impl Cache {
    fn get(&mut self, x: f64) -> &mut f64 {
        self.v.get_or_insert_with(|| x.sin())
    }

    fn drain(&mut self) -> impl Iterator<Item = f64> + '_ {
        self.hist.drain(..)
    }

    fn into_values(self) -> impl Iterator<Item = f64> {
        self.hist.into_iter().chain(self.v)
    }
}

fn record(log: &mut Option<&mut Vec<f64>>, v: f64) {
    if let Some(l) = log {
        l.push(v);
    }
}

fn solve(a: f64, mut log: Option<&mut Vec<f64>>) -> f64 {
    let mut y = 1.0;
    for _ in 0..3 {
        y = 0.5 * (y + a / y);
        record(&mut log, y);
        if let Some(l) = log.as_mut() {
            l.push(a);
        }
        if let Some(ref mut l) = log {
            l[0] *= 1.1;
        }
    }
    y
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut c = Cache { v: None, hist: vec![] };
    *c.get(x[0]) *= x[1];
    let a = solve(2.0 + x[2], Some(&mut c.hist)) + solve(3.0 + x[3], None);
    let b: f64 = c.drain().sum();
    let keep = x[0] > 0.0;
    let d = solve(2.0 + x[4], if keep { Some(&mut c.hist) } else { None })
        + solve(2.0 + x[5], keep.then_some(&mut c.hist));
    a * b + d + c.into_values().product::<f64>()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
