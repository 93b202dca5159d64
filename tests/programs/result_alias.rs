//! A helper returns an alias of Result and is used with the question mark.

use pullback::autodiff;

type Res<T> = Result<T, &'static str>;
#[autodiff]
fn root(v: f64) -> Res<f64> {
    if v < 0.0 {
        return Err("negative");
    }
    Ok(v.sqrt())
}
#[autodiff]
fn both(v: &[f64]) -> Res<f64> {
    Ok(root(v[0])? * root(v[2])?)
}
#[autodiff(reverse, forward)]
pub fn f(x: &[f64]) -> f64 {
    both(x).unwrap_or(x[1])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
