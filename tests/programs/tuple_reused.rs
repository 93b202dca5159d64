//! A tuple that holds a Vec is lent twice.

use pullback::autodiff;

#[autodiff]
fn at(p: &(f64, Vec<f64>)) -> f64 {
    p.0 * p.1[1]
}
#[autodiff(reverse, forward)]
pub fn f(x: &[f64]) -> f64 {
    let p = (x[0], x.to_vec());
    at(&p) * at(&p)
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
