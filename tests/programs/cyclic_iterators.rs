//! `cycle`, `chain`, `once`, `repeat_n` and `rchunks` in a polygon's area.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let area: f64 = x.iter().zip(x.iter().cycle().skip(1)).map(|(a, b)| a * b.sin()).sum();
    let padded: f64 = std::iter::once(x[5])
        .chain(x.iter().copied())
        .chain(std::iter::repeat_n(x[0], 2))
        .fold(0.0, |s, v| 0.7 * s + v * v);
    area * padded + x.rchunks(4).map(|c| c[0] * c[c.len() - 1]).sum::<f64>()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
