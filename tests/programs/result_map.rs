//! A helper's Result is mapped.

use pullback::autodiff;

#[autodiff]
fn root(v: f64) -> Result<f64, &'static str> {
    if v < 0.0 {
        return Err("negative");
    }
    Ok(v.sqrt())
}
#[autodiff(reverse, forward)]
pub fn f(x: &[f64]) -> f64 {
    root(x[0]).map(|v| v * v).unwrap_or(x[1])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
