//! The built-in distributions, and how each is drawn from.

use super::parameters::differentiable;
use super::square::by_rows;
use super::vectors::{OverVectors, is_simplex};
use super::{Density, Distribution, Shape, require};
use crate::linear::{Rows, dot, is_factor, with_factor};
use pullback_special::functions::{log_sum_exp, logistic};
use rand::distr::Open01;
use rand::distr::weighted::WeightedIndex;
use rand::{Rng, RngExt};
use rand_distr::{Exp1, StandardNormal};
use std::f64::consts::{PI, TAU};

pullback_macros::distributions!();

/// Another spelling of [`LogNormal`].
pub type Lognormal = LogNormal;

fn normal(rng: &mut dyn Rng) -> f64 {
    rng.sample(StandardNormal)
}

fn exponential(rng: &mut dyn Rng) -> f64 {
    rng.sample(Exp1)
}

fn cauchy(rng: &mut dyn Rng) -> Option<f64> {
    Some(rng.sample(rand_distr::Cauchy::new(0.0, 1.0).ok()?))
}

/// The logarithm of a draw at rate 1, since with a small shape the draw itself underflows.
pub(super) fn log_gamma(shape: f64, rng: &mut dyn Rng) -> Option<f64> {
    Some(rng.sample(rand_distr::Gamma::new(shape + 1.0, 1.0).ok()?).ln() - exponential(rng) / shape)
}

/// Keeps a draw off 0 and infinity, where the density is not finite.
fn positive(x: f64) -> f64 {
    x.clamp(f64::MIN_POSITIVE, f64::MAX)
}

pub(super) fn binomial(n: usize, p: f64, rng: &mut dyn Rng) -> Option<usize> {
    Some(rng.sample(rand_distr::Binomial::new(n as u64, p).ok()?) as usize)
}

fn poisson(rate: f64, rng: &mut dyn Rng) -> Option<usize> {
    if rate == 0.0 { Some(0) } else { Some(rng.sample(rand_distr::Poisson::new(rate).ok()?) as usize) }
}

fn softmax(logits: &[f64]) -> impl Iterator<Item = f64> {
    let total = log_sum_exp(logits);
    logits.iter().map(move |logit| (logit - total).exp())
}

fn correlated(mean: &[f64], chol: &[f64], rng: &mut dyn Rng) -> Vec<f64> {
    let noise: Vec<_> = mean.iter().map(|_| normal(rng)).collect();
    mean.iter().enumerate().map(|(i, mean)| mean + dot(&chol[i * noise.len()..], &noise)).collect()
}

fn standard_logistic(rng: &mut dyn Rng) -> f64 {
    let share: f64 = rng.sample(Open01);
    share.ln() - (-share).ln_1p()
}

fn beta(a: f64, b: f64, rng: &mut dyn Rng) -> Option<f64> {
    Some(rng.sample(rand_distr::Beta::new(a, b).ok()?))
}

/// By rejection: from a uniform if it is wide, and otherwise from a normal, since `sin(θ / 2) ≥ θ / π`.
fn von_mises(loc: f64, kappa: f64, rng: &mut dyn Rng) -> f64 {
    loop {
        let z = if kappa < 1.0 { 0.0 } else { normal(rng) };
        let angle = if kappa < 1.0 { rng.random_range(-PI..PI) } else { 0.5 * PI * z / kappa.sqrt() };
        let excess = 2.0 * (kappa.sqrt() * (0.5 * angle).sin()).powi(2) - 0.5 * z * z;
        if angle.abs() <= PI && exponential(rng) >= excess {
            let x = loc + angle;
            return (x - TAU * (x / TAU).round()).clamp(-PI, PI);
        }
    }
}

macro_rules! scalars {
    ($rng:ident; $($family:ident { $($field:ident),* } => $draw:expr;)*) => {$(
        impl Distribution for $family {
            fn draw(&self, $rng: &mut dyn Rng) -> Option<Self::Value> {
                let ($($field,)*) = self.parameters;
                Some($draw)
            }

            #[inline]
            fn check(&self) -> Result<(), String> {
                self.check_parameters()
            }

            #[inline]
            fn __takes_gaps(&self) -> bool {
                Self::TAKES_GAPS
            }
        }
    )*};
}

scalars! { rng;
    Normal { mean, sd } => mean + sd * normal(rng);
    LogNormal { mu, sigma } => positive((mu + sigma * normal(rng)).exp());
    StudentT { df, loc, scale } =>
        (loc + scale * rng.sample(rand_distr::StudentT::new(df).ok()?)).clamp(f64::MIN, f64::MAX);
    Cauchy { loc, scale } => loc + scale * cauchy(rng)?;
    HalfNormal { scale } => scale * normal(rng).abs();
    HalfCauchy { scale } => scale * cauchy(rng)?.abs();
    Exponential { rate } => exponential(rng) / rate;
    Gamma { shape, rate } => positive((log_gamma(shape, rng)? - rate.ln()).exp());
    InverseGamma { shape, scale } => positive((scale.ln() - log_gamma(shape, rng)?).exp());
    Beta { a, b } => positive(beta(a, b, rng)?).min(1.0_f64.next_down());
    Uniform { low, high } => rng.sample(rand_distr::Uniform::new(low, high).ok()?);
    Laplace { loc, scale } => loc + scale * (exponential(rng) - exponential(rng));
    Weibull { shape, scale } => positive(rng.sample(rand_distr::Weibull::new(scale, shape).ok()?));
    Logistic { loc, scale } => loc + scale * standard_logistic(rng);
    VonMises { loc, kappa } => von_mises(loc, kappa, rng);
    Bernoulli { p } => rng.random_bool(p);
    BernoulliLogit { logit } => rng.sample::<f64, _>(Open01) < logistic(logit);
    Binomial { n, p } => binomial(n, p, rng)?;
    BinomialLogit { n, logit } => binomial(n, logistic(logit), rng)?;
    BetaBinomial { n, a, b } => binomial(n, beta(a, b, rng)?, rng)?;
    Poisson { rate } => poisson(rate, rng)?;
    PoissonLog { log_rate } => poisson(log_rate.exp(), rng)?;
    NegativeBinomial { mean, phi } => poisson(mean / phi * log_gamma(phi, rng)?.exp(), rng)?;
}

impl Distribution for Categorical {
    fn draw(&self, rng: &mut dyn Rng) -> Option<usize> {
        let (probs,) = &self.parameters;
        Some(rng.sample(WeightedIndex::new(probs).ok()?))
    }

    fn check(&self) -> Result<(), String> {
        let (probs,) = &self.parameters;
        require(is_simplex(probs), "Categorical", "probs", "probabilities that sum to 1", probs)
    }
}

impl Distribution for CategoricalLogit {
    fn draw(&self, rng: &mut dyn Rng) -> Option<usize> {
        let (logits,) = &self.parameters;
        Some(rng.sample(WeightedIndex::new(softmax(logits)).ok()?))
    }

    fn check(&self) -> Result<(), String> {
        let (logits,) = &self.parameters;
        let rule = "below infinity, and not all minus infinity";
        require(log_sum_exp(logits).is_finite(), "CategoricalLogit", "logits", rule, logits)
    }
}

impl Distribution for OrderedLogistic {
    fn draw(&self, rng: &mut dyn Rng) -> Option<usize> {
        let (loc, cutpoints) = &self.parameters;
        let latent = loc + standard_logistic(rng);
        Some(cutpoints.partition_point(|&cutpoint| cutpoint < latent))
    }

    fn check(&self) -> Result<(), String> {
        let (loc, cutpoints) = &self.parameters;
        let family = "OrderedLogistic";
        require(!loc.is_nan(), family, "loc", "a number", loc)?;
        require(
            super::observed::are_cutpoints(cutpoints),
            family,
            "cutpoints",
            "finite and increasing",
            cutpoints,
        )
    }
}

impl OverVectors for Dirichlet {
    const SHAPE: fn(usize) -> Shape = Shape::Simplex;
}

impl Distribution for Dirichlet {
    fn draw(&self, rng: &mut dyn Rng) -> Option<Vec<f64>> {
        let (alpha,) = &self.parameters;
        let logits = alpha.iter().map(|&alpha| log_gamma(alpha, rng)).collect::<Option<Vec<_>>>()?;
        Some(softmax(&logits).map(positive).collect())
    }

    fn check(&self) -> Result<(), String> {
        let (alpha,) = &self.parameters;
        let holds = !alpha.is_empty() && alpha.iter().all(|&alpha| alpha > 0.0 && alpha.is_finite());
        require(holds, "Dirichlet", "alpha", "positive and finite, and not empty", alpha)
    }

    fn __takes_gaps(&self) -> bool {
        Self::TAKES_GAPS
    }

    fn shape(&self) -> Shape {
        Self::SHAPE(self.parameters.0.len())
    }
}

fn check_mean(family: &str, mean: &[f64]) -> Result<(), String> {
    require(mean.iter().all(|mean| mean.is_finite()), family, "mean", "finite", mean)
}

impl OverVectors for MultivariateNormal {
    const SHAPE: fn(usize) -> Shape = Shape::Vector;
}

impl Distribution for MultivariateNormal {
    fn draw(&self, rng: &mut dyn Rng) -> Option<Vec<f64>> {
        let (mean, cov) = &self.parameters;
        with_factor(cov, mean.len(), |factor| correlated(mean, &factor.lower, rng))
    }

    fn check(&self) -> Result<(), String> {
        let (mean, cov) = &self.parameters;
        let family = "MultivariateNormal";
        let holds = with_factor(cov, mean.len(), |_| ()).is_some();
        check_mean(family, mean)?;
        require(holds, family, "cov", "symmetric, positive definite and as large as `mean`", Rows(cov))
    }

    fn shape(&self) -> Shape {
        Self::SHAPE(self.parameters.0.len())
    }
}

impl OverVectors for MultivariateNormalCholesky {
    const SHAPE: fn(usize) -> Shape = Shape::Vector;
}

impl Distribution for MultivariateNormalCholesky {
    fn draw(&self, rng: &mut dyn Rng) -> Option<Vec<f64>> {
        let (mean, chol) = &self.parameters;
        Some(correlated(mean, chol, rng))
    }

    fn check(&self) -> Result<(), String> {
        let (mean, chol) = &self.parameters;
        let family = "MultivariateNormalCholesky";
        let rule = "a finite lower triangle with a positive diagonal, as large as `mean`";
        check_mean(family, mean)?;
        require(is_factor(chol, mean.len()), family, "chol", rule, Rows(chol))
    }

    fn shape(&self) -> Shape {
        Self::SHAPE(self.parameters.0.len())
    }
}
