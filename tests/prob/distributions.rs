//! Draws follow their densities, tails are their integrals, and truncation holds far out in a tail.

use crate::*;
use pullback::{assert_gradient, autodiff};

const DRAWS: usize = 2000;

/// The Kolmogorov-Smirnov distance that 2000 draws exceed once in a thousand times.
const FAR: f64 = 0.0436;

/// Simpson's rule on the density.
fn mass(distribution: &impl Density<Value = f64>, low: f64, high: f64) -> f64 {
    let step = (high - low) / 2000.0;
    let weight = |at: u32| if at.is_multiple_of(2000) { 1.0 } else { f64::from(2 + 2 * (at % 2)) };
    let height = |at: u32| distribution.log_density(&(low + f64::from(at) * step).min(high)).exp();
    (0..=2000).map(|at| weight(at) * height(at)).sum::<f64>() * step / 3.0
}

/// `low` and `high` are inside the support.
#[track_caller]
fn check_continuous<D: Distribution<Value = f64> + Tails + Copy>(whole: D, low: f64, high: f64) {
    let (mut rng, below) = (rng(), |x| whole.log_tail(x, false).exp());
    let mut draws: Vec<_> = (0..DRAWS).map(|_| whole.draw(&mut rng).unwrap()).collect();
    draws.sort_by(f64::total_cmp);
    let gaps =
        draws.iter().enumerate().step_by(20).map(|(rank, &x)| (below(x) - rank as f64 / DRAWS as f64).abs());
    assert!(gaps.fold(0.0, f64::max) < FAR);

    approx::assert_relative_eq!(below(high) - below(low), mass(&whole, low, high), max_relative = 1e-6);
    for x in [low, high] {
        assert_close(below(x) + whole.log_tail(x, true).exp(), 1.0);
    }
    let cut = Truncated::new(whole, low, high);
    assert!((0..5).all(|_| (low..=high).contains(&cut.draw(&mut rng).unwrap())));
    assert_close(cut.log_density(&high), whole.log_density(&high) - (below(high) - below(low)).ln());
}

#[test]
fn continuous_draws_densities_and_tails_agree() {
    check_continuous(Normal::new(1.0, 2.0), -1.0, 4.0);
    check_continuous(LogNormal::new(0.3, 0.7), 0.5, 3.0);
    check_continuous(StudentT::new(3.0, 1.0, 2.0), 1.0, 7.0);
    check_continuous(Cauchy::new(1.0, 2.0), -3.0, 4.0);
    check_continuous(HalfNormal::new(2.0), 0.5, 5.0);
    check_continuous(HalfCauchy::new(2.0), 0.5, 5.0);
    check_continuous(Exponential::new(2.0), 0.1, 2.0);
    check_continuous(Gamma::new(0.4, 2.0), 0.1, 2.0);
    check_continuous(InverseGamma::new(3.0, 2.0), 0.3, 2.0);
    check_continuous(Beta::new(2.0, 5.0), 0.1, 0.8);
    check_continuous(Uniform::new(-1.0, 3.0), 0.0, 2.0);
    check_continuous(Laplace::new(1.0, 2.0), -1.0, 3.0);
    check_continuous(Weibull::new(1.5, 2.0), 0.5, 3.0);
}

#[track_caller]
fn check_ends(distribution: impl Tails, below: &[f64], above: &[f64]) {
    let tails = |x: f64| [distribution.log_tail(x, false), distribution.log_tail(x, true)];
    for &x in below.iter().chain(&[f64::NEG_INFINITY]) {
        assert_eq!(tails(x), [f64::NEG_INFINITY, 0.0], "at {x}");
    }
    for &x in above.iter().chain(&[f64::INFINITY]) {
        assert_eq!(tails(x), [0.0, f64::NEG_INFINITY], "at {x}");
    }
    assert!(tails(f64::NAN).iter().all(|tail| tail.is_nan()));
}

#[test]
fn tails_are_certain_at_and_beyond_the_ends() {
    check_ends(Normal::new(1.0, 2.0), &[], &[]);
    check_ends(StudentT::new(3.0, 1.0, 2.0), &[], &[]);
    check_ends(Cauchy::new(1.0, 2.0), &[], &[]);
    check_ends(Laplace::new(1.0, 2.0), &[], &[]);
    check_ends(LogNormal::new(0.3, 0.7), &[-1.0, 0.0], &[]);
    check_ends(HalfNormal::new(2.0), &[-1.0, 0.0], &[1e300]);
    check_ends(HalfCauchy::new(2.0), &[-1.0, 0.0], &[]);
    check_ends(Exponential::new(2.0), &[-1.0, 0.0], &[]);
    check_ends(Gamma::new(0.4, 20.0), &[-1.0, 0.0], &[f64::MAX]);
    check_ends(InverseGamma::new(3.0, 2.0), &[-1.0, 0.0, 1e-320], &[]);
    check_ends(Weibull::new(1.5, 2.0), &[-1.0, 0.0], &[]);
    check_ends(Beta::new(2.0, 5.0), &[-1.0, 0.0], &[1.0, 2.0]);
    check_ends(Uniform::new(-1.0, 3.0), &[-2.0, -1.0], &[3.0, 4.0]);
    check_ends(Binomial::new(9, 0.3), &[-2.0, -0.5], &[9.0, 9.5, 20.0]);
    check_ends(Binomial::new(9, 0.0), &[-1.0], &[0.0, 4.0]);
    check_ends(Binomial::new(9, 1.0), &[0.0, 8.5], &[9.0]);
    check_ends(Poisson::new(3.5), &[-2.0, -0.5], &[]);
    check_ends(Poisson::new(0.0), &[-1.0], &[0.0, 2.0]);
    check_ends(PoissonLog::new(0.2), &[-2.0, -0.5], &[]);
    check_ends(NegativeBinomial::new(3.0, 1.5), &[-2.0, -0.5], &[]);

    assert!(Normal::new(0.0, -1.0).log_tail(1.0, true).is_nan());
    assert_close(Poisson::new(3.5).log_tail(0.0, false), -3.5);
    assert_close(Poisson::new(3.5).log_tail(0.9, false), -3.5);
    assert_close(Binomial::new(9, 0.3).log_tail(8.5, true), 9.0 * 0.3_f64.ln());
}

#[test]
fn tails_keep_their_digits_near_the_ends() {
    use std::f64::consts::{FRAC_1_PI, FRAC_2_PI};
    let ln_tiny = 1e-200_f64.ln();
    assert_close(HalfNormal::new(1.0).log_tail(1e-200, false), ln_tiny + 0.5 * FRAC_2_PI.ln());
    assert_close(Exponential::new(1e-200).log_tail(1e-200, false), 2.0 * ln_tiny);
    assert_close(Gamma::new(1.0, 1e-200).log_tail(1e-200, false), 2.0 * ln_tiny);
    assert_close(Weibull::new(3.0, 1.0).log_tail(1e-200, false), 3.0 * ln_tiny);
    assert_close(PoissonLog::new(-1000.0).log_tail(0.0, true), -1000.0);
    assert_close(StudentT::new(1.0, 0.0, 1.0).log_tail(1e200, true), ln_tiny + FRAC_1_PI.ln());
    assert_close(StudentT::new(2.0, 0.0, 1.0).log_tail(-1e200, false), 2.0 * ln_tiny + 0.5_f64.ln());
    assert_close(Cauchy::new(0.0, 1.0).log_tail(1e200, false), -1e-200 * FRAC_1_PI);
    assert_close(HalfCauchy::new(1.0).log_tail(1e-200, true), -1e-200 * FRAC_2_PI);
}

#[autodiff(reverse)]
fn censored(rate: f64, x: f64) -> f64 {
    Exponential::new(rate).log_tail(x, true) + Weibull::new(1.5, rate).log_tail(x, true)
}

#[test]
fn a_tail_has_no_slope_outside_the_support() {
    assert_eq!(censored::grad(2.0, -1.0), (0.0, 0.0));
    assert_gradient!(censored(2.0, 0.7));
}

#[test]
fn a_truncated_draw_has_a_finite_density() {
    let mut rng = rng();
    let cut = Truncated::new(Beta::new(2.0, 0.01), 0.5, 1.0);
    assert!((0..20).all(|_| cut.log_density(&cut.draw(&mut rng).unwrap()).is_finite()));
}

#[track_caller]
fn check_discrete<D: Distribution>(distribution: &D, value: impl Fn(usize) -> D::Value)
where
    D::Value: PartialEq,
{
    let mut rng = rng();
    let draws: Vec<_> = (0..DRAWS).map(|_| distribution.draw(&mut rng).unwrap()).collect();
    let mut gap = 0.0;
    for x in (0..12).map(value) {
        gap += draws.iter().filter(|draw| **draw == x).count() as f64 / DRAWS as f64
            - distribution.log_density(&x).exp();
        assert!(gap.abs() < FAR);
    }
}

#[track_caller]
fn check_truncated_count(whole: impl Distribution<Value = usize> + Tails) {
    check_discrete(&whole, |k| k);
    let cut = Truncated::new(whole, 1.0, 6.5);
    assert_close((0..12).map(|k| cut.log_density(&k).exp()).sum(), 1.0);
}

#[test]
fn discrete_draws_masses_and_tails_agree() {
    check_discrete(&Bernoulli::new(0.3), |k| k % 2 == 1);
    check_discrete(&BernoulliLogit::new(0.8), |k| k % 2 == 1);
    check_discrete(&BinomialLogit::new(9, -0.4), |k| k);
    check_discrete(&Categorical::new(&[0.2, 0.0, 0.5, 0.3]), |k| k);
    check_discrete(&CategoricalLogit::new(&[1000.0, 1001.0, f64::NEG_INFINITY, 999.0]), |k| k);
    check_truncated_count(Binomial::new(9, 0.3));
    check_truncated_count(Poisson::new(3.5));
    check_truncated_count(PoissonLog::new(0.2));
    check_truncated_count(NegativeBinomial::new(3.0, 1.5));

    let (cut, mut rng) = (Truncated::new(Poisson::new(0.5), 1.0, f64::INFINITY), rng());
    let ones = (0..300).filter(|_| cut.draw(&mut rng).unwrap() == 1).count();
    approx::assert_abs_diff_eq!(ones as f64 / 300.0, 0.5 / 0.5_f64.exp_m1(), epsilon = 0.08);
}

#[track_caller]
fn assert_mean(distribution: impl Distribution<Value = Vec<f64>>, statistic: fn(&[f64]) -> f64, known: f64) {
    let mut rng = rng();
    let draws: Vec<_> = (0..DRAWS).map(|_| statistic(&distribution.draw(&mut rng).unwrap())).collect();
    let mean = draws.iter().sum::<f64>() / DRAWS as f64;
    let error = draws.iter().map(|x| (x - mean).powi(2)).sum::<f64>().sqrt() / DRAWS as f64;
    assert!((mean - known).abs() < 4.0 * error, "{mean} is not {known}");
}

#[test]
fn vectors_have_their_moments() {
    assert_mean(Dirichlet::new(&[0.001, 0.003]), |x| x[0], 0.25);
    assert_mean(Simplex::new(3), |x| x[2] * x[2], 1.0 / 6.0);
    assert_mean(Ordered::new(Uniform::new(0.0, 1.0), 3), |x| x[0], 0.25);
    assert_mean(Iid::new(Exponential::new(2.0), 2), |x| x[0] * x[1], 0.25);
    assert_mean(
        MultivariateNormal::new(&[1.0, 2.0], &[vec![2.0, 0.8], vec![0.8, 1.0]]),
        |x| x[0] * x[1],
        2.8,
    );
    assert_mean(
        MultivariateNormalCholesky::new(&[1.0, 2.0], &[vec![2.0], vec![0.5, 1.0]]),
        |x| x[0] * x[1],
        3.0,
    );
}

#[test]
fn truncation_holds_far_out_in_a_tail() {
    let mut rng = rng();
    for (low, high) in [(50.0, 50.5), (-30.2, -29.9)] {
        let cut = Truncated::new(Normal::new(0.0, 1.0), low, high);
        approx::assert_relative_eq!(mass(&cut, low, high), 1.0, max_relative = 1e-8);
        let mean = (0..400).map(|_| cut.draw(&mut rng).unwrap().abs()).sum::<f64>() / 400.0;
        let edge = f64::min(low.abs(), high.abs());
        approx::assert_relative_eq!(mean - edge, 1.0 / edge, max_relative = 0.2);
    }
    let cut = Truncated::new(Gamma::new(3.0, 1.0), 900.0, 905.0);
    approx::assert_relative_eq!(mass(&cut, 900.0, 905.0), 1.0, max_relative = 1e-10);
}

#[autodiff(reverse)]
fn truncated(a: f64, b: f64, low: f64, high: f64) -> f64 {
    Truncated::new(Gamma::new(a, b), low, high).log_density(&0.7)
        + Truncated::new(Beta::new(a, b), low, 0.9).log_density(&0.7)
        + Truncated::new(StudentT::new(a, 0.5, b), low, high).log_density(&0.7)
        + Truncated::new(NegativeBinomial::new(a, b), 1.0, 8.0).log_density(&3)
}

#[test]
fn truncation_has_gradients_by_shapes_and_bounds() {
    assert_gradient!(truncated(2.0, 3.0, 0.5, 4.0));
    assert_gradient!(truncated(0.7, 1.4, 0.2, 1.1));
}
