//! The built-in distributions, and how each is drawn from.

use super::parameters::differentiable;
use super::vectors::{OverVectors, cholesky, is_covariance, is_factor, is_simplex};
use super::{Density, Distribution, Shape, require};
use pullback_special::functions::{log_sum_exp, logistic};
use rand::distr::Open01;
use rand::distr::weighted::WeightedIndex;
use rand::{Rng, RngExt};
use rand_distr::{Exp1, StandardNormal};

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
fn log_gamma(shape: f64, rng: &mut dyn Rng) -> Option<f64> {
    Some(rng.sample(rand_distr::Gamma::new(shape + 1.0, 1.0).ok()?).ln() - exponential(rng) / shape)
}

/// Keeps a draw off 0 and infinity, where the density is not finite.
fn positive(x: f64) -> f64 {
    x.clamp(f64::MIN_POSITIVE, f64::MAX)
}

fn binomial(n: usize, p: f64, rng: &mut dyn Rng) -> Option<usize> {
    Some(rng.sample(rand_distr::Binomial::new(n as u64, p).ok()?) as usize)
}

fn poisson(rate: f64, rng: &mut dyn Rng) -> Option<usize> {
    if rate == 0.0 { Some(0) } else { Some(rng.sample(rand_distr::Poisson::new(rate).ok()?) as usize) }
}

fn softmax(logits: &[f64]) -> impl Iterator<Item = f64> {
    let total = log_sum_exp(logits);
    logits.iter().map(move |logit| (logit - total).exp())
}

fn correlated(mean: &[f64], chol: &[Vec<f64>], rng: &mut dyn Rng) -> Vec<f64> {
    let noise: Vec<_> = mean.iter().map(|_| normal(rng)).collect();
    let rows = mean.iter().zip(chol);
    rows.map(|(mean, row)| mean + row.iter().zip(&noise).map(|(entry, z)| entry * z).sum::<f64>()).collect()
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
    Beta { a, b } => positive(rng.sample(rand_distr::Beta::new(a, b).ok()?)).min(1.0_f64.next_down());
    Uniform { low, high } => rng.sample(rand_distr::Uniform::new(low, high).ok()?);
    Laplace { loc, scale } => loc + scale * (exponential(rng) - exponential(rng));
    Weibull { shape, scale } => positive(rng.sample(rand_distr::Weibull::new(scale, shape).ok()?));
    Bernoulli { p } => rng.random_bool(p);
    BernoulliLogit { logit } => rng.sample::<f64, _>(Open01) < logistic(logit);
    Binomial { n, p } => binomial(n, p, rng)?;
    BinomialLogit { n, logit } => binomial(n, logistic(logit), rng)?;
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
        Some(correlated(mean, &cholesky(cov), rng))
    }

    fn check(&self) -> Result<(), String> {
        let (mean, cov) = &self.parameters;
        let family = "MultivariateNormal";
        let holds = is_covariance(cov, mean.len()) && is_factor(&cholesky(cov), mean.len());
        check_mean(family, mean)?;
        require(holds, family, "cov", "symmetric, positive definite and as large as `mean`", cov)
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
        require(is_factor(chol, mean.len()), family, "chol", rule, chol)
    }

    fn shape(&self) -> Shape {
        Self::SHAPE(self.parameters.0.len())
    }
}
