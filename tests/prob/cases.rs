//! Faults that users of other probabilistic languages have met.

use crate::*;
use pullback::probabilistic;

#[probabilistic]
fn some_values() {
    let k = sample!("k", Poisson::new(5.0));
    for i in 1..=k {
        sample!(("value", i), Uniform::new(0.0, 1.0));
    }
}

#[test]
fn update_discards_nested_choices_that_vanish() {
    let (trace, _) = some_values::generate(&Choices::new().with("k", 3), &mut rng()).unwrap();
    let (fewer, weight, discarded) =
        some_values::update(&trace, &Choices::new().with("k", 1), &mut rng()).unwrap();
    let old = |i| trace.get::<f64>(("value", i)).unwrap();
    assert_eq!(discarded, Choices::new().with("k", 3).with(("value", 2), old(2)).with(("value", 3), old(3)));
    assert_close(weight, -1.4271163556401452);

    let (restored, weight, _) = some_values::update(&fewer, &discarded, &mut rng()).unwrap();
    assert_eq!(restored, trace);
    assert_close(weight, 1.4271163556401452);
}

#[probabilistic]
fn around(mean: f64) -> f64 {
    sample!("y", Normal::new(mean, 1.0))
}

#[test]
fn a_misspelt_constraint_is_an_error() {
    let (_, message) = failure(around::generate(0.0, &Choices::new().with("z", 10.0), &mut rng()));
    assert_eq!(message, "`z` is constrained, but matches no choice; the nearest is `y`");
    assert_close(
        around::generate(0.0, &Choices::new().with("y", 1.0), &mut rng()).unwrap().1,
        -1.4189385332046727,
    );
}

#[probabilistic]
fn twice(is_unindexed: bool) {
    call!("a", around(0.0));
    call!("b", around(2.0));
    for _ in 0..2 * usize::from(is_unindexed) {
        sample!("x", Normal::new(0.0, 1.0));
    }
}

#[test]
fn two_calls_of_one_model_are_two_choices() {
    let choices = Choices::new().with(("a", "y"), 1.0).with(("b", "y"), -1.0);
    assert_close(twice::assess(false, &choices).unwrap().0, -6.8378770664093445);
    assert_close(value_and_grad(&twice::log_density(false), &[1.0, -1.0]).0, -6.8378770664093445);

    let message = "`x` is used twice in one run; in a loop, put the index in the address";
    assert_eq!(failure(twice::simulate(true, &mut rng())).1, message);
    assert_eq!(failure(twice::log_density(true).check()).1, message);
}

#[probabilistic]
fn logit(is_binomial: bool) {
    let t = sample!("t", Flat::new());
    if is_binomial {
        observe!("y", BinomialLogit::new(1, t), 0);
    } else {
        observe!("y", BernoulliLogit::new(t), 1);
    }
}

#[test]
fn logits_keep_their_tails() {
    let (value, g) = value_and_grad(&logit::log_density(false), &[25.0]);
    assert_close(value, -1.3887943864867583e-11);
    assert_close(g[0], 1.3887943864771146e-11);
    assert_eq!(value_and_grad(&logit::log_density(true), &[820.362]), (-820.362, vec![-1.0]));
}

#[test]
fn the_negative_binomial_tends_smoothly_to_the_poisson() {
    assert_close(NegativeBinomial::new(4.0_f64.exp(), 6e16).log_density(&39), -5.229910293787696);
    assert_close(NegativeBinomial::new(13.0, 99999.0).log_density(&181), -312.05065647891615);
    assert_close(NegativeBinomial::new(13.0, 100001.0).log_density(&181), -312.05065927935925);
}

#[test]
fn a_density_that_is_finite_at_its_boundary_is_no_nan_there() {
    assert_close(Beta::new(1.0, 8.0).log_density(&0.0), 8.0_f64.ln());
    assert_close(Gamma::new(1.0, 8.0).log_density(&0.0), 8.0_f64.ln());
    assert_close(Weibull::new(1.0, 0.125).log_density(&0.0), 8.0_f64.ln());
    assert_close(Dirichlet::new(&[1.0, 8.0]).log_density(&vec![0.0, 1.0]), 8.0_f64.ln());
    assert_eq!(Poisson::new(0.0).log_density(&0), 0.0);
    assert_eq!(Binomial::new(3, 1.0).log_density(&3), 0.0);
}

#[probabilistic]
fn mixture(w: &[f64]) {
    let score = |k: f64| Normal::new(k, 1.0).log_density(&0.3);
    if w.len() == 2 {
        factor!(log_mix(&[w[0], w[1]], &[score(0.0), score(1.0)]));
    } else {
        factor!(log_mix(w, &[score(0.0), score(1.0), score(2.0)]));
    }
}

#[test]
fn a_mixture_weight_of_zero_has_its_gradient() {
    let scored = |w: &[f64]| {
        let mut trace = mixture::simulate(w, &mut rng()).unwrap();
        mixture::gradients(w, &mut trace).unwrap();
        (trace.score(), Vec::<f64>::from_value(&trace.argument_gradient(0).unwrap()).unwrap())
    };
    let (value, g) = scored(&[0.0, 0.5, 0.5]);
    assert_close(value, -1.5938032464265868);
    approx::assert_abs_diff_eq!(g[..], [1.87735658, 1.53704957, 0.46295043], epsilon = 1e-8);
    approx::assert_abs_diff_eq!(scored(&[0.0, 1.0]).1[..], [0.2_f64.exp(), 1.0], epsilon = 1e-14);
    approx::assert_abs_diff_eq!(scored(&[1.0, 0.0]).1[..], [1.0, (-0.2_f64).exp()], epsilon = 1e-14);
}

#[probabilistic]
fn elementwise(mean: &[f64], sd: f64) {
    for (i, mean) in mean.iter().enumerate() {
        sample!(("x", i), Normal::new(*mean, sd));
    }
}

#[test]
fn each_element_of_a_vector_has_its_own_gradient() {
    let choices = Choices::new().with(("x", 0), 1.0).with(("x", 1), -2.0);
    let (mut trace, _) = elementwise::generate(&[0.0, 0.0], 1.0, &choices, &mut rng()).unwrap();
    elementwise::gradients(&[0.0, 0.0], 1.0, &mut trace).unwrap();
    assert_eq!([0, 1].map(|i| trace.gradient::<f64>(("x", i)).unwrap()), [-1.0, 2.0]);
    assert_eq!(trace.argument_gradient(0), Some(Value::Vector(vec![1.0, -2.0])));
    assert_eq!(trace.argument_gradient(1), Some(Value::Real(3.0)));
}
