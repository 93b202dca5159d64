//! Exact Hessians of log densities, against differences of their gradients.

use crate::*;
use pullback::rand::{Rng, RngExt};
use pullback::{Differentiable, autodiff, probabilistic};

/// The origin is among the points, since formulas branch there.
#[track_caller]
fn assert_hessian<A: Clone, R>(density: LogDensity<A, R>) {
    const STEP: f64 = 1e-5;
    let mut rng = rng();
    for reach in [0.0, 1.0, 1.0] {
        let q: Vec<f64> = (0..density.dim()).map(|_| reach * rng.random_range(-1.0..1.0)).collect();
        for (i, row) in density.hessian(&q).unwrap().iter().enumerate() {
            let [above, below] = [STEP, -STEP].map(|step| {
                let mut q = q.clone();
                q[i] += step;
                value_and_grad(&density, &q).1
            });
            for (j, found) in row.iter().enumerate() {
                let known = (above[j] - below[j]) / (2.0 * STEP);
                let is_near = (found - known).abs() < 1e-6 * (1.0 + known.abs());
                assert!(is_near, "at {q:?} the entry {i}, {j} is {found}, and not {known}");
            }
        }
    }
}

/// A sum of log densities would give every rule the seed 1.
fn mixed(score: f64) -> f64 {
    (0.3 * score).sin()
}

#[probabilistic(hessian)]
fn scalars(size: f64) {
    let loc = sample!("loc", Normal::new(0.0, 1.0));
    let a = size * sample!("a", Gamma::new(2.0, 1.0));
    let b = sample!("b", InverseGamma::new(a, 2.0 + loc));
    let c = sample!("c", Gamma::new(b, a));
    let p = sample!("p", Beta::new(a, b));
    observe!("gamma", Gamma::new(a, b), c);
    observe!("inverse", InverseGamma::new(a, b), c);
    observe!("beta", Beta::new(c, a), p);
    factor!(mixed(StudentT::new(a, loc, b).log_density(&0.0)));
    observe!("angle", VonMises::new(loc, a), 1.0);
    observe!("wide", VonMises::new(loc, 1e-4 * b), 1.0);
    observe!("negative", NegativeBinomial::new(c, a), 3);
    observe!("trials", BetaBinomial::new(7, a, b), 2);
    for count in [0, 2] {
        observe!(("inflated", count), ZeroInflated::new(Poisson::new(c), p), count);
    }
    observe!("cut", Truncated::new(StudentT::new(a, loc, b), 0.0, f64::INFINITY), c);
}

#[test]
fn scalar_kernels() {
    assert_hessian(scalars::log_density(1.0));
    assert_hessian(scalars::log_density(30.0));
}

#[derive(Clone, Differentiable)]
struct Quartic {
    scale: f64,
}

#[autodiff(hessian)]
impl Density for Quartic {
    type Value = f64;

    fn log_density(&self, x: &Self::Value) -> f64 {
        -(x / self.scale).powi(4) - self.scale.ln()
    }
}

impl Distribution for Quartic {
    fn draw(&self, _: &mut dyn Rng) -> Option<f64> {
        None
    }
}

#[probabilistic(hessian)]
fn own(scale: f64) -> f64 {
    sample!("x", Quartic { scale })
}

#[probabilistic(hessian)]
fn vectors() {
    let scale = sample!("scale", HalfCauchy::new(1.0));
    let shares = sample!("shares", Dirichlet::new(&[scale, 2.0, 3.0]));
    let cuts = sample!("cuts", Ordered::new(Gamma::new(2.0, scale), 2));
    let effects = sample!("effects", ZeroSumNormal::new(scale, 3));
    let loc = call!("own", own(scale)) + effects[0] * effects[1];
    observe!("grade", OrderedLogistic::new(loc, &cuts), 1);
    observe!("class", CategoricalLogit::new(&effects), 2);
    observe!("late", Censored::new(Weibull::new(scale, cuts[0]), 0.0, 1.5), 1.5);
    factor!(mixed(Multinomial::new(4, &shares).log_density(&vec![3, 0, 1])));
    factor!(log_mix(&shares, &effects));
}

#[test]
fn vectors_submodels_and_own_distributions() {
    assert_hessian(vectors::log_density());
}

#[probabilistic(hessian)]
fn matrices() {
    let eta = sample!("eta", Exponential::new(1.0));
    let correlation = sample!("correlation", Lkj::new(eta, 3));
    let chol = sample!("chol", LkjCholesky::new(eta, 3));
    let cov = sample!("cov", Wishart::new(3.0 + eta, &correlation));
    let mean = sample!("mean", MultivariateNormalCholesky::new(&[0.5, eta, 0.0], &chol));
    let x = sample!("x", MultivariateNormal::new(&mean, &cov));
    let Some(y) = correlate(&cov, &x) else { reject!() };
    factor!(mixed(y[0] * y[2] + y[1]));
    factor!(mixed(MultivariateNormal::new(&mean, &correlation).log_density(&x)));
    factor!(mixed(MultivariateNormalCholesky::new(&x, &chol).log_density(&mean)));
    factor!(mixed(InverseWishart::new(3.0 + eta, &cov).log_density(&correlation)));
    factor!(mixed(Lkj::new(eta, 3).log_density(&correlation)));
}

#[probabilistic(hessian)]
fn process(kernel: CovarianceKernel, offset: f64) {
    let x = sample!("x", Normal::new(0.0, 1.0)) + offset;
    let scales = sample!("scales", Iid::new(LogNormal::new(0.0, 1.0), 2));
    let cov = kernel_matrix(kernel, &[vec![0.0, x], vec![x - 3.0, 1.0]], scales[0], scales[1]);
    factor!(mixed(cov[0][0] * cov[0][1] + cov[1][0] * cov[1][1]));
}

#[test]
fn matrices_and_processes() {
    assert_hessian(matrices::log_density());
    for kernel in [CovarianceKernel::SquaredExponential, CovarianceKernel::Matern52] {
        assert_hessian(process::log_density(kernel, 0.0));
    }
    for kernel in [CovarianceKernel::Exponential, CovarianceKernel::Matern32] {
        assert_hessian(process::log_density(kernel, 0.5));
    }
}

#[autodiff]
mod grouped {
    use pullback::{prob::*, probabilistic};

    fn rate(effect: f64, x: f64) -> f64 {
        (effect * x).exp()
    }

    #[probabilistic(hessian)]
    pub fn counts(x: &[f64], y: &[usize]) {
        let sd = sample!("sd", HalfNormal::new(1.0));
        let effects = sample!("effect", Iid::new(StudentT::new(4.0, 0.0, sd), 3));
        for i in 0..y.len() {
            observe!(("y", i), Poisson::new(rate(effects[i % 3], x[i])), y[i]);
        }
    }
}

#[test]
fn a_loop_of_observations_among_helpers() {
    let x: Vec<f64> = (0..20).map(|i| f64::from(i).sin()).collect();
    assert_hessian(grouped::counts::log_density(&x, &[0, 1, 4, 2].repeat(5)));
}

#[probabilistic]
fn plain() {
    sample!("x", Normal::new(0.0, 1.0));
}

#[test]
fn a_hessian_needs_the_option_and_a_finite_density() {
    assert!(failure(plain::log_density().hessian(&[0.0])).1.contains("`#[probabilistic(hessian)]`"));
    assert_eq!(failure(own::log_density(1.0).hessian(&[1e100])).0, ModelErrorKind::Impossible);
}

#[cfg(feature = "nuts")]
#[test]
fn laplace_takes_the_exact_hessian() {
    // The ripples are far too short for differences to see.
    #[probabilistic(hessian)]
    fn rippled() {
        let x = sample!("x", Normal::new(0.0, 1.0));
        factor!(1e-10 * (1e5 * x).cos());
    }
    let optimiser = Optimiser::new().seed(1).quiet().start(Choices::new().with("x", 0.0));
    assert_close(optimiser.laplace(&rippled::log_density()).unwrap().covariance.unwrap()[0][0], 0.5);
}
