//! A sum whose terms use values carried from earlier trips, and a counter changed by hand.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let (mut s, mut last, mut older, mut w, mut k) = (0.0, x[0], 0.0, 1.0, 0);
    for i in 0..30 {
        let v = x[k] * x[i % 6];
        s += w * (v - last) * older;
        older = last;
        last = v;
        w *= 0.9;
        if v > 0.0 {
            k = (k + 2) % 6;
        } else {
            k = (k + 1) % 6;
        }
    }

    let mut n = 4;
    for i in 0..n {
        n += 1;
        s += x[i] * x[n % 6];
    }

    s + last
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
