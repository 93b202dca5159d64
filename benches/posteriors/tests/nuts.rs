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
    let sampler = Nuts::new().seed(1).chains(8).target_accept(0.8).quiet();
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

/// The mean at `address` is `known`, within four standard errors that are themselves at most `precision`.
#[track_caller]
fn assert_mean(draws: &Draws, address: impl ToAddress, known: f64, precision: f64) {
    let found = *draws.summary().get(address).unwrap();
    assert!((found.mean - known).abs() < 4.0 * found.mcse_mean && found.mcse_mean < precision, "{found:?}");
}

#[probabilistic]
fn piled_at_one() {
    let p = sample!("p", Beta::new(2.0, 0.05));
    record!("rounded", p == 1.0);
}

#[probabilistic]
fn vague() {
    let precision = sample!("precision", Gamma::new(0.001, 0.001));
    record!("rounded", precision == 0.0);
}

#[probabilistic]
fn sparse_shares() {
    sample!("shares", Dirichlet::new(&[0.002, 0.006]));
}

#[test]
fn mass_where_values_round_to_an_end_is_sampled() {
    let sampler = Nuts::new().seed(1).draws(4000).quiet();
    let draws = sampler.run(&piled_at_one::log_density()).unwrap();
    assert_mean(&draws, "p", 2.0 / 2.05, 0.003);
    // The mass within 2⁻⁵⁴ of 1.
    assert_mean(&draws, "rounded", Beta::new(0.05, 2.0).log_tail(0.5_f64.powi(54), false).exp(), 0.02);
    let draws = sampler.run(&vague::log_density()).unwrap();
    assert_mean(&draws, "rounded", Gamma::new(0.001, 0.001).log_tail(5e-324, false).exp(), 0.05);
    assert_mean(&sampler.run(&sparse_shares::log_density()).unwrap(), ("shares", 0), 0.25, 0.03);
}

#[probabilistic]
fn unequal(scale: f64) {
    sample!("x", Normal::new(3.0 * scale, scale));
    sample!("y", Normal::new(0.0, 1.0));
}

#[test]
fn any_scale_samples_as_well_as_one() {
    for scale in [1e-20, 1e-12, 1e20] {
        for start in
            [Choices::new(), Choices::new().with("x", 3.0 * scale), Choices::new().with("x", 3.5 * scale)]
        {
            let sampler = Nuts::new().seed(1).chains(2).warmup(400).start(start).quiet();
            let draws = sampler.run(&unequal::log_density(scale)).unwrap();
            assert_eq!(draws.warnings(), [""; 0], "at the scale {scale}");
            assert_mean(&draws, "x", 3.0 * scale, 0.05 * scale);
            assert_mean(&draws, "y", 0.0, 0.05);
        }
    }
}

#[probabilistic]
fn medians(count: usize, half_width: f64) {
    for i in 0..count {
        let mu = sample!(("mu", i), Flat::new());
        observe!(("low", i), Laplace::new(mu, 0.5 * half_width), -half_width);
        observe!(("high", i), Laplace::new(mu, 0.5 * half_width), half_width);
    }
}

#[test]
fn a_flat_stretch_is_crossed() {
    for (count, half_width) in [(1, 1.0), (12, 1.0), (2, 100.0)] {
        let draws =
            Nuts::new().seed(1).chains(2).quiet().run(&medians::log_density(count, half_width)).unwrap();
        assert_mean(&draws, ("mu", 0), 0.0, 0.05 * half_width);
        // A box, and an exponential of mean 1/4 at each side.
        let variance: f64 = (1.0 / 3.0 + 0.25 * (1.0 + 0.5 + 0.125)) / 1.25;
        assert!((draws.sd(("mu", 0)) / half_width - variance.sqrt()).abs() < 0.06, "{}", draws.summary());
    }
}

#[probabilistic]
fn steep(x: &[f64], counts: &[u32]) {
    let level = sample!("level", Normal::new(0.0, 10.0));
    let slope = sample!("slope", Normal::new(0.0, 10.0));
    for i in 0..x.len() {
        observe!(("count", i), PoissonLog::new(level + slope * x[i]), counts[i]);
    }
}

#[test]
fn a_start_on_a_cliff_is_left() {
    let density = steep::log_density(&[-200.0, 0.0, 200.0], &[100, 200, 400]);
    let draws = Nuts::new().seed(1).chains(16).draws(200).quiet().run(&density).unwrap();
    assert_mean(&draws, "slope", 2.0_f64.ln() / 200.0, 2e-5);
}

#[probabilistic]
fn normal(sd: f64) {
    sample!("x", Normal::new(0.0, sd));
}

#[test]
fn each_draw_has_its_own_energy_and_step_size() {
    let sampler = Nuts::new().seed(1).chains(1).max_depth(1).diagonal().quiet();
    let draws = sampler.run(&normal::log_density(1e-3)).unwrap();
    let paths = draws.write_csv(std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("energy")).unwrap();
    let text = std::fs::read_to_string(&paths[0]).unwrap();
    let numbers = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect::<Vec<f64>>();
    let rows: Vec<_> = text.lines().filter(|line| !line.starts_with(['#', 'l'])).map(numbers).collect();
    let mut moves = 0;
    for pair in rows.windows(2) {
        let [lp, _, step, _, _, _, energy, _, x] = pair[1][..] else { panic!("there are nine columns") };
        assert!(energy >= -lp);
        // The metric of a normal is exact, so one leapfrog step ties the step size to the final speed.
        let [from, to] = [pair[0][8], x].map(|x| x / 1e-3);
        if from != to {
            let speed = (to - from) / step - 0.5 * step * to;
            assert!((0.5 * speed * speed - (energy + lp)).abs() < 1e-8);
            moves += 1;
        }
    }
    assert!(moves > 500);
}

#[test]
fn the_shortest_run_works() {
    let draws =
        Nuts::new().seed(1).chains(1).warmup(1).draws(1).quiet().run(&conjugate::log_density(Y)).unwrap();
    assert!(draws.summary().get("mean").unwrap().r_hat.is_nan() && draws.plot(&Selection::all()).is_ok());
}
