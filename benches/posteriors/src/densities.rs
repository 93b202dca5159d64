//! Compares each distribution with a table of log densities and gradients, expanded in place and through
//! the trait.

use crate::check::{ensure_close, floats};
use crate::posterior::read;
use anyhow::{Context, Result, ensure};
use pullback::rand::{SeedableRng, rngs::StdRng};
use pullback::{prob::*, probabilistic};
use serde::Deserialize;
use serde_json::{Map, Value as Json};
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Deserialize)]
struct Table {
    distributions: BTreeMap<String, Family>,
}

#[derive(Deserialize)]
struct Family {
    parameters: Vec<String>,
    rows: Vec<Row>,
    edges: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    x: Json,
    params: Map<String, Json>,
    log_density: Json,
    d_x: Option<Json>,
    #[serde(default)]
    d_params: Map<String, Json>,
    #[serde(default)]
    hard: bool,
}

fn numbers(json: &Json) -> Vec<f64> {
    match json {
        Json::Array(parts) => parts.iter().flat_map(numbers).collect(),
        Json::String(text) => text.parse().into_iter().collect(),
        other => other.as_f64().into_iter().collect(),
    }
}

/// The value from the compiled density, and a trace with the gradients by `x` and then each parameter.
type Evaluate = fn(&Row, bool) -> Result<(f64, TreeTrace)>;

macro_rules! families {
    ($($name:ident: $family:ident($($parameter:ident: $ty:ty),*) at $x:ty, $observed:expr;)*) => {
        const FAMILIES: &[(&str, Evaluate)] = &[$((stringify!($name), |row, is_in_place| {
            #[probabilistic]
            fn model(x: $x, $($parameter: $ty,)* is_in_place: bool) {
                if is_in_place {
                    observe!("x", $family::new($($parameter),*), x);
                } else {
                    let distribution = $family::new($($parameter),*);
                    observe!("x", distribution, ($observed)(x));
                }
            }
            let x = <$x as Argument>::Owned::deserialize(&row.x)?;
            $(let $parameter = <$ty as Argument>::Owned::deserialize(&row.params[stringify!($parameter)])?;)*
            let (x, $($parameter),*) = (<$x>::lend(&x), $(<$ty>::lend(&$parameter)),*);
            let mut trace = model::simulate(x, $($parameter,)* is_in_place, &mut StdRng::seed_from_u64(0))?;
            model::gradients(x, $($parameter,)* is_in_place, &mut trace)?;
            Ok((model::log_density(x, $($parameter,)* is_in_place).value_and_grad(&[], &mut []), trace))
        })),*];
    };
}

/// A parameter's type, and what it is read from the table as.
trait Argument<'a> {
    type Owned;
    fn lend(owned: &'a Self::Owned) -> Self;
}

impl<'a, T> Argument<'a> for &'a [T] {
    type Owned = Vec<T>;
    fn lend(owned: &'a Vec<T>) -> Self {
        owned
    }
}

macro_rules! copied {
    ($($ty:ty)*) => {$(
        impl Argument<'_> for $ty {
            type Owned = Self;
            fn lend(owned: &Self) -> Self {
                *owned
            }
        }
    )*};
}
copied!(f64 usize);

families! {
    normal: Normal(mean: f64, sd: f64) at f64, |v| v;
    lognormal: Lognormal(mu: f64, sigma: f64) at f64, |v| v;
    student_t: StudentT(df: f64, loc: f64, scale: f64) at f64, |v| v;
    cauchy: Cauchy(loc: f64, scale: f64) at f64, |v| v;
    half_normal: HalfNormal(scale: f64) at f64, |v| v;
    half_cauchy: HalfCauchy(scale: f64) at f64, |v| v;
    exponential: Exponential(rate: f64) at f64, |v| v;
    gamma: Gamma(shape: f64, rate: f64) at f64, |v| v;
    inverse_gamma: InverseGamma(shape: f64, scale: f64) at f64, |v| v;
    beta: Beta(a: f64, b: f64) at f64, |v| v;
    uniform: Uniform(low: f64, high: f64) at f64, |v| v;
    laplace: Laplace(loc: f64, scale: f64) at f64, |v| v;
    weibull: Weibull(shape: f64, scale: f64) at f64, |v| v;
    bernoulli: Bernoulli(p: f64) at usize, |v| v == 1;
    bernoulli_logit: BernoulliLogit(logit: f64) at usize, |v| v == 1;
    binomial: Binomial(n: usize, p: f64) at usize, |v| v;
    binomial_logit: BinomialLogit(n: usize, logit: f64) at usize, |v| v;
    poisson: Poisson(rate: f64) at usize, |v| v;
    poisson_log: PoissonLog(log_rate: f64) at usize, |v| v;
    negative_binomial: NegativeBinomial(mean: f64, phi: f64) at usize, |v| v;
    categorical: Categorical(probs: &[f64]) at usize, |v| v;
    categorical_logit: CategoricalLogit(logits: &[f64]) at usize, |v| v;
    dirichlet: Dirichlet(alpha: &[f64]) at &[f64], |v: &[f64]| v.to_vec();
    multivariate_normal: MultivariateNormal(mean: &[f64], cov: &[Vec<f64>]) at &[f64], |v: &[f64]| v.to_vec();
    multivariate_normal_cholesky:
        MultivariateNormalCholesky(mean: &[f64], chol: &[Vec<f64>]) at &[f64], |v: &[f64]| v.to_vec();
}

fn check_row(family: &Family, row: &Row, (compiled, trace): (f64, TreeTrace)) -> Result<()> {
    let (tolerance, known) = (if row.hard { 1e-8 } else { 1e-12 }, numbers(&row.log_density));
    ensure_close("the score", &[trace.score()], &known, tolerance)?;
    ensure_close("the log density", &[compiled], &known, tolerance)?;
    let by_parameter = family.parameters.iter().map(|name| (&**name, row.d_params.get(name)));
    for (position, (name, known)) in [("x", row.d_x.as_ref())].into_iter().chain(by_parameter).enumerate() {
        if let Some(known) = known {
            let found = floats(&trace.argument_gradient(position).unwrap_or_default());
            ensure_close(&format!("the gradient by {name}"), &found, &numbers(known), tolerance)?;
        }
    }
    Ok(())
}

pub fn check(folder: &Path) -> Result<()> {
    let Table { distributions } = read(folder, "densities")?;
    let (mut rows, mut failures) = (0, Vec::new());
    for (name, family) in &distributions {
        let (_, evaluate) =
            FAMILIES.iter().find(|(own, _)| own == name).with_context(|| format!("no {name}"))?;
        for row in family.rows.iter().chain(&family.edges) {
            rows += 1;
            for (is_in_place, way) in [(true, "in place"), (false, "through the trait")] {
                if let Err(error) = evaluate(row, is_in_place).and_then(|found| check_row(family, row, found))
                {
                    failures.push(format!("{name} at {}, {way}: {error}", row.x));
                }
            }
        }
    }
    ensure!(failures.is_empty(), failures.join("\n"));
    println!("{rows} rows of {} distributions agree", distributions.len());
    Ok(())
}
