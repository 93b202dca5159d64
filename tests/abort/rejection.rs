//! Inference on traces rejects proposals, and reports errors, without unwinding.
//!
//! It is an example because only a program can be built to abort on a panic:
//!
//! ```sh
//! cargo rustc --example rejection -- -C panic=abort && target/debug/examples/rejection
//! ```

use pullback::rand::{SeedableRng, rngs::StdRng};
use pullback::{prob::*, probabilistic};

/// Makes unwinding through a model fatal in any build.
struct NoUnwinding;

impl Drop for NoUnwinding {
    fn drop(&mut self) {
        assert!(!std::thread::panicking(), "the model was left by unwinding");
    }
}

#[probabilistic(no_gradients)]
fn effects(sd: f64) -> Vec<f64> {
    (0..2).map(|i| sample!(i, Normal::new(0.0, sd))).collect()
}

#[probabilistic(no_gradients)]
fn spread() -> f64 {
    let _guard = NoUnwinding;
    let sd = sample!("sd", Exponential::new(1.0));
    let effects = call!("effects", effects(sd));
    observe!("y", Normal::new(0.0, sd), 0.5);
    effects[1]
}

#[probabilistic(no_gradients)]
fn around(sd: f64) {
    sample!("sd", Normal::new(sd, 1.0));
}

#[probabilistic(no_gradients)]
fn lookup() {
    let _guard = NoUnwinding;
    let k = sample!("k", Categorical::new(&[0.25, 0.75]));
    record!("height", [3.0, 5.0][k]);
}

#[probabilistic(no_gradients)]
fn any_index() {
    sample!("k", Poisson::new(1.0));
}

/// From a positive `x` it also proposes `extra`, so no move to there has a way back.
#[probabilistic(no_gradients)]
fn one_way(x: f64) {
    let _guard = NoUnwinding;
    sample!("x", Normal::new(0.0, 1.0));
    if x > 0.0 {
        sample!("extra", Normal::new(0.0, 1.0));
    }
}

#[probabilistic(no_gradients)]
fn flips() -> usize {
    let _guard = NoUnwinding;
    let p = sample!("p", Uniform::new(0.0, 1.0));
    (0..).find(|i| sample!(("heads", i), Bernoulli::new(p))).unwrap_or(0)
}

fn negative_scales_are_rejected(rng: &mut StdRng) -> Result<(), ModelError> {
    let model = spread::bind();
    let mut trace = model.simulate(rng)?;
    for _ in 0..300 {
        metropolis_hastings_with(&model, &mut trace, |now| Ok(around::bind(now.get("sd")?)), rng)?;
        assert!(trace.get::<f64>("sd")? > 0.0);
    }
    let particles = importance_sampling_with(&model, &Choices::new(), &around::bind(0.0), 400, rng)?;
    assert!((160..240).contains(&particles.iter().count()));
    Ok(())
}

fn the_model_never_sees_an_impossible_index(rng: &mut StdRng) -> Result<(), ModelError> {
    let particles =
        importance_sampling_with(&lookup::bind(), &Choices::new(), &any_index::bind(), 2000, rng)?;
    assert!((particles.mean("height")? - 4.5).abs() < 0.1);
    Ok(())
}

fn a_move_with_no_way_back_is_rejected(rng: &mut StdRng) -> Result<(), ModelError> {
    let model = one_way::bind(0.0);
    let (mut trace, _) = model.generate(&Choices::new().with("x", -1.0), rng)?;
    for _ in 0..50 {
        metropolis_hastings_with(&model, &mut trace, |now| Ok(one_way::bind(now.get("x")?)), rng)?;
        assert!(trace.get::<f64>("x")? < 0.0);
    }
    Ok(())
}

fn errors_are_results(rng: &mut StdRng) {
    let impossible = flips::generate(&Choices::new().with("p", -1.0), rng).unwrap_err();
    assert_eq!(
        (impossible.kind(), impossible.address()),
        (ModelErrorKind::Impossible, Some(&Address::new("p")))
    );
    assert_eq!(spread::assess(&Choices::new()).unwrap_err().kind(), ModelErrorKind::MissingChoice);
    assert_eq!(effects::simulate(-1.0, rng).unwrap_err().kind(), ModelErrorKind::InvalidParameter);
}

fn main() -> Result<(), ModelError> {
    let rng = &mut StdRng::seed_from_u64(1);
    negative_scales_are_rejected(rng)?;
    the_model_never_sees_an_impossible_index(rng)?;
    a_move_with_no_way_back_is_rejected(rng)?;
    errors_are_results(rng);
    Ok(())
}

#[test]
fn nothing_unwinds() {
    main().unwrap();
}
