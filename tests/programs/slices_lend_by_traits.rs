//! A trait for slices whose methods return a `&mut` and an iterator.

use pullback::autodiff;

trait SliceExt {
    fn pair(&mut self, i: usize) -> &mut [f64];
    fn diffs(&self) -> impl Iterator<Item = f64>;
}

impl SliceExt for [f64] {
    fn pair(&mut self, i: usize) -> &mut [f64] {
        &mut self[2 * i..2 * i + 2]
    }

    fn diffs(&self) -> impl Iterator<Item = f64> {
        self.windows(2).map(|w| w[1] - w[0])
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut y = x.to_vec();
    y.pair(1)[0] *= x[0];
    y.diffs().map(|d| d * d).sum::<f64>() + x.diffs().product::<f64>()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
