//! Inference of one's own: updates that skip what is unchanged, the particle filter, and HMC on a selection.

use crate::*;
use pullback::probabilistic;
use std::cell::Cell;

thread_local! {
    static RUNS: Cell<usize> = const { Cell::new(0) };
}

fn count_run() {
    RUNS.set(RUNS.get() + 1);
}

#[probabilistic(no_gradients)]
fn group(centre: f64, y: &[f64]) -> (f64, Vec<f64>) {
    count_run();
    let effect = sample!("effect", Normal::new(centre, 1.0));
    observe!("y", Iid::new(Normal::new(effect, 1.0), y.len()), y);
    (effect, vec![2.0 * effect])
}

#[probabilistic(no_gradients)]
fn groups(y: &[Vec<f64>], clashes: bool) -> f64 {
    let centre = sample!("centre", Normal::new(0.0, 1.0));
    let sum = y.iter().enumerate().map(|(j, y)| call!(("group", j), group(centre, y)).1[0]).sum();
    if clashes {
        sample!(("group", 0, "effect"), Normal::new(0.0, 1.0));
    }
    observe!("sum", Normal::new(sum, 1.0), 0.0);
    sum
}

#[test]
fn an_update_runs_only_the_calls_that_have_changed() {
    let mut y = vec![vec![0.5, 1.5]; 20];
    let old = groups::simulate(&y, false, &mut rng()).unwrap();
    // A stored trace has forgotten who made it, so an update of that runs everything.
    let stored: TreeTrace = serde_json::from_str(&serde_json::to_string(&old).unwrap()).unwrap();
    let check = |y: &[Vec<f64>], constraints: Choices, runs: usize| {
        let (whole, whole_weight, whole_discard) =
            groups::update(y, false, &stored, &constraints, &mut rng()).unwrap();
        RUNS.set(0);
        let (new, weight, discard) = groups::update(y, false, &old, &constraints, &mut rng()).unwrap();
        assert_eq!((RUNS.get(), new, discard), (runs, whole, whole_discard));
        assert!((weight - whole_weight).abs() < 1e-11);
    };
    check(&y, Choices::new(), 0);
    check(&y, Choices::new().with(("group", 3, "effect"), 1.0), 1);
    check(&y, Choices::new().with("centre", 1.0), 20);
    check(&y[..15], Choices::new(), 0);
    y[7][1] = 4.0;
    y.push(vec![1.0]);
    check(&y, Choices::new(), 2);

    let selection = Selection::new().with(("group", 5));
    let (whole, whole_ratio) = groups::regenerate(&y[..7], false, &stored, &selection, &mut rng()).unwrap();
    RUNS.set(0);
    let (new, ratio) = groups::regenerate(&y[..7], false, &old, &selection, &mut rng()).unwrap();
    assert!(RUNS.get() == 1 && new == whole && (ratio - whole_ratio).abs() < 1e-11);
    let clash = failure(groups::update(&y, true, &old, &Choices::new(), &mut rng()));
    assert_eq!(clash.0, ModelErrorKind::RepeatedAddress);
}

#[test]
fn a_call_that_was_edited_is_run_again() {
    let y = [vec![0.5]];
    let mut trace = groups::simulate(&y, false, &mut rng()).unwrap();
    let copy = trace.clone();
    let edited = Choice { value: Value::Real(3.0), score: 0.0, role: Role::Sampled };
    trace.call_mut(&Address::new(("group", 0))).unwrap().insert_choice(Address::new("effect"), edited);
    let (new, ..) = groups::update(&y, false, &trace, &Choices::new(), &mut rng()).unwrap();
    assert!(new.return_value() == &Value::Real(6.0) && copy != trace);
}

#[probabilistic(no_gradients)]
fn some() {
    for i in 0..sample!("k", Poisson::new(2.0)) {
        sample!(("x", i), Normal::new(0.0, 1.0));
        call!(("part", i), group(0.0, &[]));
    }
}

#[test]
fn a_selection_may_be_empty_just_now_but_not_misspelt() {
    let step = |k: usize, address: Address| {
        let (mut trace, _) = some::generate(&Choices::new().with("k", k), &mut rng()).unwrap();
        metropolis_hastings(&some::bind(), &mut trace, &Selection::new().with(address), &mut rng())
    };
    for address in [Address::new("x"), Address::new(("x", 4)), Address::new(("part", 4, "effect"))] {
        assert!(step(0, address).unwrap());
    }
    for address in [Address::new("xx"), Address::new(("k", 0)), Address::new(("part", 0, "efect"))] {
        assert_eq!(step(1, address.clone()).unwrap_err().address(), Some(&address));
    }
}

#[probabilistic(no_gradients)]
fn drift(before: f64, y: f64) -> f64 {
    count_run();
    let x = before + sample!("move", Normal::new(0.0, 1.0));
    observe!("y", Normal::new(x, 1.0), y);
    x
}

#[probabilistic(no_gradients)]
fn towards(gap: f64) {
    sample!("move", Normal::new(0.5 * gap, 0.8));
}

#[test]
fn a_particle_filter_agrees_with_kalmans() {
    let mut rng = rng();
    let mut filter = ParticleFilter::new(400, 0.0);
    let [mut mean, mut variance, mut evidence] = [0.0_f64; 3];
    for (t, y) in [1.0, 2.5, 1.0, -0.5, 0.0, 2.0].into_iter().enumerate() {
        let bind = move |&before: &f64| drift::bind(before, y);
        match t % 2 {
            0 => filter.step(bind, &mut rng).unwrap(),
            _ => filter.step_with(bind, |before| towards::bind(y - before), &mut rng).unwrap(),
        }
        for step in t.saturating_sub(1)..=t {
            assert!(filter.rejuvenate(step, &Selection::all(), &mut rng).unwrap() > 0.2);
        }
        evidence += Normal::new(mean, (variance + 2.0).sqrt()).log_density(&y);
        variance = (variance + 1.0) / (variance + 2.0);
        mean += variance * (y - mean);
    }
    assert!(
        (filter.mean(|&x| x) - mean).abs() < 0.15
            && (filter.log_marginal_likelihood() - evidence).abs() < 0.3
    );
    assert!((filter.mean(|x| (x - mean).powi(2)) - variance).abs() < 0.15);
    let ((path, _), (state, _)) = filter.paths().zip(filter.iter()).next().unwrap();
    assert_close(path.iter().map(|trace| trace.get::<f64>("move").unwrap()).sum(), *state);

    let (kind, message) = failure(filter.step(|&before| drift::bind(before, f64::NAN), &mut rng));
    assert!(
        kind == ModelErrorKind::NotANumber && message.starts_with("in step 6, `y` has no density"),
        "{message}"
    );
}

#[test]
fn a_step_of_the_filter_runs_its_model_once_for_each_particle() {
    let mut rng = rng();
    let mut filter = ParticleFilter::new(2, 0.0);
    RUNS.set(0);
    for t in 0..10_000 {
        filter.step(|&before| drift::bind(before, before), &mut rng).unwrap();
        filter.rejuvenate(t, &Selection::all(), &mut rng).unwrap();
    }
    assert_eq!(RUNS.get(), 40_000);
}

#[probabilistic]
fn switching(count: u32) {
    let is_fast = sample!("is fast", Bernoulli::new(0.5));
    let rate = sample!("rate", Gamma::new(if is_fast { 4.0 } else { 2.0 }, 1.0));
    sample!("held", Exponential::new(1.0));
    sample!("shares", Dirichlet::new(&[1.0, 3.0]));
    observe!("count", Poisson::new(rate), count);
}

#[test]
fn hamiltonian_steps_mix_with_metropolis_hastings() {
    let mut rng = rng();
    let mut trace = switching::simulate(3, &mut rng).unwrap();
    let held: f64 = trace.get("held").unwrap();
    let leapfrog = Leapfrog { step_size: 0.3, steps: 3 };
    let continuous = Selection::new().with("rate").with("shares");
    let mut means = [0.0; 3];
    for _ in 0..2000 {
        metropolis_hastings(&switching::bind(3), &mut trace, &Selection::new().with("is fast"), &mut rng)
            .unwrap();
        switching::hamiltonian_monte_carlo(3, &mut trace, &continuous, leapfrog, &mut rng).unwrap();
        means[0] += f64::from(trace.get::<bool>("is fast").unwrap()) / 2000.0;
        means[1] += trace.get::<f64>("rate").unwrap() / 2000.0;
        means[2] += trace.get::<Vec<f64>>("shares").unwrap()[0] / 2000.0;
    }
    // The count has the probability 4/32 or 20/128, and the rate then has the mean 5/2 or 7/2.
    let known = [(5.0 / 9.0, 0.06), (2.5 + 5.0 / 9.0, 0.15), (0.25, 0.03)];
    assert!(
        means.iter().zip(known).all(|(mean, (known, within))| (mean - known).abs() < within),
        "{means:?}"
    );
    assert_eq!(trace.get::<f64>("held").unwrap(), held);

    let error =
        switching::hamiltonian_monte_carlo(3, &mut trace, &Selection::all(), leapfrog, &mut rng).unwrap_err();
    assert_eq!(
        (error.kind(), error.address()),
        (ModelErrorKind::DiscreteChoice, Some(&Address::new("is fast")))
    );
}
