//! Times the gradients of natural programs, and compares twins: small vectors with scalars, `f32` with `f64`,
//! forward mode with reverse mode, and calls with inlined code.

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
const STEPS: usize = 20;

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

    fn times(self, factor: f64) -> Self {
        Self { x: self.x * factor, y: self.y * factor, z: self.z * factor }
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

#[derive(Clone, Copy, Differentiable)]
struct Particle {
    position: Arrow,
    velocity: Arrow,
}

impl Particle {
    fn advance(&mut self) {
        let pull = 0.01 / (1.0 + self.position.length());
        self.velocity = self.velocity - self.position.times(pull);
        self.position = self.position - self.velocity.times(-0.01);
    }
}

#[autodiff(reverse)]
fn swarm_of_structs(p: &[f64]) -> f64 {
    let particle = |i: usize| Particle { position: Arrow::at(p, 2 * i), velocity: Arrow::at(p, 2 * i + 1) };
    let mut swarm: Vec<Particle> = (0..p.len() / 6).map(particle).collect();
    for _ in 0..STEPS {
        swarm.iter_mut().for_each(Particle::advance);
    }
    swarm.iter().map(|particle| particle.position.length()).sum()
}

#[autodiff(reverse)]
fn swarm_of_scalars(p: &[f64]) -> f64 {
    let mut s = p.to_vec();
    for _ in 0..STEPS {
        for i in 0..p.len() / 6 {
            let (x, y, z) = (s[6 * i], s[6 * i + 1], s[6 * i + 2]);
            let pull = 0.01 / (1.0 + (x * x + y * y + z * z).sqrt());
            let (u, v, w) = (s[6 * i + 3] - x * pull, s[6 * i + 4] - y * pull, s[6 * i + 5] - z * pull);
            (s[6 * i], s[6 * i + 1], s[6 * i + 2]) = (x + 0.01 * u, y + 0.01 * v, z + 0.01 * w);
            (s[6 * i + 3], s[6 * i + 4], s[6 * i + 5]) = (u, v, w);
        }
    }
    s.chunks_exact(6).map(|s| (s[0] * s[0] + s[1] * s[1] + s[2] * s[2]).sqrt()).sum()
}

/// A stencil and a small network, in one type of float.
macro_rules! in_floats {
    ($stencil:ident, $network:ident, $float:ident) => {
        #[autodiff(reverse, forward)]
        fn $stencil(p: &[$float]) -> $float {
            let mut u = p.to_vec();
            let mut next = u.clone();
            for _ in 0..STEPS {
                for i in 1..p.len() - 1 {
                    next[i] = u[i] + 0.2 * (u[i - 1] - 2.0 * u[i] + u[i + 1]) - 0.01 * u[i] * u[i];
                }
                std::mem::swap(&mut u, &mut next);
            }
            u.iter().sum()
        }

        #[autodiff(reverse, forward, wrt(weights))]
        fn $network(weights: &[$float], rows: &[$float]) -> $float {
            let mut loss = 0.0;
            for row in rows.chunks_exact(16) {
                let mut score: $float = 0.0;
                for unit in weights.chunks_exact(18) {
                    let level = unit[16] + row.iter().zip(unit).map(|(a, w)| a * w).sum::<$float>();
                    score += unit[17] * level / (1.0 + level * level).sqrt();
                }
                loss += score.exp().ln_1p();
            }
            loss
        }
    };
}
in_floats!(stencil_of_f64, network_of_f64, f64);
in_floats!(stencil_of_f32, network_of_f32, f32);

fn spring(a: f64, b: f64) -> f64 {
    ((1.0 + (a - b) * (a - b)).sqrt() - 1.5).powi(2)
}

#[autodiff(reverse)]
#[inline(never)]
fn called_spring(a: f64, b: f64) -> f64 {
    spring(a, b)
}

#[autodiff(reverse)]
#[inline(never)]
fn called_springs(p: &[f64]) -> f64 {
    p.windows(2).map(|ends| spring(ends[0], ends[1])).sum()
}

#[autodiff(reverse)]
fn springs_in_line(p: &[f64]) -> f64 {
    p.windows(2).map(|ends| spring(ends[0], ends[1])).sum()
}

#[autodiff(reverse)]
fn springs_in_one_call(p: &[f64]) -> f64 {
    2.0 * called_springs(p)
}

#[autodiff(reverse)]
fn springs_in_a_call_each(p: &[f64]) -> f64 {
    p.windows(2).map(|ends| called_spring(ends[0], ends[1])).sum()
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

/// Prints the tape of each gradient as a multiple of the first's.
fn weigh_tapes(gradients: &[(&str, &(dyn Fn() + Sync))]) {
    // A thread of its own has not used its tape yet.
    let peak = |gradient: &(dyn Fn() + Sync)| {
        let measure = || {
            gradient();
            pullback::tape::peak_bytes()
        };
        std::thread::scope(|scope| scope.spawn(measure).join().expect("a gradient does not panic"))
    };
    let peaks: Vec<_> = gradients.iter().map(|&(_, gradient)| peak(gradient)).collect();
    println!();
    for ((title, _), &bytes) in gradients.iter().zip(&peaks) {
        println!(
            "{:<48}{bytes:>12} bytes{:>9.2}",
            format!("the tape of {title}"),
            bytes as f64 / peaks[0] as f64
        );
    }
}

/// Races the function, its gradient and its forward derivative in `f64`, and the same in `f32`.
macro_rules! race_floats {
    ($(($function:ident, $x:ident $(, $constant:ident)*)),*) => {
        race(vec![$(
            (stringify!($function), contestant(|| $function(black_box($x) $(, $constant)*))),
            ("  its gradient", {
                let mut gradient = $x.to_vec();
                contestant(move || $function::grad_into($x $(, $constant)*, &mut gradient))
            }),
            ("  its jvp", contestant(|| $function::jvp($x $(, $constant)*, $x))),
        )*])
    };
}

fn main() -> Result<()> {
    ensure!(!cfg!(debug_assertions), "a debug build's times mean nothing: add --release");
    println!("The fastest run in {} interleaved rounds.", timing::ROUNDS);
    costs::report("Natural programs", &natural::all(), true)?;
    costs::report("Plain loops", &natural::loops(), true)?;

    let p = &SplitMix64::default().normals(3 * POINTS)[..];
    macro_rules! gradient {
        ($function:ident) => {{
            let mut gradient = vec![0.0; p.len()];
            (stringify!($function), contestant(move || $function::grad_into(p, &mut gradient)))
        }};
    }
    race(vec![gradient!(chain_of_scalars), gradient!(chain_of_structs), gradient!(chain_of_vectors)])?;
    race(vec![gradient!(horner_of_scalars), gradient!(horner_of_complex_numbers)])?;
    race(vec![gradient!(swarm_of_scalars), gradient!(swarm_of_structs)])?;
    race(vec![
        gradient!(springs_in_line),
        gradient!(springs_in_one_call),
        gradient!(springs_in_a_call_each),
    ])?;

    macro_rules! tape {
        ($function:ident) => {
            (stringify!($function), &|| drop($function::grad(p)))
        };
    }
    weigh_tapes(&[tape!(horner_of_scalars), tape!(horner_of_complex_numbers)]);
    weigh_tapes(&[tape!(swarm_of_scalars), tape!(swarm_of_structs)]);

    let singles = &p.iter().map(|&float| float as f32).collect::<Vec<_>>()[..];
    let weights = &p[..18 * 12];
    let single_weights = &singles[..weights.len()];
    race_floats!((stencil_of_f64, p), (stencil_of_f32, singles))?;
    race_floats!((network_of_f64, weights, p), (network_of_f32, single_weights, singles))?;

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
