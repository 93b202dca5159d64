//! An iterator that is chosen at run time.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let it: Box<dyn Iterator<Item = &f64>> =
        if x[0] > 0.0 { Box::new(x.iter()) } else { Box::new(x.iter().rev().filter(|v| **v > 0.0)) };
    let mut s = 0.0;
    for (i, v) in it.enumerate() {
        s += v * i as f64;
    }

    s * x[1]
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
