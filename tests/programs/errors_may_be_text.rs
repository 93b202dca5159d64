//! Helpers fail with a `String` or a `Box<dyn Error>`, and `?` converts between them.

use pullback::autodiff;

#[autodiff]
fn g(v: f64) -> Result<f64, String> {
    if v < 0.0 {
        return Err(format!("negative: {v}"));
    }
    Ok(v.sqrt())
}

#[autodiff]
fn h(v: f64) -> Result<f64, Box<dyn std::error::Error>> {
    let k: f64 = "2.5".parse()?;
    Ok(k * g(v)?)
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    h(x[0]).unwrap_or(x[1])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
