//! The solvers of large systems and of differential equations, against dense or unrolled ones.
#![forbid(unsafe_code)]
#![deny(warnings)]
#![cfg(all(feature = "implicit", feature = "sparse-algebra"))]
#![allow(clippy::needless_range_loop, reason = "the indices are those of the formulas")]

#[cfg(feature = "faer")]
mod direct;
mod iterative;
mod large;
#[cfg(all(feature = "faer", feature = "ode", feature = "prob"))]
mod models;
#[cfg(feature = "ode")]
mod ode;
#[cfg(feature = "diffsol")]
mod stiff;

use pullback::sparse::Csr;

/// Compares the value, both modes and a second derivative of two functions of a slice and any constants.
macro_rules! assert_same_derivatives {
    ($found:ident, $expected:ident, $x:expr, $tolerance:expr $(, $constant:expr)*) => {{
        let x: &[f64] = $x;
        let direction = $crate::waves(x.len());
        let (value, gradient) = $found::value_and_grad(x $(, $constant)*);
        assert_eq!(value.to_bits(), $found(x $(, $constant)*).to_bits());
        $crate::assert_near(&[value], &[$expected(x $(, $constant)*)], $tolerance);
        let (expected, product) = $expected::grad_and_hvp(x $(, $constant)*, &direction);
        $crate::assert_near(&gradient, &expected, $tolerance);
        let tangent = $expected::jvp(x $(, $constant)*, &direction).1;
        $crate::assert_near(&[$found::jvp(x $(, $constant)*, &direction).1], &[tangent], $tolerance);
        let second = $found::grad_and_hvp(x $(, $constant)*, &direction);
        $crate::assert_near(&second.0, &expected, $tolerance);
        $crate::assert_near(&second.1, &product, $tolerance);
    }};
}
use assert_same_derivatives;

/// The tolerance is a share of the largest expected number.
#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    let size = expected.iter().fold(0.0_f64, |size, it| size.max(it.abs()));
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance * size, "number {at} is {found}, and not {expected}");
    }
}

/// Numbers between 0.5 and 1.5.
fn waves(len: usize) -> Vec<f64> {
    (1..=len).map(|at| 1.0 + 0.5 * (at as f64).sin()).collect()
}

/// Heat flow through a square of cells with these conductivities, with a wind that makes it unsymmetric.
fn grid(conductivities: &[f64], wind: f64) -> Csr<f64> {
    let n = conductivities.len();
    let side = n.isqrt();
    let mut entries = Vec::new();
    for i in 0..n {
        entries.push(([i, i], 0.1 * conductivities[i]));
        for j in [i + 1, i + side] {
            if j < n {
                let link = conductivities[i] * conductivities[j];
                entries.extend([([i, i], link), ([j, j], link), ([i, j], wind - link), ([j, i], -link)]);
            }
        }
    }
    Csr::from_entries([n, n], entries).unwrap()
}

/// The same matrix, flat by rows.
fn dense_grid(conductivities: &[f64], wind: f64) -> Vec<f64> {
    let n = conductivities.len();
    let side = n.isqrt();
    let mut a = vec![0.0; n * n];
    for i in 0..n {
        a[i * n + i] += 0.1 * conductivities[i];
        for j in [i + 1, i + side] {
            if j < n {
                let link = conductivities[i] * conductivities[j];
                a[i * n + i] += link;
                a[j * n + j] += link;
                a[i * n + j] += wind - link;
                a[j * n + i] -= link;
            }
        }
    }
    a
}

fn loads(x: &[f64]) -> Vec<f64> {
    x.iter().map(|x| x.cos()).collect()
}

fn score(solution: &[f64]) -> f64 {
    solution.iter().enumerate().map(|(at, u)| (1.0 + at as f64).sqrt() * u * u).sum()
}

#[pullback::autodiff(hessian, wrt(x))]
fn by_elimination(x: &[f64], wind: f64) -> f64 {
    score(&pullback::implicit::solve(&dense_grid(x, wind), &loads(x)).unwrap())
}

/// A matrix from the folder that `SPARSE_DATA` names.
fn real_matrix(name: &str) -> Csr<f64> {
    let folder = std::env::var("SPARSE_DATA").expect("`SPARSE_DATA` names the folder with the matrices");
    pullback::sparse::read_matrix_market(format!("{folder}/matrices/{name}.mtx")).unwrap()
}

/// Checks a function of a real matrix and a right-hand side that gives the sum of the solution's cubes.
///
/// Scaling column `j` by `1 + t wⱼ` and the right-hand side by `1 + t` takes each unknown to
/// `xⱼ (1 + t) / (1 + t wⱼ)`, whose derivatives need no solver.
macro_rules! assert_follows_scaling {
    ($cubes:ident, $a:expr, $tolerance:expr) => {{
        let a: &Csr<f64> = $a;
        let x = $crate::waves(a.shape()[0]);
        let w: Vec<f64> = x.iter().rev().map(|x| x * x - 3.0).collect();
        let b = a * &x;
        let a_tan = a * &Csr::from_diagonal(&w);
        let first: f64 = x.iter().zip(&w).map(|(x, w)| 3.0 * x.powi(3) * (1.0 - w)).sum();
        let second: f64 = x.iter().zip(&w).map(|(x, w)| 6.0 * x.powi(3) * (1.0 - w) * (1.0 - 2.0 * w)).sum();
        let along = |(by_a, by_b): (Csr<f64>, Vec<f64>)| -> f64 {
            by_a.values().iter().zip(a_tan.values()).chain(by_b.iter().zip(&b)).map(|(g, t)| g * t).sum()
        };
        $crate::assert_near(&[$cubes::jvp(a, &b, &a_tan, &b).1], &[first], $tolerance);
        $crate::assert_near(&[along($cubes::grad(a, &b))], &[first], $tolerance);
        $crate::assert_near(&[along($cubes::hvp(a, &b, &a_tan, &b))], &[second], $tolerance);
    }};
}
use assert_follows_scaling;
