//! Compound assignments and swaps whose two indices are sometimes equal.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut a = x.to_vec();
    for k in 0..14 {
        let (i, j) = (k % 6, (k * k) % 6);
        let old = a[j];
        a[i] *= a[j].cos();
        a[j] += old * a[i];
        a.swap(i, (j + 3) % 6);
        (a[i], a[j]) = (a[j] * 0.5, a[i] + 0.1);
        a[i] -= 0.5 * a[j];
    }

    a.iter().fold(0.0, |s, v| s * 0.9 + v)
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
