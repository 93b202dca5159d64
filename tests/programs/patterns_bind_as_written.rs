//! A guard tries each alternative of an or-pattern, and a `matches!` binding hides a variable.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let positive = match (x[1], x[2]) {
        (a, _) | (_, a) if a > 0.0 => a,
        _ => 0.0,
    };
    let k = 1;
    let parsed = "5".parse::<usize>().ok();
    positive * if matches!(parsed, Some(k) if k > 2) { x[0] } else { x[k] }
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
