//! The workspace builds this crate as for a release.
#![cfg(test)]

use approx::assert_relative_eq;
use pullback::autodiff;

/// The mirror of its loop reads each adjoint, clears it, and adds what it read to a sum of `-0.0`.
#[autodiff(reverse)]
fn ends(x: &[f64], a: f64) -> f64 {
    let first = x[3];
    let items = (0..x.len() / 2).map(|_| first).take(5).chain([0.5]);
    let (u, v): (Vec<f64>, Vec<f64>) = items.map(|t| (a - t, t.sin() * x[2])).unzip();
    u[0] * u[u.len() - 1] + v[0] * v[v.len() - 1]
}

#[test]
fn a_masked_load_stays_before_a_store() {
    for len in 4..12 {
        let x = std::hint::black_box(vec![0.125; len]);
        assert_relative_eq!(ends::grad(&x, 0.25).1, (0.25 - 0.125) + (0.25 - 0.5));
    }
}
