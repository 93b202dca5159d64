//! The families beyond the textbook's: against 800 digits, and their draws against their moments.

use crate::densities::assert_agreement;
use crate::*;
use pullback::probabilistic;

#[probabilistic]
fn scalars(p: &[f64], case: &str, k: usize, n: usize) {
    match case {
        "logistic" => observe!("x", Logistic::new(p[1], p[2]), p[0]),
        "logistic_tail" => factor!(Logistic::new(p[1], p[2]).log_tail(p[0], true)),
        "von_mises" => observe!("x", VonMises::new(p[1], p[2]), p[0]),
        "beta_binomial" => observe!("x", BetaBinomial::new(n, p[0], p[1]), k),
        "ordered" => observe!("x", OrderedLogistic::new(p[0], &p[1..]), k),
        "zero_inflated" => observe!("x", ZeroInflated::new(Poisson::new(p[0]), p[1]), k as u8),
        "multinomial" => {
            observe!("x", Multinomial::new(4 * k, &[p[0], p[1], 1.0 - p[0] - p[1]]), [k, 3 * k, 0])
        }
        "censored_low" => observe!("x", Censored::new(Normal::new(p[1], p[2]), p[0], 100.0), p[0]),
        _ => observe!("x", Censored::new(Poisson::new(p[0]), 0.0, 3.0), 3),
    }
}

#[probabilistic]
fn constrained(p: &[f64], case: &str) {
    if case == "zero_sum" {
        observe!("x", ZeroSumNormal::new(p[0], 3), vec![p[1], p[2], -p[1] - p[2]]);
    } else if case == "lkj" {
        observe!(
            "x",
            Lkj::new(p[0], 3),
            vec![vec![1.0, p[1], p[2]], vec![p[1], 1.0, p[3]], vec![p[2], p[3], 1.0]]
        );
    } else if case == "lkj_cholesky" {
        let second = vec![p[1], (1.0 - p[1] * p[1]).sqrt(), 0.0];
        let third = vec![p[2], p[3], (1.0 - p[2] * p[2] - p[3] * p[3]).sqrt()];
        observe!("x", LkjCholesky::new(p[0], 3), vec![vec![1.0, 0.0, 0.0], second, third]);
    } else {
        let scale = [[p[1], p[2]], [p[2], p[3]]];
        let x = vec![vec![p[4], p[5]], vec![p[5], p[6]]];
        if case == "wishart" {
            observe!("x", Wishart::new(p[0], &scale), x);
        } else {
            observe!("x", InverseWishart::new(p[0], &scale), x);
        }
    }
}

#[probabilistic(wrt(p))]
fn process(p: &[f64], case: &str, kernel: CovarianceKernel, apart: &[Vec<f64>]) {
    let cov = match case {
        "periodic" => kernel_matrix(kernel, &distances_around(apart, p[1]), p[0], 1.0),
        _ => kernel_matrix(kernel, apart, p[0], p[1]),
    };
    let y = [p[2], -1.0, 2.0];
    if case == "latent" {
        let Some(f) = correlate(&cov, &y) else { reject!() };
        factor!(f.iter().map(|f| f.sin()).sum::<f64>());
    } else {
        observe!("y", MultivariateNormal::new(&[0.0; 3], &cov), y);
    }
}

#[test]
fn densities_and_gradients_have_their_digits() {
    let x = [0.0, 1.0, 2.5];
    let apart = distances(&x, &x, 1);
    let mut failures = Vec::new();
    for line in include_str!("fixtures/families.txt").lines() {
        let parts: Vec<_> = line.split(" | ").collect();
        let [p, value, slopes] =
            [1, 2, 3].map(|at| parts[at].split(' ').map(|x| x.parse().unwrap()).collect::<Vec<f64>>());
        let (counts, words): (Vec<_>, Vec<_>) =
            parts[0].split('_').partition(|part| part.parse::<usize>().is_ok());
        let count = |at: usize| counts.get(at).map_or(0, |count| count.parse().unwrap());
        let case = &*words.join("_");
        macro_rules! evaluate {
            ($model:ident($($argument:expr),*)) => {{
                let mut trace = $model::simulate(&p, case, $($argument,)* &mut rng()).unwrap();
                $model::gradients(&p, case, $($argument,)* &mut trace).unwrap();
                (value_and_grad(&$model::log_density(&p, case, $($argument),*), &[]).0, trace)
            }};
        }
        let kernel = match case {
            "squared_exponential" | "periodic" => Some(CovarianceKernel::SquaredExponential),
            "exponential" | "latent" => Some(CovarianceKernel::Exponential),
            "matern32" => Some(CovarianceKernel::Matern32),
            "matern52" => Some(CovarianceKernel::Matern52),
            _ => None,
        };
        let (compiled, trace) = match kernel {
            Some(kernel) => evaluate!(process(kernel, &apart)),
            None if ["zero_sum", "lkj", "wishart"].iter().any(|word| case.contains(word)) => {
                evaluate!(constrained())
            }
            None => evaluate!(scalars(count(0), count(1))),
        };
        let gradient = Vec::<f64>::from_value(&trace.argument_gradient(0).unwrap()).unwrap();
        // A mass near 1 is a sum of larger terms there.
        let slack = if case == "beta_binomial" { 1e-15 } else { 0.0 };
        let agree = |found: &[f64], known: &[f64], tolerance: f64| {
            found
                .iter()
                .zip(known)
                .all(|(found, known)| (found - known).abs() <= tolerance * known.abs() + slack)
        };
        if !agree(&[compiled, trace.score()], &[value[0]; 2], 1e-11) || !agree(&gradient, &slopes, 1e-9) {
            failures.push(format!("{line}, but it gave {compiled:?}, {:?} and {gradient:?}", trace.score()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// The mean of `statistic` over many draws is `known`, within four standard errors.
#[track_caller]
fn assert_mean<D: Distribution>(distribution: &D, statistic: impl Fn(&D::Value) -> f64, known: f64) {
    let mut rng = rng();
    let draws: Vec<_> = (0..3000).map(|_| statistic(&distribution.draw(&mut rng).unwrap())).collect();
    let mean = draws.iter().sum::<f64>() / 3000.0;
    let error = draws.iter().map(|x| (x - mean).powi(2)).sum::<f64>().sqrt() / 3000.0;
    assert!((mean - known).abs() <= 4.0 * error, "{mean} is not {known}");
}

#[track_caller]
fn assert_frequencies(distribution: impl Distribution<Value = usize>) {
    for k in 0..3 {
        assert_mean(&distribution, |&x| f64::from(x == k), distribution.log_density(&k).exp());
    }
}

#[test]
fn draws_have_their_moments() {
    assert_mean(&Logistic::new(1.0, 2.0), |&x| f64::from(x < 3.0), pullback::special::logistic(1.0));
    // Those are I₁ / I₀.
    assert_mean(&VonMises::new(3.0, 0.5), |x| (x - 3.0).cos(), 0.242_499_612_580_801_9);
    assert_mean(&VonMises::new(-9.0, 2.0), |x| (x + 9.0).cos(), 0.697_774_657_964_008);
    assert_frequencies(BetaBinomial::new(4, 0.7, 2.0));
    assert_frequencies(OrderedLogistic::new(0.5, &[-1.0, 1.0]));
    assert_frequencies(ZeroInflated::new(NegativeBinomial::new(2.0, 3.0), 0.3));
    assert_frequencies(Censored::new(Poisson::new(1.5), 0.0, 2.0));
    assert_mean(&Multinomial::new(10, &[0.2, 0.0, 0.5, 0.3]), |x| (x[2] * x[3]) as f64, 90.0 * 0.15);
    assert_mean(&ZeroSumNormal::new(2.0, 4), |x| x[0] * x[3], -1.0);
    for (i, j) in [(1, 0), (3, 2)] {
        assert_mean(&Lkj::new(1.5, 4), |x| x[i][j].powi(2), 1.0 / 6.0);
    }
    assert_mean(&LkjCholesky::new(1.5, 4), |x| x[3][0].powi(2), 1.0 / 6.0);
    let scale = [vec![2.0, 0.7], vec![0.7, 1.0]];
    for (i, j) in [(0, 0), (0, 1), (1, 1)] {
        assert_mean(&Wishart::new(3.5, &scale), |x| x[i][j], 3.5 * scale[i][j]);
        assert_mean(&InverseWishart::new(9.0, &scale), |x| x[i][j], scale[i][j] / 6.0);
    }
}

#[probabilistic]
fn structured() {
    let sd = sample!("sd", HalfNormal::new(1.0));
    let angle = sample!("angle", VonMises::new(0.3, sd));
    sample!("zero sum", ZeroSumNormal::new(sd, 4));
    sample!("flat zero sum", SumToZero::new(2));
    sample!("knots", Ordered::new(Uniform::new(-1.0, 1.0 + sd), 3));
    let correlation = sample!("correlation", Lkj::new(1.0 + sd, 3));
    let factor = sample!("correlation factor", LkjCholesky::new(sd, 3));
    let covariance = sample!("covariance", Wishart::new(4.0, &correlation));
    sample!("flat covariance", Covariance::new(2));
    observe!("y", MultivariateNormal::new(&[angle; 3], &covariance), [0.1, 0.2, 0.3]);
    observe!("z", MultivariateNormalCholesky::new(&[angle; 3], &factor), [0.1, 0.2, 0.3]);
}

#[test]
fn every_constraint_has_its_jacobian() {
    assert_agreement(structured::bind(), structured::log_density());
    let mut trace = {
        let density = structured::log_density();
        structured::generate(&density.constrain(&vec![0.1; density.dim()]).unwrap(), &mut rng()).unwrap().0
    };
    structured::gradients(&mut trace).unwrap();
    assert_eq!(trace.gradient::<Vec<Vec<f64>>>("flat covariance").unwrap(), [[0.0; 2]; 2]);
}

#[probabilistic(no_gradients)]
fn misused(fault: &str) {
    match fault {
        "cutpoints" => observe!("y", OrderedLogistic::new(0.0, &[1.0, 0.0]), 1),
        "df" => _ = sample!("y", Wishart::new(0.5, &[[1.0, 0.0], [0.0, 1.0]])),
        "scale" => _ = sample!("y", Wishart::new(5.0, &[[1.0, 2.0], [2.0, 1.0]])),
        "size" => observe!("y", Lkj::new(1.0, 2), vec![vec![1.0]]),
        "zero" => observe!("y", ZeroInflated::new(Poisson::new(1.0), 1.5), 0),
        _ => observe!("y", MultivariateNormal::new(&[0.0], &pullback::ndarray::Array2::ones((1, 2))), [0.0]),
    }
}

#[test]
fn bad_parameters_are_named() {
    for (fault, words) in [
        ("cutpoints", "`cutpoints` of `OrderedLogistic` has to be finite and increasing"),
        ("df", "`df` of `Wishart`"),
        ("scale", "has to be symmetric and positive definite, but is [[1.0, 2.0], [2.0, 1.0]]"),
        ("size", "has to be a matrix of 2 by 2"),
        ("zero", "`zero` of `ZeroInflated` has to be between 0 and 1"),
        ("oblong", "but is empty or not square"),
    ] {
        let (_, message) = failure(misused::simulate(fault, &mut rng()));
        assert!(message.starts_with("`y` ") && message.contains(words), "{message}");
    }
}

/// A type of the program's own by a name that a built-in family has too.
mod own {
    use pullback::{prob::*, probabilistic};

    struct Logistic;

    impl Logistic {
        #[allow(clippy::new_ret_no_self)]
        fn new(rate: f64, _: f64) -> Exponential {
            Exponential::new(rate)
        }
    }

    #[probabilistic(no_gradients)]
    fn model() {
        observe!("x", Logistic::new(1.0, 5.0), 3.0);
    }

    #[test]
    fn a_namesake_keeps_its_own_density() {
        assert_eq!(model::assess(&Choices::new()).unwrap().0, -3.0);
    }
}
