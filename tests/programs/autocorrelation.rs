//! One long buffer read at two offsets that sometimes coincide, with strides and halved indices.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let n = 45;
    let u: Vec<f64> = (0..n).map(|i| (x[i % 6] + i as f64).cos()).collect();
    let mut s = 0.0;
    for lag in 0..6 {
        let mut c = 0.0;
        for i in 0..n - lag {
            c += u[i] * u[i + lag];
        }
        s += c * c;
    }

    for i in 0..n / 2 {
        s += u[2 * i] * u[2 * i + 1] * u[i];
    }

    for i in 0..n {
        s += u[i / 2] * u[i] * u[7];
    }

    for i in (1..n).step_by(3) {
        s += u[i] * u[i - 1];
    }

    s
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
