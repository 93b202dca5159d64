//! A sum is multiplied by a constant that its own loop changes.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let (mut s, mut k) = (0.0, 1.0);
    for _ in 0..3 {
        s += x.iter().sum::<f64>();
        k += 1.0;
    }
    let (mut t, mut m) = (0.0, 1.0);
    for i in 0..3 {
        for v in x {
            t += v * m;
        }
        m += f64::from(i);
    }
    s * k + t * m
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
