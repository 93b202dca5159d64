//! A scratch buffer that is overwritten, and one that is only partly overwritten, in each trip of a sum.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut scratch = vec![0.0; x.len()];
    let mut memory = [1.0; 3];
    let mut total = 0.0;
    for i in 0..9 {
        for j in 0..x.len() {
            scratch[j] = (x[j] * i as f64).sin();
        }

        memory[i % 3] = scratch[i % 6] * x[0];
        let mut q = 0.0;
        for j in 0..x.len() {
            q += scratch[j] * scratch[5 - j];
        }

        total += q * memory[(i + 1) % 3];
    }

    total
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
