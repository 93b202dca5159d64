//! What follows a fit, or stands in for one: prediction, cross-validation, plots and quick answers.

use pullback::rand::{SeedableRng, rngs::StdRng};
use pullback::{prob::*, probabilistic};

fn rng() -> StdRng {
    StdRng::seed_from_u64(1)
}

fn sampler() -> Nuts {
    Nuts::new().seed(1).chains(2).quiet()
}

fn optimiser() -> Optimiser {
    Optimiser::new().seed(1).quiet()
}

#[track_caller]
fn assert_near(found: f64, known: f64, within: f64) {
    assert!((found - known).abs() < within, "{found} is not within {within} of {known}");
}

#[probabilistic]
fn grouped(group: &[usize], y: &[f64], groups: usize) {
    let effects = sample!("effect", Iid::new(Normal::new(0.0, 1.0), groups));
    for i in 0..y.len() {
        observe!(("y", i), Normal::new(effects[group[i]], 1.0), y[i]);
    }
    record!("next", draw!(Normal::new(effects[0], 2.0)));
}

#[probabilistic]
fn pooled(y: &[f64], is_by_hand: bool) {
    let mean = sample!("mean", Normal::new(0.0, 1.0));
    if is_by_hand {
        for (i, y) in y.iter().enumerate() {
            factor!(("y", i), Normal::new(mean, 1.0).log_density(y));
        }
    } else {
        observe!("y", Iid::new(Normal::new(mean, 1.0), y.len()), y);
    }
}

const GROUP: &[usize] = &[0, 0, 0, 1, 1, 1];
const Y: &[f64] = &[1.0, 2.0, 3.0, -2.0, -1.0, -1.0];

#[test]
fn predictions_are_for_old_data_new_data_and_new_groups() {
    let draws = sampler().run(&grouped::log_density(GROUP, Y, 2)).unwrap();
    assert_near(draws.sd("next"), 4.25_f64.sqrt(), 0.15);
    assert_eq!(draws, sampler().run(&grouped::log_density(GROUP, Y, 2)).unwrap());

    let new = grouped::bind(&[0, 2], &[f64::NAN; 2], 3).predict(&draws, &mut rng()).unwrap();
    assert_near(new.mean(("y", 0)), 1.5, 0.1);
    assert_near(new.sd(("y", 0)), 1.25_f64.sqrt(), 0.1);
    assert_near(new.sd(("y", 1)), 2.0_f64.sqrt(), 0.1);
    assert_eq!(new.get(("effect", 1)).unwrap(), draws.get(("effect", 1)).unwrap());

    let prior = grouped::bind(GROUP, Y, 2).predict_prior(2000, &mut rng()).unwrap();
    assert_near(prior.mean(("y", 2)), 0.0, 0.12);
    assert_near(prior.sd(("y", 2)), 2.0_f64.sqrt(), 0.1);

    let other = pooled::bind(Y, false).predict(&draws, &mut rng()).unwrap_err();
    assert_eq!(other.to_string(), "`mean` is sampled, but is not among the draws");
    let unseen = grouped::bind(&[2], &[0.0], 3).log_likelihood(&draws).unwrap_err();
    assert_eq!(unseen.address(), Some(&Address::new(("effect", 2))));

    let all = Selection::all();
    let replicated = grouped::bind(GROUP, Y, 2).predict(&draws, &mut rng()).unwrap();
    let picture = replicated.predictive_plot(&Selection::new().with("y"), Y).unwrap();
    assert_eq!(picture.matches("<polyline").count(), 2 * 51);
    assert!(replicated.predictive_plot(&all, Y).unwrap_err().to_string().contains("6 values are observed"));
    assert_eq!(draws.rank_plot(&all).unwrap().matches("stroke-dasharray").count(), 3 * 2);
    assert_eq!(draws.pairs_plot(&all).unwrap().matches("stroke-linecap").count(), 3 * 2);
    assert!(draws.pairs_plot(&Selection::new().with("next")).is_err());
}

#[test]
fn loo_is_the_exact_one_however_the_likelihood_is_written() {
    let draws = sampler().run(&pooled::log_density(Y, false)).unwrap();
    let loo = pooled::bind(Y, false).loo(&draws).unwrap();
    for (y, found) in Y.iter().zip(&loo.pointwise) {
        let left_out = Normal::new((Y.iter().sum::<f64>() - y) / 6.0, (7.0_f64 / 6.0).sqrt());
        assert_near(*found, left_out.log_density(y), 0.15);
    }
    assert_eq!(loo, pooled::bind(Y, true).loo(&draws).unwrap());

    let apart =
        grouped::bind(GROUP, Y, 2).loo(&sampler().run(&grouped::log_density(GROUP, Y, 2)).unwrap()).unwrap();
    let comparison = Loo::compare(&[("pooled", &loo), ("grouped", &apart)]).unwrap();
    assert_eq!(comparison.ranks[0].name, "grouped");
    assert_near(comparison.ranks[1].elpd_diff, loo.elpd - apart.elpd, 1e-12);
    let fewer = pooled::bind(&Y[..5], false).loo(&draws).unwrap();
    let unpaired = Loo::compare(&[("all", &loo), ("fewer", &fewer)]).unwrap_err();
    assert_eq!(unpaired.address(), Some(&Address::new(("y", 5))));
}

#[test]
fn an_outlier_makes_loo_say_that_it_is_unreliable() {
    let y = [0.0, 30.0];
    let draws = sampler().run(&pooled::log_density(&y, false)).unwrap();
    let loo = Loo::new(&pooled::bind(&y, false).log_likelihood(&draws).unwrap(), &draws).unwrap();
    assert!(
        loo.to_string().contains("LOO is unreliable") && loo.warnings()[0].ends_with("for `y[1]`"),
        "{loo}"
    );
}

#[probabilistic]
fn bounded() {
    sample!("rate", Gamma::new(3.0, 2.0));
    sample!("share", Beta::new(3.0, 2.0));
    sample!("shares", Dirichlet::new(&[2.0, 4.0]));
    call!("inner", positive());
}

#[probabilistic]
fn positive() {
    let prior = LogNormal::new(0.0, 1.0);
    sample!("x", prior);
}

#[test]
fn a_mode_is_with_or_without_the_jacobians() {
    let density = bounded::log_density();
    let values = |mode: Mode| {
        let numbers = |(_, value): (_, &Value)| {
            f64::from_value(value).unwrap_or_else(|| Vec::<f64>::from_value(value).unwrap()[0])
        };
        mode.choices.iter().map(numbers).collect::<Vec<_>>()
    };
    let plain = optimiser().mode(&density).unwrap();
    assert_near(plain.log_density, bounded::assess(&plain.choices).unwrap().0, 1e-12);
    let found = [values(plain), values(optimiser().unconstrained_mode(&density).unwrap())].concat();
    for (found, known) in
        found.into_iter().zip([(-1.0_f64).exp(), 1.0, 2.0 / 3.0, 0.25, 1.0, 1.5, 0.6, 1.0 / 3.0])
    {
        assert_near(found, known, 1e-8);
    }
    let covariance = optimiser().laplace(&density).unwrap().covariance.unwrap();
    assert_near(covariance[0][0], 1.0 / 3.0, 1e-8);
    assert_near(covariance[1][1], 5.0 / 6.0, 1e-8);
}

#[probabilistic]
fn correlations(side: usize) {
    sample!("matrix", Lkj::new(2.0, side));
    sample!("factor", LkjCholesky::new(2.0, 3));
}

#[test]
fn the_fixed_entries_of_a_correlation_are_not_taken_for_stuck() {
    let draws = sampler().run(&correlations::log_density(3)).unwrap();
    assert!(!draws.warnings().iter().any(|warning| warning.contains("never moved")));
    assert_near(draws.sd(("matrix", 2, 1)), 6.0_f64.recip().sqrt(), 0.03);
    let smaller = correlations::bind(2).predict(&draws, &mut rng()).unwrap_err();
    assert_eq!(smaller.to_string(), "`matrix` has another size than it has in the draws");
}

/// Each is the one before it and a small step, so that all are nearly the same.
#[probabilistic]
fn chain(len: usize, loose: usize) {
    let x = sample!("x", Iid::new(Flat::new(), len));
    observe!("first", Normal::new(x[0], 10.0), 3.0);
    for i in 1..len {
        let from = if i < loose { x[i - 1] } else { x[0] };
        observe!(("step", i), Normal::new(x[i] - from, 0.01), 0.0);
    }
}

#[test]
fn the_approximations_of_a_normal_are_exact() {
    let density = chain::log_density(4, 4);
    let laplace = optimiser().laplace(&density).unwrap();
    assert_near(laplace.covariance.as_ref().unwrap()[3][1], 100.0001, 1e-5);
    assert_near(laplace.log_marginal_likelihood, 0.0, 1e-6);
    for found in [laplace, optimiser().pathfinder(&density).unwrap()] {
        assert_eq!(found.warnings(), [""; 0]);
        assert_near(found.draws.mean(("x", 3)), 3.0, 1.3);
        assert_near(found.draws.sd(("x", 3)), 10.0, 1.0);
    }
}

#[test]
fn correlation_costs_the_default_sampler_little_in_any_dimension() {
    for (len, loose) in [(2, 2), (20, 20), (150, 1)] {
        let density = chain::log_density(len, loose);
        for sampler in [sampler().chains(1), sampler().chains(1).pathfinder()] {
            let draws = sampler.run(&density).unwrap();
            let found = *draws.summary().get(("x", 1)).unwrap();
            assert!(
                (found.mean - 3.0).abs() < 4.0 * found.mcse_mean
                    && (found.sd - 10.0).abs() < 4.0 * found.mcse_sd
            );
            let gradients = draws.gradient_count();
            assert!(
                found.ess_bulk > 300.0 && gradients < 60_000,
                "{len}: {gradients} gradients for {found:?}"
            );
        }
    }
}

#[probabilistic]
fn awkward(kind: &str) {
    let a = sample!("a", Flat::new());
    let b = sample!("b", Flat::new());
    factor!(match kind {
        "ridge" => -(a + b).powi(2),
        "heavy" => Cauchy::new(0.0, 1.0).log_density(&a) + Cauchy::new(0.0, 1.0).log_density(&b),
        "unbounded" => Normal::new(0.0, a.exp()).log_density(&b) - a.exp(),
        _ => Normal::new(0.0, 3.0).log_density(&a) + Normal::new(0.0, (0.5 * a).exp()).log_density(&b),
    });
}

#[test]
fn a_failed_approximation_says_so() {
    let singular = optimiser().laplace(&awkward::log_density("ridge")).unwrap_err();
    assert!(singular.to_string().starts_with("`b` is not pinned down"), "{singular}");
    let heavy = optimiser().laplace(&awkward::log_density("heavy")).unwrap();
    assert!(heavy.pareto_k > 0.7 && heavy.warnings()[0].contains("unreliable"), "{}", heavy.pareto_k);
    let unbounded = optimiser().mode(&awkward::log_density("unbounded")).unwrap_err();
    assert!(unbounded.to_string().contains("no upper bound"), "{unbounded}");
}

#[test]
fn walnuts_gets_into_a_funnel() {
    let draws = sampler().draws(5000).walnuts().run(&awkward::log_density("funnel")).unwrap();
    let found = *draws.summary().get("a").unwrap();
    assert!(draws.divergences() == 0 && (found.q5 + 4.93).abs() < 0.8, "{found:?}");
}
