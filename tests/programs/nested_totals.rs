//! Sums whose weights are known only later, and totals kept in array cells.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut z = 0.0;
    for v in x {
        z += v.exp();
    }

    let mut bins = [0.0; 3];
    let mut total = 0.0;
    for i in 0..18 {
        let mut inner = 0.0;
        for j in 0..=i % 6 {
            inner += x[j] * x[i % 6] / z;
            if j == 2 {
                total += inner;
            }
        }
        bins[i % 3] += inner * inner;
        total += bins[0].sin();
    }

    let y = if total > 0.0 { total * z } else { total };
    y + bins[1] * bins[2]
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
