//! Models as a statistician writes them: with vectors, arrays, sparse nests, rejections and random records.

use crate::densities::{assert_agreement, assert_no_allocation};
use crate::*;
use pullback::ndarray::{Array2, ArrayView1, aview1};
use pullback::probabilistic;

#[probabilistic]
fn vectors(y: ArrayView1<f64>, counts: &[u8], len: usize) {
    let sd = sample!("sd", HalfNormal::new(1.0));
    let z = sample!("z", Iid::new(Normal::new(0.0, sd), len));
    let shares = sample!("shares", Iid::new(Beta::new(2.0, sd), 2));
    sample!("bounded", Iid::new(Truncated::new(Gamma::new(2.0, 1.0), 1.0, 3.0), len));
    observe!("y", Iid::new(StudentT::new(1.0 + sd, z.iter().sum(), shares[0]), y.len()), y);
    observe!("counts", Iid::new(Poisson::new(shares[1]), counts.len()), counts);
    observe!("waits", Iid::new(Gamma::new(sd, 2.0), 2), [0.2 * sd, 5.0]);
    observe!("scales", Iid::new(InverseGamma::new(sd, 2.0), 2), [2.0 / sd, 0.1]);
}

#[probabilistic]
fn nested_vectors(y: &[f64]) {
    call!("inner", vectors(aview1(&[0.3, 2.0]), &[0, 4], 2));
    let each = Normal::new(sample!("mean", Normal::new(0.0, 1.0)), 1.0);
    observe!("y", Iid::new(each, y.len()), y);
}

#[test]
fn iid_is_its_loop() {
    let y = aview1(&[0.3, -1.0, 2.0]);
    for len in [0, 3] {
        assert_agreement(vectors::bind(y, &[0, 1, 7], len), vectors::log_density(y, &[0, 1, 7], len));
    }
    assert_agreement(nested_vectors::bind(&[1.0]), nested_vectors::log_density(&[1.0]));
}

#[probabilistic]
fn flips(y: &[i32], len: usize) -> f64 {
    let p = sample!("p", Beta::new(1.0, 1.0));
    let heads = sample!("heads", Iid::new(Bernoulli::new(p), 3));
    observe!("y", Iid::new(Poisson::new(2.0), len), y);
    if heads[0] { p } else { 0.0 }
}

#[test]
fn iid_may_be_discrete_and_checks_its_value() {
    let given = Choices::new().with("p", 0.25).with("heads", [true, false, true]);
    let (mut trace, weight) = flips::generate(&[0], 1, &given, &mut rng()).unwrap();
    assert_close(weight, (0.25_f64 * 0.75 * 0.25).ln() - 2.0);
    flips::gradients(&[0], 1, &mut trace).unwrap();
    assert_close(trace.gradient("p").unwrap(), 8.0 - 4.0 / 3.0);
    let message = |y, len| failure(flips::simulate(y, len, &mut rng())).1;
    assert_eq!(message(&[0], 2), "`y` has to be a vector of length 2, but is [0]");
    assert_eq!(message(&[-1], 1), "`y` has to be a vector, each element an integer from 0, but is [-1]");
}

#[probabilistic]
fn shared(y: &[Vec<f64>], base: &Array2<f64>) {
    let sd = sample!("sd", HalfNormal::new(1.0));
    let cov = base * (sd * sd);
    let mean = aview1(&[0.5, -0.5]).mapv(|x| x * sd);
    let bound = MultivariateNormal::new(&mean, &cov);
    for (i, y) in y.iter().enumerate() {
        observe!(("in place", i), MultivariateNormal::new(&mean, &cov), y);
        observe!(("bound", i), &bound, y.clone());
    }
}

#[probabilistic]
fn wide(y: &[f64]) {
    let noise = sample!("noise", HalfNormal::new(1.0));
    let mut cov = vec![vec![0.5; y.len()]; y.len()];
    (0..y.len()).for_each(|i| cov[i][i] += noise);
    observe!("y", MultivariateNormal::new(&vec![0.0; y.len()], &cov), y);
}

#[test]
fn the_multivariate_normal_takes_arrays_and_tapes_only_its_arguments() {
    let base = pullback::ndarray::array![[2.0, 0.5], [0.5, 1.0]];
    let y = [vec![0.1, 0.2], vec![1.0, -2.0]];
    assert_agreement(shared::bind(&y, &base), shared::log_density(&y, &base));
    value_and_grad(&wide::log_density(&[0.5; 100]), &[0.0]);
    assert!(pullback::tape::peak_bytes() < 10 * 8 * 100 * 100);
}

#[probabilistic]
fn inflated() {
    let p = sample!("p", Flat::new());
    observe!("y", ZeroInflated::new(Categorical::new(&[p, 1.0 - p]), 0.5), 0);
}

#[test]
fn extra_zeros_hide_no_invalid_parameter() {
    assert_close(value_and_grad(&inflated::log_density(), &[0.5]).0, 0.75_f64.ln());
    assert_eq!(value_and_grad(&inflated::log_density(), &[-0.5]).0, f64::NEG_INFINITY);
}

#[probabilistic]
fn standard(len: usize) {
    let z = sample!("z", Iid::new(Normal::new(0.0, 1.0), len));
    observe!("y", Normal::new(z[0], 1.0), 1.0);
}

#[test]
fn a_long_vector_allocates_nothing() {
    assert_no_allocation(standard::log_density(500));
}

#[cfg(feature = "sparse")]
mod neighbours {
    use crate::*;
    use pullback::{probabilistic, sparse::Csr, sparse_kernel};

    #[probabilistic]
    fn smooth(w: &Csr<f64>) {
        let n = w.shape()[0];
        let phi = sample!("phi", Iid::new(Normal::new(0.0, 1.0), n));
        let mut sum = 0.0;
        #[sparse_kernel]
        for i in 0..n {
            for j in 0..n {
                sum += w[[i, j]] * phi[i] * phi[j];
            }
        }
        factor!(sum);
    }

    #[test]
    fn a_sparse_nest_stands_in_a_model() {
        let w = Csr::from_entries([3, 3], [([0, 1], 0.5), ([2, 1], -0.25)]).unwrap();
        crate::densities::assert_agreement(smooth::bind(&w), smooth::log_density(&w));
        assert_eq!(value_and_grad(&smooth::log_density(&w), &[0.0, 1.0, 0.0]).1, [0.5, -1.0, -0.25]);
    }
}

#[probabilistic]
fn above(least: f64, way: &str) {
    let x = sample!("x", Normal::new(0.0, 1.0));
    if x < least {
        assert!(way != "panic");
        reject!();
    }
    sample!("after", Normal::new(x, 2.0));
    record!("root", (x - least).sqrt());
}

#[probabilistic]
fn above_by_hand(least: f64) {
    let x = sample!("x", Normal::new(0.0, 1.0));
    if x < least {
        factor!(f64::NEG_INFINITY);
        return;
    }
    sample!("after", Normal::new(x, 2.0));
}

#[test]
fn a_rejected_run_does_not_count_towards_the_layout() {
    let known = |x: f64| Normal::new(0.0, 1.0).log_density(&x) + Normal::new(x, 2.0).log_density(&1.0);
    for least in [-1.0, 0.0, 1.9, 50.0] {
        let x = least + 0.05;
        let start = Choices::new().with("x", x).with("after", 1.0);
        let density = above::log_density(least, "reject");
        assert_close(value_and_grad(&density, &density.unconstrain(&start).unwrap()).0, known(x));
        assert_eq!(value_and_grad(&density, &[least - 1.0, 0.0]), (f64::NEG_INFINITY, vec![0.0; 2]));
        assert!(failure(density.constrain(&[least - 1.0, 0.0])).1.starts_with("the `reject!` on line"));
        let by_hand = above_by_hand::log_density(least);
        assert_close(value_and_grad(&by_hand, &by_hand.unconstrain(&start).unwrap()).0, known(x));
        assert_eq!(value_and_grad(&by_hand, &[least - 1.0, 0.0]).0, f64::NEG_INFINITY);
    }
    let rejected = Choices::new().with("x", -1.0).with("after", 1.0);
    assert_eq!(above::assess(0.0, "reject", &rejected).unwrap().0, f64::NEG_INFINITY);
    assert!(above::simulate_data(1.0, "reject", &mut rng()).unwrap().get::<f64>("x").unwrap() > 1.0);
}

#[test]
fn a_panic_at_a_random_point_is_a_fault_of_that_point() {
    above::log_density(1.0, "panic").check().unwrap();
    let far = above::log_density(50.0, "panic");
    let (kind, message) = failure(far.check());
    assert!(kind == ModelErrorKind::NoStartingPoint && message.contains("the model panicked"), "{message}");
    let q = far.unconstrain(&Choices::new().with("x", 51.0).with("after", 0.0)).unwrap();
    assert!(value_and_grad(&far, &q).0.is_finite());
}

#[probabilistic]
fn knots(count: usize) {
    sample!("knots", Ordered::new(Uniform::new(0.0, 1.0), count));
}

#[test]
fn bounded_ordered_values_are_evenly_spaced_at_the_origin() {
    let density = knots::log_density(999);
    density.check().unwrap();
    let values =
        Vec::<f64>::from_value(density.constrain(&[0.0; 999]).unwrap().get("knots").unwrap()).unwrap();
    assert_close(values[899], 0.9);
}

#[probabilistic(no_gradients)]
fn noisy(sd: f64, weight: f64) {
    let x = sample!("x", Normal::new(0.0, 1.0));
    observe!("y", Normal::new(x, 0.001), 100.0);
    factor!(weight);
    record!("twice", vec![draw!(Normal::new(x, sd)), pullback::prob::draw!(Normal::new(x, sd))]);
}

#[test]
fn data_and_records_are_drawn_by_the_seed() {
    let trace = noisy::simulate_data(1.0, 0.0, &mut rng()).unwrap();
    assert!((trace.get::<f64>("y").unwrap() - trace.get::<f64>("x").unwrap()).abs() < 0.01);
    let twice: Vec<f64> = trace.get("twice").unwrap();
    assert!(twice[0] != twice[1] && trace == noisy::simulate_data(1.0, 0.0, &mut rng()).unwrap());
    assert!(
        failure(noisy::simulate(-1.0, 0.0, &mut rng()))
            .1
            .starts_with("`twice` has a `draw!` with an invalid")
    );
    assert!(failure(noisy::simulate_data(1.0, 2.0, &mut rng())).1.contains("draws cannot follow"));
}
