//! The sampler's promises. They are tested here, where nuts-rs is built with optimisation.

use pullback::{prob::*, probabilistic};
use std::sync::OnceLock;
use std::thread::{self, ThreadId};

#[probabilistic]
fn conjugate(y: &[f64]) {
    let mean = sample!("mean", Normal::new(0.0, 1.0));
    let shares = sample!("shares", Dirichlet::new(&[1.0, 2.0, 5.0]));
    record!("odds", [shares[0] / shares[2]]);
    for (i, y) in y.iter().enumerate() {
        observe!(("y", i), Normal::new(mean, 1.0), y);
    }
}

const Y: &[f64] = &[1.0, 2.0, 3.0];

#[test]
fn a_known_posterior_is_found_without_warnings() {
    let draws = Nuts::new().seed(1).draws(2000).run(&conjugate::log_density(Y)).unwrap();
    let found = [draws.mean("mean"), draws.sd("mean"), draws.mean(("shares", 2)), draws.mean(("odds", 0))];
    assert!(
        found.iter().zip([1.5, 0.5, 0.625, 0.25]).all(|(found, known)| (found - known).abs() < 0.025),
        "{found:?}"
    );
    assert_eq!(draws.warnings(), [""; 0]);
}

#[test]
fn a_seed_fixes_each_chain_however_many_there_are() {
    let run = |seed, chains| {
        Nuts::new().seed(seed).chains(chains).draws(50).quiet().run(&conjugate::log_density(Y)).unwrap()
    };
    assert_eq!(run(1, 3), run(1, 3));
    let [three, one, other] = [run(1, 3), run(1, 1), run(2, 1)].map(|draws| draws.get("mean").unwrap());
    assert!(three[0] == one[0] && three[0] != three[1] && one != other && three[1] != other[0]);
}

#[probabilistic]
fn funnel() {
    let width = sample!("width", Normal::new(0.0, 3.0));
    sample!("x", Iid::new(Normal::new(0.0, width.exp()), 5));
}

#[probabilistic]
fn two_modes() {
    let x = sample!("x", Flat::new());
    factor!(log_mix(
        &[0.5, 0.5],
        &[Normal::new(-1.0, 0.01).log_density(&x), Normal::new(1.0, 0.01).log_density(&x)]
    ));
}

#[test]
fn divergences_and_poor_mixing_are_warned_of() {
    let sampler = Nuts::new().seed(1).chains(8).quiet();
    assert!(sampler.run(&funnel::log_density()).unwrap().warnings()[0].contains("draws diverged"));
    let warnings = sampler.run(&two_modes::log_density()).unwrap().warnings();
    assert!(
        warnings
            .iter()
            .any(|warning| warning.starts_with("the chains have not mixed") && warning.contains("`x`"))
    );

    let started = sampler.start(Choices::new().with("x", 1.0)).run(&two_modes::log_density()).unwrap();
    assert!((started.mean("x") - 1.0).abs() < 0.01);
}

/// Whether this is the first chain to get far out.
fn is_unlucky(x: f64, victim: &OnceLock<ThreadId>) -> bool {
    x > 2.5 && *victim.get_or_init(|| thread::current().id()) == thread::current().id()
}

#[probabilistic]
fn fragile(victim: &OnceLock<ThreadId>, panics: bool) {
    let x = sample!("x", Normal::new(0.0, 1.0));
    if is_unlucky(pullback::stop_gradient(x), victim) {
        assert!(!panics, "too far");
        sample!("extra", Normal::new(0.0, 1.0));
    }
}

#[test]
fn a_chain_that_fails_leaves_the_draws_of_the_rest() {
    for (panics, words) in [(true, "the model panicked: too far"), (false, "`extra` is there")] {
        let error = Nuts::new().seed(1).run(&fragile::log_density(&OnceLock::new(), panics)).unwrap_err();
        assert!(error.to_string().contains(&format!("3 of 4 finished: {words}")), "{error}");
        assert_eq!(error.draws().unwrap().get("x").unwrap().concat().len(), 3000);
    }
}

#[test]
fn bad_settings_starts_and_data_are_errors() {
    let refusal = |sampler: Nuts, y| sampler.run(&conjugate::log_density(y)).unwrap_err();
    for sampler in [
        Nuts::new().chains(0),
        Nuts::new().draws(0),
        Nuts::new().target_accept(1.0),
        Nuts::new().max_depth(99),
    ] {
        assert_eq!(refusal(sampler, Y).kind(), ModelErrorKind::Inference);
    }
    let misspelt = refusal(Nuts::new().start(Choices::new().with("men", 0.0)), Y);
    assert!(misspelt.to_string().ends_with("`men` is given, but matches no choice; the nearest is `mean`"));
    let missing = refusal(Nuts::new(), &[1.0, f64::NAN]);
    assert_eq!(
        (missing.kind(), missing.address()),
        (ModelErrorKind::NoStartingPoint, Some(&Address::new(("y", 1))))
    );
    assert!(missing.draws().is_none());
}

#[probabilistic]
fn idle() {
    sample!("used", Normal::new(0.0, 1.0));
    sample!("unused", Flat::new());
}

#[test]
fn a_choice_with_no_effect_is_named() {
    assert_eq!(Nuts::new().run(&idle::log_density()).unwrap_err().address(), Some(&Address::new("unused")));
}

#[test]
fn the_shortest_run_works() {
    let draws =
        Nuts::new().seed(1).chains(1).warmup(1).draws(1).quiet().run(&conjugate::log_density(Y)).unwrap();
    assert!(draws.summary().get("mean").unwrap().r_hat.is_nan() && draws.plot(&Selection::all()).is_ok());
}
