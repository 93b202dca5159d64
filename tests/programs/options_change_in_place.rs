//! An optional float changed with `take`, `replace`, `get_or_insert` and `as_mut`.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut previous: Option<f64> = None;
    let mut best: Option<f64> = None;
    let mut s = 0.0;
    for &v in x {
        if let Some(p) = previous.replace(v * v) {
            s += p * v;
        }
        *best.get_or_insert(v) *= v.cos();
        if v > 1.0 {
            s += previous.take().unwrap_or_default();
        }
        if let Some(p) = previous.as_mut() {
            *p += s;
        }
    }

    s + best.zip(previous.or(Some(x[0]))).map_or(0.0, |(a, b)| a * b)
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
