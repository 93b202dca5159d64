//! An `Option` whose test has a type that the macro cannot see, and one that starts as a constant.

use pullback::autodiff;

fn is_wanted(len: usize) -> bool {
    len > 2
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let lazy = is_wanted(x.len()).then(|| x[0].sin());
    let eager = is_wanted(x.len()).then_some(x[1] * x[0]);
    let mut bonus = (x[0] > 0.5).then(|| (x.len() as f64).ln());
    if let Some(bonus) = bonus.as_mut() {
        *bonus += x[1] * x[1];
    }
    lazy.unwrap_or(1.0) * eager.unwrap_or(2.0) * bonus.unwrap_or(0.25)
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3], &[0.2, 0.9]];
