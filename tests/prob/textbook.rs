//! Models from the textbooks, written as their authors would.

use crate::densities::{assert_agreement, assert_no_allocation};
use pullback::implicit;
use pullback::ndarray::{Array1, Array2, array};
use pullback::special::{ln_gamma, log_sum_exp, logistic};
use pullback::{autodiff, prob::*, probabilistic};

const Y: &[f64] = &[0.4, 1.7, 0.9, 2.6, 1.1, 0.2];
const X: &[f64] = &[-1.0, 0.5, 0.1, 2.0, 0.7, -0.3];
const COUNTS: &[usize] = &[0, 3, 0, 7, 1, 2];

macro_rules! assert_sound {
    ($model:ident($($argument:expr),*)) => {{
        assert_agreement($model::bind($($argument),*), $model::log_density($($argument),*));
        assert_no_allocation($model::log_density($($argument),*));
    }};
}

struct Homes {
    counties: usize,
    county: Vec<usize>,
    floor: Vec<f64>,
    radon: Vec<f64>,
}

#[probabilistic]
fn varying_intercepts(data: &Homes) {
    let mean = sample!("mean", Normal::new(0.0, 10.0));
    let spread = sample!("spread", HalfNormal::new(1.0));
    let intercepts = sample!("intercept", Iid::new(Normal::new(mean, spread), data.counties));
    let slope = sample!("slope", StudentT::new(3.0, 0.0, 2.5));
    let sd = sample!("sd", Exponential::new(1.0));
    for (i, &county) in data.county.iter().enumerate() {
        observe!(("radon", i), Normal::new(intercepts[county] + slope * data.floor[i], sd), data.radon[i]);
    }
}

#[probabilistic]
fn horseshoe(rows: &[Vec<f64>], outcomes: &[bool]) {
    let global = sample!("global", HalfCauchy::new(1.0));
    let mut beta = Vec::new();
    for j in 0..rows[0].len() {
        let local = sample!(("local", j), HalfCauchy::new(1.0));
        beta.push(global * local * sample!(("z", j), Normal::new(0.0, 1.0)));
    }
    for (i, (row, &outcome)) in rows.iter().zip(outcomes).enumerate() {
        let logit = row.iter().zip(&beta).map(|(x, beta)| x * beta).sum::<f64>();
        observe!(("y", i), Bernoulli::new(logistic(logit)), outcome);
    }
}

#[probabilistic]
fn ordinal(x: &[f64], grades: &[usize]) {
    let cuts = sample!("cuts", Ordered::new(Normal::new(0.0, 3.0), 2));
    let slope = sample!("slope", Normal::new(0.0, 1.0));
    for i in 0..x.len() {
        let below = [logistic(cuts[0] - slope * x[i]), logistic(cuts[1] - slope * x[i])];
        observe!(("grade", i), Categorical::new(&[below[0], below[1] - below[0], 1.0 - below[1]]), grades[i]);
    }
}

#[probabilistic]
fn multinomial(x: &[f64], classes: &[usize], count: usize) {
    let slopes: Vec<f64> = (0..count).map(|k| sample!(("slope", k), Laplace::new(0.0, 1.0))).collect();
    for (i, x) in x.iter().enumerate() {
        let logits: Vec<f64> = slopes.iter().map(|slope| slope * x).collect();
        observe!(("class", i), CategoricalLogit::new(&logits), classes[i]);
    }
}

#[test]
fn regressions() {
    let homes = Homes { counties: 3, county: vec![0, 2, 1, 1, 0, 2], floor: X.to_vec(), radon: Y.to_vec() };
    assert_sound!(varying_intercepts(&homes));
    let rows: Vec<_> = X.iter().zip(Y).map(|(&x, &y)| vec![x, 0.3 * y]).collect();
    assert_sound!(horseshoe(&rows, &[true, false, false, true, true, false]));
    assert_sound!(ordinal(X, &[0, 1, 2, 2, 1, 0]));
    assert_sound!(multinomial(X, &[0, 1, 2, 2, 1, 0], 3));
}

#[probabilistic]
fn zero_inflated(counts: &[usize]) {
    let (share, rate) = (sample!("share", Beta::new(1.0, 1.0)), sample!("rate", Gamma::new(2.0, 1.0)));
    for count in counts {
        let poisson = (1.0 - share).ln() + Poisson::new(rate).log_density(count);
        factor!(if *count == 0 { log_sum_exp(&[share.ln(), poisson]) } else { poisson });
    }
}

#[autodiff]
fn ln_beta(a: f64, b: f64) -> f64 {
    ln_gamma(a) + ln_gamma(b) - ln_gamma(a + b)
}

#[probabilistic]
fn tumours(counts: &[usize], trials: usize) {
    let (a, b) = (sample!("a", Flat::positive()), sample!("b", Flat::positive()));
    factor!(-2.5 * (a + b).ln());
    for (i, &count) in counts.iter().enumerate() {
        if i % 2 == 0 {
            observe!(("y", i), Binomial::new(trials, sample!(("p", i), Beta::new(a, b))), count);
        } else {
            factor!(ln_beta(a + count as f64, b + (trials - count) as f64) - ln_beta(a, b));
        }
    }
}

#[probabilistic]
fn survival(times: &[f64], is_censored: &[bool], ages: &[Option<f64>]) {
    let (shape, effect) =
        (sample!("shape", LogNormal::new(0.0, 1.0)), sample!("effect", Normal::new(0.0, 1.0)));
    for i in 0..times.len() {
        let age = match ages[i] {
            Some(age) => age,
            None => sample!(("age", i), Normal::new(0.0, 1.0)),
        };
        let life = Weibull::new(shape, (effect * age).exp());
        if is_censored[i] {
            factor!(life.log_tail(times[i], true));
        } else {
            observe!(("time", i), life, times[i]);
        }
    }
}

#[probabilistic]
fn clusters(y: &[f64], prior: &[f64]) {
    let count = prior.len();
    let weights = sample!("simplex", Dirichlet::new(prior));
    let means = sample!("means", Ordered::new(Normal::new(0.0, 5.0), count));
    for &y in y {
        let scores: Vec<f64> =
            (0..count).map(|k| weights[k].ln() + Normal::new(means[k], 1.0).log_density(&y)).collect();
        factor!(log_sum_exp(&scores));
    }
}

#[test]
fn mixtures_censoring_and_missing_data() {
    assert_sound!(zero_inflated(COUNTS));
    assert_sound!(tumours(COUNTS, 9));
    assert_sound!(survival(&Y[..3], &[false, true, false], &[Some(0.3), None, None]));
    assert_sound!(clusters(Y, &[2.0; 3]));
}

#[probabilistic]
fn autoregression(len: usize, persistence: f64, sd: f64) -> Vec<f64> {
    let mut path = vec![sample!(0, Normal::new(0.0, sd / (1.0 - persistence.powi(2)).sqrt()))];
    for t in 1..len {
        let next = sample!(t, Normal::new(persistence * path[t - 1], sd));
        path.push(next);
    }
    path
}

#[probabilistic]
fn volatility(returns: &[f64]) {
    let persistence = sample!("persistence", Uniform::new(-1.0, 1.0));
    let h = call!("h", autoregression(returns.len(), persistence, 0.5));
    returns.iter().zip(&h).enumerate().for_each(|(t, (y, h))| {
        observe!(("y", t), Normal::new(0.0, (h / 2.0).exp()), *y);
    });
}

#[probabilistic]
fn gaussian_process(x: &[f64], mean: &[f64], y: &[f64]) {
    let (length, noise) =
        (sample!("length", InverseGamma::new(5.0, 5.0)), sample!("noise", HalfNormal::new(1.0)));
    let mut cov: Vec<Vec<f64>> =
        x.iter().map(|a| x.iter().map(|b| (-0.5 * ((a - b) / length).powi(2)).exp()).collect()).collect();
    for (i, row) in cov.iter_mut().enumerate() {
        row[i] += noise * noise;
    }
    observe!("y", MultivariateNormal::new(mean, &cov), y);
}

#[probabilistic]
fn correlated_effects(pairs: &[[f64; 2]]) {
    let (rho, sd) = (sample!("rho", Uniform::new(-1.0, 1.0)), sample!("sd", HalfNormal::new(1.0)));
    let chol = [vec![sd, 0.0], vec![rho, (1.0 - rho * rho).sqrt()]];
    for (i, pair) in pairs.iter().enumerate() {
        let effect = sample!(("effect", i), MultivariateNormalCholesky::new(&[0.0, 0.0], &chol));
        observe!(("y", i), Normal::new(effect[0] + effect[1] * pair[0], 1.0), pair[1]);
    }
}

#[probabilistic]
fn latent_process(x: &[f64], counts: &[usize]) {
    let (length, n) = (sample!("length", Gamma::new(2.0, 2.0)), x.len());
    let cov: Vec<f64> = (0..n * n).map(|at| (-(x[at / n] - x[at % n]).abs() / length).exp()).collect();
    let chol = implicit::cholesky(&cov).unwrap();
    let z = sample!("z", Iid::new(Normal::new(0.0, 1.0), n));
    for i in 0..n {
        let f: f64 = (0..=i).map(|j| chol[i * n + j] * z[j]).sum();
        observe!(("y", i), NegativeBinomial::new(f.exp(), 4.0), counts[i]);
    }
}

#[probabilistic]
fn known_covariance(cov: &[Vec<f64>], y: &[[f64; 2]]) {
    let mean = sample!("mean", MultivariateNormal::new(&[0.0, 1.0], cov));
    for (i, y) in y.iter().enumerate() {
        observe!(("y", i), MultivariateNormal::new(&mean, cov), y);
    }
}

#[probabilistic]
fn varying_slopes(effects: &[[f64; 2]]) {
    let chol = sample!("chol", LkjCholesky::new(2.0, 2));
    let correlation = sample!("correlation", Lkj::new(2.0, 2));
    let mean = sample!("mean", MultivariateNormal::new(&[0.0; 2], &[[2.0, 0.5], [0.5, 1.0]]));
    observe!("first", MultivariateNormalCholesky::new(&mean, &chol), effects[0]);
    observe!("second", MultivariateNormal::new(&mean, &correlation), effects[1]);
}

#[test]
fn series_and_processes() {
    assert_sound!(varying_slopes(&[[0.5, 1.0], [-1.0, 0.2]]));
    assert_sound!(volatility(X));
    assert_sound!(gaussian_process(X, &[0.0; 6], Y));
    assert_sound!(correlated_effects(&[[0.5, 1.0], [-1.0, 0.2]]));
    let cov = [vec![2.0, 0.5], vec![0.5, 1.0]];
    assert_sound!(known_covariance(&cov, &[[0.5, 1.0], [-1.0, 0.2]]));
    assert_agreement(latent_process::bind(X, COUNTS), latent_process::log_density(X, COUNTS));
}

#[probabilistic]
fn design_matrix(x: &Array2<f64>, counts: &Array1<i32>) -> Vec<f64> {
    let beta = sample!("beta", Iid::new(Normal::new(0.0, 1.0), x.ncols()));
    let rates = x.dot(&Array1::from(beta.clone()));
    for i in 0..x.nrows() {
        observe!(("count", i), PoissonLog::new(rates[i]), counts[i]);
        observe!(("any", i), BernoulliLogit::new(beta[0] * x[[i, 1]]), counts[i] > 0);
    }
    beta
}

struct Trial {
    name: &'static str,
    patients: u32,
    cured: u32,
}

#[probabilistic]
fn trials<'a>(trials: &'a [Trial], relapses: &[Option<u16>]) -> &'a str {
    let logit = sample!("logit", Normal::new(0.0, 1.5));
    for trial in trials {
        let Trial { name, patients, cured } = trial;
        observe!(("cured", *name), BinomialLogit::new(*patients as usize, logit), cured);
        observe!(("again", trial.name), Binomial::new(trial.patients as usize, logistic(logit)), trial.cured);
    }
    for (i, count) in relapses.iter().enumerate() {
        if let Some(count) = count {
            observe!(("relapses", i), Poisson::new(logit.exp()), *count);
        }
    }
    trials[0].name
}

#[test]
fn data_in_arrays_and_records() {
    let (x, counts) = (array![[1.0, 0.5], [1.0, -1.0], [1.0, 0.2]], array![2, 0, 5]);
    assert_agreement(design_matrix::bind(&x, &counts), design_matrix::log_density(&x, &counts));
    let both = [Trial { name: "a", patients: 9, cured: 2 }, Trial { name: "b", patients: 4, cured: 4 }];
    assert_sound!(trials(&both, &[Some(2), None]));
}
