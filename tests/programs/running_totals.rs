//! Accumulators that are read while they accumulate, or that feed one another.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let (mut a, mut b, mut c, mut d) = (x[0], 0.0, 0.0, 0.0);
    let mut prefix = Vec::new();
    for &v in x {
        a += v * v;
        b += a.sin();
    }

    for &v in x {
        c = v.cos() - c;
    }

    for &v in x {
        prefix.push(d);
        d += v * x[1];
    }

    let mut e = 0.0;
    for &v in x {
        e += e + v.tanh();
    }

    a + b + c + d + e + prefix[3] * prefix[5]
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
