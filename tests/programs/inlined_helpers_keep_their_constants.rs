//! A caller's own constant or const parameter does not capture a name in an inlined helper.

use pullback::autodiff;

#[autodiff]
mod scaled {
    const K: f64 = 2.0;
    const N: usize = 9;

    fn helper(v: f64) -> f64 {
        K * v * N as f64
    }

    pub fn with_constant(x: &[f64]) -> f64 {
        const K: f64 = 5.0;
        helper(x[0]) + K * x[1]
    }

    pub fn with_parameter<const N: usize>(v: [f64; N]) -> f64 {
        helper(v[N - 1])
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    scaled::with_constant(x) * scaled::with_parameter([x[2], x[3]])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
