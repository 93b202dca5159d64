//! Long loops with `max`, `abs`, `clamp` and guarded roots and logarithms.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let u: Vec<f64> = (0..43).map(|i| (x[i % 6] + i as f64).sin() * 2.0).collect();
    let mut s = 0.0;
    let mut peak = f64::NEG_INFINITY;
    for i in 0..u.len() {
        s += u[i].max(x[0]) * u[i].abs() + u[i].clamp(-1.0, 1.0).min(x[2]);
    }

    for &v in &u {
        let root = v.sqrt();
        s += if v > 0.0 { root * v.ln() } else { v * x[1] };
    }

    for &v in &u {
        peak = peak.max(v * x[3]);
    }

    for i in 0..u.len() {
        s += u[i].copysign(x[4]) * i as f64 + (u[i] % x[5]) + u[i].rem_euclid(x[2]);
    }

    s * peak
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
