//! Lanes of `f32` and of a generic float, against the same function in `f64`.

use crate::{at_each_width, floats, reports};
use approx::assert_relative_eq;
use num_traits::Float;
use pullback::autodiff;
use pullback_ir::Derivative;

#[autodiff]
fn layer(x: &[f32]) -> f32 {
    let mut total = 0.0;
    for shift in 0..5 {
        let scaled: Vec<f32> = x.iter().map(|x| x * x + shift as f32).collect();
        let mut out = vec![0.0_f32; x.len()];
        for i in 0..x.len() {
            for j in 0..x.len() {
                out[i] += scaled[j] * x[j];
            }
        }
        for step in 0..5 {
            for i in 1..out.len() {
                out[i] = out[i] / (2.0 + step as f32 + x[i - 1]) + (x[i] * out[i] * 0.01).tanh();
            }
        }
        total = total * 0.5 + out.iter().sum::<f32>();
    }
    total
}

#[autodiff]
fn waves(x: &[f32]) -> f32 {
    x.iter().map(|x| x.sin() * (2.0 + x).ln() / (1.0 + x * x).sqrt()).sum()
}

#[autodiff]
fn smoothed<T: Float>(x: &[T]) -> T {
    let mut u = x.to_vec();
    let mut next = x.to_vec();
    let one = T::one();
    for _ in 0..5 {
        for i in 1..x.len().saturating_sub(1) {
            next[i] = (u[i - 1] * u[i + 1] + u[i]) / (one + one + x[i]);
        }
        std::mem::swap(&mut u, &mut next);
    }
    let mut total = T::zero();
    for i in 0..u.len() {
        total = total + u[i].sin() / (one + u[i] * u[i]).sqrt();
    }
    total
}

#[test]
fn each_function_here_has_lanes() {
    for (name, report) in reports(include_str!("elements.rs"), Derivative::Fused) {
        assert!(report.contains("in packs"), "{name}:\n{report}");
        assert!(name == "waves" || report.contains("in vectors"), "{name}:\n{report}");
    }
}

macro_rules! agree {
    ($test:ident: $function:ident, $float:ty, $tolerance:literal) => {
        #[test]
        fn $test() {
            for len in [0, 3, 8, 15, 16, 21, 37] {
                let x: Vec<$float> = floats(len).into_iter().map(|x| x as $float).collect();
                let bits = $function(&x).to_bits();
                // A batch runs no vector loop and no pack.
                let (_, [expected]) = $function::vjp_batch(&x, [1.0]);
                let along_x: $float = expected.iter().zip(&x).map(|(slope, x)| slope * x).sum();
                at_each_width(|| {
                    let (value, gradient) = $function::value_and_grad(&x);
                    let (same, slope) = $function::jvp(&x, &x);
                    assert_eq!([value.to_bits(), same.to_bits()], [bits; 2], "at {len}");
                    let from_sweeps = $function::pullback(&x).1(1.0);
                    for got in [gradient, from_sweeps] {
                        assert_relative_eq!(
                            got[..],
                            expected[..],
                            epsilon = $tolerance,
                            max_relative = $tolerance
                        );
                    }
                    assert_relative_eq!(slope, along_x, epsilon = $tolerance, max_relative = $tolerance);
                });
            }
        }
    };
}

agree!(blocks_and_kept_buffers: layer, f32, 1e-3);
agree!(vector_functions: waves, f32, 1e-5);
agree!(generic_at_f32: smoothed, f32, 1e-4);
agree!(generic_at_f64: smoothed, f64, 1e-12);
