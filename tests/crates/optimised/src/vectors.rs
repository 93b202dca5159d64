//! Vector loops, at each width that this machine has.

#![allow(clippy::useless_vec, reason = "a `Vec` is lowered differently")]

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
                let (same, [expected]) = mixed::jvp_batch(&x, 1.5, [&direction[..len]], [direction[len]]);
                let (value_too, forward) = mixed::jvp(&x, 1.5, &direction[..len], direction[len]);
                assert_eq!(value_too.to_bits(), value.to_bits());
                assert_relative_eq!(forward, expected, epsilon = 1e-12, max_relative = 1e-12);
                assert_eq!(same.to_bits(), value.to_bits());
                assert_relative_eq!(slope, expected, epsilon = 1e-12, max_relative = 1e-12);
            }
        }
    });
}

#[autodiff]
fn extremes(x: &[f64]) -> f64 {
    let mut least = x[0];
    for &x in &x[1..] {
        if x <= least {
            least = x;
        }
    }
    x.iter().copied().fold(f64::NEG_INFINITY, f64::max) - 2.0 * least
}

#[test]
fn a_search_that_skips_blocks_keeps_its_ties_and_passes_over_nan() {
    let mut x = floats(200);
    (x[70], x[150], x[71], x[199], x[130]) = (2.0, 2.0, -2.0, -2.0, f64::NAN);
    let (value, gradient) = extremes::value_and_grad(&x);
    let slopes: Vec<_> = gradient.into_iter().enumerate().filter(|&(_, slope)| slope != 0.0).collect();
    assert_eq!((value, slopes), (6.0, vec![(70, 1.0), (199, -2.0)]));
}

/// Unless it is simplified, the reverse sweep asks each loop how often it ran.
#[autodiff(__without(simplify))]
fn counted(x: &[f64]) -> f64 {
    let mut squares = vec![0.0; x.len()];
    for i in 0..x.len() {
        squares[i] = x[i] * x[i];
    }
    let mut total = 0.0;
    for i in 0..x.len() {
        let mut term = squares[i];
        for _ in 0..3 {
            term = term * x[i] + 0.5;
        }
        total += term;
    }
    total * total
}

#[test]
fn trips_in_vectors_and_packs_are_counted() {
    let x = floats(21);
    at_each_width(|| crate::assert_close(&counted::grad(&x), &crate::slopes!(counted(x))));
}

#[test]
fn a_batch_of_one_is_the_gradient() {
    let x = floats(21);
    let (_, [(batched, _)]) = mixed::vjp_batch(&x, 2.0, [1.0]);
    crate::assert_close(&batched, &mixed::grad(&x, 2.0).0);
}

#[autodiff(wrt(x))]
fn smoothed(x: &[f64]) -> f64 {
    let mut now = x.to_vec();
    let mut next = now.clone();
    for _ in 0..3 {
        for i in 2..x.len() {
            next[i - 1] = now[i - 2] * now[i] + now[i - 1];
        }
        std::mem::swap(&mut now, &mut next);
    }
    now.iter().sum()
}

crate::agree!(runs_of_a_tangent_that_overlap: smoothed(n, |n|));

#[autodiff(wrt(x))]
fn filtered(x: &[f64], gains: &[f64]) -> f64 {
    let mut level = x[0];
    let mut total = 0.0;
    for gain in gains {
        let before = level;
        level = (level * x[1] + gain).sin() + level * x[2];
        total += before * level * x[3] + level * x[4] + before * x[5];
    }
    total
}

crate::agree!(a_carried_value_shares_a_block_with_its_successor: filtered(6, |n| &floats(n)));

/// Only one of the products with `gate` is tested, and its derivative is not zero.
#[autodiff(wrt(x))]
fn gated(x: &[f64], gates: &[f64]) -> f64 {
    let mut kept = vec![0.0; 6];
    for &gate in gates {
        kept[0] = gate * x[1];
        kept[1] = gate * x[2];
        kept[2] = gate * x[3];
        kept[3] = gate * x[4];
        kept[4] = gate * x[5];
        kept[5] = gate * x[0];
    }
    kept[0] + kept[5]
}

#[test]
fn an_infinite_factor_spares_the_derivatives_that_are_zero() {
    let infinite = f64::INFINITY;
    assert_eq!(gated::grad(&[1.0; 6], &[infinite]), [infinite, infinite, 0.0, 0.0, 0.0, 0.0]);
}
