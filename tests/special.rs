//! The special functions' rules, called directly and from differentiated code.

use approx::assert_relative_eq;
use pullback::special::{digamma, erf, erfc, ln_gamma, log_sum_exp, logistic, softplus};
use pullback::{assert_gradient, autodiff};

#[autodiff]
fn ln_beta(a: f64, b: f64) -> f64 {
    ln_gamma(a) + ln_gamma(b) - ln_gamma(a + b)
}

#[autodiff]
fn cross_entropy(logits: &[f64], class: usize) -> f64 {
    log_sum_exp(logits) - logits[class]
}

#[autodiff]
fn guarded_by_a_branch(x: f64) -> f64 {
    let pole = pullback::special::ln_gamma(x);
    if x > 0.0 { pole } else { x }
}

#[autodiff(hessian)]
fn one(x: f64, which: usize) -> f64 {
    [erf(x), erfc(x), ln_gamma(x), digamma(x), logistic(x), softplus(x), log_sum_exp(&[x, 0.5, -x])][which]
}

#[test]
fn every_rule_matches_finite_differences() {
    for x in [-7.5, -2.3, -0.4, 0.01, 1.0, 3.7, 25.0] {
        (0..7).for_each(|which| assert_gradient!(one(x, which)));
    }
}

#[test]
fn the_rules_serve_differentiated_callers() {
    assert_gradient!(ln_beta(0.5, 4.0));
    assert_gradient!(cross_entropy(&[0.3, -1.2, 2.0], 1));
    assert_relative_eq!(ln_beta::grad(1.0, 1.0).0, -1.0, max_relative = 1e-14);
}

#[test]
fn slopes_survive_where_values_saturate() {
    assert_eq!(logistic(50.0), 1.0);
    assert_relative_eq!(logistic::grad(50.0), (-50.0_f64).exp(), epsilon = 0.0, max_relative = 1e-14);
    assert_eq!(softplus::grad(1000.0), 1.0);
    assert_eq!(cross_entropy::grad(&[1000.0, 1000.0], 0), [-0.5, 0.5]);
}

#[test]
fn an_unused_pole_contributes_nothing() {
    assert_eq!(guarded_by_a_branch::grad(0.0), 1.0);
    assert_eq!(guarded_by_a_branch::jvp(0.0, 1.0), (0.0, 1.0));
}
