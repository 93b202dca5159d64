//! Each copy of a `move` closure, and each one made in a loop, has its own captured float.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut acc = x[0];
    let mut g = move |v: f64| {
        acc *= v;
        acc
    };
    let a = g(x[1]);
    let mut h = g;
    let b = h(x[2]);
    let (mut s, mut k) = (0.0, 1.0);
    for i in 0..3 {
        s += x
            .iter()
            .map(move |v| {
                k += v;
                k
            })
            .sum::<f64>();
        k += f64::from(i);
    }
    a + b + g(x[3]) + s * k
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
