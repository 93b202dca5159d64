//! Times the gradients of natural programs, and those of one loop on small vectors beside the same in scalars.

use std::hint::black_box;
use std::ops::Sub;

use anyhow::{Result, ensure};
use nalgebra::{Matrix3, Vector3};
use num_complex::Complex64;
use pullback::{Differentiable, autodiff};
use pullback_benches::random::SplitMix64;
use pullback_benches::timing::{self, Contestant, contestant, milliseconds};
use pullback_benches::{costs, natural};

const POINTS: usize = 4000;

#[derive(Clone, Copy, Differentiable)]
struct Arrow {
    x: f64,
    y: f64,
    z: f64,
}

impl Arrow {
    fn at(flat: &[f64], at: usize) -> Self {
        Self { x: flat[3 * at], y: flat[3 * at + 1], z: flat[3 * at + 2] }
    }

    fn length(self) -> f64 {
        (self.x * self.x + self.y * self.y + self.z * self.z).sqrt()
    }
}

impl Sub for Arrow {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y, z: self.z - other.z }
    }
}

#[autodiff(reverse)]
fn chain_of_scalars(p: &[f64]) -> f64 {
    let mut energy = 0.0;
    for i in 1..p.len() / 3 {
        let (x, y, z) = (p[3 * i] - p[3 * i - 3], p[3 * i + 1] - p[3 * i - 2], p[3 * i + 2] - p[3 * i - 1]);
        energy += ((x * x + y * y + z * z).sqrt() - 1.0).powi(2);
    }
    energy
}

#[autodiff(reverse)]
fn chain_of_structs(p: &[f64]) -> f64 {
    (1..p.len() / 3).map(|i| ((Arrow::at(p, i) - Arrow::at(p, i - 1)).length() - 1.0).powi(2)).sum()
}

#[autodiff(reverse)]
fn chain_of_vectors(p: &[f64]) -> f64 {
    let point = |i: usize| Vector3::new(p[3 * i], p[3 * i + 1], p[3 * i + 2]);
    (1..p.len() / 3).map(|i| ((point(i) - point(i - 1)).norm() - 1.0).powi(2)).sum()
}

#[autodiff(reverse)]
fn horner_of_scalars(p: &[f64]) -> f64 {
    let (mut re, mut im) = (0.0, 0.0);
    for c in p.chunks_exact(2) {
        (re, im) = (re * p[0].cos() - im * p[0].sin() + c[0], re * p[0].sin() + im * p[0].cos() + c[1]);
    }
    re * re + im * im
}

#[autodiff(reverse)]
fn horner_of_complex_numbers(p: &[f64]) -> f64 {
    let step = |sum, c: &[f64]| sum * Complex64::cis(p[0]) + Complex64::new(c[0], c[1]);
    p.chunks_exact(2).fold(Complex64::new(0.0, 0.0), step).norm_sqr()
}

/// The neo-Hookean energy of one tetrahedron.
#[autodiff(reverse, hessian, wrt(p))]
fn element(p: &[f64], inverse_rest: &Matrix3<f64>) -> f64 {
    let corner = |i: usize| Vector3::from_column_slice(&p[3 * i..3 * i + 3]);
    let f = Matrix3::from_columns(&[1, 2, 3].map(|i| corner(i) - corner(0))) * inverse_rest;
    let log_j = f.determinant().ln();
    0.5 * ((f.transpose() * f).trace() - 3.0) - log_j + 1.5 * log_j * log_j
}

/// Prints each time as a multiple of the first.
fn race(contestants: Vec<(&str, Contestant<'_>)>) -> Result<()> {
    let (titles, mut runs): (Vec<_>, Vec<_>) = contestants.into_iter().unzip();
    let times = timing::fastest(&mut runs)?;
    println!();
    for (title, time) in titles.iter().zip(&times) {
        println!("{title:<54}{:>12}{:>9.2}", milliseconds(*time), time.div_duration_f64(times[0]));
    }
    Ok(())
}

fn main() -> Result<()> {
    ensure!(!cfg!(debug_assertions), "a debug build's times mean nothing: add --release");
    println!("The fastest run in {} interleaved rounds.", timing::ROUNDS);
    costs::report("Natural programs", &natural::all(), true)?;

    let p = &SplitMix64::default().normals(3 * POINTS)[..];
    macro_rules! gradient {
        ($function:ident) => {{
            let mut gradient = vec![0.0; p.len()];
            (stringify!($function), contestant(move || $function::grad_into(p, &mut gradient)))
        }};
    }
    race(vec![gradient!(chain_of_scalars), gradient!(chain_of_structs), gradient!(chain_of_vectors)])?;
    race(vec![gradient!(horner_of_scalars), gradient!(horner_of_complex_numbers)])?;

    let corners = [0.0, 0.1, 0.0, 1.1, 0.0, 0.1, 0.0, 0.9, 0.0, 0.1, 0.0, 1.2];
    let rest = Matrix3::new(1.0, 0.1, 0.0, 0.0, 1.0, 0.1, 0.1, 0.0, 1.0);
    let often = |work: &dyn Fn(&[f64], &Matrix3<f64>) -> f64| {
        (0..1000).map(|_| work(black_box(&corners), black_box(&rest))).sum::<f64>()
    };
    race(vec![
        ("1000 energies of an element", contestant(|| often(&element))),
        ("their 12 by 12 Hessians", contestant(|| often(&|p, rest| element::hessian(p, rest)[[0, 0]]))),
    ])
}
