//! Times the gradients of the same arithmetic spelled in different ways, after checking that they
//! agree.

use anyhow::{Context, Result, ensure};
use pullback::{Differentiable, Flatten};
use pullback_benches::agreement;
use pullback_benches::problems::gmm::Gmm;
use pullback_benches::random::SplitMix64;
use pullback_benches::spellings::{gmm_helpers, gmm_module, kernels};
use pullback_benches::timing::{self, Contestant, milliseconds};
use pullback_benches::workload::Objective;

/// Small enough to stay in cache, so that the code is timed rather than the memory.
const KERNEL_LENGTH: usize = 20_000;

/// One spelling's answer, and the means to compute it again.
struct Spelling<'a> {
    name: &'static str,
    value: f64,
    gradient: Vec<f64>,
    run: Contestant<'a>,
}

impl<'a> Spelling<'a> {
    /// `flatten` lays the tangent out for comparison, outside the timed runs.
    fn new<T: 'a>(
        name: &'static str,
        mut tangent: T,
        grad_into: impl Fn(&mut T) -> f64 + 'a,
        flatten: impl Fn(&T) -> Vec<f64>,
    ) -> Self {
        let value = grad_into(&mut tangent);
        let gradient = flatten(&tangent);
        let run = timing::contestant(move || grad_into(&mut tangent));
        Self { name, value, gradient, run }
    }

    fn flat(name: &'static str, length: usize, grad_into: impl Fn(&mut [f64]) -> f64 + 'a) -> Self {
        Self::new(name, vec![0.0; length], move |g| grad_into(g), Vec::clone)
    }
}

/// Checks and times every spelling against the first.
fn race(title: &str, spellings: Vec<Spelling<'_>>) -> Result<()> {
    let first = &spellings[0];
    for Spelling { name, value, gradient, .. } in &spellings[1..] {
        let expected = first.value;
        ensure!(
            value.to_bits() == expected.to_bits(),
            "{title}, {name}: the value is {value}, expected {expected}"
        );
        agreement::gradients(gradient, &first.gradient).with_context(|| format!("{title}, {name}"))?;
    }

    let (names, mut runs): (Vec<_>, Vec<_>) = spellings.into_iter().map(|s| (s.name, s.run)).unzip();
    let times = timing::fastest(&mut runs)?;
    println!("\n{title:<30}{:>12}{:>8}", "time", "ratio");
    for (name, &time) in names.iter().zip(&times) {
        let ratio = time.div_duration_f64(times[0]);
        println!("  {name:<28}{:>12}{ratio:>8.2}", milliseconds(time));
    }
    Ok(())
}

fn race_gmm(d: usize, k: usize, n: usize) -> Result<()> {
    let gmm = Gmm::generate(d, k, n);
    let parameters = || [&gmm.alpha, &gmm.mu, &gmm.q, &gmm.l].map(Vec::clone);
    let [alpha, mu, q, l] = parameters();
    let helpers = gmm_helpers::Mixture { alpha, mu, q, l };
    let [alpha, mu, q, l] = parameters();
    let module = gmm_module::Mixture { alpha, mu, q, l };
    race(
        &format!("gmm d={d} k={k} n={n}"),
        vec![
            Spelling::flat("one function", gmm.parameter_count(), |g| gmm.gradient_into(g)),
            Spelling::new(
                "separate helpers",
                helpers.zero_tangent(),
                |g| helpers.log_posterior_grad_into(&gmm.x, gmm.gamma, gmm.m, g),
                |g| [&g.alpha[..], &g.mu, &g.q, &g.l].concat(),
            ),
            Spelling::new(
                "helpers in one module",
                module.zero_tangent(),
                |g| module.log_posterior_grad_into(&gmm.x, gmm.gamma, gmm.m, g),
                |g| [&g.alpha[..], &g.mu, &g.q, &g.l].concat(),
            ),
        ],
    )
}

fn race_threads(d: usize, k: usize, n: usize) -> Result<()> {
    let Gmm { alpha, mu, q, l, x, .. } = Gmm::generate(d, k, n);
    let mixture = gmm_module::Mixture { alpha, mu, q, l };
    let [one, two] = [1, 2].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build());
    let gradient = |pool: &rayon::ThreadPool| pool.install(|| mixture.likelihood_grad(&x));
    let (one, two) = (one?, two?);
    agreement::gradients(&gradient(&two).to_flat(), &gradient(&one).to_flat()).context("on two threads")?;
    let times =
        timing::fastest(&mut [timing::contestant(|| gradient(&one)), timing::contestant(|| gradient(&two))])?;
    let [one, two] = [times[0], times[1]].map(milliseconds);
    println!(
        "\ngmm d={d} k={k} n={n}: {one} on one thread, {two} on two, {:.2} times as fast",
        times[0].div_duration_f64(times[1])
    );
    Ok(())
}

fn race_kernels(n: usize) -> Result<()> {
    let mut random = SplitMix64::default();
    let (x, w) = (random.normals(n), random.uniforms(n));
    race(
        &format!("weighted squares n={n}"),
        vec![
            Spelling::flat("indexed loop", n, |g| kernels::weighted_squares_indexed::grad_into(&x, &w, g)),
            Spelling::flat("iterator chain", n, |g| kernels::weighted_squares_chained::grad_into(&x, &w, g)),
        ],
    )?;
    race(
        &format!("rosenbrock n={n}"),
        vec![
            Spelling::flat("indexed loop", n, |g| kernels::rosenbrock_indexed::grad_into(&x, g)),
            Spelling::flat("iterator chain", n, |g| kernels::rosenbrock_chained::grad_into(&x, g)),
        ],
    )
}

fn main() -> Result<()> {
    ensure!(!cfg!(debug_assertions), "a debug build's times mean nothing: add --release");
    println!("Gradients: the fastest run in {} interleaved rounds.", timing::ROUNDS);
    race_gmm(10, 25, 1000)?;
    race_gmm(32, 50, 1000)?;
    race_threads(10, 25, 10_000)?;
    race_threads(32, 50, 1000)?;
    race_kernels(KERNEL_LENGTH)
}
