//! `drain`, `split_off`, `append`, `swap_remove`, `resize` and `retain` on differentiated values.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut a: Vec<f64> = x.iter().map(|v| v.exp()).collect();
    let mut tail = a.split_off(4);
    let head: f64 = a.drain(..2).product();
    tail.append(&mut a);
    let gone = tail.swap_remove(0);
    tail.resize(6, head * gone);
    tail.insert(1, x[0]);
    tail.retain(|v| *v > 0.5);
    tail.extend_from_slice(&x[..2]);
    tail.iter().fold(0.0, |s, v| 0.5 * s + v * v)
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
