//! A mutable borrow chosen by a branch, and a slice chosen by a branch.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let (mut pos, mut neg) = (1.0, 1.0);
    let mut even = vec![x[0]; 2];
    let mut odd = vec![x[1]; 2];
    for (i, &v) in x.iter().enumerate() {
        let side = if v > 0.0 { &mut pos } else { &mut neg };
        *side *= v;
        let (src, dst) = if i % 2 == 0 { (&even, &mut odd) } else { (&odd, &mut even) };
        dst[i % 2] += src[0] * src[1] * v;
    }

    pos - 2.0 * neg + even[1] * odd[0]
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
