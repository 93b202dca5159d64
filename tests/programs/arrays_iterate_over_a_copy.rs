//! By-value iteration sees an array or an option as it was when the iteration began.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut a = [x[0], x[1], x[2]];
    let mut s = 0.0;
    for v in a {
        a[2] *= v;
        s += v * v;
    }
    for (i, v) in a.into_iter().enumerate() {
        a[(i + 1) % 3] += v;
    }
    let b = a.map(|v| {
        a[1] *= 0.5;
        v * a[1]
    });
    let mut o = Some(x[3]);
    let before = o.into_iter();
    o = Some(x[4]);
    s + a[0] + b[1] + b[2] + before.sum::<f64>() * o.unwrap_or(1.0)
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
