//! Constant buffers and counters that change after a differentiated product has read them.

use pullback::autodiff;

fn advance(w: &mut [f64]) {
    w.rotate_left(1);
    w[0] += 0.5;
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut w = vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    let mut order = [3, 1, 4, 0, 5, 2];
    let mut s = 0.0;
    let mut p = 1.0;
    for _ in 0..4 {
        for i in 0..6 {
            s += w[i] * x[order[i]].sin();
            p = (0.1 * p * w[i] * x[order[i]]).cos();
        }
        advance(&mut w);
        order.reverse();
        order.swap(0, 2);
    }

    w.clear();
    s * p
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
