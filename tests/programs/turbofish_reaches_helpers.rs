//! Explicit const arguments reach helpers with and without the attribute.

use pullback::autodiff;

fn is_long<const N: usize>(x: &[f64]) -> bool {
    x.len() > N
}

#[autodiff]
fn pw<const N: usize>(x: f64) -> f64 {
    (0..N).fold(1.0, |p, _| p * x)
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    if is_long::<2>(x) { pw::<3>(x[0]) } else { x[1] }
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
