//! Weights and samplers against the exact distribution of a small model whose structure varies.

use crate::*;
use pullback::probabilistic;

const SIZES: [f64; 3] = [0.2, 0.5, 0.3];

#[probabilistic(no_gradients)]
fn heads(count: usize, p: f64) -> usize {
    if count == 0 {
        0
    } else {
        usize::from(sample!("flip", Bernoulli::new(p))) + call!("rest", heads(count - 1, p))
    }
}

#[probabilistic(no_gradients)]
fn coins() -> usize {
    let count = sample!("count", Categorical::new(&SIZES));
    let heads = call!("coins", heads(count, 0.3 * count as f64));
    observe!("alarm", Bernoulli::new(0.1 + 0.4 * heads as f64), true);
    factor!(-0.5 * count as f64);
    heads
}

/// A state is the list of its flips.
const STATES: [&[bool]; 7] =
    [&[], &[false], &[true], &[false, false], &[false, true], &[true, false], &[true, true]];

fn flip_address(at: usize) -> Address {
    if at == 0 { Address::new(("coins", "flip")) } else { Address::new(("coins", "rest", "flip")) }
}

fn choices(state: &[bool]) -> Choices {
    state
        .iter()
        .enumerate()
        .map(|(at, flip)| (flip_address(at), flip))
        .collect::<Choices>()
        .with("count", state.len())
}

fn state_of(trace: &dyn Trace) -> usize {
    STATES.iter().position(|state| choices(state) == trace.choices()).unwrap()
}

fn trace_at(state: &[bool]) -> TreeTrace {
    coins::generate(&choices(state), &mut rng()).unwrap().0
}

/// The probability of the flips from `first` on.
fn flips(state: &[bool], first: usize) -> f64 {
    let p = 0.3 * state.len() as f64;
    state.iter().skip(first).map(|&flip| if flip { p } else { 1.0 - p }).product()
}

fn evidence(state: &[bool]) -> f64 {
    (0.1 + 0.4 * state.iter().filter(|&&flip| flip).count() as f64) * (-0.5 * state.len() as f64).exp()
}

fn joint(state: &[bool]) -> f64 {
    SIZES[state.len()] * flips(state, 0) * evidence(state)
}

fn total() -> f64 {
    STATES.map(joint).iter().sum()
}

#[test]
fn assess_gives_the_joint_and_the_result() {
    for state in STATES {
        let (score, heads) = coins::assess(&choices(state)).unwrap();
        assert_close(score, joint(state).ln());
        assert_eq!(heads, state.iter().filter(|&&flip| flip).count());
    }
}

#[test]
fn generate_weighs_what_it_did_not_draw() {
    let mut rng = rng();
    for _ in 0..50 {
        let (trace, weight) = coins::generate(&Choices::new(), &mut rng).unwrap();
        assert_close(weight.exp(), evidence(STATES[state_of(&trace)]));
        assert_close(trace.score().exp(), joint(STATES[state_of(&trace)]));

        let (trace, weight) = coins::generate(&choices(&[true]).with("count", 2), &mut rng).unwrap();
        assert_close(weight.exp(), SIZES[2] * 0.6 * evidence(STATES[state_of(&trace)]));
    }
}

#[test]
fn update_takes_off_the_scores_of_fresh_draws() {
    let mut rng = rng();
    for (old, count) in STATES.into_iter().flat_map(|old| [0, 1, 2, 2, 2].map(|count| (old, count))) {
        let (trace, weight, discarded) =
            coins::update(&trace_at(old), &Choices::new().with("count", count), &mut rng).unwrap();
        let (new, kept) = (STATES[state_of(&trace)], old.len().min(count));
        assert_eq!((new.len(), &new[..kept]), (count, &old[..kept]));
        assert_close(weight.exp(), joint(new) / joint(old) / flips(new, kept));
        let lost: Choices = (kept..old.len()).map(|at| (flip_address(at), old[at])).collect();
        assert_eq!(discarded, lost.with("count", old.len()));
    }
}

#[test]
fn regenerate_gives_the_metropolis_hastings_ratio() {
    let proposal = |from: &[bool], to: &[bool]| SIZES[to.len()] * flips(to, from.len());
    let mut rng = rng();
    for old in STATES.repeat(10) {
        let (trace, weight) =
            coins::regenerate(&trace_at(old), &Selection::new().with("count"), &mut rng).unwrap();
        let new = STATES[state_of(&trace)];
        assert_close(weight.exp(), joint(new) * proposal(new, old) / (joint(old) * proposal(old, new)));

        let (trace, weight) = coins::regenerate(&trace_at(old), &Selection::all(), &mut rng).unwrap();
        assert_close(weight.exp(), evidence(STATES[state_of(&trace)]) / evidence(old));
    }
}

#[track_caller]
fn assert_posterior(weighted: impl Iterator<Item = (usize, f64)>) {
    let mut found = [0.0; 7];
    weighted.for_each(|(state, weight)| found[state] += weight);
    approx::assert_abs_diff_eq!(found[..], STATES.map(|state| joint(state) / total())[..], epsilon = 0.025);
}

/// It favours staying, so it is not symmetric.
#[probabilistic(no_gradients)]
fn resize(count: usize) {
    sample!("count", Categorical::new(&[[0.5, 0.1, 0.4], [0.2, 0.3, 0.5], [0.5, 0.4, 0.1]][count]));
}

#[test]
fn importance_sampling_finds_the_posterior_and_the_evidence() {
    let (model, nothing, mut rng) = (coins::bind(), Choices::new(), rng());
    let from_prior = importance_sampling(&model, &nothing, 4000, &mut rng).unwrap();
    let proposed = importance_sampling_with(&model, &nothing, &resize::bind(1), 4000, &mut rng).unwrap();
    for particles in [from_prior, proposed] {
        assert_posterior(particles.iter().map(|(trace, weight)| (state_of(trace), weight)));
        approx::assert_abs_diff_eq!(particles.log_marginal_likelihood(), total().ln(), epsilon = 0.04);
        let mean: f64 = STATES.map(|state| state.len() as f64 * joint(state) / total()).iter().sum();
        approx::assert_abs_diff_eq!(particles.mean("count").unwrap(), mean, epsilon = 0.04);
        assert!((1500.0..4000.0).contains(&particles.effective_size()));
        assert_posterior((0..3000).map(|_| (state_of(particles.resample(&mut rng)), 1.0 / 3000.0)));
    }
}

#[test]
fn metropolis_hastings_finds_the_posterior() {
    const STEPS: usize = 8000;
    let (model, mut trace, mut rng) = (coins::bind(), trace_at(&[]), rng());
    let count = Selection::new().with("count");
    assert_posterior((0..STEPS).map(|_| {
        metropolis_hastings(&model, &mut trace, &count, &mut rng).unwrap();
        (state_of(&trace), 1.0 / STEPS as f64)
    }));
    assert_posterior((0..STEPS).map(|_| {
        metropolis_hastings_with(&model, &mut trace, |now| Ok(resize::bind(now.get("count")?)), &mut rng)
            .unwrap();
        (state_of(&trace), 1.0 / STEPS as f64)
    }));
}

#[probabilistic(no_gradients)]
fn scale() {
    let sd = sample!("sd", Exponential::new(1.0));
    sample!("x", Normal::new(0.0, sd));
}

#[probabilistic(no_gradients)]
fn drift(from: f64) {
    sample!("sd", Normal::new(from, 3.0));
}

#[test]
fn a_proposal_outside_the_support_is_rejected_and_no_error() {
    let mut rng = rng();
    let mut trace = scale::simulate(&mut rng).unwrap();
    let mut step = || {
        metropolis_hastings_with(&scale::bind(), &mut trace, |now| Ok(drift::bind(now.get("sd")?)), &mut rng)
    };
    assert!((1..50).contains(&(0..100).filter(|_| step().unwrap()).count()));
    assert!(trace.get::<f64>("sd").unwrap() > 0.0);
}
