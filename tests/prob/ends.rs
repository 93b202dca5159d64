//! A log density stays exact where a sampled value rounds to an end of its support, however it is written.

use crate::*;
use pullback::probabilistic;
use pullback::special::{ln_gamma, softplus};

const FAR: [f64; 11] = [-3000.0, -800.0, -730.0, -40.0, -3.0, 0.0, 0.7, 30.0, 40.0, 730.0, 3000.0];

/// Compares the value with `known`, and the gradient with its differences.
#[track_caller]
fn assert_density<A: Clone, R>(density: &LogDensity<A, R>, q: &[f64], known: impl Fn(&[f64]) -> f64) {
    const STEP: f64 = 1e-4;
    let (value, g) = value_and_grad(density, q);
    let expected = known(q);
    let is_close = value == expected || (value - expected).abs() <= 1e-11 * (1.0 + expected.abs());
    assert!(is_close, "at {q:?} it is {value}, not {expected}");
    for (at, slope) in g.into_iter().enumerate().filter(|_| expected.is_finite()) {
        let [above, below] = [STEP, -STEP].map(|step| {
            let mut moved = q.to_vec();
            moved[at] += step;
            known(&moved)
        });
        let difference = (above - below) / (2.0 * STEP);
        let tolerance = 1e-7 * (1.0 + difference.abs()) + 1e-10 * expected.abs();
        assert!((slope - difference).abs() <= tolerance, "at {q:?} slope {at} is {slope}, not {difference}");
    }
}

/// The spellings are: in place, in a sub-model, from a variable, and as a vector of one.
macro_rules! spellings {
    ($($name:ident: $family:ident($($parameter:expr),*) => |$u:ident| $known:expr;)*) => {$(
        mod $name {
            use super::*;

            #[probabilistic]
            fn inner() {
                sample!("x", $family::new($($parameter),*));
            }

            #[probabilistic]
            fn outer(way: u8) {
                let prior = $family::new($($parameter),*);
                match way {
                    0 => call!("inner", inner()),
                    1 => _ = sample!("x", prior),
                    _ => _ = sample!("x", Iid::new(prior, 1)),
                }
            }

            #[test]
            fn is_exact_at_both_ends() {
                let known = |q: &[f64]| {
                    let $u = q[0];
                    $known
                };
                for u in FAR {
                    assert_density(&inner::log_density(), &[u], known);
                    (0..3).for_each(|way| assert_density(&outer::log_density(way), &[u], known));
                }
            }
        }
    )*};
}

fn ln_beta(a: f64, b: f64) -> f64 {
    ln_gamma(a) + ln_gamma(b) - ln_gamma(a + b)
}

/// The log density of `Beta(a, b)`, given the logarithms of `x` and `1 - x`.
fn beta_by_logs(ln_x: f64, ln_y: f64, a: f64, b: f64) -> f64 {
    (a - 1.0) * ln_x + (b - 1.0) * ln_y - ln_beta(a, b)
}

/// The log density of the logarithm of a gamma variable.
fn log_gamma(u: f64, shape: f64, rate: f64) -> f64 {
    shape * (rate.ln() + u) - (rate.ln() + u).exp() - ln_gamma(shape)
}

fn ln_sum(a: f64, b: f64) -> f64 {
    a.max(b) + (-(a - b).abs()).exp().ln_1p()
}

spellings! {
    beta: Beta(2.0, 0.05) => |u| -2.0 * softplus(-u) - 0.05 * softplus(u) - ln_beta(2.0, 0.05);
    gamma: Gamma(0.001, 0.001) => |u| log_gamma(u, 0.001, 0.001);
    inverse_gamma: InverseGamma(0.001, 0.002) => |u| log_gamma(-u, 0.001, 0.002);
    log_normal: LogNormal(1.0, 1000.0) => |u| Normal::new(1.0, 1000.0).log_density(&u);
    weibull: Weibull(0.001, 2.0) => |u| {
        let z = 0.001 * (u - 2.0_f64.ln());
        0.001_f64.ln() + z - z.exp()
    };
    half_cauchy: HalfCauchy(1.0) => |u| u - softplus(2.0 * u) + std::f64::consts::FRAC_2_PI.ln();
}

#[probabilistic]
fn sampled_parameters(is_in_place: bool) {
    let a = sample!("a", Flat::new());
    let b = sample!("b", Flat::new());
    if is_in_place {
        sample!("p", Beta::new(a, b));
        sample!("x", Gamma::new(a, b));
        sample!("shares", Dirichlet::new(&[a, b, 0.5]));
    } else {
        let priors = (Beta::new(a, b), Gamma::new(a, b), Dirichlet::new(&[a, b, 0.5]));
        sample!("p", priors.0);
        sample!("x", priors.1);
        sample!("shares", priors.2);
    }
}

#[test]
fn parameters_have_their_slopes_at_the_ends() {
    let known = |q: &[f64]| {
        let &[a, b, p, x, first, second] = q else { panic!("there are six coordinates") };
        let logit = |u: f64, a: f64, b: f64| -a * softplus(-u) - b * softplus(u) - ln_beta(a, b);
        // The shares that a Dirichlet breaks off are independent betas.
        logit(p, a, b) + log_gamma(x, a, b) + logit(first - 2.0_f64.ln(), a, b + 0.5) + logit(second, b, 0.5)
    };
    for is_in_place in [true, false] {
        let density = sampled_parameters::log_density(is_in_place);
        for u in FAR {
            assert_density(&density, &[0.6, 0.9, u, -u.abs(), u, -u], known);
        }
        assert_eq!(value_and_grad(&density, &[-0.6, 0.9, 0.0, 0.0, 0.0, 0.0]).0, f64::NEG_INFINITY);
    }
}

#[probabilistic]
fn narrowed(is_in_place: bool) {
    let low = sample!("low", Flat::new());
    if is_in_place {
        sample!("p", Restricted::new(Beta::new(2.0, 0.05), low, 7.0));
        sample!("x", Truncated::new(Gamma::new(0.001, 0.001), -1.0, 10.0));
        sample!("s", Restricted::new(InverseGamma::new(0.001, 0.002), low, f64::INFINITY));
    } else {
        let wholes = (Beta::new(2.0, 0.05), Gamma::new(0.001, 0.001), InverseGamma::new(0.001, 0.002));
        sample!("p", Restricted::new(wholes.0, low, 7.0));
        sample!("x", Truncated::new(wholes.1, -1.0, 10.0));
        sample!("s", Restricted::new(wholes.2, low, f64::INFINITY));
    }
}

#[test]
fn a_narrower_support_keeps_the_ends_that_it_shares() {
    let known = |q: &[f64]| {
        let &[low, p, x, s] = q else { panic!("there are four coordinates") };
        let below = (1.0 - low).ln() - softplus(-p);
        let beta = beta_by_logs(ln_sum(low.ln(), below), (1.0 - low).ln() - softplus(p), 2.0, 0.05);
        let gamma = log_gamma(10.0_f64.ln() - softplus(-x), 0.001, 0.001);
        let ln_s = ln_sum(low.ln(), s);
        (beta + below - softplus(p))
            + (gamma - softplus(x) - Gamma::new(0.001, 0.001).log_tail(10.0, false))
            + (log_gamma(-ln_s, 0.001, 0.002) - ln_s + s)
    };
    for is_in_place in [true, false] {
        FAR.iter().for_each(|&u| assert_density(&narrowed::log_density(is_in_place), &[0.4, u, u, u], known));
    }
}

#[probabilistic]
fn vectors() {
    sample!("p", Ordered::new(Beta::new(2.0, 0.05), 2));
    sample!("x", Ordered::new(LogNormal::new(0.0, 1000.0), 2));
    sample!("even", Simplex::new(3));
}

#[test]
fn ordered_vectors_and_simplexes_keep_their_jacobians() {
    let known = |q: &[f64]| {
        let slope = |u: f64| -softplus(u) - softplus(-u);
        let first = q[0] - 2.0_f64.ln();
        let room = -softplus(first);
        let second = ln_sum(-softplus(-first), room - softplus(-q[1]));
        let betas = beta_by_logs(-softplus(-first), room, 2.0, 0.05)
            + beta_by_logs(second, room - softplus(q[1]), 2.0, 0.05)
            + (slope(first) + room + slope(q[1]));
        let log_normal = |ln_x: f64| Normal::new(0.0, 1000.0).log_density(&ln_x) - ln_x;
        let log_normals = log_normal(q[2]) + log_normal(ln_sum(q[2], q[3])) + q[2] + q[3];
        let logit = q[4] - 2.0_f64.ln();
        betas + log_normals + (slope(logit) - softplus(logit) + slope(q[5])) + 3.0 * 2.0_f64.ln()
    };
    for u in FAR {
        assert_density(&vectors::log_density(), &[u, u, u, u + 1.0, u, u], known);
        assert_density(&vectors::log_density(), &[u, -u, u, -u, u, -u], known);
    }
}

#[probabilistic]
fn sharp(shape: f64) {
    sample!("p", Beta::new(shape, 3.0 * shape));
    sample!("x", Gamma::new(shape, shape));
}

#[test]
fn large_shapes_keep_their_digits() {
    let density = sharp::log_density(1e12);
    let q = [1e-6 - 3.0_f64.ln(), 1e-6];
    let (score, ()) = sharp::assess(1e12, &density.constrain(&q).unwrap()).unwrap();
    let jacobian = q[1] - softplus(q[0]) - softplus(-q[0]);
    approx::assert_abs_diff_eq!(value_and_grad(&density, &q).0, score + jacobian, epsilon = 1e-8);
}

#[probabilistic]
fn warm(prior: Gamma) {
    sample!("x", prior);
    sample!("p", Beta::new(2.0, 0.05));
    let shares = sample!("shares", Dirichlet::new(&[0.1, 0.2, 0.3]));
    factor!(shares[0]);
}

#[test]
fn gaps_allocate_nothing() {
    crate::densities::assert_no_allocation(warm::log_density(Gamma::new(2.0, 1.0)));
}
