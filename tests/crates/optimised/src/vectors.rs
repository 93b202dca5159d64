//! Vector loops, at each width that this machine has.

use crate::{at_each_width, floats};
use approx::assert_relative_eq;
use pullback::autodiff;

#[autodiff]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Its loops write to distinct runs, to overlapping ones, and to one shadow twice through a call.
#[autodiff]
fn mixed(x: &[f64], shift: f64) -> f64 {
    let mut lengths = vec![0.0; x.len()];
    for i in 0..x.len() {
        lengths[i] = (x[i] * x[i] + shift).sqrt() / shift;
    }
    let mut roughness = 0.0;
    for i in 1..x.len() {
        roughness += (x[i] - x[i - 1]) * lengths[i];
    }
    roughness * dot(&lengths, x) + dot(x, x)
}

#[test]
fn every_width_gives_the_plain_value_and_the_gradient_of_forward_mode() {
    at_each_width(|| {
        for len in (0..20).chain([67]) {
            let x = floats(len);
            let (value, (x_grad, shift_grad)) = mixed::value_and_grad(&x, 1.5);
            assert_eq!(value.to_bits(), mixed(&x, 1.5).to_bits(), "length {len}");
            for (at, slope) in x_grad.into_iter().chain([shift_grad]).enumerate() {
                let direction: Vec<_> = (0..=len).map(|i| f64::from(i == at)).collect();
                let (same, expected) = mixed::jvp(&x, 1.5, &direction[..len], direction[len]);
                assert_eq!(same.to_bits(), value.to_bits());
                assert_relative_eq!(slope, expected, epsilon = 1e-12, max_relative = 1e-12);
            }
        }
    });
}
