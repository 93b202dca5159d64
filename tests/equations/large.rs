//! Systems with too many unknowns for a dense Jacobian.

use crate::*;
use pullback::implicit::{Error, Limits, System, fixed_point, system_root};
use pullback::{Differentiable, autodiff};

/// Every unknown depends on every other, through their mean.
#[derive(Differentiable)]
struct Crowd<'a>(&'a [f64]);

#[autodiff(hessian)]
impl System for Crowd<'_> {
    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        let mean = x.iter().sum::<f64>() / x.len() as f64;
        (0..x.len()).map(|i| self.0[i % 3] * 0.3 * (mean + 0.2 * x[(i + 1) % x.len()]).cos()).collect()
    }
}

#[autodiff(hessian)]
fn settled_crowd(pulls: &[f64], n: usize) -> f64 {
    score(&fixed_point(&Crowd(pulls), &vec![0.0; n], Limits::default()).unwrap())
}

#[autodiff(hessian)]
fn unrolled_crowd(pulls: &[f64], n: usize) -> f64 {
    let mut x = vec![0.0; n];
    for _ in 0..25 {
        x = Crowd(pulls).evaluate(&x);
    }
    score(&x)
}

#[test]
fn a_dense_jacobian_is_left_as_products() {
    assert_same_derivatives!(settled_crowd, unrolled_crowd, &waves(3), 1e-11, 300);
}

/// A string whose equation is made for a known solution. Products alone would take as many iterations as it has
/// unknowns.
#[derive(Differentiable)]
struct Stretched {
    known: Vec<f64>,
    /// Zero leaves it free to float.
    anchor: f64,
}

fn forces(u: &[f64], anchor: f64) -> Vec<f64> {
    let mut forces = vec![0.0; u.len()];
    forces[0] = anchor * (u[0] + u[0].powi(3));
    for i in 1..u.len() {
        let stretch = u[i] - u[i - 1];
        let tension = stretch + stretch.powi(3);
        forces[i] += tension;
        forces[i - 1] -= tension;
    }
    forces
}

#[autodiff(hessian)]
impl System for Stretched {
    fn evaluate(&self, u: &[f64]) -> Vec<f64> {
        forces(u, self.anchor).iter().zip(forces(&self.known, self.anchor)).map(|(a, b)| a - b).collect()
    }
}

fn shape(p: &[f64], n: usize) -> Vec<f64> {
    (0..n).map(|i| p[0] * (p[1] * i as f64 / n as f64).sin() + p[2]).collect()
}

#[autodiff(hessian)]
fn solved_string(p: &[f64], n: usize) -> f64 {
    score(
        &system_root(&Stretched { known: shape(p, n), anchor: p[0] }, &vec![1.0; n], Limits::default())
            .unwrap(),
    )
}

#[autodiff(hessian)]
fn known_string(p: &[f64], n: usize) -> f64 {
    score(&shape(p, n))
}

#[test]
fn a_badly_conditioned_jacobian_is_found_as_a_sparse_matrix() {
    assert_same_derivatives!(solved_string, known_string, &waves(3), 1e-8, 200);
}

#[test]
fn a_large_singular_system_is_an_error() {
    let floating = Stretched { known: shape(&waves(3), 150), anchor: 0.0 };
    assert_eq!(system_root(&floating, &[1.0; 150], Limits::default()), Err(Error::Singular));
}
