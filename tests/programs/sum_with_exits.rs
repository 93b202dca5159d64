//! A sum loop that skips, subtracts, resets and stops on its own running total.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut s = 0.0;
    let mut t = 0.0;
    for i in 0..40 {
        let v = x[i % 6] * x[(i * 5 + 1) % 6];
        if v < -0.8 {
            continue;
        }

        if v > 0.0 {
            s += v.sqrt();
        } else {
            s -= v * v;
        }

        if s > 6.0 {
            break;
        }
    }

    for i in 0..12 {
        if i == 5 {
            t = x[1];
        }
        t += x[i % 6].exp();
    }

    s * t
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
