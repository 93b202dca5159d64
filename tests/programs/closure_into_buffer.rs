//! An integrator whose right-hand side is a closure that writes into a buffer.

use pullback::autodiff;

#[autodiff]
fn euler(rhs: impl Fn(f64, &[f64], &mut [f64]), y: &mut [f64], h: f64) {
    let mut d = vec![0.0; y.len()];
    for i in 0..8 {
        rhs(i as f64 * h, y, &mut d);
        for (y, d) in y.iter_mut().zip(&d) {
            *y += h * d;
        }
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut y = [x[0], x[1]];
    euler(
        |t, y, d| {
            d[0] = x[2] * y[1] + t;
            d[1] = -x[3] * y[0].sin();
        },
        &mut y,
        0.1 * x[5],
    );
    y[0] * y[1]
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
