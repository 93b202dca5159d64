//! Generated code needs no `std`, no prelude and no lint that its crate forbids.
#![cfg(test)]
#![no_std]
#![no_implicit_prelude]
#![forbid(missing_docs, unsafe_code, unused_must_use, unused_variables, non_snake_case, clippy::expect_used)]
#![forbid(non_local_definitions, unreachable_code)]
#![forbid(clippy::diverging_sub_expression, clippy::expl_impl_clone_on_copy, clippy::impl_trait_in_params)]
#![forbid(clippy::all)]
#![deny(warnings)]

extern crate alloc;

use ::alloc::{boxed::Box, vec, vec::Vec};
use ::core::clone::Clone;
use ::core::iter::Iterator;
use ::core::option::Option::{self, None, Some};
use ::pullback::prob::Normal;
use ::pullback::{Differentiable, assert_gradient, autodiff, probabilistic, sparse_kernel};

#[derive(Clone, Differentiable)]
struct Chain<T> {
    links: Vec<T>,
    anchor: Box<T>,
}

#[derive(Clone, Differentiable)]
enum Spring {
    Slack,
    Stiff { rate: f64 },
}

#[autodiff(hessian)]
impl Spring {
    fn energy(&self, stretch: f64) -> Option<f64> {
        match self {
            Self::Slack => None,
            Self::Stiff { rate } => Some(0.5 * rate * stretch * stretch),
        }
    }
}

#[autodiff(hessian)]
fn energy(x: &[f64], spring: &Spring) -> f64 {
    let mut stretches = Vec::with_capacity(x.len());
    for pair in x.windows(2) {
        stretches.push(pair[1] - pair[0]);
    }
    let mut total = Box::new(0.0);
    #[checkpoint(2)]
    for at in 1..x.len() {
        *total += spring.energy(stretches[at - 1]).unwrap_or(0.0) * ::core::f64::consts::PI;
    }
    *total
}

#[derive(Clone, Copy, Differentiable)]
struct Stretch(f64);

impl ::core::ops::Add for Stretch {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Stretch {
    fn squared(self) -> f64 {
        self.0 * self.0
    }

    #[autodiff]
    fn joined(self, other: Self) -> f64 {
        (self + other).squared()
    }
}

#[autodiff]
fn joint(x: &[f64]) -> f64 {
    Stretch(x[0]).joined(Stretch(x[1]))
}

fn weights() -> impl Iterator<Item = f64> {
    (1..4).map(|at| 1.0 / at as f64)
}

#[autodiff]
fn length(chain: &Chain<f64>) -> f64 {
    let mut links = chain.links.clone();
    links.sort_by(|a, b| b.total_cmp(a));
    let weighted = links.iter().zip(&chain.links).map(|(sorted, link)| sorted * link.powi(2));
    weighted.sum::<f64>() + weights().map(|weight| weight * *chain.anchor).sum::<f64>()
}

#[autodiff(vjp = doubled_vjp)]
fn doubled(x: &[f32]) -> f32 {
    2.0 * x[0]
}

fn doubled_vjp(x: &[f32], _: &f32, seed: f32) -> Vec<f32> {
    let mut gradient = vec![0.0; x.len()];
    gradient[0] = 2.0 * seed;
    gradient
}

#[autodiff]
#[sparse_kernel]
fn product(matrix: &::pullback::sparse::Csr<f64>, x: &[f64]) -> Vec<f64> {
    let mut y = vec![0.0; matrix.shape()[0]];
    for i in 0..matrix.shape()[0] {
        for j in 0..matrix.shape()[1] {
            y[i] += matrix[[i, j]] * x[j];
        }
    }
    y
}

/// Its entry points have more parameters than clippy allows.
#[autodiff]
fn volume(width: f64, depth: f64, height: f64, share: f64) -> f64 {
    width * depth * height * share
}

#[probabilistic]
fn measured(y: f64) {
    let mean = sample!("mean", Normal::new(0.0, 1.0));
    observe!("y", Normal::new(mean, 1.0), y);
}

#[test]
fn derivatives_need_no_std() {
    assert_gradient!(energy(&[0.5, 1.5, 4.0], &Spring::Stiff { rate: 2.0 }));
    assert_gradient!(energy(&[0.5, 1.5], &Spring::Slack));
    assert_gradient!(length(&Chain { links: vec![1.0, 2.0], anchor: Box::new(3.0) }));
    assert_gradient!(volume(1.0, 2.0, 3.0, 0.5));
    assert_gradient!(joint(&[0.5, 1.5]));
    assert_gradient!(doubled(&[1.0, 2.0]));
}

#[test]
fn kernels_and_models_need_no_std() {
    let matrix = ::pullback::sparse::Csr::from_entries([1, 2], [([0, 1], 3.0)]).unwrap();
    assert_gradient!(product(&matrix, &[1.0, 2.0]));
    ::core::assert_eq!(measured::log_density(1.0).dim(), 1);
}
