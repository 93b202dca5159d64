//! An index that is past the end of an array, in a branch that is not taken for that length.

use pullback::autodiff;

#[autodiff]
fn energy<const D: usize>(points: &[[f64; D]]) -> f64 {
    let mut sum = 0.0;
    for &point in points {
        sum += point[0] * point[1];
        if D > 2 {
            sum += point[2] * point[2];
        }
    }
    sum
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    energy(&[[x[0], x[1]], [x[2], x[0]]]) * energy(&[[x[0], x[1], x[2]]])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3]];
