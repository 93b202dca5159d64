//! `jvp_batch` and `vjp_batch`. `assert_gradient!` compares them with single directions on every program.

use crate::{floats, panic_message};
use pullback::{Differentiable, autodiff};
use std::cell::Cell;

#[autodiff]
fn products(x: &[f64], scale: f64) -> Vec<f64> {
    x.windows(2).map(|pair| scale * pair[0] * pair[1].sin()).collect()
}

#[test]
fn each_direction_of_a_batch_is_what_it_is_alone() {
    let x = floats(7);
    let tangents: [Vec<f64>; 9] = std::array::from_fn(|at| floats(7 + at)[at..].to_vec());
    let scales: [f64; 9] = std::array::from_fn(|at| at as f64);
    let (value, slopes) = products::jvp_batch(&x, 2.0, tangents.each_ref().map(Vec::as_slice), scales);
    let (_, gradients) = products::vjp_batch(&x, 2.0, slopes.clone());
    for at in 0..9 {
        assert_eq!(products::jvp(&x, 2.0, &tangents[at], scales[at]), (value.clone(), slopes[at].clone()));
        assert_eq!(products::vjp(&x, 2.0, slopes[at].clone()).1, gradients[at]);
    }
}

#[derive(Clone, Differentiable)]
struct Body {
    position: [f32; 2],
    mass: f32,
}

#[autodiff]
impl Body {
    fn push(&mut self, force: &[f32; 2]) {
        for (axis, force) in force.iter().enumerate() {
            self.position[axis] += force / self.mass;
        }
    }
}

#[test]
fn an_output_takes_a_shadow_for_each_direction() {
    let mut body = Body { position: [0.0; 2], mass: 2.0 };
    let (mut by_force, mut by_mass) = (body.zero_tangent(), BodyTangent { position: [0.0; 2], mass: 1.0 });
    body.push_jvp_batch(&[4.0, 8.0], [&[1.0, 0.0], &[0.0; 2]], [&mut by_force, &mut by_mass]);
    assert_eq!((body.position, by_force.position, by_mass.position), ([2.0, 4.0], [0.5, 0.0], [-1.0, -2.0]));

    let mut seeds = [[1.0, 0.0], [0.0, 1.0]].map(|position| BodyTangent { position, mass: 0.0 });
    let ((), gradients) = body.push_vjp_batch(&[4.0, 8.0], seeds.each_mut());
    assert_eq!((gradients, seeds.map(|seed| seed.mass)), ([[0.5, 0.0], [0.0, 0.5]], [-1.0, -2.0]));
}

#[autodiff(wrt(x))]
fn counted(x: f64, calls: &Cell<u32>) -> f64 {
    calls.set(calls.get() + 1);
    x.sqrt()
}

#[test]
fn a_batch_runs_the_function_once_and_keeps_a_zero_direction_zero() {
    let calls = Cell::new(0);
    assert_eq!(counted::jvp_batch(0.0, &calls, [0.0, 1.0]).1, [0.0, f64::INFINITY]);
    assert_eq!(counted::vjp_batch(0.0, &calls, [0.0, 1.0]).1, [0.0, f64::INFINITY]);
    assert_eq!(calls.get(), 2);
}

#[test]
fn a_direction_of_the_wrong_shape_is_named() {
    let message = panic_message(|| products::jvp_batch(&[1.0, 2.0], 1.0, [&[1.0, 0.0], &[1.0]], [0.0; 2]));
    assert_eq!(message, "`x` has length 2, but its tangent has length 1");
    let message = panic_message(|| products::vjp_batch(&[1.0, 2.0], 1.0, [vec![1.0], vec![]]));
    assert_eq!(message, "`result` has length 1, but its seed has length 0");
}
